//! Effects on the log odds: the softmax regression that a network's p(y | x) is equivalent to.
//!
//! The supervised posterior does not identify the tables, only p(y | x). Each effect is a difference of log odds
//! between two full rows of features, so it is identified whatever the graph.
//!
//! These are the effects that a posterior lists, each against one row of baselines. The `effects` query averages over
//! the training rows instead, in `log_odds`.

mod contrast;
mod logistic;
mod sums;
#[cfg(test)]
mod tests;

use bnql_base::diagnostic::Log;
use bnql_model::ir::{Network, TableKind};
use rayon::prelude::*;

pub use self::contrast::Contrast;
use self::contrast::{Blanket, MOST_CONFIGURATIONS, SignedCell};
use self::sums::Sums;
use super::{NetworkFit, Summary, TablePosterior};

/// Who the effects are for.
#[derive(Clone, Copy)]
pub enum Audience<'a> {
    /// They are the answer, and what is left out or approximated gets a note.
    Reader { model: &'a str, log: &'a Log },
    /// They may be drawn beside others in a report, which is worth less work.
    Comparison,
}

impl Audience<'_> {
    fn most_effects(self) -> usize {
        if matches!(self, Self::Comparison) { 400 } else { 2000 }
    }

    /// The independent draws behind the intervals, where the tables' posterior is exact.
    fn exact_draws(self) -> usize {
        if matches!(self, Self::Comparison) { 1000 } else { 10_000 }
    }

    fn note(self, code: &'static str, message: impl FnOnce(&str) -> String) {
        if let Self::Reader { model, log } = self {
            log.note(code, message(model));
        }
    }
}

/// Each variable's most frequent state in the training rows; the first of equals, or where nothing says.
pub fn baselines(fit: &NetworkFit) -> Vec<usize> {
    let most_frequent = |node: usize| {
        let remembered = fit.training.as_ref().and_then(|training| training.counts(&[node]));
        let counts = remembered.map(<[f64]>::to_vec).or_else(|| implied_counts(fit, node))?;
        (0..counts.len()).min_by(|&a, &b| counts[b].total_cmp(&counts[a]))
    };
    (0..fit.tables.len()).into_par_iter().map(|node| most_frequent(node).unwrap_or(0)).collect()
}

/// A fit from a version 1 file remembers no counts, but an exact ordinary posterior is its prior plus those.
fn implied_counts(fit: &NetworkFit, node: usize) -> Option<Vec<f64>> {
    let ordinary = fit.ordinary.as_deref().unwrap_or(fit);
    let (TablePosterior::Dirichlet(posterior), TableKind::Dirichlet(prior)) =
        (&ordinary.tables[node], fit.network.table(node))
    else {
        return None;
    };
    let mut counts = vec![0.0; fit.network.size(node)];
    for (cell, (after, before)) in posterior.iter().zip(prior).enumerate() {
        counts[cell % fit.network.size(node)] += (after - before).round();
    }
    Some(counts)
}

/// The effects of the features, largest first, and then the intercepts. Empty without a target.
pub fn of(
    fit: &NetworkFit,
    baselines: &[usize],
    interval: Option<f64>,
    seed: u64,
    audience: Audience,
) -> Vec<(Contrast, Summary)> {
    let network = &*fit.network;
    let Some(target) = network.target() else { return Vec::new() };
    if let Some(fit) = fit.logistic() {
        let (effects, all) = logistic::of(network, fit, baselines, interval, audience.most_effects());
        if all > audience.most_effects() || fit.terms().any(|term| term.parents().len() > 1) {
            audience.note("effects-at-baselines", |model| {
                format!(
                    "the largest effects of `{model}` are listed, each with the other features at their baselines; \
                     `effects` averages them over the rows"
                )
            });
        }
        return effects;
    }
    let blanket = Blanket::new(network, target, baselines);
    if let Some(hidden) = blanket.features().find(|&node| network.variable(node).hidden) {
        let hidden = &network.variable(hidden).name;
        audience.note("effects-hidden", |model| {
            format!(
                "`{model}` has no effects to show: its features act on the target through the hidden `{hidden}`, so \
                 its log odds are not a sum of effects; compare rows with `given`"
            )
        });
        return Vec::new();
    }
    note_interactions(network, &blanket, audience);

    let chosen = choose(fit, &blanket, audience);
    let terms: Vec<Vec<SignedCell>> = chosen.iter().map(|(contrast, _)| blanket.terms(contrast)).collect();
    let has = |kind: fn(&TablePosterior) -> bool| blanket.tables.iter().any(|&table| kind(&fit.tables[table]));
    let own_draws = fit.draw_count().filter(|_| has(|posterior| matches!(posterior, TablePosterior::Draws(_))));
    let draws = own_draws.unwrap_or(audience.exact_draws());
    if own_draws.is_none() && interval.is_some() && has(|posterior| matches!(posterior, TablePosterior::Dirichlet(_))) {
        audience.note("effects-drawn", |model| {
            format!("the intervals of the effects of `{model}` come from {draws} independent draws; the rest is exact")
        });
    }
    let sums = Sums::new(fit, terms.iter().flatten(), draws, seed);
    let effect = |((contrast, mean), terms): (&(Contrast, f64), &Vec<SignedCell>)| {
        (contrast.clone(), sums.summary(terms, *mean, interval))
    };
    chosen.par_iter().zip(&terms).map(effect).collect()
}

fn note_interactions(network: &Network, blanket: &Blanket, audience: Audience) {
    let mut crowded = blanket.features().filter(|&feature| blanket.partners(feature).is_none());
    let Some(first) = crowded.next() else { return };
    let others = match crowded.count() {
        0 => String::new(),
        count => format!(" (and {count} more)"),
    };
    let first = &network.variable(first).name;
    audience.note("effects-at-baselines", |model| {
        format!(
            "in `{model}`, the effect of `{first}`{others} depends on more than {MOST_CONFIGURATIONS} combinations \
             of other features, and is shown with those at their baselines"
        )
    });
}

/// The contrasts to report, in order, with their posterior means.
fn choose(fit: &NetworkFit, blanket: &Blanket, audience: Audience) -> Vec<(Contrast, f64)> {
    let mut mean_logs = vec![Vec::new(); fit.tables.len()];
    blanket.tables.iter().for_each(|&table| mean_logs[table] = fit.tables[table].mean_logs(fit.network.size(table)));
    let mut infinite = 0;
    let mut with_mean = |contrast: Contrast| {
        let mean: f64 = blanket.terms(&contrast).iter().map(|term| term.sign * mean_logs[term.node][term.cell]).sum();
        infinite += usize::from(!mean.is_finite());
        mean.is_finite().then_some((contrast, mean))
    };
    let most = audience.most_effects();
    let keep_largest = |chosen: &mut Vec<(Contrast, f64)>| {
        chosen.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        chosen.truncate(most);
    };
    let (mut chosen, mut total) = (Vec::new(), 0);
    for found in blanket.features().flat_map(|feature| blanket.contrasts(feature)).filter_map(&mut with_mean) {
        chosen.push(found);
        total += 1;
        if chosen.len() == 4 * most {
            keep_largest(&mut chosen);
        }
    }
    keep_largest(&mut chosen);
    chosen.extend(blanket.intercepts().filter_map(&mut with_mean));
    if total > most {
        audience.note("effects-shortened", |model| {
            format!("only the {most} largest of the {total} effects of `{model}` are given")
        });
    }
    if infinite > 0 {
        audience.note("effects-infinite", |model| {
            format!(
                "zeros in known tables make {infinite} of the effects of `{model}` infinite, and those are left out"
            )
        });
    }
    chosen
}
