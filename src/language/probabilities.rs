//! Lays out a written table, or a `noisy` statement: rows by label, cells by order or by name.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::wording::plural;
use bnql_model::data::find_state;
use bnql_model::ir::{Absent, Cpt, Variable, noisy_max};

use super::literal::label;
use super::syntax::ast::{Expr, Word, WrittenRow};
use super::wording::{listed, show_number};

/// A row whose sum is this close to 1 is rescaled. The excess over 0.01 allows for rounding.
const SUM_TOLERANCE: f64 = 0.01 + 1e-12;

/// The variables of a table.
pub(super) struct Axes<'v> {
    pub variable: &'v Variable,
    pub parents: Vec<&'v Variable>,
    /// Whether the order of the variable's states was declared.
    pub has_known_order: bool,
}

/// The most specific written row so far for one configuration of the parents.
#[derive(Clone, Copy)]
struct Claim {
    row: usize,
    labels: usize,
    rival: Option<usize>,
}

/// A known table, or a prior that is worth `strength` cases a row.
pub(super) fn with_strength(cells: Vec<f64>, strength: Option<f64>) -> Cpt {
    match strength {
        Some(strength) => Cpt::Expert(cells.into_iter().map(|p| p * strength).collect()),
        None => Cpt::Known(cells),
    }
}

fn is_wildcard(label: &Word) -> bool {
    !label.quoted && label.text == "_"
}

impl Axes<'_> {
    /// Roughly the evaluation steps that [`fill`](Self::fill) takes, for a table of `cells` cells.
    pub fn work(&self, rows: &[(&WrittenRow, Vec<f64>)], cells: usize) -> usize {
        let matched = |row: &WrittenRow| -> usize {
            let open =
                self.parents.iter().enumerate().filter(|(axis, _)| row.labels.get(*axis).is_none_or(is_wildcard));
            open.map(|(_, parent)| parent.size()).product()
        };
        rows.iter().fold(cells, |work, (row, _)| work.saturating_add(matched(row))) / 2
    }

    pub fn fill(&self, rows: &[(&WrittenRow, Vec<f64>)], strength: Option<f64>) -> Result<Cpt> {
        let (mut patterns, mut distributions, mut errors) = (Vec::new(), Vec::new(), Vec::new());
        for (row, values) in rows {
            match self
                .pattern(row)
                .and_then(|pattern| Ok((pattern, self.distribution(row, values, strength.is_some())?)))
            {
                Ok((pattern, distribution)) => {
                    patterns.push(pattern);
                    distributions.push(distribution);
                }
                Err(_) if errors.len() > limits::ERRORS => break,
                Err(error) => errors.push(error.at(&row.span)),
            }
        }
        Error::gather(errors)?;
        let mut cells = Vec::new();
        for (configuration, claim) in self.claims(&patterns).into_iter().enumerate() {
            match claim {
                Some(Claim { row, rival: None, .. }) => cells.extend(&distributions[row]),
                Some(Claim { row, rival: Some(rival), .. }) => {
                    return Err(self.tie(configuration, rows[row].0, rows[rival].0));
                }
                None => return Err(self.gap(configuration)),
            }
        }
        Ok(with_strength(cells, strength))
    }

    /// The state that a row asks of each parent, if it asks for one.
    fn pattern(&self, row: &WrittenRow) -> Result<Vec<Option<usize>>> {
        if matches!(&row.labels[..], [only] if is_wildcard(only)) {
            return Ok(vec![None; self.parents.len()]);
        }
        if row.labels.len() != self.parents.len() {
            let (labels, parents) =
                (plural(row.labels.len() as u64, "label"), plural(self.parents.len() as u64, "parent"));
            let help = match &self.parents[..] {
                [] => "name the parents after `given`, or write the probabilities alone".into(),
                parents => format!(
                    "start it with a state or `_` for {}, and a colon",
                    listed(parents.iter().map(|p| &*p.name))
                ),
            };
            return Err(Error::new(format!("this row has {labels}, but the table has {parents}")).help(help));
        }
        let state =
            |(label, parent): (&Word, &&Variable)| (!is_wildcard(label)).then(|| state(parent, label)).transpose();
        row.labels.iter().zip(&self.parents).map(state).collect()
    }

    pub fn distribution(&self, row: &WrittenRow, values: &[f64], is_prior: bool) -> Result<Vec<f64>> {
        for ((_, cell), &value) in row.cells.iter().zip(values) {
            if !(0.0..=1.0 + SUM_TOLERANCE).contains(&value) {
                let error =
                    Error::new(format!("a probability lies between 0 and 1, but this is {}", show_number(value)));
                return Err(error.at(&cell.span).help("write 25% as 0.25"));
            }
            if is_prior && value == 0.0 {
                let error = Error::new("a table with `strength` cannot hold a zero").at(&cell.span);
                return Err(error.help("use a small probability, or drop `strength` to make the table known"));
            }
        }
        let cells = self.in_state_order(row, values)?;
        let sum: f64 = cells.iter().sum();
        if (sum - 1.0).abs() > SUM_TOLERANCE {
            let labels: Vec<&str> = row.labels.iter().map(|label| &*label.text).collect();
            let which = if labels.is_empty() { String::new() } else { format!(" `{}`", labels.join(", ")) };
            let message =
                format!("the row{which} of the table of `{}` sums to {}", self.variable.name, show_number(sum));
            return Err(Error::new(message).help("each row must sum to 1, within 0.01"));
        }
        // A sum that is off only by rounding would put noise into probabilities that were written exactly.
        Ok(if (sum - 1.0).abs() < 1e-14 { cells } else { cells.into_iter().map(|cell| cell / sum).collect() })
    }

    fn in_state_order(&self, row: &WrittenRow, values: &[f64]) -> Result<Vec<f64>> {
        let Variable { name, states, .. } = self.variable;
        let all_states = || format!("its states are {}", listed(states.iter().map(String::as_str)));
        if row.cells.iter().all(|(label, _)| label.is_none()) {
            if values.len() != states.len() {
                let (cells, states) = (plural(values.len() as u64, "cell"), plural(states.len() as u64, "state"));
                return Err(Error::new(format!("this row has {cells}, but `{name}` has {states}")).help(all_states()));
            }
            if !self.has_known_order {
                let error = Error::new(format!(
                    "the order of the states of `{name}` is not declared, so its cells must be named"
                ));
                return Err(
                    error.help(format!("write `state = probability`, or add a `variable` statement; {}", all_states()))
                );
            }
            return Ok(values.to_vec());
        }
        let mut cells = vec![None; states.len()];
        for ((label, cell), &value) in row.cells.iter().zip(values) {
            let unnamed =
                || Error::new("this cell has no name").at(&cell.span).help("name all of a row's cells, or none");
            let label = label.as_ref().ok_or_else(unnamed)?;
            if cells[state(self.variable, label)?].replace(value).is_some() {
                return Err(Error::new(format!("`{}` is given twice in this row", label.text)).at(&label.span));
            }
        }
        let absent = |state| Error::new(format!("this row has no probability for `{state}`")).help(all_states());
        cells.into_iter().zip(states).map(|(cell, state)| cell.ok_or_else(|| absent(state))).collect()
    }

    fn claims(&self, patterns: &[Vec<Option<usize>>]) -> Vec<Option<Claim>> {
        let mut claims: Vec<Option<Claim>> = vec![None; self.parents.iter().map(|parent| parent.size()).product()];
        for (row, pattern) in patterns.iter().enumerate() {
            let labels = pattern.iter().flatten().count();
            let matched = pattern.iter().zip(&self.parents).fold(vec![0], |prefixes, (state, parent)| {
                let states = state.map_or(0..parent.size(), |state| state..state + 1);
                prefixes
                    .iter()
                    .flat_map(|prefix| states.clone().map(move |state| prefix * parent.size() + state))
                    .collect()
            });
            for configuration in matched {
                match &mut claims[configuration] {
                    Some(claim) if claim.labels > labels => {}
                    Some(claim) if claim.labels == labels => claim.rival = Some(row),
                    claim => *claim = Some(Claim { row, labels, rival: None }),
                }
            }
        }
        claims
    }

    fn describe(&self, mut configuration: usize) -> String {
        let mut findings = Vec::new();
        for parent in self.parents.iter().rev() {
            findings.insert(0, format!("{} = {}", parent.name, parent.states[configuration % parent.size()]));
            configuration /= parent.size();
        }
        findings.join(", ")
    }

    fn tie(&self, configuration: usize, first: &WrittenRow, second: &WrittenRow) -> Error {
        if self.parents.is_empty() {
            return Error::new("a table without parents has one row")
                .at(&second.span)
                .help("separate its cells with commas");
        }
        Error::new(format!("two rows tie for {}", self.describe(configuration)))
            .at(&second.span)
            .help("remove one, or add a more specific row for that case")
            .called_from("the other row", &first.span)
    }

    fn gap(&self, configuration: usize) -> Error {
        let case =
            if self.parents.is_empty() { String::new() } else { format!(" for {}", self.describe(configuration)) };
        Error::new(format!("the table of `{}` has no row{case}", self.variable.name))
            .help("add one; a row labelled `_` covers every case that no other row does")
    }
}

pub(super) fn state(variable: &Variable, label: &Word) -> Result<usize> {
    find_state(variable, &label.text).map_err(|error| error.at(&label.span))
}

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
