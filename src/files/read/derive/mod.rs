//! Derived columns and filters. They read cells as written, a run of rows at a time.

mod calculator;
mod source;

use bnql_base::diagnostic::{Error, Log, Result, Span};
use bnql_base::wording::plural;
use bnql_base::wording::quote;
use bnql_model::data::formula::Derived;
use bnql_model::data::{Frame, Markers, Places};

pub use self::calculator::Calculator;
pub use self::source::Run;
use super::Schema;

/// A `column` or a `filter` of the model file. A filter has no name.
#[derive(Debug, Clone)]
pub struct Derivation {
    pub derived: Derived,
    pub span: Span,
}

impl Derivation {
    fn calculator(&self, places: &Places, names: &[String], markers: &Markers) -> Result<(Calculator, Span)> {
        let absent = |name: &str| {
            Error::new(format!("{} has no column {}", places.name, quote(name)))
                .at(&self.span)
                .suggest(name, names.iter().map(String::as_str))
        };
        Ok((Calculator::new(&self.derived, names, markers).map_err(absent)?, self.span.clone()))
    }
}

/// Leaves rows out by counting them zero times.
#[derive(Default)]
pub struct Filters {
    calculators: Vec<(Calculator, Span)>,
    kept: u64,
    /// The rows for which a filter was false, and those for which it was missing.
    dropped: [u64; 2],
}

impl Filters {
    pub fn new(schema: &Schema, places: &Places, names: &[String]) -> Result<Self> {
        let calculators = schema.filters.iter().map(|it| it.calculator(places, names, &schema.markers));
        Ok(Self { calculators: calculators.collect::<Result<_>>()?, ..Self::default() })
    }

    pub fn apply(&mut self, run: &Run, counts: &mut [u64], log: &Log) -> Result<()> {
        for (calculator, span) in &mut self.calculators {
            let values = calculator.values(run, &live(counts), log).map_err(|error| error.at(span))?;
            for (count, value) in counts.iter_mut().zip(values).filter(|&(_, value)| value != 1.0) {
                self.dropped[usize::from(value.is_nan())] += std::mem::take(count);
            }
        }
        self.kept += counts.iter().sum::<u64>();
        Ok(())
    }

    /// Once the table has been read.
    pub fn report(&self, places: &Places, log: &Log) -> Result<()> {
        let Some((_, span)) = self.calculators.last() else { return Ok(()) };
        self.calculators.iter().for_each(|(calculator, _)| calculator.warn_of_near_misses(log));
        let (table, [failed, missing]) = (&places.name, self.dropped);
        if self.kept == 0 && failed + missing > 0 {
            return Err(Error::new(format!("`filter` keeps no row of {table}"))
                .at(span)
                .help("labels are compared exactly, and a row with a missing operand is left out"));
        }
        let unknown = if missing > 0 { format!(", {missing} of them for a missing cell") } else { String::new() };
        log.note(
            "filter",
            format!(
                "`filter` keeps {} of {table}, and leaves out {}{unknown}",
                plural(self.kept, "row"),
                failed + missing
            ),
        );
        Ok(())
    }
}

pub fn live(counts: &[u64]) -> Vec<bool> {
    counts.iter().map(|&count| count > 0).collect()
}

/// The derived columns of a training table, as it is read.
pub struct Columns(Vec<(Calculator, Span, Vec<f64>)>);

impl Columns {
    pub fn new(schema: &Schema, places: &Places, names: &[String]) -> Result<Self> {
        let column = |it: &Derivation| {
            if names.contains(&it.derived.name) {
                let error = Error::new(format!("{} has a column {} already", places.name, quote(&it.derived.name)));
                return Err(error.at(&it.span).help("give the new column another name, and `ignore` the old one"));
            }
            it.calculator(places, names, &schema.markers).map(|(calculator, span)| (calculator, span, Vec::new()))
        };
        schema.derived.iter().map(column).collect::<Result<_>>().map(Self)
    }

    /// `counts` are those of the run's rows, if there are any.
    pub fn extend(&mut self, run: &Run, counts: Option<&[u64]>, log: &Log) -> Result<()> {
        for (calculator, span, values) in &mut self.0 {
            let live = counts.map_or_else(|| vec![true; run.rows()], live);
            values.extend(calculator.values(run, &live, log).map_err(|error| error.at(span))?);
        }
        Ok(())
    }

    /// The columns, and the formulas that give them for new rows.
    pub fn finish(self, log: &Log) -> (Frame, Vec<Derived>) {
        let (mut frame, mut learned) =
            (Frame { names: Vec::new(), columns: Vec::new(), counts: None, weights: None }, Vec::new());
        for (calculator, _, values) in self.0 {
            calculator.warn_of_near_misses(log);
            frame.columns.push(calculator.whole(values));
            frame.names.push(calculator.learned().name);
            learned.push(calculator.learned());
        }
        (frame, learned)
    }
}
