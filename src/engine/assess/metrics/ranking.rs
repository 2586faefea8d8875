//! How well one class's probability ranks its rows above the others: the ROC curve and the area under it.
//!
//! Only rows that one fit predicted are compared. Across fits, the rows that a discrete model ties would be ranked by
//! their folds' training counts, which run against the held-out classes.
//!
//! The area's influence values are the placements of DeLong, DeLong and Clarke-Pearson (1988). On one test table its
//! error is theirs exactly.

use super::held_out::{Case, HeldOut, Statistic, bessel, unseen_variance};

/// (false positive rate, true positive rate), from (0, 0) to (1, 1).
pub(super) type Curve = Vec<(f64, f64)>;

/// Curves are for drawing, so they keep only about this many steps along each axis.
const STEPS: usize = 200;

/// The area and the curve; none unless some split tested both positive and negative cases. A tie is half a win.
pub(super) fn roc(held_out: &HeldOut, class: usize, score: impl Fn(&Case) -> f64) -> Option<(Statistic, Curve)> {
    let cases = held_out.cases();
    // For each case, the weight of the other kind in its split, and how much of that it is rightly ordered against.
    let mut contests = Vec::with_capacity(cases.len());
    let (mut pairs, mut wins, mut curves) = (0.0, 0.0, MeanCurve::default());
    for split in cases.chunk_by(|a, b| a.split == b.split) {
        let start = contests.len();
        contests.resize(start + split.len(), Contest::default());
        if let Some(ranked) = rank(split, class, &score, &mut contests[start..]) {
            pairs += ranked.pairs;
            wins += ranked.wins;
            curves.add(ranked.curve, ranked.pairs);
        }
    }
    if pairs == 0.0 {
        return None;
    }
    let value = f64::min(wins / pairs, 1.0);
    let is_positive = |index: usize| cases[index].actual() == class;
    let [negatives, positives] = [false, true]
        .map(|kind| held_out.observations(|index| is_positive(index) == kind && contests[index].met > 0.0));
    let pull = |(index, contest): (usize, &Contest)| {
        let correction = bessel(if is_positive(index) { positives } else { negatives });
        (contest.won - value * contest.met) * correction * held_out.total() / pairs
    };
    let influence = contests.iter().enumerate().map(pull).collect();
    Some((Statistic { value, influence, unseen: unseen_variance(value, positives.min(negatives)) }, curves.finish()))
}

#[derive(Clone, Copy, Default)]
struct Contest {
    met: f64,
    won: f64,
}

/// The pairs of a positive and a negative case in one split.
struct SplitRoc {
    pairs: f64,
    wins: f64,
    curve: Curve,
}

fn rank(split: &[Case], class: usize, score: impl Fn(&Case) -> f64, contests: &mut [Contest]) -> Option<SplitRoc> {
    let weight = |index: usize, positive: bool| match (split[index].actual() == class) == positive {
        true => split[index].mass(),
        false => 0.0,
    };
    let [negatives, positives] = [false, true].map(|kind| (0..split.len()).map(|at| weight(at, kind)).sum::<f64>());
    if positives == 0.0 || negatives == 0.0 {
        return None;
    }
    let mut order: Vec<(f64, usize)> = split.iter().map(score).zip(0..).collect();
    order.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    let mut curve = vec![(0.0, 0.0)];
    let (mut positives_above, mut negatives_above, mut wins) = (0.0, 0.0, 0.0);
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        let [tied_negatives, tied_positives] =
            [false, true].map(|kind| tied.iter().map(|&(_, index)| weight(index, kind)).sum::<f64>());
        let of_positive = Contest { met: negatives, won: negatives - negatives_above - tied_negatives / 2.0 };
        let of_negative = Contest { met: positives, won: positives_above + tied_positives / 2.0 };
        for &(_, index) in tied {
            contests[index] = if split[index].actual() == class { of_positive } else { of_negative };
        }
        wins += tied_positives * of_positive.won;
        positives_above += tied_positives;
        negatives_above += tied_negatives;
        extend(&mut curve, (negatives_above / negatives, positives_above / positives));
    }
    Some(SplitRoc { pairs: positives * negatives, wins, curve })
}

/// Adds a point, in place of the last one if that would leave only a tiny step.
fn extend(curve: &mut Curve, point: (f64, f64)) {
    match curve.as_mut_slice() {
        [.., before, last] if point.0 - before.0 + point.1 - before.1 <= 1.0 / STEPS as f64 => *last = point,
        _ => curve.push(point),
    }
}

/// The weighted mean of some curves' true positive rates at each false positive rate. Its area is the mean of theirs.
#[derive(Default)]
pub(super) struct MeanCurve {
    /// A lone curve is kept as it is.
    only: Option<Curve>,
    heights: Vec<f64>,
    weight: f64,
}

impl MeanCurve {
    pub fn add(&mut self, curve: Curve, weight: f64) {
        self.heights.resize(STEPS + 1, 0.0);
        for (step, sum) in self.heights.iter_mut().enumerate() {
            *sum += weight * height(&curve, step as f64 / STEPS as f64);
        }
        self.only = (self.weight == 0.0).then_some(curve);
        self.weight += weight;
    }

    /// Empty if no curve was added.
    pub fn finish(self) -> Curve {
        if self.only.is_some() || self.heights.is_empty() {
            return self.only.unwrap_or_default();
        }
        let point = |(step, sum): (usize, &f64)| (step as f64 / STEPS as f64, f64::min(sum / self.weight, 1.0));
        std::iter::once((0.0, 0.0)).chain(self.heights.iter().enumerate().map(point)).collect()
    }
}

fn height(curve: &Curve, rate: f64) -> f64 {
    let after = curve.partition_point(|point| point.0 <= rate);
    let (x, y) = curve[after - 1];
    curve.get(after).map_or(y, |next| y + (next.1 - y) * (rate - x) / (next.0 - x))
}
