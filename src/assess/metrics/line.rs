//! The calibration line: a logistic regression of what happened on the stated log odds.

use super::calibration::Event;
use super::held_out::{HeldOut, Statistic, bessel};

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
