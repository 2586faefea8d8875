//! Decides from its distinct texts what a column is: labels, numbers to bin, or something to leave out.

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::limits;
use bnql_base::wording::{quote, quote_some, written_name};
use bnql_model::data::bins;
use bnql_model::data::column::Meanings;
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::ranges;
use bnql_model::data::text::fold;
use bnql_model::data::times::is_date;
use bnql_model::data::{ColumnRole, Places, StateFinder};
use rustc_hash::FxHashSet;

use super::Declaration;
use super::labels::{self, Merge, Value};

/// A column with more distinct numbers than this is binned.
pub const MOST_UNBINNED: usize = 8;
/// A target with more distinct whole numbers than this is not taken for classes unasked.
const MOST_NUMBERED_CLASSES: usize = 30;
/// A column with more labels than this gets a warning.
const MANY_LABELS: usize = 100;
/// From this many labels, a column is left out as free text unless its labels average two rows or more.
const VERY_MANY_LABELS: usize = 1000;

/// A column's distinct texts, and all else that bears on what it is.
pub struct Profile<'a> {
    pub name: &'a str,
    pub values: Vec<Value<'a>>,
    /// The number of codes, missing ones included.
    pub codes: usize,
    pub decimal: Decimal,
    /// Whether it is the first of several columns, where row numbers go.
    pub leads: bool,
    pub declaration: &'a Declaration<'a>,
    pub places: &'a Places,
    pub log: &'a Log,
}

pub enum Verdict {
    Keep(Meanings),
    LeaveOut(ColumnRole),
}

impl Profile<'_> {
    pub fn classify(&self) -> Result<Verdict> {
        let name = quote(self.name);
        self.check_nominal()?;
        if let Some(states) = self.declaration.states {
            return self.declared(states).map(Verdict::Keep);
        }
        if self.values.is_empty() {
            if self.declaration.is_target {
                return Err(Error::new(format!("{}: the target {name} is missing in every row", self.places.name)));
            }
            let tell = if self.declaration.is_kept { Log::warn } else { Log::note };
            tell(self.log, "empty-column", format!("column {name} is missing in every row, and was left out"));
            return Ok(Verdict::LeaveOut(ColumnRole::Unusable));
        }
        if !self.declaration.is_wanted()
            && self.declaration.nominal.is_none()
            && !self.declaration.is_kept
            && self.is_identifier()
        {
            let keep = if self.values[0].number.is_some() && self.declaration.holds_labels != Some(true) {
                "bin"
            } else {
                "variable"
            };
            let remedy = format!("name it in a `{keep}` statement to keep it");
            self.log.note(
                "identifier",
                format!("column {name} differs in every row, so it was left out as an identifier; {remedy}"),
            );
            return Ok(Verdict::LeaveOut(ColumnRole::Identifier));
        }
        if self.is_numeric()? {
            let mut numbers = vec![f64::NAN; self.codes];
            self.values.iter().for_each(|value| numbers[value.code] = value.number.unwrap_or(f64::NAN));
            return Ok(Verdict::Keep(Meanings::Numbers(numbers)));
        }
        self.labelled()
    }

    fn numbers(&self) -> impl Iterator<Item = f64> {
        self.values.iter().filter_map(|value| value.number)
    }

    fn words(&self) -> impl Iterator<Item = &Value<'_>> {
        self.values.iter().filter(|value| value.number.is_none())
    }

    fn check_nominal(&self) -> Result<()> {
        let Some(nominal) = self.declaration.nominal else { return Ok(()) };
        let finder = StateFinder::new(nominal, None);
        match self.values.iter().find(|value| value.text != "?" && finder.exact(value.text).is_none()) {
            Some(value) => Err(self.undeclared(value, nominal, "the file's `@attribute` line")),
            None => Ok(()),
        }
    }

    fn undeclared(&self, value: &Value, states: &[String], list: &str) -> Error {
        let (place, states) = (self.places.cell(value.line, self.name), quote_some(states.iter().map(String::as_str)));
        Error::new(format!("{place}: {} is not one of the declared states {states}", quote(value.text)))
            .help(format!("correct the cell, add the state to {list}, or list it in `missing = […]`"))
    }

    fn declared(&self, states: &[String]) -> Result<Meanings> {
        let finder = StateFinder::new(states, None);
        let (mut of_code, mut recased) = (vec![None; self.codes], Vec::new());
        for value in &self.values {
            let state = finder.find(value.text, self.decimal);
            of_code[value.code] =
                Some(state.ok_or_else(|| self.undeclared(value, states, "the `variable` statement"))? as u32);
            if finder.exact(value.text).is_none() && state.is_some_and(|state| is_recased(value.text, &states[state])) {
                recased.push(value.text);
            }
        }
        if !recased.is_empty() {
            let (name, recased) = (quote(self.name), quote_some(recased));
            self.log.warn("letter-case", format!("in column {name}, these labels were read as the declared states that differ only in letter case: {recased}"));
        }
        Ok(Meanings::Labels { states: states.into(), of_code })
    }

    /// Measurements may all differ too, so numbers must also be whole, and be named like identifiers or count the rows.
    fn is_identifier(&self) -> bool {
        let (count, named) = (self.values.len(), is_identifier_name(self.name));
        let texts: FxHashSet<&str> = self.values.iter().map(|value| value.text).collect();
        if texts.len() < count || self.values.iter().any(|value| value.weight > 1) {
            return false;
        }
        if count <= if named { 3 } else { MOST_UNBINNED } {
            return false;
        }
        if 2 * self.words().count() > count || self.declaration.holds_labels == Some(true) {
            return !self.is_dates();
        }
        let counts_rows = self.numbers().zip(self.numbers().skip(1)).all(|(a, b)| b == a + 1.0);
        self.numbers().all(|number| number.fract() == 0.0) && (named || (self.leads && counts_rows))
    }

    fn is_numeric(&self) -> Result<bool> {
        let total: u64 = self.values.iter().map(|value| value.weight).sum();
        let strays = || self.words().filter(|value| value.bound.is_none());
        let stray: u64 = strays().map(|value| value.weight).sum();
        let distinct = self.numbers().map(f64::to_bits).collect::<FxHashSet<_>>().len();
        if self.declaration.is_binned {
            return Ok(distinct > 0
                && (self.declaration.markers.keep_words || stray <= total / 2 || distinct > strays().count()));
        }
        let few_strays = stray <= total / 5 || distinct >= 5 * strays().count();
        if self.declaration.is_declared
            || self.declaration.holds_labels == Some(true)
            || distinct <= MOST_UNBINNED
            || !few_strays
        {
            return Ok(false);
        }
        if let Some(code) = self.sign_of_codes() {
            let (name, code, written) = (quote(self.name), quote(code), written_name(self.name));
            let remedy = format!("if they are amounts, cut them with `bin {written} into 5`");
            self.log.note("codes", format!("column {name} holds codes such as {code}, so it was not binned; {remedy}"));
            return Ok(false);
        }
        if !self.declaration.is_target {
            return Ok(true);
        }
        if distinct <= MOST_NUMBERED_CLASSES && self.numbers().all(|number| number.fract() == 0.0) {
            self.log.note(
                "numeric-target",
                format!(
                    "each of the {distinct} numbers in the target {} is a class; `bin` would group them",
                    quote(self.name)
                ),
            );
            return Ok(false);
        }
        let (name, written) = (quote(self.name), written_name(self.name));
        Err(Error::new(format!("{}: the target {name} is numeric, with {distinct} distinct values", self.places.name)).help(
            format!("cut it into classes with `bin {written} into 3` or `bin {written} at …`, or make each value a class with `variable {written}`"),
        ))
    }

    /// A text that marks the numbers as postcodes, diagnoses or the like: one with a leading zero, unless all are
    /// measurements padded to one width, or the second of the form `V17`.
    fn sign_of_codes(&self) -> Option<&str> {
        let texts = || self.values.iter().filter(|value| value.number.is_some()).map(|value| value.text);
        let is_padded_amounts = texts().any(|text| text.starts_with(['-', '+']))
            || (texts().any(|text| text.contains('.'))
                && texts().zip(texts().skip(1)).all(|(a, b)| a.len() == b.len()));
        // `4.1a` alone may be a slip, but not where `4.1` and `4.10` both occur.
        let outline = || {
            let mark = self.words().map(|value| value.text).find(|text| number::is_beside_codes(text))?;
            let fractions: FxHashSet<&str> = texts().filter(|text| text.contains('.')).collect();
            let has_twin = |text: &&str| text.strip_suffix('0').is_some_and(|shorter| fractions.contains(shorter));
            fractions.iter().any(has_twin).then_some(mark)
        };
        let mut lettered = self.words().map(|value| value.text).filter(|text| text.len() > 2 && number::is_code(text));
        texts().find(|text| !is_padded_amounts && number::is_code(text)).or_else(|| lettered.nth(1)).or_else(outline)
    }

    fn is_dates(&self) -> bool {
        10 * self.words().filter(|value| is_date(value.text)).count() >= 8 * self.values.len()
    }

    fn labelled(&self) -> Result<Verdict> {
        let merges = Log::default();
        let merge = match self.declaration {
            Declaration { holds_labels: Some(_), .. } => Merge::Nothing,
            Declaration { is_target: true, .. } => Merge::SureSpellings,
            _ => Merge::Spellings,
        };
        let meanings = labels::states(self.name, &self.values, self.codes, merge, &merges);
        let Meanings::Labels { states, .. } = &meanings else { return Ok(Verdict::Keep(meanings)) };
        let (name, written, count) = (quote(self.name), written_name(self.name), states.len());
        if !self.declaration.is_wanted() && self.declaration.is_date_operand {
            return Ok(Verdict::LeaveOut(ColumnRole::Ignored));
        }
        if !self.declaration.is_wanted() && !self.accept_labels(count) {
            return Ok(Verdict::LeaveOut(ColumnRole::Unusable));
        }
        self.log.absorb(&merges);
        let has_size = |label: &&String| {
            number::parse(label, self.decimal)
                .or(number::parse(label, Decimal::Point))
                .or(bins::lower_end(label))
                .is_some()
        };
        if let Some(word) = states
            .iter()
            .find(|label| !has_size(label))
            .filter(|_| self.declaration.is_ordered && ranges::order(states).is_none())
        {
            return Err(Error::new(format!(
                "column {name} is `ordered`, but {} is no number, so its place is not known",
                quote(word)
            ))
            .help(format!("list the states from low to high: `ordered {written}: …`")));
        }
        if count > limits::STATES {
            let message = format!(
                "{}: the labels of column {name} pass the limit of {} states",
                self.places.name,
                limits::STATES
            );
            return Err(
                Error::limit(message).help(format!("group them, or leave the column out with `ignore {written}`"))
            );
        }
        if self.declaration.is_target && count > MANY_LABELS && !self.declaration.is_declared {
            let remedy = format!("if that is meant, say so with `variable {written}`");
            self.log.warn("many-labels", format!("the target {name} has {count} classes; {remedy}"));
        }
        if let [only] = &states[..] {
            if self.declaration.is_target {
                let place = self.places.cell(self.values[0].line, self.name);
                let message = format!("{place}: the target has only one class, {}, from here to the end", quote(only));
                return Err(Error::new(message)
                    .help(format!("add rows of another class, or list the classes with `variable {written}: …`")));
            }
            self.log.note("constant-column", format!("column {name} is always {}, so it tells nothing", quote(only)));
        }
        Ok(Verdict::Keep(meanings))
    }

    /// Warns of a column whose labels make poor states, and says whether to keep it all the same.
    fn accept_labels(&self, count: usize) -> bool {
        let (name, written) = (quote(self.name), written_name(self.name));
        let (code, keep, finding, better) = if self.is_dates() {
            let finding = format!("holds dates or times, such as {}", quote(self.values[0].text));
            (
                "date-column",
                count <= MOST_UNBINNED,
                finding,
                format!(
                    "use it with a line such as `column month = month({written})` or `column age = days({written}, \"2025-01-01\") / 365.25`"
                ),
            )
        } else if count > MANY_LABELS {
            let finding =
                format!("has {}{count} different labels", if count > limits::STATES { "at least " } else { "" });
            let repeat = self.values.iter().map(|value| value.weight).sum::<u64>() >= 2 * count as u64;
            (
                "many-labels",
                count < VERY_MANY_LABELS || repeat && count <= limits::STATES,
                finding,
                "group them into fewer".into(),
            )
        } else {
            return true;
        };
        let keep = keep || self.declaration.is_kept;
        let outcome = if keep { "each became a state" } else { "it was left out" };
        let remedy = format!("{better}, drop it with `ignore {written}`, or keep it with `variable {written}`");
        self.log.warn(code, format!("column {name} {finding}, and {outcome}; {remedy}"));
        keep
    }
}

fn is_recased(text: &str, state: &str) -> bool {
    number::parse(text, Decimal::Point).is_none() && fold(text) == fold(state)
}

/// `id`, `PassengerId`, `row_number` and the like.
fn is_identifier_name(name: &str) -> bool {
    const ALONE: [&str; 11] = ["", "#", "no", "nr", "index", "row", "case", "record", "patient", "subject", "obs"];
    let lower = name.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem = words.concat();
    let stem = ["number", "num", "no", "id", "names"].iter().find_map(|end| stem.strip_suffix(end)).unwrap_or(&stem);
    words.iter().any(|word| matches!(*word, "id" | "uuid" | "key" | "identifier"))
        || name.ends_with("Id")
        || (name.ends_with("ID") && name.contains(char::is_lowercase))
        || ALONE.contains(&stem)
}
