//! The ordinary or the supervised posterior of one network: closed forms where they exist, and draws for the rest.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::parallel;
use bnql_base::random::{derive, stream};
use bnql_model::data::Rows;
use bnql_model::ir::{Network, TableKind};
use ndarray::Array2;

use super::problem::Problem;
use crate::dirichlet::{Density, LikelihoodKind};
use crate::fit::{Diagnostics, TablePosterior};
use crate::infer::{Demand, LogDensity, sample};
use crate::policy::sampling::{DRAWS, WATCHED};
use crate::run::{Context, Key};

/// Draws that one task turns into tables or into watched quantities.
const DRAWS_A_TASK: usize = 128;

#[derive(Clone)]
pub struct Sampled {
    pub tables: Vec<TablePosterior>,
    pub diagnostics: Option<Diagnostics>,
    /// How many separate modes of similar height were found.
    modes: usize,
}

/// What is believed before any row is seen.
pub(super) fn prior(network: &Network) -> Vec<TablePosterior> {
    let table = |node: usize| match network.table(node) {
        TableKind::Known(table) => TablePosterior::Fixed(table.to_vec()),
        TableKind::Dirichlet(counts) => TablePosterior::Dirichlet(counts),
        TableKind::Logistic => unreachable!("a logistic table is learned apart"),
    };
    (0..network.nodes().len()).map(table).collect()
}

/// The posterior under the joint or the conditional closure. `name` is the model's, for warnings.
pub fn posterior(
    context: Context,
    name: &str,
    network: &Arc<Network>,
    rows: &Rows,
    kind: LikelihoodKind,
    demand: Demand,
) -> Result<Arc<Sampled>> {
    let sampled = context.cache.get(&Key::new(network, rows, (kind, demand)), || {
        let sampled = draw(context, &*Problem::for_chains(context, network, rows, kind)?, demand)?;
        let cells = |table: &TablePosterior| match table {
            TablePosterior::Draws(draws) => draws.len(),

            TablePosterior::Fixed(cells) | TablePosterior::Dirichlet(cells) => cells.len(),
        };
        let bytes = 8 * sampled.tables.iter().map(cells).sum::<usize>();
        Ok((sampled, bytes))
    })?;
    if let Some(diagnostics) = sampled.diagnostics.filter(|diagnostics| !diagnostics.converged) {
        let kind = if kind == LikelihoodKind::Conditional { "supervised posterior" } else { "posterior" };
        let trouble = describe_trouble(diagnostics, demand, sampled.modes);
        context.log.warn("sampler", format!("the {kind} of {name} may be inaccurate: {trouble}"));
    }
    Ok(sampled)
}

fn draw(context: Context, problem: &Problem, demand: Demand) -> Result<Sampled> {
    let (density, network) = (&problem.density, problem.density.network());
    let mut tables = prior(network);
    for (node, table) in tables.iter_mut().enumerate() {
        if let TablePosterior::Dirichlet(alphas) = table {
            alphas.copy_from_slice(density.alphas(node));
        }
    }
    if density.dim() == 0 {
        return Ok(Sampled { tables, diagnostics: None, modes: 1 });
    }
    let nodes = density.sampled_nodes();
    let cells: usize = nodes.iter().map(|&node| network.cells(node).len()).sum();
    if cells.saturating_mul(demand.draws) > limits::DRAW_CELLS {
        let (draws, limit) = (demand.draws, limits::DRAW_CELLS);
        return Err(Error::limit(format!("{draws} draws of {cells} table cells pass the limit of {limit} numbers"))
            .help("ask for fewer `draws`, or use fewer parents or states"));
    }

    let approximation = problem.approximation();
    // Chains with different labellings of a hidden variable could not share a metric or a summary.
    let starts = problem.modes().iter().take(if problem.has_hidden() { 1 } else { usize::MAX });
    let modes: Vec<Vec<f64>> = starts.map(|mode| mode.gaussian.centre.clone()).collect();
    let on_tables = demand.is_full() && !problem.has_hidden();
    let monitor = |points: &[Vec<f64>]| watch(density, points, on_tables);
    let seed = derive(problem.seed, "sample", 0);
    let found = sample(density, &approximation.gaussian, &modes, demand, seed, &monitor, &context)?;

    let draws = expand(density, &nodes, &found.points, problem.seed);
    nodes.into_iter().zip(draws).for_each(|(node, draws)| tables[node] = TablePosterior::Draws(draws));
    let diagnostics =
        Diagnostics { gradients: found.gradients + approximation.gradients, ..Diagnostics::of(&found, demand.chains) };
    Ok(Sampled { tables, diagnostics: Some(diagnostics), modes: modes.len() })
}

/// The log probabilities of each of `nodes` at the points, draw by cell.
fn expand(density: &Density, nodes: &[usize], points: &[Vec<f64>], seed: u64) -> Vec<Array2<f64>> {
    let (network, expander) = (density.network(), density.expander());
    let mut draws: Vec<Vec<f64>> =
        nodes.iter().map(|&node| vec![0.0; points.len() * network.cells(node).len()]).collect();
    let mut tasks: Vec<Vec<&mut [f64]>> = points.chunks(DRAWS_A_TASK).map(|_| Vec::new()).collect();
    for (&node, draws) in nodes.iter().zip(&mut draws) {
        let parts = draws.chunks_mut(DRAWS_A_TASK * network.cells(node).len());
        tasks.iter_mut().zip(parts).for_each(|(task, part)| task.push(part));
    }
    parallel::map(tasks.into_iter().zip(points.chunks(DRAWS_A_TASK)).enumerate(), |(task, (mut parts, points))| {
        let (mut scratch, mut log_theta) = (density.scratch(), vec![0.0; network.total_cells()]);
        let rng = &mut stream(seed, "unread", task as u64);
        for (index, point) in points.iter().enumerate() {
            expander.tables(point, Some(rng), &mut scratch, &mut log_theta);
            for (cells, part) in nodes.iter().map(|&node| &log_theta[network.cells(node)]).zip(&mut parts) {
                part[index * cells.len()..][..cells.len()].copy_from_slice(cells);
            }
        }
    });
    let matrix = |cells: Vec<f64>| Array2::from_shape_vec((points.len(), cells.len() / points.len()), cells);
    draws.into_iter().map(|cells| matrix(cells).expect("every draw has all the cells")).collect()
}

/// The quantities that convergence is judged on, one row for each point: the sampled table entries, or else some rows'
/// probabilities, which do not depend on how a hidden variable's states are labelled.
fn watch(density: &Density, points: &[Vec<f64>], on_tables: bool) -> Array2<f64> {
    let likelihood = density.likelihood();
    let quantities = |scratch: &mut _, point: &Vec<f64>| -> Vec<f64> {
        if on_tables {
            return density.entries(point, scratch);
        }
        density.load(point, scratch);
        let results = likelihood.results(&scratch.tape);
        match &likelihood.softmax {
            Some(softmax) if likelihood.kind == LikelihoodKind::Conditional || results.is_empty() => {
                // The patterns are in a scattered order, so the first few are a fair sample.
                let count = softmax.totals.len().min(WATCHED);
                let logs = softmax.log_probabilities(&scratch.tape.values, 0..count);
                let class_of =
                    |pattern| likelihood.outcomes.iter().find(|o| o.pattern == pattern).map_or(0, |o| o.class);
                (0..count).map(|pattern| logs[class_of(pattern) * count + pattern]).collect()
            }
            _ => results.iter().copied().step_by(results.len().div_ceil(WATCHED)).collect(),
        }
    };
    let width = quantities(&mut density.scratch(), &points[0]).len();
    let mut watched = vec![0.0; points.len() * width];
    let tasks = watched.chunks_mut(DRAWS_A_TASK * width.max(1)).zip(points.chunks(DRAWS_A_TASK));
    parallel::map(tasks, |(rows, points)| {
        let mut scratch = density.scratch();
        rows.chunks_mut(width)
            .zip(points)
            .for_each(|(row, point)| row.copy_from_slice(&quantities(&mut scratch, point)));
    });
    Array2::from_shape_vec((points.len(), width), watched).expect("every draw has all the quantities")
}

pub(super) fn describe_trouble(found: Diagnostics, demand: Demand, modes: usize) -> String {
    let mut signs = Vec::new();
    if found.divergences > 0 {
        signs.push(format!("{} of the sampler's steps diverged", found.divergences));
    }
    if found.max_rhat > demand.max_rhat {
        signs.push(format!("the chains disagree (R-hat {:.4}, above {})", found.max_rhat, demand.max_rhat));
    }
    if found.min_ess < demand.min_ess {
        signs.push(format!("the draws are worth only {:.0} independent ones, below {}", found.min_ess, demand.min_ess));
    }
    if let Some(tail) = found.min_tail_ess.filter(|&tail| demand.is_full() && tail < demand.min_ess) {
        signs.push(format!(
            "the ends of the intervals rest on only {tail:.0} independent draws, below {}",
            demand.min_ess
        ));
    }
    let remedy = if modes > 1 && found.max_rhat > demand.max_rhat {
        format!(
            "It has {modes} separate modes; a graph in which the parents of each child of the target are joined has one"
        )
    } else if found.divergences > 0 {
        "Use a stronger prior (a larger alpha), or fewer parents".into()
    } else {
        format!("Ask for more draws (`with draws = {}`), or use a stronger prior", (4 * found.draws).max(DRAWS))
    };
    format!("{}. {remedy}", signs.join(", and "))
}
