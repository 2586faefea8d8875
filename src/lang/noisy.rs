//! Lays out a `noisy` statement: a row for each cause, and one for the leak.

use super::literal::label;
use super::probabilities::{Axes, state, with_strength};
use super::wording::listed;
use crate::data::find_state;
use crate::diagnostic::{Error, Result};
use crate::ir::{Absent, Cpt, Variable, noisy_max};
use crate::limits;
use crate::syntax::ast::{Expr, WrittenRow};

/// Each row comes with the position of its cause among the parents, unless it is the leak, and with its cells' values.
pub(super) fn fill(
    axes: &Axes,
    rows: &[(Option<usize>, &WrittenRow, Vec<f64>)],
    absent: &Expr,
    strength: Option<f64>,
) -> Result<Cpt> {
    let (absent_state, absent) = absent_end(axes, absent).map_err(|error| error.at(&absent.span))?;
    let mut causes: Vec<Vec<Option<Vec<f64>>>> = axes.parents.iter().map(|parent| vec![None; parent.size()]).collect();
    let mut leak = None;
    let mut place = |cause: Option<usize>, row: &WrittenRow, values: &[f64]| {
        let slot = match cause {
            Some(parent) => &mut causes[parent][state(axes.parents[parent], &row.labels[0])?],
            None => &mut leak,
        };
        match slot.replace(axes.distribution(row, values, false)?) {
            Some(_) => Err(Error::new("this cause already has a row").help("keep one of them")),
            None => Ok(()),
        }
    };
    let faults = rows.iter().filter_map(|(cause, row, values)| Some(place(*cause, row, values).err()?.at(&row.span)));
    Error::gather(faults.take(limits::ERRORS))?;

    let nothing = || (0..axes.variable.size()).map(|state| f64::from(state == absent_state)).collect();
    let causes: Vec<Vec<_>> = causes.iter().map(|states| states.iter().map(Option::as_deref).collect()).collect();
    let cells = noisy_max(&causes, &leak.unwrap_or_else(nothing), absent);
    if strength.is_some() && cells.contains(&0.0) {
        return Err(Error::new("a table with `strength` cannot hold a zero").help(
            "add a leak `_` in which every state can occur and let no cause be certain, or drop `strength` to make the \
             table known",
        ));
    }
    Ok(with_strength(cells, strength))
}

fn absent_end(axes: &Axes, written: &Expr) -> Result<(usize, Absent)> {
    let Variable { name, states, .. } = axes.variable;
    let all_states = || listed(states.iter().map(String::as_str));
    if !axes.has_known_order && states.len() > 2 {
        let error =
            Error::new(format!("the order of the states of `{name}` is not declared, so none is the strongest"));
        return Err(
            error.help(format!("list them from weakest to strongest with `variable`; they are {}", all_states()))
        );
    }
    match find_state(axes.variable, &label(written)?)? {
        0 => Ok((0, Absent::First)),
        last if last + 1 == states.len() => Ok((last, Absent::Last)),
        _ => Err(Error::new(format!("`absent` must be the first or the last state of `{name}`"))
            .help(format!("the states grow stronger away from it; they are {}", all_states()))),
    }
}
