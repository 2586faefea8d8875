//! A scorecard as one `SELECT`.
//!
//! Columns are always named with their table. SQLite would take an unknown bare `"name"` for a string, and quietly
//! score it as a new label.

mod boosted;
mod cells;
mod derive;
mod dialect;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::wording::quote;
use bnql_base::{escape, limits};
use bnql_engine::fit::Fit;
use bnql_engine::log_odds::scorecard::{self, Gap, Runs, Scorecard, Term};
use bnql_model::data::Rows;
use bnql_model::data::formula::{Derived, Formula};
use rustc_hash::{FxHashMap, FxHashSet};

use self::cells::StateTests;
use self::derive::Deriver;
pub use self::dialect::Dialect;

/// The table that the SQL reads, unless another is named.
pub const TABLE: &str = "new_rows";
/// Without helper columns every probability repeats every class's points, which is too long for more classes than this.
const INLINE_CLASSES: usize = 4;
/// Sums are bracketed in runs of this many, as engines limit the depth of an expression.
const RUN: usize = 50;
const COMMENT_WIDTH: usize = 110;
/// PostgreSQL cuts a name at 63 bytes, and the longest prefix of a class's columns has 9.
const CLASS_BYTES: usize = 54;

/// Where the SQL is to run.
#[derive(Clone, Copy)]
pub struct Destination<'a> {
    /// None for the standard dialect, with nothing that another engine would misread.
    pub dialect: Option<Dialect>,
    /// Its parts, such as a schema, are joined by full stops.
    pub table: &'a str,
}

/// The statement and its gap. `rows` are those that the fit was trained on, if they are at hand.
pub fn write(fit: &Fit, rows: Option<&Rows>, name: &str, to: Destination, log: &Log) -> Result<(String, Gap)> {
    let classes = &bnql_engine::predict::target(fit)?.states;
    if classes.len() > limits::SQL_CLASSES {
        let (count, limit) = (classes.len(), limits::SQL_CLASSES);
        return Err(Error::limit(format!("the target has {count} classes, past the limit of {limit} for SQL"))
            .help("save a scorecard to a .csv file, or the fit to a .bnm file"));
    }
    let ((card, gap), dialect) = (scorecard::of(fit, rows, name, log)?, to.dialect.unwrap_or(Dialect::Standard));
    let derived: Vec<&Derived> =
        card.read().into_iter().filter_map(|it| fit.markers.derived(&card.features[it].name)).collect();
    check_texts(&card, &derived, to)?;
    let source = source(to.table, &derived, &Deriver { markers: &fit.markers, dialect })?;
    let tests = |feature: usize| {
        let variable = &card.features[feature];
        let cell = format!("{TABLE}.{}", dialect.identifier(&variable.name));
        (feature, StateTests::new(variable, &cell, &fit.markers, card.tells_new[feature], dialect))
    };
    let suffixes = suffixes(classes);
    let writer =
        Writer { card: &card, columns: card.read().into_iter().map(tests).collect(), dialect, suffixes: &suffixes };

    let (target, table, engines) = (&card.target.name, to.table, dialect.engines());
    let failure = if dialect == Dialect::Spark { "an error" } else { "an overflow in ABS" };
    let mut paragraphs = vec![
        format!(
            "The probability of each class of {target} under {name}, for each row of the table {table}, in {engines}."
        ),
        format!(
            "A NULL or a missing marker gets the points of a missing cell, and an unseen label those of a new one. The \
             WHERE clause drops no row. It stops the query with {failure} at a cell that cannot be read safely, such as \
             a number with a currency sign. To find that cell, select the rows that meet its conditions."
        ),
        gap.to_string(),
    ];
    for (class, suffix) in classes.iter().zip(&suffixes).filter(|(class, suffix)| class != suffix) {
        let message = format!(
            "the SQL calls the class {} `p_{suffix}`, since databases cut names short and ignore their case",
            quote(class)
        );
        paragraphs.push(format!("The column p_{suffix} is for the class {class}."));
        log.note("sql-names", message);
    }
    // Tools that split a script at semicolons, pair up quotes or fill in variables do not all skip comments.
    let harmless = |text: &String| escape::clean(text).replace(['\'', '"', '`', ';', '\\', '$'], "");
    let lines = paragraphs.iter().flat_map(|text| escape::wrap(&harmless(text), COMMENT_WIDTH));
    Ok((lines.map(|line| format!("-- {line}\n")).collect::<String>() + &writer.select(&source)?, gap))
}

/// The table under the name that the statement knows it by, with its derived columns.
fn source(table: &str, derived: &[&Derived], deriver: &Deriver) -> Result<String> {
    let named = table.split('.').map(|part| deriver.dialect.identifier(part));
    let own = if table == TABLE { TABLE.into() } else { format!("{} {TABLE}", named.collect::<Vec<_>>().join(".")) };
    if derived.is_empty() {
        return Ok(own);
    }
    let columns: Vec<String> = derived.iter().map(|derived| deriver.column(derived)).collect::<Result<_>>()?;
    let cells = derived.iter().flat_map(|derived| derived.formula.cells());
    let checks: std::collections::BTreeSet<String> =
        cells.map(|(name, read_as)| deriver.check(name, read_as)).chain(["1 = 1".into()]).collect();
    // Without the limit, an engine would write each column's expression out again wherever it is tested.
    let fence = if deriver.dialect == Dialect::Spark { "" } else { "\n  LIMIT 9223372036854775807" };
    Ok(format!(
        "(\n  SELECT {TABLE}.*,\n    {}\n  FROM {own}\n  WHERE {}{fence}\n) {TABLE}",
        columns.join(",\n    "),
        joined(checks.into_iter().collect(), "\n    AND ")
    ))
}

/// Refuses the names and labels that an engine would read as anything but themselves.
fn check_texts(card: &Scorecard, derived: &[&Derived], to: Destination) -> Result<()> {
    let features: Vec<_> = card.read().into_iter().map(|feature| &card.features[feature]).collect();
    let names =
        features.iter().map(|it| &*it.name).chain(card.target.states.iter().map(String::as_str)).chain([to.table]);
    let labels = features.iter().flat_map(|it| &it.states[it.bins()..]).map(String::as_str);
    let in_formulas = derived.iter().flat_map(|it| it.formula.parts()).filter_map(|part| match part {
        Formula::Cell(name, _) => Some((&**name, true)),
        Formula::Label(label) => Some((&**label, false)),
        Formula::Number(_) | Formula::Apply(..) => None,
    });
    for (text, is_name) in names.map(|name| (name, true)).chain(labels.map(|label| (label, false))).chain(in_formulas) {
        let (cause, help) = match to.dialect {
            _ if text.contains('\0') => ("a NUL character, which SQL cannot hold", "remove it from the table"),
            Some(Dialect::Spark) if is_name && text.contains("${") => {
                ("`${`, which Spark reads as a variable", "rename it")
            }
            None if text.contains('\\') || text.contains("${") => (
                "a backslash or `${`, which MySQL or Spark would read as code",
                "say where the SQL is to run: `with dialect = standard` for PostgreSQL, DuckDB or SQLite, or else `mysql` or `spark`",
            ),
            _ => continue,
        };
        let what = if is_name { "name" } else { "label" };
        return Err(Error::new(format!("the {what} {} has {cause}", quote(text))).help(help));
    }
    let mut seen = FxHashMap::default();
    match features.iter().find_map(|it| Some((seen.insert(it.name.to_lowercase(), &it.name)?, &it.name))) {
        Some((a, b)) => {
            Err(Error::new(format!("most databases cannot tell the column {} from {}", quote(a), quote(b)))
                .help("rename one of them"))
        }
        None => Ok(()),
    }
}

/// What stands for each class in the names of its columns: the class itself, unless that is too long or is taken.
fn suffixes(classes: &[String]) -> Vec<String> {
    let room = if classes.len() <= INLINE_CLASSES { CLASS_BYTES + 7 } else { CLASS_BYTES };
    let mut taken = FxHashSet::default();
    let suffix = |class: &String| {
        let numbered = |number: usize| {
            let end = if number == 1 { String::new() } else { format!("_{number}") };
            format!("{}{end}", class[..class.floor_char_boundary(room - end.len())].trim_end())
        };
        (1..).map(numbered).find(|name| taken.insert(name.to_lowercase())).unwrap_or_default()
    };
    classes.iter().map(suffix).collect()
}

struct Writer<'a> {
    card: &'a Scorecard,
    /// By feature, for those that are read.
    columns: std::collections::BTreeMap<usize, StateTests>,
    dialect: Dialect,
    suffixes: &'a [String],
}

impl Writer<'_> {
    fn select(&self, source: &str) -> Result<String> {
        let (mut with, mut from, mut order) = (String::new(), self.from(source), "");
        if !self.card.boosted.is_empty() {
            with = boosted::with_sums(self.card, &self.columns, &from, self.dialect)?;
            from = format!("FROM bnql_rows {TABLE} JOIN bnql_sums ON bnql_sums.k = {TABLE}.bnql_key");
            order = if self.dialect == Dialect::Spark { "" } else { "ORDER BY bnql_row\n" };
        }
        let (classes, is_inline) = (0..self.suffixes.len(), self.suffixes.len() <= INLINE_CLASSES);
        let column = |prefix: &str, class: usize| self.dialect.identifier(&format!("{prefix}{}", self.suffixes[class]));
        let probability = |class: usize| {
            let odds = |other: usize| match is_inline {
                true => format!("EXP(\n    {})", self.log_odds(other, class)),
                false => format!("EXP(scored.{} - scored.{})", column("log_odds_", other), column("log_odds_", class)),
            };
            let others = classes.clone().filter(|&other| other != class).map(odds);
            let total = joined(std::iter::once("1e0".to_owned()).chain(others).collect(), " + ");
            format!(",\n  1e0 / ({total}) AS {}", column("p_", class))
        };
        let probabilities: String = classes.clone().map(probability).collect();
        if is_inline {
            return Ok(format!("{with}SELECT {TABLE}.*{probabilities}\n{from}\n{order}"));
        }
        let score = |class: usize| format!(",\n    {} AS {}", self.log_odds(class, 0), column("log_odds_", class));
        let scores: String = classes.map(score).collect();
        Ok(format!(
            "{with}SELECT scored.*{probabilities}\nFROM (\n  SELECT {TABLE}.*{scores}\n{from}\n) scored\n{order}"
        ))
    }

    /// The table, with the checks of its cells.
    fn from(&self, from: &str) -> String {
        let check = |(&feature, tests): (&usize, &StateTests)| {
            let message = format!("column {} has a cell that cannot be read safely", self.card.features[feature].name);
            self.dialect.fail_if(&tests.fault, &message)
        };
        match self.columns.is_empty() {
            true => format!("FROM {from}"),
            false => format!("FROM {from}\nWHERE {}", joined(self.columns.iter().map(check).collect(), "\n  AND ")),
        }
    }

    /// The log odds of one class against another.
    fn log_odds(&self, class: usize, versus: usize) -> String {
        let of_term = |term: &Term| {
            let cells = term.points.chunks(self.card.target.size()).map(|points| points[class] - points[versus]);
            self.case(&term.features, &term.runs, &cells.collect::<Vec<_>>(), 4)
        };
        let sums =
            [(class, ""), (versus, "-1e0 * ")].into_iter().filter(|it| it.0 > 0 && !self.card.boosted.is_empty());
        let sums = sums.map(|(class, sign)| format!("{sign}bnql_sums.s{class}"));
        joined(self.card.terms.iter().map(of_term).chain(sums).collect(), "\n    + ")
    }

    /// Picks among `points`, which has a cell for each configuration of the features.
    fn case(&self, features: &[usize], runs: &[Runs], points: &[f64], depth: usize) -> String {
        if points.iter().all(|it| *it == points[0]) {
            return format!("{}e0", (points[0] * 1e6).round() / 1e6 + 0.0);
        }
        let (feature, own) = (features[0], &runs[0]);
        let places = own.0.len() + 1 + usize::from(self.card.tells_new[feature]);
        let of_run: Vec<&[f64]> = points.chunks(points.len() / places).collect();
        let place =
            |state: usize| own.place(state).unwrap_or_else(|| own.0.len() + state - self.card.features[feature].size());
        let branch = |state: usize| self.case(&features[1..], &runs[1..], of_run[place(state)], depth + 1);
        self.columns[&feature].case(&place, &branch, &"  ".repeat(depth))
    }
}

fn joined(terms: Vec<String>, operator: &str) -> String {
    if terms.len() <= RUN {
        return terms.join(operator);
    }
    joined(terms.chunks(RUN).map(|run| format!("({})", run.join(operator))).collect(), operator)
}
