//! Built-ins that count the training rows.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::math::sort::Order;
use bnql_model::data::MISSING;
use bnql_model::ir::Variable;

use crate::language::eval::{Eval, Evaluator};
use crate::language::placed::Arguments;
use crate::language::value::Value;

/// Reading this many cells of a contingency table counts as one evaluation step.
const CELLS_A_STEP: usize = 256;
/// Complete rows are counted through a contingency table of up to this many cells, and by a scan beyond it.
const SMALL_TABLE: usize = 1 << 16;

pub(super) fn rows<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let rows = evaluator.rows()?;
    let mut ids = Vec::new();
    for argument in arguments.values.iter().flatten() {
        evaluator.charge(argument.value.bulk().items)?;
        ids.extend(argument.variables()?);
    }
    ids.sort_unstable();
    ids.dedup();
    // Which cells are missing does not depend on the bins.
    let domain = &evaluator.world.domain;
    let variables = ids.into_iter().map(|id| evaluator.binned(id, domain.binning(id))).collect::<Result<Vec<_>>>()?;
    let with_missing: Vec<&Variable> =
        variables.iter().map(Arc::as_ref).filter(|variable| rows.missing(variable) > 0).collect();
    let complete = match with_missing[..] {
        [] => rows.total() as f64,
        [only] => (rows.total() - rows.missing(only)) as f64,
        _ if cells(&with_missing) <= SMALL_TABLE && !rows.is_weighted() => rows.counts(&with_missing)?.iter().sum(),
        _ => {
            let mut complete = 0;
            rows.scan(&with_missing, &mut |block| {
                let is_complete = |&(row, _): &(usize, _)| block.columns.iter().all(|column| column[row] != MISSING);
                complete += block.counts.iter().enumerate().filter(is_complete).map(|(_, weight)| weight).sum::<u64>();
                Ok(())
            })?;
            complete as f64
        }
    };
    Ok(Value::Number(complete))
}

pub(super) fn mutual_information<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let rows = evaluator.rows()?;
    let (a, b) = (arguments[0].variable()?, arguments[1].variable()?);
    // One order for every way of writing the call, so that they share one cached count.
    let mut ids = arguments.optional(2).map_or(Ok(Vec::new()), |given| given.variables())?;
    ids.sort_unstable();
    ids.dedup();
    ids.extend([a.min(b), a.max(b)]);
    evaluator.saw_target |= evaluator.world.domain.target.is_some_and(|target| ids.contains(&target));
    let variables = ids.into_iter().map(|id| evaluator.visible(id)).collect::<Result<Vec<_>>>()?;
    let axes: Vec<&Variable> = variables.iter().map(Arc::as_ref).collect();
    if let Some(hidden) = axes.iter().find(|variable| variable.hidden) {
        return Err(Error::new(format!("`{}` is hidden, so no row shows its mutual information", hidden.name)).into());
    }
    if cells(&axes) > limits::TABLE_CELLS {
        let message = format!("the counts for this mutual information pass the limit of {} cells", limits::TABLE_CELLS);
        return Err(Error::limit(message).help("use fewer variables, or variables with fewer states").into());
    }
    evaluator.charge(axes.len() / 4 + cells(&axes) / CELLS_A_STEP)?;
    Ok(Value::Number(information(&rows.counts(&axes)?, axes[axes.len() - 2].size(), axes[axes.len() - 1].size())))
}

fn cells(variables: &[&Variable]) -> usize {
    variables.iter().fold(1, |cells, variable| cells.saturating_mul(variable.size()))
}

/// The mutual information of the last two axes of a contingency table, given the others.
///
/// Terms are added in order of size, so tables that differ only in the order of their axes or states give the same
/// bits, and a tie between features is a true tie.
fn information(counts: &[f64], height: usize, width: usize) -> f64 {
    let mut terms = Vec::with_capacity(counts.len().min(1024));
    let mut columns = vec![0.0; width];
    let mut total = 0.0;
    for slice in counts.chunks((height * width).max(1)) {
        columns.fill(0.0);
        slice.chunks(width).for_each(|row| columns.iter_mut().zip(row).for_each(|(sum, count)| *sum += count));
        let slice_total: f64 = columns.iter().sum();
        total += slice_total;
        for row in slice.chunks(width) {
            let row_total: f64 = row.iter().sum();
            let filled = row.iter().zip(&columns).filter(|(count, _)| **count > 0.0);
            terms.extend(filled.map(|(count, column)| count * (count * slice_total / (row_total * column)).ln()));
        }
    }
    terms.order_by(f64::total_cmp);
    if total > 0.0 { (terms.iter().sum::<f64>() / total).max(0.0) } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::information;

    #[test]
    fn a_copy_carries_the_whole_entropy_and_an_independent_variable_none() {
        assert!((information(&[5.0, 0.0, 0.0, 5.0], 2, 2) - 2f64.ln()).abs() < 1e-15);
        assert_eq!(information(&[3.0, 6.0, 7.0, 14.0], 2, 2), 0.0);
        assert_eq!(information(&[0.0; 4], 2, 2), 0.0);
    }

    #[test]
    fn parity_shows_only_given_the_third_variable() {
        let given = [4.0, 0.0, 0.0, 4.0, 0.0, 4.0, 4.0, 0.0];
        assert!((information(&given, 2, 2) - 2f64.ln()).abs() < 1e-15);
    }

    #[test]
    fn the_order_of_axes_and_states_changes_no_bit() {
        let plain = information(&[3.0, 11.0, 7.0, 19.0, 2.0, 5.0], 2, 3);
        assert_eq!(plain, information(&[3.0, 19.0, 11.0, 2.0, 7.0, 5.0], 3, 2));
        assert_eq!(plain, information(&[5.0, 19.0, 2.0, 7.0, 3.0, 11.0], 2, 3));
    }
}
