//! A table as typed columns, which is how a program or a data frame hands one over.

use bnql_base::diagnostic::{Error, ErrorKind, Result};
use bnql_base::limits;
use bnql_base::wording::{plural, quote};
use rustc_hash::{FxHashMap, FxHashSet};

use super::number::restore;
use super::number::{show_in_full, widen};
use super::times::{self, Ticks};

/// The cells of one column. Its type is believed: a label is a label even if it reads `007` or `NA`, and only a null
/// is missing.
#[derive(Debug, Clone)]
pub struct Series(pub Typed);

#[derive(Debug, Clone)]
pub enum Typed {
    Numbers(Vec<f64>),
    Labels { codes: Vec<u32>, levels: Vec<String>, kind: LabelKind },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum LabelKind {
    Plain,
    Ordered,
    Dates,
}

impl Series {
    /// The code of a missing label. It is what -1 becomes when cast to `u32`.
    pub const NULL: u32 = u32::MAX;

    /// Numbers, with NaN for a missing one. As in a file, more than 8 different ones are binned.
    pub fn numbers(mut numbers: Vec<f64>) -> Self {
        numbers.iter_mut().for_each(|number| *number = restore(*number));
        Self(Typed::Numbers(numbers))
    }

    /// Numbers in single precision. Each is taken for the decimal that it prints as, which its CSV would hold.
    pub fn singles(numbers: &[f32]) -> Self {
        Self(Typed::Numbers(numbers.iter().copied().map(widen).collect()))
    }

    /// Labels, each given as its position in `levels` or as [`Series::NULL`]. The states are the levels that occur,
    /// sorted as a file's would be.
    pub fn labels(codes: Vec<u32>, levels: Vec<String>) -> Self {
        Self(Typed::Labels { codes, levels, kind: LabelKind::Plain })
    }

    /// The same for labels with an order. The states are all the `levels`, in that order.
    pub fn ordered(codes: Vec<u32>, levels: Vec<String>) -> Self {
        Self(Typed::Labels { codes, levels, kind: LabelKind::Ordered })
    }

    /// Labels that have no codes yet.
    pub fn strings<'a>(labels: impl IntoIterator<Item = Option<&'a str>>) -> Self {
        let (mut known, mut levels) = (FxHashMap::default(), Vec::new());
        let mut code = |label: &'a str| {
            *known.entry(label).or_insert_with(|| {
                levels.push(label.to_owned());
                levels.len() as u32 - 1
            })
        };
        let codes = labels.into_iter().map(|label| label.map_or(Self::NULL, &mut code)).collect();
        Self::labels(codes, levels)
    }

    /// The labels `false` and `true`.
    pub fn booleans(truths: impl IntoIterator<Item = Option<bool>>) -> Self {
        let codes = truths.into_iter().map(|truth| truth.map_or(Self::NULL, u32::from)).collect();
        Self::labels(codes, vec!["false".into(), "true".into()])
    }

    /// Dates or times, as days since 1970 with NaN for a missing one, to the millisecond. They are labels such as
    /// `2024-03-01`, which can order folds. As in a file, a column with more than 8 is no variable, with a warning.
    pub fn dates(days: &[f64]) -> Self {
        let (mut known, mut levels) = (FxHashMap::default(), Vec::new());
        let mut code = |milliseconds: i64| {
            *known.entry(milliseconds).or_insert_with(|| {
                levels.push(times::timestamp(milliseconds, Ticks(1000)));
                levels.len() as u32 - 1
            })
        };
        let codes =
            days.iter().map(|day| if day.is_finite() { code((day * 86_400e3).round() as i64) } else { Self::NULL });
        Self(Typed::Labels { codes: codes.collect(), levels, kind: LabelKind::Dates })
    }

    #[doc(hidden)]
    pub fn len(&self) -> usize {
        match &self.0 {
            Typed::Numbers(numbers) => numbers.len(),
            Typed::Labels { codes, .. } => codes.len(),
        }
    }

    /// A cell as text, which is empty if the cell is missing.
    #[doc(hidden)]
    pub fn text(&self, row: usize) -> String {
        match &self.0 {
            Typed::Numbers(numbers) if numbers[row].is_nan() => String::new(),
            Typed::Numbers(numbers) => show_in_full(numbers[row]),
            Typed::Labels { codes, levels, .. } => levels.get(codes[row] as usize).cloned().unwrap_or_default(),
        }
    }

    fn fault(&self, rows: usize) -> Option<String> {
        if self.len() != rows {
            return Some(format!("has {}, but the first column has {rows}", plural(self.len() as u64, "row")));
        }
        let Typed::Labels { codes, levels, kind } = &self.0 else { return None };
        if let Some(row) = codes.iter().position(|&code| code != Self::NULL && code as usize >= levels.len()) {
            let (code, levels) = (codes[row], plural(levels.len() as u64, "level"));
            return Some(format!("has the code {code} in row {}, but only {levels}", row + 1));
        }
        let mut seen = FxHashSet::default();
        let repeated = levels.iter().take_while(|_| *kind == LabelKind::Ordered).find(|level| !seen.insert(*level))?;
        Some(format!("has the level {} twice", quote(repeated)))
    }
}

/// A table of typed columns. None is left out for looking like an identifier; `ignore` leaves one out.
///
/// ```
/// use bnql::{Data, Frame, Program, Series};
///
/// let frame = Frame::new([
///     ("dose", Series::numbers(vec![1.5, 2.0, f64::NAN])),
///     ("region", Series::strings([Some("NA"), Some("EU"), None])),
///     ("stage", Series::ordered(vec![1, 0, 1], vec!["mild".into(), "grave".into()])),
///     ("cured", Series::booleans([Some(true), Some(false), Some(true)])),
/// ])?
/// .with_counts(vec![10, 4, 1])?;
/// let table = Program::compile("m.bn", "target cured", Some(Data::frame(frame)))?.table().unwrap();
/// assert_eq!(table.rows, 15);
/// assert_eq!(table.columns[1].states, ["EU", "NA"]);
/// assert_eq!(table.columns[2].states, ["mild", "grave"]);
/// # Ok::<(), bnql::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Frame {
    #[doc(hidden)]
    pub names: Vec<String>,
    #[doc(hidden)]
    pub columns: Vec<Series>,
    #[doc(hidden)]
    pub counts: Option<Vec<u64>>,
    #[doc(hidden)]
    pub weights: Option<Vec<f64>>,
}

impl Frame {
    /// What a table in memory is called in messages.
    #[doc(hidden)]
    pub const NAME: &str = "the table";

    /// Takes at least one column. They must have different names and one length.
    pub fn new(columns: impl IntoIterator<Item = (impl Into<String>, Series)>) -> Result<Self> {
        let (names, columns): (Vec<String>, Vec<Series>) =
            columns.into_iter().map(|(name, series)| (name.into(), series)).unzip();
        let rows = columns.first().ok_or_else(|| malformed("the table has no columns"))?.len();
        if columns.len() > limits::COLUMNS || rows > limits::ROWS {
            let (columns, rows) = (limits::COLUMNS, limits::ROWS);
            return Err(Error::limit(format!("the table passes the limit of {columns} columns or {rows} rows")));
        }
        let mut seen = FxHashSet::default();
        for ((name, series), position) in names.iter().zip(&columns).zip(1..) {
            if name.is_empty() {
                return Err(malformed(format!("column {position} of the table has no name")));
            }
            if let Some(fault) = if seen.insert(name) { series.fault(rows) } else { Some("occurs twice".into()) } {
                return Err(malformed(format!("the table's column {} {fault}", quote(name))));
            }
        }
        Ok(Self { names, columns, counts: None, weights: None })
    }

    /// Says how often each row occurs in training, as `count = …` does. A row may count 0.
    pub fn with_counts(self, counts: Vec<u64>) -> Result<Self> {
        if counts.len() != self.rows() {
            let (rows, counts) = (plural(self.rows() as u64, "row"), plural(counts.len() as u64, "count"));
            return Err(malformed(format!("the table has {rows}, but {counts}")));
        }
        if counts.iter().fold(0, |total: u64, &count| total.saturating_add(count)) > limits::TOTAL_COUNT {
            return Err(Error::limit(format!("the counts add up to more than the limit of {}", limits::TOTAL_COUNT)));
        }
        Ok(Self { counts: Some(counts), ..self })
    }

    /// Gives each row a sampling weight, as `weight = …` does. A row may weigh 0.
    pub fn with_weights(self, weights: Vec<f64>) -> Result<Self> {
        if weights.len() != self.rows() {
            let (rows, weights) = (plural(self.rows() as u64, "row"), plural(weights.len() as u64, "weight"));
            return Err(malformed(format!("the table has {rows}, but {weights}")));
        }
        match weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
            Some(row) => Err(malformed(format!(
                "row {} weighs {}, but a weight is a finite number, zero or more",
                row + 1,
                weights[row]
            ))),
            None => Ok(Self { weights: Some(weights), ..self }),
        }
    }

    /// The names of the columns, in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of rows as given, whatever their counts.
    pub fn rows(&self) -> usize {
        self.columns.first().map_or(0, Series::len)
    }
}

fn malformed(message: impl Into<String>) -> Error {
    Error::new(message).of_kind(ErrorKind::Data)
}
