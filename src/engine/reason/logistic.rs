//! A logistic table, boosted tables or a stack written out as cells, for one question.
//!
//! The whole table would be far too large. But given the evidence, the target needs only the variables that are asked
//! about as its parents: each row is a prediction, which averages over the other features under the same tables that
//! the rest of the question reads.

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::parallel;
use bnql_model::data::MISSING;
use bnql_model::ir::{Cpt, MISSING_STATE, Network, Variable};
use ndarray::Array2;

use super::case::{Case, Relation, Wiring, indicator_of, rewire};
use crate::boosted;
use crate::eliminate::impute::Ways;
use crate::fit::{NetworkFit, TablePosterior, TargetModel};
use crate::grid::Grid;
use crate::logistic::{RowBuffers, RowPredictor};
use crate::policy::prediction::{COMPLETIONS, SINGLE_ROW_COMPLETIONS};
use crate::policy::reasoning::{FEWEST_DRAWS, INTERVAL_WORK};
use crate::policy::sampling::EXACT_DRAWS;
use crate::predict::recorded::RecordedPredictor;

/// A feature that is asked about, with its indicator. If it has one, being missing is its last state.
type Asked = (usize, Option<usize>);

/// Leaves a network of cells, rewired for the case's findings, that is right about the variables called `names`.
/// `questions` is how many such questions share the effort.
pub(super) fn write_out(case: &Case, fit: &mut NetworkFit, names: &[&str], questions: usize) -> Result<()> {
    let (declared, mut wiring) = (fit.network.clone(), Wiring::take(fit));
    let (Some(target), indicators) = (declared.target(), declared.indicators()) else { return Ok(()) };
    for (node, indicator) in indicators.iter().enumerate() {
        indicator.inspect(|&it| wiring.nodes[it].variable.name = indicator_of(&declared.variable(node).name));
    }
    wiring.put_back(fit)?;
    rewire(fit, case.findings, |node| node != target)?;

    let features = names.iter().filter_map(|name| declared.find(name)).filter(|&node| node != target);
    let asked: Vec<Asked> = features.map(|node| (node, indicators[node])).collect();
    let name = &*declared.variable(target).name;
    let is_seen = case.findings.iter().any(|finding| finding.variable == name && finding.relation != Relation::Do);
    // Nothing is below the target, so unless it is asked about or seen, any table will do.
    let is_needed = is_seen || names.contains(&name);
    let equal = TablePosterior::Fixed(vec![1.0 / declared.size(target) as f64; declared.size(target)]);
    let cells = if is_needed { tabulate(case, fit, &declared, &asked, questions)? } else { equal };

    let mut wiring = Wiring::take(fit);
    let parents = asked.iter().map(|&asked| as_recorded(&mut wiring, asked)).collect::<Result<Vec<_>>>()?;
    let node = &mut wiring.nodes[target];
    (node.parents, node.cpt) = (if is_needed { parents } else { Vec::new() }, Cpt::Dirichlet(1.0));
    (wiring.tables[target], fit.target) = (cells, TargetModel::Cells);
    wiring.put_back(fit)?;
    rewire(fit, case.findings, |node| node == target)
}

/// The node of a feature as a table would record it: its value, or that it is missing.
fn as_recorded(wiring: &mut Wiring, (node, indicator): Asked) -> Result<usize> {
    let Some(indicator) = indicator else { return Ok(node) };
    let mut variable: Variable = wiring.nodes[node].variable.clone();
    let size = variable.size();
    variable.states.push(MISSING_STATE.into());
    let cells = Network::table_cells(&variable, [node, indicator].iter().map(|&it| &wiring.nodes[it].variable))?;
    let mut table = vec![0.0; cells];
    for (state, rows) in table.chunks_mut(2 * (size + 1)).enumerate() {
        (rows[state], rows[2 * size + 1]) = (1.0, 1.0);
    }
    wiring.hide(node);
    Ok(wiring.push(variable, vec![node, indicator], table))
}

/// The target's table given the evidence and the `asked` features.
fn tabulate(
    case: &Case,
    fit: &NetworkFit,
    declared: &Network,
    asked: &[Asked],
    questions: usize,
) -> Result<TablePosterior> {
    let (network, classes, limit) =
        (&*fit.network, declared.size(declared.target().unwrap_or(0)), limits::COMBINATIONS);
    let grid = Grid::new(asked.iter().map(|&(node, indicator)| network.size(node) + usize::from(indicator.is_some())));
    if grid.cells() > limit / classes {
        let message = format!("the part of the logistic table that this query needs passes the limit of {limit} cells");
        return Err(Error::limit(message).help("name fewer features after `of`"));
    }
    // A vector instruction adds about four draws of a term in a unit of work.
    let afforded = |terms: usize| 4.0 * INTERVAL_WORK / (grid.cells() * terms * classes) as f64 / questions as f64;
    let ways = |afforded: f64| {
        let ways = (afforded as usize).clamp(COMPLETIONS, SINGLE_ROW_COMPLETIONS);
        Ways { enumerated: ways, sampled: ways }
    };
    type Predict<'p> = Box<dyn Fn(&mut RowBuffers) -> Result<Option<bool>> + Sync + 'p>;
    let (predict, draws, ways): (Predict, _, _) = match &fit.target {
        TargetModel::Logistic(table) => {
            let afforded = afforded(table.tables.len());
            let draws = ((afforded / SINGLE_ROW_COMPLETIONS as f64) as usize).clamp(FEWEST_DRAWS, EXACT_DRAWS);
            let ways = ways(afforded / draws as f64);
            let predictor = RowPredictor::new(network, &fit.tables, table, draws, ways);
            let draws = predictor.forecaster.draws();
            (Box::new(move |buffers| predictor.predict(buffers, true)), draws, ways)
        }
        TargetModel::Boosted(_) | TargetModel::Stack(_) | TargetModel::Cells => {
            let ways = ways(afforded(boosted::policy::MOST_TABLES * boosted::policy::BAGS));
            let predictor = RecordedPredictor::new(fit, declared, ways, crate::predict::Detail::MEANS)?;
            (Box::new(move |buffers| predictor.predict(buffers, true)), boosted::policy::DRAWS, ways)
        }
    };
    let mut evidence = case.states(network)?;
    network.target().inspect(|&target| evidence[target] = MISSING);
    let row = |buffers: &mut RowBuffers, cell: usize| {
        checkpoint();
        buffers.codes.clone_from(&evidence);
        for (&(node, indicator), state) in asked.iter().zip(grid.states(cell)) {
            let is_missing = state == network.size(node);
            buffers.codes[node] = if is_missing { MISSING } else { state as u16 };
            indicator.inspect(|&indicator| buffers.codes[indicator] = is_missing.into());
        }
        // The network never reaches the row of an impossible combination.
        let found = predict(buffers)?.map(|sampled| (buffers.draws.clone(), sampled));
        Ok(found.unwrap_or_else(|| (vec![1.0 / classes as f64; classes * draws], false)))
    };
    let rows: Vec<Result<_>> = parallel::map_with(0..grid.cells(), row);
    let (rows, sampled): (Vec<Vec<f64>>, Vec<bool>) = rows.into_iter().collect::<Result<_>>()?;
    if sampled.contains(&true) {
        case.note_sampling(0.5 / (ways.sampled as f64).sqrt());
    }
    let log = |(draw, cell): (usize, usize)| rows[cell / classes][cell % classes * draws + draw].ln();
    Ok(match draws {
        1 => TablePosterior::Fixed(rows.concat()),
        _ => TablePosterior::Draws(Array2::from_shape_fn((draws, rows.len() * classes), log)),
    })
}
