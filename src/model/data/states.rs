//! Finds the state that a text stands for. Cells and states written in a model file go by the same rules.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::wording::{quote, quote_some};
use rustc_hash::FxHashMap;

use super::number::{self, Decimal};
use super::text::{clean, fold};
use super::times;
use crate::ir::Kind;
use crate::ir::Variable;

/// A variable's states, by text, by value and by text in any letter case.
pub struct StateFinder {
    exact: FxHashMap<String, usize>,
    /// `None` where several states share the key.
    loose: FxHashMap<Loose, Option<usize>>,
    cuts: Option<Vec<f64>>,
    /// The [`ordinal_values`], if there are any.
    values: Vec<f64>,
    /// Whether the labels are codes, of which `052` and `0052` are two.
    has_codes: bool,
    /// The states for false and true, if those are all that there are. Any such pair takes booleans, and 0 and 1.
    truths: Option<Truths>,
}

struct Truths {
    states: [usize; 2],
    /// Whether the states are `false` and `true` in so many words. `F` is no sure match for `0`, but it is for `false`.
    are_spelt: bool,
}

/// The words for false and true.
pub const TRUTHS: [[&str; 2]; 5] = [["false", "true"], ["0", "1"], ["f", "t"], ["no", "yes"], ["n", "y"]];

impl Truths {
    fn of(states: &[String]) -> Option<Self> {
        let [first, second] = states else { return None };
        let ((pair, first), (other_pair, second)) = (Self::read(first)?, Self::read(second)?);
        (pair == other_pair && first != second).then_some(Self { states: [first, second], are_spelt: pair == 0 })
    }

    /// Which pair of words has the text, and which of the two it is.
    fn read(text: &str) -> Option<(usize, usize)> {
        let text = text.strip_suffix(".0").unwrap_or(text);
        let side = |pair: &[&str; 2]| pair.iter().position(|word| word.eq_ignore_ascii_case(text));
        TRUTHS.iter().enumerate().find_map(|(index, pair)| Some((index, side(pair)?)))
    }

    fn find(&self, text: &str) -> Option<usize> {
        Self::read(text).filter(|&(pair, _)| self.are_spelt || pair <= 1).map(|(_, truth)| self.states[truth])
    }
}

/// What two spellings of one label have in common.
#[derive(PartialEq, Eq, Hash)]
enum Loose {
    Number(u64),
    Text(String),
}

impl Loose {
    fn of(text: &str, decimal: Decimal) -> Self {
        match number::parse(text, decimal).filter(|_| number::is_bare(text)) {
            Some(value) => Self::Number(value.to_bits()),
            None => Self::Text(fold(times::shortest(text).as_deref().unwrap_or(text))),
        }
    }
}

impl StateFinder {
    pub fn new(states: &[String], cuts: Option<&[f64]>) -> Self {
        let mut finder = Self {
            exact: FxHashMap::default(),
            loose: FxHashMap::default(),
            cuts: cuts.map(Vec::from),
            values: Vec::new(),
            has_codes: cuts.is_none() && states.iter().any(|label| number::is_beside_codes(label)),
            truths: Truths::of(states),
        };
        for (state, label) in states.iter().enumerate() {
            let label = clean(label);
            finder.loose.entry(Loose::of(&label, Decimal::Point)).and_modify(|one| *one = None).or_insert(Some(state));
            finder.exact.entry(label.into_owned()).or_insert(state);
        }
        // Typed labels may differ in nothing but their spaces.
        for (state, label) in states.iter().enumerate() {
            if finder.exact(label) != Some(state) {
                finder.exact.insert(label.clone(), state);
            }
        }
        finder
    }

    pub fn of(variable: &Variable) -> Self {
        Self { values: ordinal_values(variable).unwrap_or_default(), ..Self::new(&variable.states, variable.cuts()) }
    }

    /// The state with just this cleaned label.
    pub fn exact(&self, text: &str) -> Option<usize> {
        self.exact.get(text).copied()
    }

    /// The state of a cleaned text.
    pub fn find(&self, text: &str, decimal: Decimal) -> Option<usize> {
        if self.cuts.is_some()
            && let Some(value) = number::parse(text, decimal)
        {
            return self.of_number(value);
        }
        self.exact(text).or_else(|| self.find_loosely(text, decimal)).or_else(|| match &self.cuts {
            Some(_) => self.of_number(number::parse_bound(text, decimal)?),
            None => self.truths.as_ref()?.find(text),
        })
    }

    fn find_loosely(&self, text: &str, decimal: Decimal) -> Option<usize> {
        match Loose::of(text, decimal) {
            // A spreadsheet strips a code of its zeros, but adds none.
            Loose::Number(bits) if self.has_codes && text.replace(',', ".") != number::show(f64::from_bits(bits)) => {
                None
            }
            key => *self.loose.get(&key)?,
        }
    }

    /// For ordered numbers, the state nearest to a number that is none of them. A tie goes to the larger.
    pub fn nearest(&self, value: f64) -> Option<usize> {
        let (&first, &last) = (self.values.first()?, self.values.last()?);
        let is_passed = |pair: &&[f64]| (value >= pair[0].midpoint(pair[1])) == (first < last);
        Some(self.values.windows(2).filter(is_passed).count())
    }

    pub fn of_number(&self, value: f64) -> Option<usize> {
        match &self.cuts {
            Some(cuts) => Some(cuts.partition_point(|&cut| cut <= value)),
            None => match self.loose.get(&Loose::Number((value + 0.0).to_bits())) {
                Some(&only) => only.or_else(|| self.exact(&number::show(value))),
                None => self.truths.as_ref()?.find(&number::show(value)),
            },
        }
    }
}

/// The state that a written label or number picks, by the same rules that cells are read with.
pub fn find_state(variable: &Variable, written: &str) -> Result<usize> {
    if let Some(state) = variable.states.iter().position(|state| state == written) {
        return Ok(state);
    }
    StateFinder::of(variable).find(&clean(written), Decimal::Point).ok_or_else(|| {
        let states = || variable.states.iter().map(String::as_str);
        let error = Error::new(format!("{} is not a state of {}", quote(written), quote(&variable.name)));
        match (variable.cuts(), bnql_base::diagnostic::closest(written, states())) {
            (Some(_), _) => error.help(format!("give a number, or one of the bins {}", quote_some(states()))),
            (None, Some(close)) => error.help(format!("did you mean {}?", quote(close))),
            (None, None) => error.help(format!("its states are {}", quote_some(states()))),
        }
    })
}

/// As [`find_state`], but a new number goes to the nearest state, as it does in a new table.
pub fn find_nearest_state(variable: &Variable, written: &str) -> Result<usize> {
    let nearest = || StateFinder::of(variable).nearest(number::parse(&clean(written), Decimal::Point)?);
    find_state(variable, written).or_else(|error| nearest().ok_or(error))
}

/// The number of each state of an ordered variable, if its labels are several numbers that rise or fall in that order.
pub fn ordinal_values(variable: &Variable) -> Option<Vec<f64>> {
    let labels = Some(&variable.states).filter(|states| variable.kind == Kind::Ordered && states.len() > 1)?;
    let values: Vec<f64> = labels.iter().map(|label| number::parse(label, Decimal::Point)).collect::<Option<_>>()?;
    (values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b)).then_some(values)
}
