//! From what each draw of each network says to what the fit says, by the rules that prediction follows.
//!
//! A probability is E[p(cell, evidence | θ)] / E[p(evidence | θ)]. An interval is that of a statistic of
//! p(cells | evidence, θ) over draws of θ, which come from an average's members in proportion to their shares.

use std::ops::Range;

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::Result;
use bnql_base::math::log_sum_exp;
use bnql_base::parallel;
use bnql_base::random;

use super::case::Case;
use crate::eliminate::{Plan, Workspace};
use crate::fit::NetworkFit;
use crate::fit::summary::{Summary, certain, of_draws};
use crate::policy::reasoning::{FEWEST_DRAWS, HELD_CELLS, INTERVAL_WORK};
use crate::policy::sampling::EXACT_DRAWS;
use crate::predict::Blend;
use crate::run::Effort;
use crate::tables::{Reading, Tables};

/// Threads work side by side only while each one's workspace has at most this many cells.
const SHARED_WORKSPACE: usize = 1 << 23;
/// A run has as many lanes as keep its workspace within this many cells, up to the next.
const RUN_CELLS: usize = 1 << 15;
const WIDEST_RUN: usize = 256;

/// Some probabilities given the evidence, under one set of tables or averaged over several.
pub(super) struct Conditioned {
    pub log_evidence: f64,
    pub cells: Vec<f64>,
}

impl Conditioned {
    /// From log p(cell, evidence). Impossible evidence gives zeros.
    pub fn from_logs(mut cells: Vec<f64>) -> Self {
        let log_evidence = log_sum_exp(&cells);
        cells.iter_mut().for_each(|cell| *cell = (*cell - log_evidence.max(f64::MIN)).exp());
        Self { log_evidence, cells }
    }
}

/// What is asked of one network.
pub(super) trait Inquiry: Sync {
    /// The cells of workspace that one lane takes.
    fn workspace_cells(&self) -> usize;
    /// The cells that one lane visits.
    fn work(&self) -> usize;
    /// One answer for each lane.
    fn answer(&self, tables: &Tables, lanes: Range<usize>, workspace: &mut Workspace) -> Vec<Conditioned>;
}

/// Runs a plan forwards on some lanes, with the observed nodes at `states`.
pub(super) fn forward<'w>(
    plan: &Plan,
    states: &[u16],
    tables: &Tables,
    lanes: Range<usize>,
    workspace: &'w mut Workspace,
) -> &'w [f64] {
    let bases: Vec<usize> = plan.factors().iter().map(|factor| factor.base(|node| states[node].into())).collect();
    plan.forward(lanes.len(), workspace, |factor, offset, out| {
        match tables.cell(plan.factors()[factor].node, bases[factor] + offset) {
            &[shared] => out.fill(shared),
            varying => out.copy_from_slice(&varying[lanes.clone()]),
        }
    })
}

/// One network of a fit, with what is asked of it and its answer.
pub(super) struct Component<'a, I> {
    pub fit: &'a NetworkFit,
    pub inquiry: I,
    /// Its weight in this case. The shares sum to 1.
    pub share: f64,
    /// The predictive probabilities.
    pub cells: Vec<f64>,
}

/// Puts an inquiry to each network of the case.
pub(super) fn consult<'a, I: Inquiry>(
    case: &'a Case,
    mut inquiry: impl FnMut(&'a NetworkFit) -> Result<I>,
) -> Result<Vec<Component<'a, I>>> {
    case.require_joint()?;
    let (blend, places) = Blend::of(&case.fit.fitted, case.fit.by);
    let (mut components, mut log_evidence) = (Vec::new(), Vec::new());
    for fit in places.into_iter().map(|place| place.fit) {
        let inquiry = inquiry(fit)?;
        let tables = Tables::new(&fit.network, &fit.tables, Reading::Sampled, usize::MAX);
        let mean = average(in_runs(&inquiry, &tables, tables.lanes(), average));
        log_evidence.push(mean.log_evidence - (tables.lanes() as f64).ln());
        components.push(Component { fit, inquiry, share: 0.0, cells: mean.cells });
    }
    let mut shares = vec![0.0; components.len()];
    if blend.weigh(&|index| log_evidence[index], &mut shares, &mut Vec::new()) == f64::NEG_INFINITY {
        return Err(case.impossible());
    }
    components.iter_mut().zip(shares).for_each(|(component, share)| component.share = share);
    Ok(components)
}

/// The answers weighted by their evidence, which is summed.
fn average(answers: Vec<Conditioned>) -> Conditioned {
    let log_evidence = log_sum_exp(&answers.iter().map(|answer| answer.log_evidence).collect::<Vec<_>>());
    let mut cells = vec![0.0; answers[0].cells.len()];
    for answer in answers.iter().filter(|answer| answer.log_evidence > f64::NEG_INFINITY) {
        let weight = (answer.log_evidence - log_evidence).exp();
        cells.iter_mut().zip(&answer.cells).for_each(|(total, cell)| *total += weight * cell);
    }
    Conditioned { log_evidence, cells }
}

/// Answers for the first `lanes` lanes, a run at a time. The runs do not depend on the number of threads.
fn in_runs<T: Send>(
    inquiry: &impl Inquiry,
    tables: &Tables,
    lanes: usize,
    digest: impl Fn(Vec<Conditioned>) -> T + Sync,
) -> Vec<T> {
    let width = (RUN_CELLS / inquiry.workspace_cells().max(1)).clamp(1, WIDEST_RUN);
    let run = |workspace: &mut Workspace, index: usize| {
        checkpoint();
        digest(inquiry.answer(tables, index * width..lanes.min((index + 1) * width), workspace))
    };
    let runs = 0..lanes.div_ceil(width);
    if runs.len() == 1 || inquiry.workspace_cells() > SHARED_WORKSPACE {
        let workspace = &mut Workspace::default();
        return runs.map(|index| run(workspace, index)).collect();
    }
    parallel::map_with(runs, run)
}

/// Adds their uncertainty to the `means` of some statistics. `statistics` works them out from one draw's cells.
pub(super) fn summarise<I: Inquiry>(
    case: &Case,
    components: &[Component<I>],
    means: &[f64],
    effort: Effort,
    statistics: impl Fn(usize, &[f64]) -> Vec<f64> + Sync,
) -> Vec<Summary> {
    let Some(mass) = effort.interval else {
        return means.iter().map(|&mean| Summary::of_mean(mean)).collect();
    };
    if let [only] = components
        && Tables::new(&only.fit.network, &only.fit.tables, Reading::Drawn { seed: 0 }, 2).lanes() == 1
    {
        return means.iter().map(|&mean| certain(mean, Some(mass))).collect();
    }
    let total = affordable_draws(components, means.len(), effort);
    let (mut draws, mut reached) = (Vec::<Vec<f64>>::with_capacity(total), 0.0);
    for (index, Component { fit, inquiry, share, .. }) in components.iter().enumerate() {
        reached += share;
        let wanted = ((reached * total as f64).round() as usize).min(total) - draws.len();
        if wanted > 0 {
            let reading = Reading::Drawn { seed: random::derive(case.fit.seed, "member", index as u64) };
            let tables = Tables::new(&fit.network, &fit.tables, reading, wanted);
            let digest =
                |run: Vec<Conditioned>| run.iter().map(|one| statistics(index, &one.cells)).collect::<Vec<_>>();
            let own = in_runs(inquiry, &tables, tables.lanes(), digest).concat();
            draws.extend(own.iter().cycle().take(wanted).cloned());
        }
    }
    let summary = |(index, &mean): (usize, &f64)| Summary {
        mean,
        ..of_draws(&draws.iter().map(|draw| draw[index]).collect::<Vec<_>>(), Some(mass))
    };
    parallel::map(means.iter().enumerate(), summary)
}

fn affordable_draws<I: Inquiry>(components: &[Component<I>], statistics: usize, effort: Effort) -> usize {
    let held = components.iter().map(|one| one.fit.network.total_cells()).fold(statistics, usize::max);
    let work: f64 = components.iter().map(|one| one.share * one.inquiry.work() as f64).sum();
    let sampled = if let [only] = components { only.fit.draw_count() } else { None };
    let usual = || sampled.unwrap_or(EXACT_DRAWS).min(((INTERVAL_WORK / work) as usize).max(FEWEST_DRAWS));
    effort.draws.unwrap_or_else(usual).min((HELD_CELLS / held).max(FEWEST_DRAWS))
}
