//! Whether events happen as often as their stated probabilities say.

use super::ReliabilityBin;
use super::held_out::{HeldOut, Probabilities, SMALLEST_PROBABILITY, Statistic, bessel};
use crate::predict::most_probable;

const BINS: usize = 10;
/// A reliability bin's band reaches this many standard errors to each side, as the report's other lines do.
const BAND: f64 = 2.0;

/// What was said of one case, and what came of it.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub stated: f64,
    pub log_odds: f64,
    pub happened: bool,
    pub weight: f64,
    /// The sampling weight of each occurrence.
    own_weight: f64,
}

/// For each case, the event that it is of the positive class, or else that its most probable class is right.
pub(super) fn events(held_out: &HeldOut, probabilities: &Probabilities, positive: Option<usize>) -> Vec<Event> {
    let event = |case| {
        let given = probabilities.of(case);
        let class = positive.unwrap_or_else(|| most_probable(given));
        // Adding the others up keeps the odds of a class that is nearly certain.
        let others: f64 = given[..class].iter().chain(&given[class + 1..]).sum();
        let log_odds = (given[class].max(SMALLEST_PROBABILITY) / others.max(SMALLEST_PROBABILITY)).ln();
        Event {
            stated: given[class],
            log_odds,
            happened: case.actual() == class,
            weight: case.mass(),
            own_weight: case.weight,
        }
    };
    held_out.cases().iter().map(event).collect()
}

/// The mean gap between stated and observed in bins of equal width, and what chance alone would make it.
pub(super) fn mean_gap(held_out: &HeldOut, events: &[Event]) -> (Statistic, f64) {
    let bin = |event: &Event| ((event.stated * BINS as f64).ceil() as usize).clamp(1, BINS) - 1;
    let miss = |event: &Event| f64::from(event.happened) - event.stated;
    let (mut gaps, mut variances) = ([0.0; BINS], [0.0; BINS]);
    for event in events {
        gaps[bin(event)] += event.weight * miss(event);
        variances[bin(event)] += event.weight * event.own_weight * event.stated * (1.0 - event.stated);
    }
    let total = held_out.total();
    let value = gaps.iter().map(|gap| gap.abs()).sum::<f64>() / total;
    // Given the sign of each bin's gap, this is a plain mean over the cases.
    let correction = bessel(held_out.observations(|_| true));
    let influence = events.iter().map(|it| (miss(it) * gaps[bin(it)].signum() - value) * correction).collect();
    // A normal gap has a mean size of sd × √(2 / π). Repeats multiply the gap, since the outcomes stay the same.
    let mean_size = |variance: &f64| (variance * held_out.repeats() as f64 * std::f64::consts::FRAC_2_PI).sqrt();
    (Statistic { value, influence, unseen: 0.0 }, variances.iter().map(mean_size).sum::<f64>() / total)
}

/// Bins of about equal numbers of rows, with equal probabilities together, from the least probable up.
pub(super) fn reliability(held_out: &HeldOut, events: &[Event]) -> Vec<ReliabilityBin> {
    let mut order: Vec<usize> = (0..events.len()).collect();
    order.sort_by(|&a, &b| events[a].stated.total_cmp(&events[b].stated));
    let (mut bins, mut below) = (vec![0; events.len()], 0.0);
    for tied in order.chunk_by(|&a, &b| events[a].stated == events[b].stated) {
        let weight: f64 = tied.iter().map(|&index| events[index].weight).sum();
        let bin = (((below + weight / 2.0) / held_out.total() * BINS as f64) as usize).min(BINS - 1);
        tied.iter().for_each(|&index| bins[index] = bin);
        below += weight;
    }
    let describe = |bin: usize| {
        let share = held_out.share(|index| (bins[index] == bin).then_some(events[index].happened))?;
        let members = || (0..events.len()).filter(|&index| bins[index] == bin);
        let rows = members().map(|index| held_out.cases()[index].count).fold(0, u64::saturating_add);
        let stated: f64 = members().map(|index| events[index].weight * events[index].stated).sum();
        let (observed, error) = held_out.with_error(&share);
        // The independent rows that would give this error: fewer than there are, if rows go together in groups.
        let effective = match share.unseen > 0.0 {
            true => held_out.observations(|index| bins[index] == bin),
            false => f64::min(observed * (1.0 - observed) / (error * error) + 1.0, rows as f64),
        };
        let (lower, upper) = wilson(observed, effective);
        Some(ReliabilityBin { predicted: stated / rows as f64, observed, lower, upper, rows })
    };
    (0..BINS).filter_map(describe).collect()
}

fn wilson(share: f64, observations: f64) -> (f64, f64) {
    let pull = BAND * BAND / observations;
    let centre = (share + pull / 2.0) / (1.0 + pull);
    let reach = (pull * share * (1.0 - share) + pull * pull / 4.0).sqrt() / (1.0 + pull);
    ((centre - reach).clamp(0.0, share), (centre + reach).clamp(share, 1.0))
}

const NEWTON_STEPS: usize = 100;

/// The slope of the logistic regression of the events on their stated log odds (Cox, 1958). None if the log odds
/// separate the events, when the slope has no finite estimate.
pub(super) fn slope(held_out: &HeldOut, events: &[Event]) -> Option<Statistic> {
    let range = |happened: bool| {
        let odds = events.iter().filter(|event| event.happened == happened).map(|event| event.log_odds);
        odds.fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), x| (low.min(x), high.max(x)))
    };
    let (events_range, others_range) = (range(true), range(false));
    let overlap = events_range.0 < others_range.1 && others_range.0 < events_range.1;
    overlap.then(|| regress(held_out, events, Free::Both))?
}

/// The intercept of that regression with the slope held at 1: how far all the log odds should move.
pub(super) fn intercept(held_out: &HeldOut, events: &[Event]) -> Option<Statistic> {
    let varies = events.iter().any(|event| event.happened != events[0].happened);
    varies.then(|| regress(held_out, events, Free::Intercept))?
}

#[derive(Clone, Copy, PartialEq)]
enum Free {
    Intercept,
    Both,
}

/// The log-likelihood of a line through the log odds, with its first two derivatives in (intercept, slope).
#[derive(Default)]
struct Expansion {
    value: f64,
    gradient: [f64; 2],
    /// Minus the Hessian: its diagonal, and then the cell off it.
    information: [f64; 3],
}

impl Expansion {
    fn at(line: [f64; 2], events: &[Event]) -> Self {
        let mut sum = Self::default();
        for event in events {
            let (x, w, odds) = (event.log_odds, event.weight, line[0] + line[1] * event.log_odds);
            let against = if event.happened { -odds } else { odds };
            let small = (-odds.abs()).exp();
            let (miss, spread) = (w * residual(line, event), w * small / (1.0 + small).powi(2));
            sum.value -= w * (against.max(0.0) + small.ln_1p());
            sum.gradient = [sum.gradient[0] + miss, sum.gradient[1] + miss * x];
            let [first, second, mixed] = sum.information;
            sum.information = [first + spread, second + spread * x * x, mixed + spread * x];
        }
        sum
    }

    /// The inverse of the information, times a vector.
    fn solve(&self, free: Free, [a, b]: [f64; 2]) -> [f64; 2] {
        let [first, second, mixed] = self.information;
        let determinant = first * second - mixed * mixed;
        match free {
            Free::Intercept => [a / first, 0.0],
            Free::Both => [(second * a - mixed * b) / determinant, (first * b - mixed * a) / determinant],
        }
    }
}

fn residual(line: [f64; 2], event: &Event) -> f64 {
    f64::from(event.happened) - 1.0 / (1.0 + (-line[0] - line[1] * event.log_odds).exp())
}

/// The last free coefficient, by Newton's method. A step that lowers the likelihood is halved.
fn regress(held_out: &HeldOut, events: &[Event], free: Free) -> Option<Statistic> {
    let mut line = [0.0, f64::from(free == Free::Intercept)];
    let mut here = Expansion::at(line, events);
    for _ in 0..NEWTON_STEPS {
        let step = here.solve(free, here.gradient);
        let promised = step[0] * here.gradient[0] + step[1] * here.gradient[1];
        let moved = |length: f64| [line[0] + length * step[0], line[1] + length * step[1]];
        if promised.abs() <= 1e-12 * held_out.total() {
            let (line, last) = (moved(1.0), usize::from(free == Free::Both));
            let scale = held_out.total() * bessel(held_out.observations(|_| true));
            let pull = |event: &Event| here.solve(free, [1.0, event.log_odds])[last] * residual(line, event) * scale;
            return Some(Statistic { value: line[last], influence: events.iter().map(pull).collect(), unseen: 0.0 });
        }
        let mut tries = (0..60).map(|halvings| moved(0.5f64.powi(halvings))).map(|it| (it, Expansion::at(it, events)));
        (line, here) = tries.find(|(_, there)| there.value > here.value)?;
    }
    None
}
