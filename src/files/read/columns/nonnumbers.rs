//! The cells of a binned column that are not numbers: bounds such as `<2`, states such as `not measured`, and slips.

use bnql_base::diagnostic::Log;
use bnql_base::wording::{plural, quote, quote_some, written_name};
use bnql_model::data::Places;
use bnql_model::data::column::tag_word;
use bnql_model::data::text::fold;

/// Further words are slips or free text, and are read as missing.
const MOST_STATES: usize = 20;

#[derive(Default)]
pub struct NonNumbers {
    states: Vec<String>,
    bounds: Sightings,
    strays: Sightings,
}

#[derive(Default)]
struct Sightings {
    /// The first few.
    texts: Vec<String>,
    first_line: u64,
    rows: u64,
}

impl Sightings {
    fn add(&mut self, text: &str, line: u64, rows: u64) {
        if self.texts.is_empty() {
            self.first_line = line;
        }
        if self.texts.len() < 6 && !self.texts.iter().any(|seen| seen == text) {
            self.texts.push(text.into());
        }
        self.rows += rows;
    }

    /// "3 rows (`<2`, `>40`)".
    fn describe(&self) -> String {
        format!("{} ({})", plural(self.rows, "row"), quote_some(self.texts.iter().map(String::as_str)))
    }
}

impl NonNumbers {
    /// The number that stands for a text which `rows` rows have, the first on `line`.
    pub fn read(&mut self, text: &str, bound: Option<f64>, is_state: bool, line: u64, rows: u64) -> f64 {
        if let Some(bound) = bound {
            self.bounds.add(text, line, rows);
            return bound;
        }
        let state = self.states.iter().position(|state| fold(state) == fold(text)).unwrap_or(self.states.len());
        if !is_state || state == MOST_STATES {
            self.strays.add(text, line, rows);
            return f64::NAN;
        }
        self.states.extend((state == self.states.len()).then(|| text.into()));
        tag_word(state)
    }

    /// Logs what became of the cells that are not numbers.
    /// Returns the states, and the texts that were read as missing.
    pub fn report(self, column: &str, places: &Places, log: &Log) -> (Vec<String>, Vec<String>) {
        let (name, written) = (quote(column), written_name(column));
        if !self.bounds.texts.is_empty() {
            let found = self.bounds.describe();
            log.note(
                "beyond-limit",
                format!("column {name} gives only a bound in {found}; each is in the bin just past it"),
            );
        }
        if !self.states.is_empty() {
            let states = quote_some(self.states.iter().map(String::as_str));
            log.note("words-beside-bins", format!("column {name} keeps {states} beside its bins, and not as missing"));
        }
        if !self.strays.texts.is_empty() {
            let (place, found) = (places.cell(self.strays.first_line, column), self.strays.describe());
            log.warn(
                "stray-words",
                format!(
                    "{place}: the column is numeric, but has text in {found}, which was read as missing; correct the \
                     cells, or list them in `variable {written} with missing = […]`, which makes any others states"
                ),
            );
        }
        (self.states, self.strays.texts)
    }
}
