//! When holes can bias the effects of a conditional fit.
//!
//! Such a fit sums a hole out under tables that are not p(x). In the rows that lack a feature, any feature that is
//! related to it then stands in for it, and takes over part of its effect. Missing completely at random does not help.

use bnql_base::diagnostic::Log;
use bnql_model::data::Rows;
use bnql_model::ir::Network;

use crate::policy::holes::{LEAST_INFORMATION, LEAST_SHARE, MOST_PAIRS, SIGNIFICANCE};

pub(super) fn warn_of_bias(log: &Log, name: &str, network: &Network, rows: &Rows) {
    let Some(target) = network.target() else { return };
    let share = |node: usize| rows.missing(network.variable(node)) as f64 / rows.total() as f64;
    let mut features = network.markov_blanket(target);
    features.retain(|&node| share(node) < 1.0);
    features.sort_by(|&a, &b| share(b).total_cmp(&share(a)));
    let holed = features.iter().take_while(|&&node| share(node) >= LEAST_SHARE);
    let pairs = holed.flat_map(|&a| features.iter().filter(move |&&b| b != a).map(move |&b| (a, b)));
    let are_related = |&(a, b): &(usize, usize)| {
        let counts = rows.counts(&[target, a, b].map(|node| network.variable(node)));
        counts.is_ok_and(|counts| are_dependent(&counts, network.size(a), network.size(b)))
    };
    if let Some((holed, other)) = pairs.take(MOST_PAIRS).find(are_related) {
        let percent = 100.0 * share(holed);
        let [holed, other] = [holed, other].map(|node| &network.variable(node).name);
        let message = format!(
            "the effects of {name} may be biased: `{holed}` is missing in {percent:.0}% of the rows and is related to \
             `{other}`, which then takes over part of its effect. A logistic model such as `additive()` avoids that"
        );
        log.warn("biased-effects", message);
    }
}

/// The G test of two features' independence within each class, for a dependence that is both sure and large.
fn are_dependent(counts: &[f64], height: usize, width: usize) -> bool {
    let (mut information, mut freedom) = (0.0, 0.0);
    for class in counts.chunks(height * width) {
        let across: Vec<f64> = class.chunks(width).map(|row| row.iter().sum()).collect();
        let down: Vec<f64> = (0..width).map(|column| class[column..].iter().step_by(width).sum()).collect();
        let total: f64 = across.iter().sum();
        for (cell, &count) in class.iter().enumerate().filter(|&(_, &count)| count > 0.0) {
            information += count * (count * total / (across[cell / width] * down[cell % width])).ln();
        }
        let free = |margin: &[f64]| margin.iter().filter(|&&count| count > 0.0).count().saturating_sub(1) as f64;
        freedom += free(&across) * free(&down);
    }
    let excess = 2.0 * information - freedom;
    excess > SIGNIFICANCE * (2.0 * freedom).sqrt() && excess > 2.0 * LEAST_INFORMATION * counts.iter().sum::<f64>()
}
