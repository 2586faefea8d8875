//! A scorecard as a table of points, for a person or a spreadsheet.

use bnql_base::diagnostic::Result;
use bnql_engine::log_odds::scorecard::{Gap, Runs, Scorecard};
use bnql_files::write::CsvFile;
use bnql_model::data::{MISSING, NEW, state_name};
use bnql_model::ir::MISSING_STATE;
use bnql_model::ir::Variable;

const HEADER: [&str; 7] = ["variable", "state", "from", "below", "class", "points", "note"];
const INTERCEPT: &str = "(intercept)";

/// As CSV: one line for each state or bin, and each class but the first.
pub fn write_points(card: &Scorecard, gap: &Gap, mut file: CsvFile) -> Result<()> {
    HEADER.iter().for_each(|name| file.text(name));
    file.end_row()?;
    let classes = &card.target.states;
    let mut note = format!(
        "Add up a row's points for a class to get its log odds against {}. A label that is not listed counts as {} if that is listed, and otherwise as {MISSING_STATE}. {gap}",
        classes[0],
        state_name(&card.target, NEW)
    );
    for term in &card.terms {
        let variables: Vec<_> = term.features.iter().map(|&feature| &card.features[feature]).collect();
        let names: Vec<&str> = variables.iter().map(|variable| variable.name.as_str()).collect();
        for (cell, points) in term.points.chunks(classes.len()).enumerate() {
            let axes = variables.iter().zip(&term.runs).zip(term.grid.states(cell));
            let label = |((variable, runs), place): ((&&Variable, &Runs), usize)| match place < runs.0.len() {
                true => runs.label(variable, place),
                false => state_name(variable, if place == runs.0.len() { MISSING } else { NEW }).into(),
            };
            let labels: Vec<String> = axes.map(label).collect();
            let ends = match &term.runs[..] {
                [runs] if cell < runs.0.len() => runs.ends(variables[0], cell),
                _ => [None; 2],
            };
            for (class, &points) in classes.iter().zip(points).skip(1) {
                file.text(&if names.is_empty() { INTERCEPT.into() } else { names.join(" * ") });
                file.copy(&labels.join(" * "));
                ends.into_iter().for_each(|end| file.number(end.unwrap_or(f64::NAN)));
                file.text(class);
                file.number(points);
                file.copy(&std::mem::take(&mut note));
                file.end_row()?;
            }
        }
    }
    file.finish()
}
