//! When missing cells can bias the effects of a conditional fit.
//!
//! Such a fit sums a missing cell out under tables that are not p(x). In the rows that lack a feature, any feature that
//! is related to it then stands in for it, and takes over part of its effect. Missing completely at random does not
//! help.

use bnql_base::diagnostic::Log;
use bnql_base::math::sort::Order;
use bnql_model::data::Rows;
use bnql_model::ir::Network;

use crate::features::dependence;
use crate::fit::{Fit, TargetModel};
use crate::policy::missing_cells::{LEAST_INFORMATION, LEAST_SHARE, MOST_PAIRS, SIGNIFICANCE};

/// Every query that shows the effects or the tables of a fit calls this. `rows` are those that it was trained on.
pub fn warn_of_bias(log: &Log, name: &str, fit: &Fit, rows: Option<&Rows>) {
    let Some(rows) = rows.filter(|_| fit.by.is_conditional()) else { return };
    for (_, part) in fit.fitted.networks() {
        match part.target {
            TargetModel::Cells => check(log, name, &part.network, rows),
            TargetModel::Logistic(_) | TargetModel::Boosted(_) | TargetModel::Stack(_) => {}
        }
    }
}

fn check(log: &Log, name: &str, network: &Network, rows: &Rows) {
    let Some(target) = network.target() else { return };
    let share = |node: usize| rows.missing(network.variable(node)) as f64 / rows.total() as f64;
    let mut features = network.markov_blanket(target);
    features.retain(|&node| share(node) < 1.0);
    features.order_descending(|&at| share(at));
    let with_missing = features.iter().take_while(|&&node| share(node) >= LEAST_SHARE);
    let pairs = with_missing.flat_map(|&a| features.iter().filter(move |&&b| b != a).map(move |&b| (a, b)));
    let are_related = |&(a, b): &(usize, usize)| {
        let counts = rows.counts(&[target, a, b].map(|node| network.variable(node)));
        counts.is_ok_and(|counts| are_dependent(&counts, network.size(a), network.size(b)))
    };
    if let Some((with_missing, other)) = pairs.take(MOST_PAIRS).find(are_related) {
        let percent = 100.0 * share(with_missing);
        let [with_missing, other] = [with_missing, other].map(|node| &network.variable(node).name);
        let message = format!(
            "the effects of {name} may be biased: `{with_missing}` is missing in {percent:.0}% of the rows and is related to \
             `{other}`, which then takes over part of its effect. A logistic model such as `additive()` avoids that"
        );
        log.warn("biased-effects", message);
    }
}

/// The G test of two features' independence within each class, for a dependence that is both sure and large.
fn are_dependent(counts: &[f64], height: usize, width: usize) -> bool {
    let (information, freedom) = dependence(counts, height, width);
    let excess = 2.0 * information - freedom;
    excess > SIGNIFICANCE * (2.0 * freedom).sqrt() && excess > 2.0 * LEAST_INFORMATION * counts.iter().sum::<f64>()
}
