//! Cut points that follow the target, by the minimum description length rule of Fayyad and Irani (1993).

use super::bins::cut_between;

/// The ascending cuts, from (number, class, weight) triples.
pub fn minimum_description_length(mut points: Vec<(f64, u16, u64)>, classes: usize) -> Vec<f64> {
    points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let (mut cuts, mut pending) = (Vec::new(), vec![&points[..]]);
    while let Some(run) = pending.pop() {
        if let Some(split) = worthwhile_split(run, classes) {
            cuts.push(cut_between(run[split - 1].0, run[split].0));
            pending.extend([&run[..split], &run[split..]]);
        }
    }
    cuts.sort_by(f64::total_cmp);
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
        self.present += f64::from(*count + weight > 0.0) - f64::from(*count > 0.0);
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
fn worthwhile_split(run: &[(f64, u16, u64)], classes: usize) -> Option<usize> {
    let mut left = ClassCounts { counts: vec![0.0; classes], total: 0.0, sum_n_log_n: 0.0, present: 0.0 };
    let mut right = left.clone();
    run.iter().for_each(|&(_, class, weight)| right.add(class, weight as f64));
    let whole = right.clone();
    let mut best: Option<(usize, f64, f64)> = None;
    for (pair, split) in run.windows(2).zip(1..) {
        let (value, class, weight) = pair[0];
        left.add(class, weight as f64);
        right.add(class, -(weight as f64));
        let bits = left.bits() + right.bits();
        // The margin keeps rounding from deciding between equally good splits.
        if value < pair[1].0 && best.is_none_or(|(_, least, _)| bits < least - 1e-9) {
            best = Some((split, bits, left.table_cost() + right.table_cost()));
        }
    }
    let (split, bits, table_costs) = best.filter(|_| whole.present > 1.0)?;
    let class_sets =
        if whole.present < 30.0 { (3f64.powf(whole.present) - 2.0).log2() } else { whole.present * 3f64.log2() };
    let cost = (whole.total - 1.0).log2() + class_sets - whole.table_cost() + table_costs;
    (whole.bits() - bits > cost).then_some(split)
}
