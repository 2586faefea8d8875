//! Checks that a decoded fit has every property that fitting guarantees and prediction relies on.
//!
//! The checksum catches accidents. These checks are for files that another program wrote or changed. The graph, the
//! priors and the bins have been checked already, by `Network::new`.

use bnql_base::limits;
use bnql_engine::fit::TargetModel;
use bnql_engine::fit::{Fit, Fitted, NetworkFit, TablePosterior};
use bnql_engine::log_odds::refine;
use bnql_engine::stack::StackFit;
use bnql_model::ir::Network;
use bnql_model::ir::Variable;
use rustc_hash::FxHashSet;

use super::Flaw;

/// How far from 1 probabilities may sum.
const ROUNDING: f64 = 1e-6;

fn require(holds: bool, flaw: impl FnOnce() -> Flaw) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(flaw()) }
}

pub fn fit(fit: &Fit) -> Result<(), Flaw> {
    weights(&fit.fitted)?;
    let networks = fit.fitted.networks();
    let targets = networks.iter().filter_map(|(_, fit)| Some(&fit.network.variable(fit.network.target()?).name));
    require(targets.collect::<FxHashSet<_>>().len() <= 1, || "its members have different targets".into())?;
    networks.iter().try_for_each(|(_, member)| network_fit(member))
}

fn weights(fitted: &Fitted) -> Result<(), Flaw> {
    let Fitted::Mixture { members, .. } = fitted else { return Ok(()) };
    let shares = members.iter().map(|member| member.weight);
    let are_weights = shares.clone().all(|weight| weight > 0.0) && is_distribution(shares);
    require(are_weights, || "the weights of an average are not positive with a sum of 1".into())?;
    members.iter().try_for_each(|member| weights(&member.fitted))
}

fn network_fit(fit: &NetworkFit) -> Result<(), Flaw> {
    let network = &*fit.network;
    let variables = || network.nodes().iter().map(|node| &node.variable);
    require(all_differ(variables().map(|variable| &variable.name)), || "two variables have one name".into())?;
    for (_, variable) in variables().enumerate().filter(|&(node, _)| !network.is_auxiliary(node)) {
        require(all_differ(variable.states.iter()), || format!("two states of `{}` have one label", variable.name))?;
    }
    if let TargetModel::Stack(own) = &fit.target {
        stack(network, own)?;
    }
    let counts = fit.training.iter().flat_map(|training| &training.margins).flat_map(|(_, counts)| &counts[..]);
    let is_count = |count: &f64| (0.0..=limits::TOTAL_COUNT as f64).contains(count);
    require(counts.into_iter().all(is_count), || "its training counts are not counts".into())?;
    [fit].into_iter().chain(fit.ordinary.as_deref()).try_for_each(|fit| {
        let has_chains = fit.diagnostics.is_none_or(|diagnostics| diagnostics.chains > 0);
        require(has_chains, || "a sampled fit has no chains".into())?;
        tables(network, &fit.tables)
    })
}

/// Every member has the host's classes, and reads only the host's features, in bins that the host's fit into.
fn stack(host: &Network, stack: &StackFit) -> Result<(), Flaw> {
    let unsound = || "its stack is not valid".into();
    let are_numbers =
        stack.base.iter().all(|it| it.abs() < 1e3) && stack.members.iter().all(|it| (0.0..1e3).contains(&it.weight));
    require(are_numbers && !stack.members.is_empty(), unsound)?;
    let classes = |network: &Network| {
        network.target().map(|node| (network.variable(node).name.clone(), network.variable(node).states.clone()))
    };
    for member in &stack.members {
        weights(&member.fitted)?;
        for (_, fit) in member.fitted.networks() {
            let is_hosted = |own: &Variable| {
                let mut shared = host.find(&own.name).map(|node| host.variable(node)).into_iter();
                own.hidden
                    || shared.any(|it| {
                        let mut all = it.clone();
                        refine(&mut all, own).is_ok() && all.states == it.states
                    })
            };
            require(
                classes(&fit.network) == classes(host) && fit.network.nodes().iter().all(|it| is_hosted(&it.variable)),
                unsound,
            )?;
            network_fit(fit)?;
        }
    }
    Ok(())
}

fn tables(network: &Network, tables: &[TablePosterior]) -> Result<(), Flaw> {
    let mut draw_count = None;
    for (node, table) in tables.iter().enumerate() {
        let states = network.size(node);
        let is_sound = match table {
            TablePosterior::Fixed(table) => table.chunks(states).all(|row| is_distribution(row.iter().copied())),
            TablePosterior::Dirichlet(counts) => {
                let zeros = network.fixed_zeros(node);
                let is_sound = |(cell, &count): (usize, &f64)| match zeros.is_some_and(|zeros| zeros[cell] == 0.0) {
                    true => count == 0.0,
                    false => count > 0.0,
                };
                counts.iter().enumerate().all(is_sound) && counts.iter().sum::<f64>().is_finite()
            }

            TablePosterior::Draws(draws) => {
                let is_row = |row: &[f64]| is_distribution(row.iter().map(|log| log.exp()));
                let has_draws = draws.nrows() > 0 && *draw_count.get_or_insert(draws.nrows()) == draws.nrows();
                has_draws && draws.as_slice().is_some_and(|logs| logs.chunks(states).all(is_row))
            }
        };
        require(is_sound, || format!("the table of `{}` is not valid", network.variable(node).name))?;
    }
    Ok(())
}

fn is_distribution(probabilities: impl Iterator<Item = f64>) -> bool {
    let total: f64 = probabilities.map(|p| if p >= 0.0 { p } else { f64::NAN }).sum();
    (total - 1.0).abs() < ROUNDING
}

fn all_differ<'a>(mut names: impl Iterator<Item = &'a String>) -> bool {
    let mut seen = FxHashSet::default();
    names.all(|name| seen.insert(name))
}
