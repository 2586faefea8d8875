//! Works a formula out for a run of rows, one operation at a time over all of them.

use bnql_base::diagnostic::{Log, Result, closest};
use bnql_base::math::remainder;
use bnql_base::wording::quote;
use bnql_model::data::formula::{Derived, Formula, Operation, Type};
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::text::{clean, fold};
use bnql_model::data::{ColumnMarkers, Markers, Series, times};

use super::source::{Labels, MOST_TEXTS, Run, Source};

/// Every value is a number, with NaN for a missing one: a truth is 0 or 1, and a label is its code.
pub struct Calculator {
    derived: Derived,
    /// What it is called in messages.
    title: String,
    sources: Vec<Source>,
    labels: Labels,
    /// Whether a warning has told of a row for which the formula has no finite value.
    has_warned: bool,
}

impl Calculator {
    /// The error is the first column that the formula reads and that is not among `names`.
    pub fn new<'a>(derived: &'a Derived, names: &[String], markers: &Markers) -> Result<Self, &'a str> {
        let source = |(name, read_as): (&'a str, Type)| {
            let mut loose = (0..names.len()).filter(|&at| clean(&names[at]).to_lowercase() == name.to_lowercase());
            let column =
                names.iter().position(|own| own == name).or_else(|| loose.next().filter(|_| loose.next().is_none()));
            let day_first = derived.day_first.iter().find(|it| it.0 == name).map(|it| it.1);
            Ok(Source::new(name, read_as, column.ok_or(name)?, ColumnMarkers::of(markers, name), day_first))
        };
        let sources = derived.formula.cells().into_iter().map(source).collect::<Result<_, &str>>()?;
        let title = if derived.name.is_empty() { "the filter".into() } else { quote(&derived.name) };
        Ok(Self { derived: derived.clone(), title, sources, labels: Labels::default(), has_warned: false })
    }

    /// A cell that cannot be read is a fault only in a row that is `live`, and only if that row's result needs it.
    pub fn values(&mut self, run: &Run, live: &[bool], log: &Log) -> Result<Vec<f64>> {
        self.sources.iter_mut().for_each(|source| source.load(run, &mut self.labels, log));
        let (sources, title) = (&self.sources[..], &*self.title);
        let mut evaluation =
            Evaluation { sources, labels: &mut self.labels, run, title, is_watched: !self.has_warned, undefined: None };
        let values = evaluation.of(&self.derived.formula, live)?;
        if let Some((row, step)) = evaluation.undefined {
            self.has_warned = true;
            let (places, line) = run.line(row);
            let place = places.row(line);
            log.warn(
                "no-finite-value",
                format!("{place}: {title} needs {step}, which is no finite number, so it is missing in every such row. Give those rows a value with `if`"),
            );
        }
        Ok(values)
    }

    /// The column of one run, for a table that streams by.
    pub fn streamed(&mut self, run: &Run, live: &[bool], log: &Log) -> Result<Series> {
        if self.labels.texts.len() > MOST_TEXTS {
            self.labels = Labels::default();
            self.sources.iter_mut().for_each(Source::forget);
        }
        let values = self.values(run, live, log)?;
        Ok(self.series(values))
    }

    pub fn series(&self, values: Vec<f64>) -> Series {
        let present = values.iter().map(|&value| (!value.is_nan()).then_some(value));
        match self.derived.gives {
            Type::Number => Series::numbers(values),
            Type::Date => Series::dates(&values),
            Type::Truth => Series::booleans(present.map(|value| value.map(|value| value != 0.0))),
            Type::Label => Series::strings(present.map(|code| code.map(|code| &*self.labels.texts[code as usize]))),
        }
    }

    /// The column of a whole table. Cells that were only passed on are numbers if they all read as such.
    pub fn whole(&self, values: Vec<f64>) -> Series {
        let has_own_labels = self.derived.formula.parts().into_iter().any(|part| {
            matches!(part, Formula::Apply(Operation::If, operands) if operands.iter().any(|it| matches!(it, Formula::Label(_))))
        });
        if self.derived.gives != Type::Label || has_own_labels {
            return self.series(values);
        }
        let of_code: Vec<Option<f64>> = self
            .labels
            .texts
            .iter()
            .map(|text| number::parse(text, Decimal::Point).filter(|_| !number::is_code(text)))
            .collect();
        let numbers: Option<Vec<f64>> =
            values.iter().map(|&code| if code.is_nan() { Some(code) } else { of_code[code as usize] }).collect();
        numbers.map_or_else(|| self.series(values), Series::numbers)
    }

    /// The formula, with what the rows have shown of how their dates are written.
    pub fn learned(&self) -> Derived {
        let day_first = self.sources.iter().filter_map(|it| Some((it.name.clone(), it.day_first?.0))).collect();
        Derived { day_first, ..self.derived.clone() }
    }

    /// Labels are compared exactly, so this tells of one that no cell had, or that some had in another letter case.
    pub fn warn_of_near_misses(&self, log: &Log) {
        for part in self.derived.formula.parts() {
            let Formula::Apply(Operation::In, operands) = part else { continue };
            let Formula::Cell(column, Type::Label) = &operands[0] else { continue };
            let seen: Vec<&str> = self.labels.seen().collect();
            for label in
                operands.iter().filter_map(|it| if let Formula::Label(label) = it { Some(label) } else { None })
            {
                let finding = match seen.iter().find(|text| **text != label && fold(text) == fold(label)) {
                    Some(other) => format!(
                        "which is not the same as its label {}; list both with `in` if both are meant",
                        quote(other)
                    ),
                    None if seen.contains(&&**label) => continue,
                    None => format!(
                        "which no row has{}",
                        closest(label, seen.clone()).map_or(String::new(), |it| format!("; is it {}?", quote(it)))
                    ),
                };
                log.warn(
                    "unmatched-label",
                    format!("{} compares {} with {}, {finding}", self.title, quote(column), quote(label)),
                );
            }
        }
    }
}

struct Evaluation<'a> {
    sources: &'a [Source],
    labels: &'a mut Labels,
    run: &'a Run<'a>,
    title: &'a str,
    /// Whether to look for `undefined`, which costs a copy and a pass for each step.
    is_watched: bool,
    /// The first row in which a step has no finite result though its operands are there, and that step.
    undefined: Option<(usize, String)>,
}

impl Evaluation<'_> {
    fn of(&mut self, formula: &Formula, live: &[bool]) -> Result<Vec<f64>> {
        let (operation, operands) = match formula {
            Formula::Number(number) => return Ok(vec![*number; live.len()]),
            Formula::Label(label) => return Ok(vec![self.labels.code(label); live.len()]),
            Formula::Cell(name, read_as) => {
                let source = self.sources.iter().find(|it| it.name == *name && it.read_as == *read_as);
                return source.expect("every cell has a source").values(self.run, live, self.title);
            }
            Formula::Apply(Operation::If, operands) => return self.choose(operands, live),
            Formula::Apply(operation, operands) => (*operation, operands),
        };
        let mut values = self.of(&operands[0], live)?;
        if operation == Operation::In {
            return self.find(&values, &operands[1..], live);
        }
        let others = operands.get(1).map(|other| self.of(other, live)).transpose()?;
        let firsts = sign(operation).filter(|_| self.is_watched).map(|sign| (sign, values.clone()));
        apply(operation, &mut values, others.as_deref());
        if let Some((sign, firsts)) = firsts {
            let other = |row: usize| others.as_ref().map(|others| others[row]);
            let is_undefined = |&row: &usize| {
                values[row].is_nan() && live[row] && !firsts[row].is_nan() && !other(row).is_some_and(f64::is_nan)
            };
            let rows = self.undefined.as_ref().map_or(live.len(), |earlier| earlier.0);
            if let Some(row) = (0..rows).find(is_undefined) {
                let first = firsts[row];
                let step =
                    other(row).map_or_else(|| format!("{sign}({first})"), |other| format!("{first} {sign} {other}"));
                self.undefined = Some((row, step));
            }
        }
        Ok(values)
    }

    fn choose(&mut self, operands: &[Formula], live: &[bool]) -> Result<Vec<f64>> {
        let mut values = self.of(&operands[1], live)?;
        let conditions = values.clone();
        for (branch, wanted) in [(&operands[0], 1.0), (&operands[2], 0.0)] {
            let takes: Vec<bool> =
                conditions.iter().zip(live).map(|(&condition, &live)| live && condition == wanted).collect();
            for ((value, own), &condition) in values.iter_mut().zip(self.of(branch, &takes)?).zip(&conditions) {
                *value = if condition == wanted { own } else { *value };
            }
        }
        Ok(values)
    }

    fn find(&mut self, values: &[f64], choices: &[Formula], live: &[bool]) -> Result<Vec<f64>> {
        let mut found: Vec<f64> = values.iter().map(|value| value * 0.0).collect();
        for choice in choices {
            for ((found, value), choice) in found.iter_mut().zip(values).zip(self.of(choice, live)?) {
                *found = if *value == choice { 1.0 } else { *found + choice * 0.0 } + *found * 0.0;
            }
        }
        Ok(found)
    }
}

/// How an operation is written, if ordinary numbers can leave it without a finite result.
fn sign(operation: Operation) -> Option<&'static str> {
    match operation {
        Operation::Divide => Some("/"),
        Operation::Remainder => Some("%"),
        Operation::Power => Some("^"),
        Operation::Log => Some("log"),
        Operation::Exp => Some("exp"),
        Operation::Sqrt => Some("sqrt"),
        _ => None,
    }
}

fn apply(operation: Operation, values: &mut [f64], others: Option<&[f64]>) {
    /// A missing operand, or a result that is no finite number, gives a missing value.
    #[inline(always)]
    fn each(values: &mut [f64], others: Option<&[f64]>, function: impl Fn(f64, f64) -> f64) {
        for (row, value) in values.iter_mut().enumerate() {
            let other = others.map_or(0.0, |others| others[row]);
            let result = function(*value, other);
            *value = if result.is_finite() && !value.is_nan() && !other.is_nan() { result } else { f64::NAN };
        }
    }
    let calendar = |part: usize| move |days: f64, _| times::calendar(days).map_or(f64::NAN, |parts| parts[part]);
    match operation {
        Operation::IsMissing => values.iter_mut().for_each(|value| *value = value.is_nan().into()),
        Operation::Not => each(values, others, |a, _| 1.0 - a),
        Operation::Less => each(values, others, |a, b| (a < b).into()),
        Operation::AtMost => each(values, others, |a, b| (a <= b).into()),
        Operation::Add => each(values, others, |a, b| a + b),
        Operation::Subtract => each(values, others, |a, b| a - b),
        Operation::Multiply => each(values, others, |a, b| a * b),
        Operation::Divide => each(values, others, |a, b| a / b),
        Operation::Remainder => each(values, others, remainder),
        Operation::Power => each(values, others, |a, b| if b == 2.0 { a * a } else { a.powf(b) }),
        Operation::Min => each(values, others, f64::min),
        Operation::Max => each(values, others, f64::max),
        Operation::Log => each(values, others, |a, _| a.ln()),
        Operation::Exp => each(values, others, |a, _| a.exp()),
        Operation::Sqrt => each(values, others, |a, _| a.sqrt()),
        Operation::Abs => each(values, others, |a, _| a.abs()),
        Operation::Year => each(values, others, calendar(0)),
        Operation::Month => each(values, others, calendar(1)),
        Operation::Weekday => each(values, others, calendar(2)),
        Operation::If | Operation::In => unreachable!("these take their operands one by one"),
    }
}
