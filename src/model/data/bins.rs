//! Cut points for numeric columns, and the labels of their intervals.

use std::collections::BTreeSet;
use std::ops::Range;

use bnql_base::math::sort::Order;

use super::number::show;
use crate::ir::Kind;
use crate::ir::Variable;

/// The bins of a numeric column about which the model file says nothing.
pub const DEFAULT_BINS: usize = 5;

/// The rows that must share a value for it to count as repeated, and about the fewest that a tail's last bin holds.
pub const ENOUGH_ROWS: u64 = 20;
/// The most repeated values that get a bin each, and the most if all are whole numbers, as codes are.
const MOST_REPEATED: usize = 256;
const MOST_CODES: usize = 2000;

/// How a numeric column is cut.
#[derive(Debug, Clone, PartialEq)]
pub enum Binning {
    Default,
    At(Vec<f64>),
    Into(usize),
    /// For a curve: so many bins, finer ones in the tails, and one for each value that many rows share.
    Fine(usize),
    Mdl,
}

/// The distinct numbers of a column in ascending order, with running totals of their weights.
pub struct Histogram {
    values: Vec<f64>,
    /// The weight below each value, and then the total.
    below: Vec<u64>,
}

impl Histogram {
    /// From (number, weight) pairs, in which NaN is missing.
    pub fn weighted(mut pairs: Vec<(f64, u64)>) -> Self {
        pairs.retain(|&(value, weight)| !value.is_nan() && weight > 0);
        pairs.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let mut histogram = Self { values: Vec::new(), below: vec![0] };
        for same in pairs.chunk_by(|a, b| a.0 == b.0) {
            let total = histogram.below[histogram.values.len()] + same.iter().map(|pair| pair.1).sum::<u64>();
            histogram.values.push(same[0].0);
            histogram.below.push(total);
        }
        histogram
    }

    /// The same for numbers that each count once, in half the memory.
    pub fn unweighted(mut values: Vec<f64>) -> Self {
        values.retain(|value| !value.is_nan());
        values.sort_unstable_by(f64::total_cmp);
        let mut below = vec![0];
        for same in values.chunk_by(|a, b| a == b) {
            below.push(below[below.len() - 1] + same.len() as u64);
        }
        values.dedup();
        Self { values, below }
    }

    fn weight(&self, run: &Range<usize>) -> u64 {
        self.below[run.end] - self.below[run.start]
    }

    /// Cuts into `bins` bins of about equal weight, or one for each value if there are fewer. None is empty.
    pub fn equal_frequency(&self, bins: usize) -> Vec<f64> {
        self.cuts_at(self.starts(bins))
    }

    /// Those bins, with the outer ones halved again and again, and with repeated values set apart.
    pub fn fine(&self, bins: usize) -> Vec<f64> {
        let (count, mut starts) = (self.values.len(), BTreeSet::from_iter(self.starts(bins)));
        let tails = [0..starts.iter().nth(1).map_or(0, |&end| end), starts.last().map_or(0, |&start| start)..count];
        for (side, mut tail) in tails.into_iter().enumerate() {
            while tail.len() > 1 && self.weight(&tail) >= 2 * ENOUGH_ROWS {
                let middle = self.divide(tail.clone(), 2)[1];
                starts.insert(middle);
                tail = if side == 0 { tail.start..middle } else { middle..tail.end };
            }
        }
        let shared_by = |least: u64| (0..count).filter(move |&at| self.weight(&(at..at + 1)) >= least);
        let are_whole = shared_by(ENOUGH_ROWS).all(|at| self.values[at].fract() == 0.0);
        let are_few = shared_by(ENOUGH_ROWS).count() <= if are_whole { MOST_CODES } else { MOST_REPEATED };
        let least = if are_few { ENOUGH_ROWS } else { self.below[count] / MOST_REPEATED as u64 };
        starts.extend(shared_by(least).flat_map(|at| [at, at + 1]).filter(|&start| start < count));
        self.cuts_at(starts)
    }

    fn cuts_at(&self, starts: impl IntoIterator<Item = usize>) -> Vec<f64> {
        let inner = starts.into_iter().filter(|&start| start > 0);
        let are_whole = self.values.iter().copied().all(is_exact_everywhere);
        inner.map(|start| cut_between(self.values[start - 1], self.values[start], are_whole)).collect()
    }

    /// The first value of each of about `bins` bins of equal weight.
    fn starts(&self, bins: usize) -> Vec<usize> {
        let bins = bins.min(self.values.len());
        if bins < 2 {
            return Vec::new();
        }
        let mut runs: Vec<(Range<usize>, usize)> = self.isolate_ties(bins).into_iter().map(|run| (run, 1)).collect();
        for _ in runs.len()..bins {
            let load = |(run, bins): &(Range<usize>, usize)| self.weight(run) as f64 / *bins as f64;
            let divisible = runs.iter_mut().filter(|(run, bins)| run.len() > *bins);
            if let Some((_, bins)) = divisible.max_by(|a, b| load(a).total_cmp(&load(b))) {
                *bins += 1;
            }
        }
        runs.into_iter().flat_map(|(run, bins)| self.divide(run, bins)).collect()
    }

    /// At most `bins` runs of values, in which a value that would fill a bin is a run by itself.
    fn isolate_ties(&self, bins: usize) -> Vec<Range<usize>> {
        let (count, weight) = (self.values.len(), |index: usize| self.weight(&(index..index + 1)));
        let mut tied: Vec<usize> = (0..count).filter(|&index| weight(index) > 1).collect();
        tied.order_by_key(|&index| std::cmp::Reverse(weight(index)));
        let mut edges = BTreeSet::from([0, count]);
        let mut rest = self.below[count];
        for (index, bins_left) in tied.into_iter().zip((1..=bins as u64).rev()) {
            let added = [index, index + 1].iter().filter(|edge| !edges.contains(edge)).count();
            if weight(index) < rest.div_ceil(bins_left) || edges.len() - 1 + added > bins {
                break;
            }
            edges.extend([index, index + 1]);
            rest -= weight(index);
        }
        edges.iter().zip(edges.iter().skip(1)).map(|(&start, &end)| start..end).collect()
    }

    /// Where each bin of a run starts. Each takes its share of what the earlier ones left.
    fn divide(&self, run: Range<usize>, bins: usize) -> Vec<usize> {
        let mut starts = vec![run.start];
        for left in (2..=bins).rev() {
            let start = starts[starts.len() - 1];
            let goal = self.below[start] as f64 + self.weight(&(start..run.end)) as f64 / left as f64;
            let above = self.below.partition_point(|&below| (below as f64) < goal).clamp(1, run.end);
            let is_nearer_below = goal - (self.below[above - 1] as f64) < self.below[above] as f64 - goal;
            starts.push((above - usize::from(is_nearer_below)).clamp(start + 1, run.end + 1 - left));
        }
        starts
    }
}

/// Whether a number is the same in every type that a database or a frame may hold it in.
fn is_exact_everywhere(value: f64) -> bool {
    value.is_infinite() || (value.fract() == 0.0 && value.abs() <= f64::from(1 << 24))
}

/// The roundest number near the middle of a gap, so that no change of type moves a value across it. In a column that
/// no type rounds (`are_whole`), it may be `high`, so that ages are cut at 30 and not at 29.5.
fn cut_between(low: f64, high: f64, are_whole: bool) -> f64 {
    // Beside an infinity, the gap is taken to be as wide as its finite end is large.
    let (low, high) = match (low.is_finite(), high.is_finite()) {
        (true, true) => (low, high),
        (true, false) => (low, (low + low.abs().max(1.0)).min(f64::MAX)),
        (false, true) if are_whole => return high,
        (false, true) => ((high - high.abs().max(1.0)).max(f64::MIN), high),
        (false, false) => return 0.0,
    };
    let (middle, gap) = (low / 2.0 + high / 2.0, high - low);
    let coarsest = low.abs().max(high.abs()).log10().ceil() as i32;
    for exponent in (coarsest - 16..=coarsest).rev() {
        let step = 10f64.powi(exponent);
        let nearest = (middle / step).round();
        for multiple in [nearest, nearest + 1.0] {
            // Going through text gives 0.3 where multiplying would give 0.30000000000000004.
            let cut: f64 = format!("{multiple}e{exponent}").parse().unwrap_or(high);
            if low < cut && cut <= high && ((are_whole && step >= 0.999 * gap) || (cut - middle).abs() <= gap / 4.0) {
                return cut + 0.0;
            }
        }
    }
    high
}

/// A binned variable with the states `<30`, `[30, 45)` and `>=45`.
pub fn variable(name: &str, cuts: Vec<f64>) -> Variable {
    let shown: Vec<String> = cuts.iter().map(|&cut| show(cut)).collect();
    let states = match (shown.first(), shown.last()) {
        (Some(first), Some(last)) => {
            let inner = shown.windows(2).map(|pair| format!("[{}, {})", pair[0], pair[1]));
            [format!("<{first}")].into_iter().chain(inner).chain([format!(">={last}")]).collect()
        }
        _ => vec!["any".into()],
    };
    Variable { name: name.into(), states, kind: Kind::Binned(cuts), hidden: false }
}

/// Where the interval with this label starts, so that such labels sort like the bins that they came from.
pub fn lower_end(label: &str) -> Option<f64> {
    let finite = |text: &str| text.parse::<f64>().ok().filter(|value| value.is_finite());
    match label.split_at_checked(1)? {
        ("<", end) => finite(end).map(|_| f64::NEG_INFINITY),
        ("[", ends) => finite(ends.strip_suffix(')')?.split_once(", ")?.0),
        _ => finite(label.strip_prefix(">=")?),
    }
}

// Cut points that follow the target, by the minimum description length rule of Fayyad and Irani (1993).

/// The ascending cuts, from (number, class, weight) triples.
pub fn minimum_description_length(mut points: Vec<(f64, u16, f64)>, classes: usize) -> Vec<f64> {
    points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let (mut cuts, mut pending) = (Vec::new(), vec![&points[..]]);
    let are_whole = points.iter().all(|point| is_exact_everywhere(point.0));
    while let Some(run) = pending.pop() {
        if let Some(split) = worthwhile_split(run, classes) {
            cuts.push(cut_between(run[split - 1].0, run[split].0, are_whole));
            pending.extend([&run[..split], &run[split..]]);
        }
    }
    cuts.order_by(f64::total_cmp);
    cuts
}

/// With the sums that give their entropy in constant time.
#[derive(Clone)]
struct ClassCounts {
    counts: Vec<f64>,
    total: f64,
    sum_n_log_n: f64,
    present: f64,
}

impl ClassCounts {
    fn add(&mut self, class: u16, weight: f64) {
        let count = &mut self.counts[usize::from(class)];
        self.sum_n_log_n += n_log_n(*count + weight) - n_log_n(*count);
        self.present += f64::from(*count + weight > 1e-9) - f64::from(*count > 1e-9);
        self.total += weight;
        *count += weight;
    }

    /// The bits that it takes to give every row's class.
    fn bits(&self) -> f64 {
        n_log_n(self.total) - self.sum_n_log_n
    }

    fn table_cost(&self) -> f64 {
        self.present * self.bits() / self.total
    }
}

fn n_log_n(n: f64) -> f64 {
    if n > 0.0 { n * n.log2() } else { 0.0 }
}

/// The split that leaves the least entropy, if it saves more bits than it costs.
fn worthwhile_split(run: &[(f64, u16, f64)], classes: usize) -> Option<usize> {
    let mut left = ClassCounts { counts: vec![0.0; classes], total: 0.0, sum_n_log_n: 0.0, present: 0.0 };
    let mut right = left.clone();
    run.iter().for_each(|&(_, class, weight)| right.add(class, weight));
    let whole = right.clone();
    let mut best: Option<(usize, f64, f64)> = None;
    for (pair, split) in run.windows(2).zip(1..) {
        let (value, class, weight) = pair[0];
        left.add(class, weight);
        right.add(class, -weight);
        let bits = left.bits() + right.bits();
        // The margin keeps rounding from deciding between equally good splits.
        if value < pair[1].0 && best.is_none_or(|(_, least, _)| bits < least - 1e-9) {
            best = Some((split, bits, left.table_cost() + right.table_cost()));
        }
    }
    let (split, bits, table_costs) = best.filter(|_| whole.present > 1.0)?;
    let class_sets =
        if whole.present < 30.0 { (3f64.powf(whole.present) - 2.0).log2() } else { whole.present * 3f64.log2() };
    let cost = (whole.total - 1.0).max(1.0).log2() + class_sets - whole.table_cost() + table_costs;
    (whole.bits() - bits > cost).then_some(split)
}
