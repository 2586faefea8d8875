//! How a cell of a database finds its state.
//!
//! SQL cannot clean and parse text as bnql does. So this lists the texts that a database may make of each label, and
//! asks the variable's own [`StateFinder`] what each is. A cell that matches none, but that the finder might still
//! know, stops the query.

use std::collections::BTreeSet;

use bnql_model::data::number::{self, Decimal};
use bnql_model::data::text::clean;
use bnql_model::data::{ColumnMarkers, Markers, StateFinder, TRUTHS, ordinal_values, times};
use bnql_model::ir::Variable;
use rustc_hash::FxHashSet;
use unicode_normalization::UnicodeNormalization;

use super::dialect::{Dialect, double};

/// The spaces that bnql reads as a plain one.
pub(super) const SPACES: [char; 3] = ['\u{a0}', '\u{202f}', '\u{2009}'];
/// What bnql drops from the ends of a cell, and `TRIM` does not.
pub(super) const INVISIBLE: &str =
    "\t\n\r\u{a0}\u{2002}\u{2003}\u{2009}\u{200b}\u{200c}\u{200d}\u{200e}\u{200f}\u{202f}\u{3000}\u{feff}";
/// What bnql takes for part of a number.
const NUMERALS: &str = "0123456789 ,.+-%()$'’€£¥₹−";

/// Past the variable's last state come a missing cell and then a new label.
pub struct StateTests {
    /// Conditions to try in order, each with its state.
    texts: Vec<(String, usize)>,
    numbers: Option<Numbers>,
    otherwise: usize,
    /// The condition under which the cell cannot be read.
    pub fault: String,
}

/// The tests for a cell that is a number and matched no text.
struct Numbers {
    /// Whether it is one. None where any other cell is a fault.
    applies: Option<String>,
    tests: Vec<(String, usize)>,
    /// Whether each test also takes in those before it, so that only the last of a run of equal outcomes is needed.
    are_nested: bool,
    otherwise: usize,
}

impl StateTests {
    /// `cell` is the column's expression. Without `tells_new`, a new label counts as missing.
    pub fn new(variable: &Variable, cell: &str, markers: &Markers, tells_new: bool, dialect: Dialect) -> Self {
        let (finder, markers) = (StateFinder::of(variable), ColumnMarkers::of(markers, &variable.name));
        let (missing, labels) = (variable.size(), &variable.states[variable.bins()..]);
        let new = missing + usize::from(tells_new);
        let list = |texts: &mut dyn Iterator<Item = String>| texts.collect::<Vec<_>>().join(", ");

        // Typed labels may differ in nothing but their case or their spaces, and are then matched exactly.
        let are_apart =
            |key: fn(&str) -> String| labels.iter().map(|it| key(it)).collect::<FxHashSet<_>>().len() == labels.len();
        let (is_cleaned, is_folded) = (are_apart(|it| clean(it).into()), are_apart(|it| clean(it).to_lowercase()));
        let raw = dialect.as_text(cell);
        let mut text = raw.clone();
        for space in SPACES.iter().filter(|_| is_cleaned && labels.iter().any(|label| clean(label).contains(' '))) {
            text = format!("REPLACE({text}, {}, ' ')", dialect.string(&space.to_string()));
        }
        let text = if is_cleaned { format!("TRIM({text})") } else { text };
        let key = if is_folded { format!("LOWER({text})") } else { text.clone() };
        let literal = |text: &String| match (is_folded, text.is_ascii()) {
            // Engines differ on the case of other letters, so each lowers both sides itself.
            (true, false) => format!("LOWER({})", dialect.string(text)),
            (true, true) => dialect.string(&text.to_lowercase()),
            (false, _) => dialect.string(text),
        };

        let has_numbers = variable.bins() > 0 || labels.iter().any(|label| value_of(label).is_some());
        let has_codes = variable.bins() == 0 && labels.iter().any(|label| number::is_beside_codes(label));
        let mut literals = vec![BTreeSet::new(); missing];
        let state_of = |text: &str| finder.exact(text).or_else(|| finder.find(&clean(text), Decimal::Point));
        let by_value = |text: &str| !has_codes && text.parse::<f64>().is_ok() && value_of(text).is_some();
        let infinities = ["inf", "-inf", "infinity", "-infinity"].into_iter().filter(|_| variable.bins() > 0);
        let others = TRUTHS.into_iter().flatten().chain(infinities).map(String::from);
        for text in
            labels.iter().flat_map(|label| spellings(label, is_cleaned)).chain(others).filter(|text| !by_value(text))
        {
            state_of(&text).inspect(|&state| _ = literals[state].insert(literal(&text)));
        }
        let matched = list(&mut literals.iter().flatten().cloned());
        let tests = literals.into_iter().zip(0..).filter(|(texts, _)| !texts.is_empty());
        let mut texts: Vec<_> =
            tests.map(|(texts, state)| (format!("{key} IN ({})", list(&mut texts.into_iter())), state)).collect();

        // A state beats a marker. Engines spell the NaN of a column of numbers in these ways.
        let nans = ["nan", "-nan", "NaN"].into_iter().filter(|_| has_numbers);
        let marks = markers.texts().iter().map(String::as_str).chain(nans).chain([""]);
        let marks: BTreeSet<&str> = marks.filter(|mark| finder.exact(mark).is_none()).collect();
        let mut is_missing = format!("{cell} IS NULL");
        if !marks.is_empty() {
            is_missing += &format!(" OR TRIM({raw}) IN ({})", list(&mut marks.iter().map(|mark| dialect.string(mark))));
        }
        let unmatched = match matched.is_empty() {
            true => format!("NOT ({is_missing})"),
            false => format!("NOT ({is_missing} OR {key} IN ({matched}))"),
        };
        texts.insert(0, (is_missing, missing));

        let is_number = dialect.is_number(&format!("TRIM({raw})"));
        // A column of labels may be of a type that casts to a number only by way of its text.
        let value = dialect.as_double(if variable.bins() > 0 { cell } else { &raw });
        let equals = |number: f64| match singles(number) {
            Some(single) => format!("{value} IN ({}, {})", double(number), double(single)),
            None => format!("{value} = {}", double(number)),
        };
        let marked = marks
            .iter()
            .filter_map(|mark| value_of(mark))
            .filter(|&it| variable.bins() > 0 || finder.of_number(it).is_none());
        let mut tests: Vec<(String, usize)> = marked.map(|number| (equals(number), missing)).collect();
        let below = |end: f64| match singles(end).filter(|&single| single < end) {
            Some(single) => format!("{value} < {} AND {value} <> {}", double(end), double(single)),
            None => format!("{value} < {}", double(end)),
        };

        if let Some(cuts) = variable.cuts() {
            tests.extend(cuts.iter().map(|&cut| below(cut)).zip(0..));
            let numbers = Some(Numbers { applies: None, tests, are_nested: true, otherwise: cuts.len() });
            return Self { texts, numbers, otherwise: new, fault: format!("{unmatched} AND NOT {is_number}") };
        }

        let mut doubts = vec![format!("{} <> {raw}", dialect.trim(&raw, INVISIBLE))];
        let wide: String = labels
            .iter()
            .flat_map(|label| label.chars())
            .filter(char::is_ascii_alphanumeric)
            .flat_map(full_width)
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        doubts.extend((!wide.is_empty()).then(|| format!("{} <> {text}", dialect.trim(&text, &wide))));
        if has_numbers {
            doubts.push(format!("{} = '' AND NOT {is_number}", dialect.trim(&text, NUMERALS)));
        }
        if labels.iter().any(|label| is_time(label)) {
            // A time with an offset may be any of the labels, and Spark prints one in its session's zone.
            doubts.push(format!("LENGTH({text}) > 19 OR {text} LIKE '%:%+%' OR {text} LIKE '%:%-%'"));
        }
        let (mut otherwise, ordinals) = (new, ordinal_values(variable).filter(|_| !has_codes));
        let values = labels.iter().filter_map(|label| value_of(label)).chain([0.0, 1.0]).map(f64::to_bits);
        let values = values.collect::<BTreeSet<_>>().into_iter().map(f64::from_bits);
        let known: Vec<(f64, usize)> = values.filter_map(|number| Some((number, finder.of_number(number)?))).collect();
        if let Some(mut values) = ordinals.clone() {
            values.sort_unstable_by(f64::total_cmp);
            let state = |number: f64| finder.nearest(number).unwrap_or(new);
            tests.extend(values.windows(2).map(|pair| (below(pair[0].midpoint(pair[1])), state(pair[0]))));
            otherwise = state(f64::INFINITY);
        } else if has_codes {
            // `52.0` is the code `052` if it is a number, but not if it is text, and SQL cannot tell which it is.
            let is_known = list(&mut labels.iter().filter_map(|label| value_of(label)).map(double));
            let is_known = if variable.ordered_states() > 0 || is_known.is_empty() {
                "1 = 1".into()
            } else {
                format!("{value} IN ({is_known})")
            };
            doubts.extend(has_numbers.then(|| format!("CASE WHEN {is_number} THEN {is_known} ELSE 1 = 0 END")));
        } else {
            tests.extend(known.into_iter().map(|(number, state)| (equals(number), state)));
        }
        let mut fault = format!("{unmatched} AND ({})", doubts.join(" OR "));
        if dialect == Dialect::Spark && labels.iter().any(|label| is_time(label)) {
            fault += &format!(
                " OR TYPEOF({cell}) = 'timestamp' AND CURRENT_TIMEZONE() NOT IN ('UTC', 'Etc/UTC', 'GMT', 'Z')"
            );
        }
        let numbers = (!tests.is_empty()).then(|| Numbers {
            applies: Some(is_number),
            tests,
            are_nested: ordinals.is_some(),
            otherwise,
        });
        Self { texts, numbers, otherwise: new, fault }
    }

    /// The expression that is `outcome` of the cell's state. States of one `place` have the same outcome.
    pub fn case(&self, place: &dyn Fn(usize) -> usize, outcome: &dyn Fn(usize) -> String, indent: &str) -> String {
        let when = |(test, state): &(String, usize)| format!("\n{indent}WHEN {test} THEN {}", outcome(*state));
        let (mut branches, mut otherwise) = (self.texts.iter().map(when).collect::<String>(), self.otherwise);
        if let Some(Numbers { applies, tests, are_nested, otherwise: last }) = &self.numbers {
            let is_needed = |&at: &usize| {
                let (state, next) = (tests[at].1, tests.get(at + 1).map_or(*last, |test| test.1));
                !are_nested || place(state) != place(next)
            };
            let needed: String = (0..tests.len()).filter(is_needed).map(|at| when(&tests[at])).collect();
            match applies {
                Some(applies) if needed.is_empty() => branches += &when(&(applies.clone(), *last)),
                Some(applies) => {
                    branches += &format!("\n{indent}WHEN {applies} THEN CASE{needed} ELSE {} END", outcome(*last))
                }
                None => (branches, otherwise) = (branches + &needed, *last),
            }
        }
        format!("CASE{branches}\n{indent}ELSE {} END", outcome(otherwise))
    }
}

fn value_of(label: &str) -> Option<f64> {
    number::parse(label, Decimal::Point).filter(|_| number::is_bare(label))
}

/// What a column of single precision holds for a number, where that is another number that bnql reads as this one.
fn singles(number: f64) -> Option<f64> {
    Some(f64::from(number as f32)).filter(|&single| single != number && number::widen(number as f32) == number)
}

fn is_time(label: &str) -> bool {
    times::shortest(label).or_else(|| times::shortest(&format!("{label} 00:00:00"))).is_some()
}

/// A letter or digit in full width, in both cases.
fn full_width(c: char) -> [char; 2] {
    [c.to_ascii_lowercase(), c.to_ascii_uppercase()].map(|c| char::from_u32(u32::from(c) + 0xfee0).unwrap_or(c))
}

/// The texts that may stand for a label, to be checked with the finder.
fn spellings(label: &str, is_cleaned: bool) -> Vec<String> {
    let label = if is_cleaned { clean(label).into_owned() } else { label.to_owned() };
    let mut texts = vec![label.clone()];
    if !label.is_ascii() {
        // Some engines lower only ASCII letters.
        let capital = |word: &str| {
            word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>()
        };
        let lower = label.to_lowercase();
        texts.extend([
            label.to_uppercase(),
            capital(&lower),
            lower.split_inclusive([' ', '-']).map(capital).collect(),
            lower,
        ]);
        texts.extend(texts.iter().map(|text| text.nfd().collect()).collect::<Vec<String>>());
    }
    if label.contains('\n') {
        texts.push(label.replace('\n', "\r\n"));
    }
    if let Some(value) = value_of(&label) {
        let plain = number::show(value);
        let (whole, fraction) = plain.split_at(plain.find('.').unwrap_or(plain.len()));
        let digits = whole.trim_start_matches('-');
        let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        texts.push(format!("{}{}{fraction}", &whole[..whole.len() - digits.len()], groups.join(",")));
        texts.extend([plain.replace('.', ","), plain]);
    }
    if is_time(&label) {
        let whole = if label.contains(':') { label } else { label + " 00:00:00" };
        let (seconds, fraction) = whole.split_once('.').unwrap_or((&whole, ""));
        let padded = [3, 6].map(|digits| format!("{seconds}.{fraction:0<digits$}"));
        texts.extend([format!("{whole}+00"), whole.replace(' ', "T"), whole.clone()].into_iter().chain(padded));
    }
    texts
}
