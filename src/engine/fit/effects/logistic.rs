//! The effects of a logistic table, against a row in which every feature is at its baseline.

use bnql_model::ir::Network;

use super::contrast::Contrast;
use crate::fit::summary::{Summary, of_draws};
use crate::logistic::{Forecaster, LogisticFit};

/// An interaction is listed if it has at most this many combinations of states. Finely binned variables have more.
const LISTED_COMBINATIONS: f64 = 200.0;

/// The `most` largest effects of the features, in order, and then the intercepts. Also says how many effects there are.
pub fn of(
    network: &Network,
    fit: &LogisticFit,
    baselines: &[usize],
    interval: Option<f64>,
    most: usize,
) -> (Vec<(Contrast, Summary)>, usize) {
    let parents = network.target().map_or(&[][..], |target| network.parents(target));
    let log_odds = |forecaster: &Forecaster, changes: &[(usize, usize)]| {
        let state = |&node: &usize| changes.iter().find(|change| change.0 == node).map_or(baselines[node], |it| it.1);
        forecaster.log_odds(&parents.iter().map(|node| state(node) as u16).collect::<Vec<_>>())
    };
    let draws = |forecaster: &Forecaster, Contrast { change, given, class }: &Contrast| {
        let mut all = log_odds(forecaster, &[&given[..], change.as_slice()].concat());
        if change.is_some() {
            all.iter_mut().zip(log_odds(forecaster, given)).for_each(|(with, without)| *with -= without);
        }
        all[class * forecaster.draws()..][..forecaster.draws()].to_vec()
    };

    let mut sets: Vec<Vec<usize>> =
        fit.terms().skip(1).map(|term| term.parents().iter().map(|&at| parents[at]).collect()).collect();
    sets.dedup();
    let mut contrasts = Vec::new();
    let size = |nodes: &[usize]| nodes.iter().map(|&node| network.size(node) as f64).product::<f64>();
    for nodes in sets.iter().filter(|nodes| nodes.len() == 1 || size(nodes) <= LISTED_COMBINATIONS) {
        let combinations = nodes.iter().fold(vec![Vec::new()], |all: Vec<Vec<(usize, usize)>>, &node| {
            let states = (0..network.size(node)).filter(|&state| state != baselines[node]);
            states.flat_map(|state| all.iter().map(move |first| [&first[..], &[(node, state)]].concat())).collect()
        });
        for (changes, class) in combinations.iter().flat_map(|it| (1..fit.classes).map(move |class| (it, class))) {
            contrasts.push(Contrast { change: Some(changes[0]), given: changes[1..].to_vec(), class });
        }
    }
    let (count, means) = (contrasts.len(), Forecaster::new(fit, 0));
    let mut ranked: Vec<(f64, Contrast)> = contrasts.into_iter().map(|it| (draws(&means, &it)[0].abs(), it)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    let intercepts = (1..fit.classes).map(|class| Contrast { change: None, given: Vec::new(), class });
    let forecaster = Forecaster::new(fit, usize::MAX);
    let summarised = |contrast: Contrast| {
        let summary = of_draws(&draws(&forecaster, &contrast), interval);
        (contrast, summary)
    };
    (ranked.into_iter().take(most).map(|(_, contrast)| contrast).chain(intercepts).map(summarised).collect(), count)
}
