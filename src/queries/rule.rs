//! What `positive`, `threshold`, `costs` and `prevalence` call for, in the queries that share them.

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_engine::fit::Fit;
use bnql_engine::predict::{Rule, Shift, prevalence};
use bnql_model::data::find_state;
use bnql_model::ir::Variable;

use crate::language::Options;

/// With two classes, the positive one is the second unless it is named.
pub(super) fn of(options: &Options, target: &Variable) -> Result<Rule> {
    let named = options.positive.as_ref().map(|it| find_state(target, &it.text).map_err(|error| error.at(&it.span)));
    let positive = named.transpose()?.or((target.size() == 2).then_some(1));
    let Options { costs, prevalence, .. } = *options;
    if let (None, Some(option)) = (positive, costs.map(|_| "costs").or(prevalence.map(|_| "prevalence"))) {
        let message = format!("`{option}` needs `positive`, since `{}` has {} classes", target.name, target.size());
        return Err(Error::new(message).help("name the class that it applies to: `positive = …`"));
    }
    // From this probability up, calling a row positive has the smaller expected cost.
    let by_costs = costs.map(|(false_positive, false_negative)| false_positive / (false_positive + false_negative));
    Ok(Rule { positive, threshold: options.threshold.or(by_costs), costs, prevalence })
}

/// The threshold in effect: between two classes, the most probable one is that from a half up.
pub(super) fn threshold(rule: &Rule, target: &Variable) -> Option<f64> {
    rule.threshold.or((target.size() == 2).then_some(0.5))
}

/// The shift that `prevalence` asks of a fit with this `target`.
pub(super) fn shift(rule: &Rule, fit: &Fit, target: &Variable, log: &Log) -> Result<Option<Shift>> {
    let shift = |(class, share): (usize, f64)| prevalence::shift(fit, None, (class, &target.states[class]), share, log);
    rule.positive.zip(rule.prevalence).map(shift).transpose()
}
