//! Turns a column's distinct texts into its states: spellings merged, and the result sorted.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use bnql_base::diagnostic::Log;
use bnql_base::math::sort::Order;
use bnql_base::wording::{quote, quote_some, written_name};
use bnql_model::data::bins;
use bnql_model::data::column::Meanings;
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::ranges;
use bnql_model::data::text::fold;

/// One distinct text of a column that is not missing.
pub struct Value<'a> {
    pub code: usize,
    pub text: &'a str,
    pub number: Option<f64>,
    /// For a text such as `<2`, the number that stands for it among bins.
    pub bound: Option<f64>,
    /// The rows that have it, with counts multiplied out.
    pub weight: u64,
    /// Where it first occurs.
    pub line: u64,
}

/// Which different texts are one label.
#[derive(Clone, Copy, PartialEq)]
pub enum Merge {
    /// Spellings of a number, and letter cases of a word.
    Spellings,
    /// Like `Spellings`, but `410.2` and `410.20`, or `01` and `1`, stay apart, since merging classes would hide one.
    SureSpellings,
    /// The texts are labels by type or by declaration.
    Nothing,
}

type Group<'a> = (String, Vec<&'a Value<'a>>);

/// The states of a column with `codes` codes, of which those not among `values` are missing.
pub fn states(column: &str, values: &[Value], codes: usize, merge: Merge, log: &Log) -> Meanings {
    let mut groups = if merge == Merge::Nothing {
        by_text(values)
    } else {
        let (numbers, words) = values.iter().partition(|value| value.number.is_some() && number::is_bare(value.text));
        let has_codes = values.iter().any(|value| number::is_beside_codes(value.text));
        let mut groups = group_numbers(column, numbers, has_codes, merge, log);
        groups.extend(group_words(column, words, log));
        groups
    };
    let rank = |(label, same): &Group| same[0].number.or_else(|| bins::lower_end(label)).unwrap_or(f64::INFINITY);
    groups.order_by(|a, b| rank(a).total_cmp(&rank(b)).then_with(|| a.0.cmp(&b.0)));
    if let Some(order) = ranges::order(&groups.iter().map(|group| &group.0).collect::<Vec<_>>()) {
        groups = order.into_iter().map(|at| std::mem::take(&mut groups[at])).collect();
    }
    let mut of_code = vec![None; codes];
    for ((_, same), state) in groups.iter().zip(0..) {
        same.iter().for_each(|value| of_code[value.code] = Some(state));
    }
    Meanings::Labels { states: groups.into_iter().map(|(label, _)| label).collect(), of_code }
}

fn by_text<'a>(values: impl IntoIterator<Item = &'a Value<'a>>) -> Vec<Group<'a>> {
    let mut texts: BTreeMap<&str, Vec<&Value>> = BTreeMap::new();
    values.into_iter().for_each(|value| texts.entry(value.text).or_default().push(value));
    texts.into_iter().map(|(text, same)| (text.into(), same)).collect()
}

fn group_numbers<'a>(column: &str, values: Vec<&'a Value>, has_codes: bool, merge: Merge, log: &Log) -> Vec<Group<'a>> {
    let mut numbers: BTreeMap<Option<u64>, Vec<&Value>> = BTreeMap::new();
    values.into_iter().for_each(|value| numbers.entry(value.number.map(f64::to_bits)).or_default().push(value));
    let (mut groups, mut doubtful) = (Vec::new(), Vec::new());
    let keep_apart = has_codes || merge == Merge::SureSpellings;
    for same in numbers.into_values() {
        let differs = |other: &&Value| match has_codes {
            true => other.text != same[0].text,
            false => spare_zeros(other) != spare_zeros(same[0]),
        };
        let is_doubtful = same.iter().any(differs);
        doubtful.extend(same.iter().filter(|_| is_doubtful).map(|value| value.text));
        if is_doubtful && keep_apart { groups.extend(by_text(same)) } else { groups.push((number_label(&same), same)) }
    }
    if !doubtful.is_empty() {
        let (name, listed) = (quote(column), quote_some(doubtful));
        let remedy = format!("list the states with `variable {}: …`", written_name(column));
        if has_codes {
            log.note("codes", format!("column {name} holds codes, so it keeps {listed} apart"));
        } else if keep_apart {
            let message = format!("the target {name} keeps {listed} apart, as they may be codes; if not, {remedy}");
            log.warn("similar-labels", message);
        } else {
            log.note("codes", format!("column {name} merges {listed} by value; if they are codes, {remedy}"));
        }
    }
    groups
}

/// The zeros before and after a number's digits that could tell two codes apart. Those of `2.0` are a program's habit.
fn spare_zeros(value: &Value) -> (usize, usize) {
    let leading = value.text.split(['.', ',']).next().unwrap_or_default();
    let leading = leading.len().saturating_sub(1).min(leading.len() - leading.trim_start_matches('0').len());
    let is_whole = value.number.is_some_and(|number| number.fract() == 0.0);
    (leading, if is_whole { 0 } else { value.text.len() - value.text.trim_end_matches('0').len() })
}

fn group_words<'a>(column: &str, values: Vec<&'a Value>, log: &Log) -> Vec<Group<'a>> {
    let mut words: BTreeMap<String, BTreeMap<&str, Vec<&Value>>> = BTreeMap::new();
    for value in values {
        words.entry(fold(value.text)).or_default().entry(value.text).or_default().push(value);
    }
    let mut groups = Vec::new();
    let clashes =
        || words.values().filter(|spellings| spellings.len() > 1).flat_map(|spellings| spellings.keys().copied());
    let keep_case = case_has_meaning(&words);
    if clashes().next().is_some() {
        let (listed, name, written) = (quote_some(clashes()), quote(column), written_name(column));
        if keep_case {
            log.note(
                "letter-case",
                format!("column {name} keeps {listed} apart, as letter case seems to carry meaning"),
            );
        } else {
            let remedy = format!("to keep them apart, list the states with `variable {written}: …`");
            log.warn(
                "letter-case",
                format!(
                    "in column {name}, labels that differ only in letter case or width were merged: {listed}; {remedy}"
                ),
            );
        }
    }
    for spellings in words.into_values() {
        if keep_case {
            groups.extend(spellings.into_iter().map(|(text, same)| (text.into(), same)));
        } else {
            let weight = |same: &[&Value]| same.iter().map(|value| value.weight).sum::<u64>();
            let commonest = spellings.iter().min_by_key(|(_, same)| Reverse(weight(same))).map_or("", |(text, _)| text);
            groups.push((commonest.into(), spellings.into_values().flatten().collect()));
        }
    }
    groups
}

/// The shortest spelling of a number, unless a model file would read that as another number or not at all.
fn number_label(same: &[&Value]) -> String {
    let number = same[0].number.unwrap_or_default();
    let spellings = same.iter().map(|value| value.text.replace(',', "."));
    let faithful =
        spellings.filter(|text| text.parse() == Ok(number) && number::parse(text, Decimal::Point) == Some(number));
    faithful.min_by(|a, b| (a.len(), a).cmp(&(b.len(), b))).unwrap_or_else(|| number::show(number))
}

/// Whether the labels are genotypes (`Aa`, `AaBb`), the two alleles of one gene, or an alphabet in both cases.
fn case_has_meaning<T>(words: &BTreeMap<String, BTreeMap<&str, T>>) -> bool {
    let clashes: Vec<Vec<char>> = words
        .iter()
        .filter(|(_, spellings)| spellings.len() > 1)
        .map(|(lower, _)| lower.chars().filter(|c| !matches!(c, '/' | '|' | ' ')).collect())
        .collect();
    let is_genotype = |letters: &Vec<char>| letters.chunks(2).all(|pair| matches!(pair, [a, b] if a == b));
    let are_letters = clashes.iter().all(|letters| letters.len() == 1);
    clashes.iter().all(is_genotype) || (are_letters && (words.len() == 1 || clashes.len() >= 10))
}
