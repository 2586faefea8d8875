//! A scorecard as a file: a table of points for a person, or one `SELECT` for a database.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::math::sort::Order;
use bnql_base::{escape, limits};
use bnql_engine::log_odds::scorecard::{Gap, Runs, Scorecard, Term};
use bnql_files::write::CsvFile;
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::{ColumnMarkers, Markers};
use bnql_model::data::{MISSING, NEW, ordinal_values, state_name};
use bnql_model::ir::MISSING_STATE;
use bnql_model::ir::Variable;
use rustc_hash::FxHashSet;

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

// A scorecard as one `SELECT`, in the part of standard SQL that warehouses share: `CASE`, `CAST`, `TRIM`, `LOWER`
// and `EXP`.
//
// Columns are always named with their table. SQLite and Spark would take an unknown bare `"name"` for a string, and
// quietly score it as an unseen label.

const TABLE: &str = "new_rows";
/// Without helper columns every probability repeats every class's points, which is too long for more classes than this.
const INLINE_CLASSES: usize = 4;
/// Sums are bracketed in runs of this many, as engines limit the depth of an expression.
const RUN: usize = 50;
const COMMENT_WIDTH: usize = 110;

/// As one `SELECT`.
pub fn write_sql(card: &Scorecard, gap: &Gap, markers: &Markers, name: &str) -> Result<String> {
    let classes = &card.target.states;
    if classes.len() > limits::SQL_CLASSES {
        let (count, limit) = (classes.len(), limits::SQL_CLASSES);
        return Err(Error::limit(format!("the target has {count} classes, past the limit of {limit} for SQL"))
            .help("save a scorecard to a .csv file, or the fit to a .bnm file"));
    }
    let writer = Writer {
        card,
        columns: card
            .features
            .iter()
            .zip(&card.tells_new)
            .map(|(it, &new)| StateTests::new(it, markers, new))
            .collect(),
    };
    let is_inline = classes.len() <= INLINE_CLASSES;
    let helper = |class: usize| identifier(&format!("log_odds_{}", classes[class]));
    let probability = |class: usize| {
        let odds = |other: usize| match is_inline {
            true => format!("EXP(\n    {})", writer.log_odds(other, class)),
            false => format!("EXP(scored.{} - scored.{})", helper(other), helper(class)),
        };
        let others = (0..classes.len()).filter(|&other| other != class).map(odds);
        let total = sum(std::iter::once("1e0".to_owned()).chain(others).collect(), " + ");
        format!(",\n  1e0 / ({total}) AS {}", identifier(&format!("p_{}", classes[class])))
    };
    let probabilities: String = (0..classes.len()).map(probability).collect();
    let select = if is_inline {
        format!("SELECT {TABLE}.*{probabilities}\nFROM {TABLE}\n")
    } else {
        let score = |class: usize| format!(",\n    {} AS {}", writer.log_odds(class, 0), helper(class));
        let scores: String = (0..classes.len()).map(score).collect();
        format!("SELECT scored.*{probabilities}\nFROM (\n  SELECT {TABLE}.*{scores}\n  FROM {TABLE}\n) scored\n")
    };
    let paragraphs = [
        format!(
            "The probability of each class of {} under {name}, for each row of the table {TABLE}.",
            card.target.name
        ),
        "A NULL or a missing marker gets the points of a missing cell, and an unseen label those of a new one. Columns that \
         were binned must hold numbers. Spark needs spark.sql.ansi.enabled and spark.sql.ansi.doubleQuotedIdentifiers."
            .into(),
        gap.to_string(),
    ];
    // Tools that split a script at semicolons, or that pair up quotes, do not all skip comments.
    let lines = paragraphs
        .iter()
        .flat_map(|text| escape::wrap(&escape::clean(text).replace(['\'', '"', '`', ';'], ""), COMMENT_WIDTH));
    Ok(lines.map(|line| format!("-- {line}\n")).collect::<String>() + &select)
}

struct Writer<'a> {
    card: &'a Scorecard,
    columns: Vec<StateTests>,
}

impl Writer<'_> {
    /// The log odds of one class against another.
    fn log_odds(&self, class: usize, versus: usize) -> String {
        let of_term = |term: &Term| {
            let cells = term.points.chunks(self.card.target.size());
            self.case(
                &term.features,
                &term.runs,
                &cells.map(|points| points[class] - points[versus]).collect::<Vec<_>>(),
                3,
            )
        };
        sum(self.card.terms.iter().map(of_term).collect(), "\n    + ")
    }

    /// Picks among `points`, which has a cell for each configuration of the features.
    fn case(&self, features: &[usize], runs: &[Runs], points: &[f64], depth: usize) -> String {
        if points.iter().all(|it| *it == points[0]) {
            return format!("{}e0", (points[0] * 1e6).round() / 1e6 + 0.0);
        }
        let (column, own, indent) = (&self.columns[features[0]], &runs[0], "  ".repeat(depth));
        let of_run: Vec<&[f64]> =
            points.chunks(points.len() / (own.0.len() + 1 + usize::from(self.card.tells_new[features[0]]))).collect();
        let size = self.card.features[features[0]].size();
        let place = |state: usize| own.place(state).unwrap_or_else(|| own.0.len() + state - size);
        let branch = |state: usize| self.case(&features[1..], &runs[1..], of_run[place(state)], depth + 1);
        // A bin is tested by its upper end, so a run of bins needs only its last one's test.
        let bins = self.card.features[features[0]].bins();
        let needed = column.tests.iter().filter(|(_, state)| state + 1 >= bins || place(state + 1) != place(*state));
        let when =
            |(condition, state): &(String, usize)| format!("\n{indent}  WHEN {condition} THEN {}", branch(*state));
        format!("CASE{}\n{indent}  ELSE {} END", needed.map(when).collect::<String>(), branch(column.otherwise))
    }
}

fn sum(terms: Vec<String>, plus: &str) -> String {
    if terms.len() <= RUN {
        return terms.join(plus);
    }
    sum(terms.chunks(RUN).map(|run| format!("({})", run.join(plus))).collect(), plus)
}

/// How a cell finds its state. Past the variable's last state come a missing cell and then a new label.
struct StateTests {
    /// Conditions to try in order, each with its state.
    tests: Vec<(String, usize)>,
    otherwise: usize,
}

impl StateTests {
    fn new(variable: &Variable, markers: &Markers, tells_new: bool) -> Self {
        let (cell, missing_cell, bins) =
            (format!("{TABLE}.{}", identifier(&variable.name)), variable.size(), variable.bins());
        let labels = &variable.states[bins..];
        let longest = labels.iter().map(|label| label.len() + 1).fold(255, usize::max);
        let text = format!("TRIM(CAST({cell} AS VARCHAR({longest})))");
        let ignores_case =
            labels.iter().map(|label| label.to_lowercase()).collect::<FxHashSet<_>>().len() == labels.len();
        let is_among = |texts: &[String]| {
            let literal = |text: &String| match (ignores_case, text.is_ascii()) {
                (true, true) => string(&text.to_lowercase()),
                // Engines differ on the case of other letters, so each lowers both sides itself.
                (true, false) => format!("LOWER({})", string(text)),
                (false, _) => string(text),
            };
            let list = texts.iter().map(literal).collect::<Vec<_>>().join(", ");
            if ignores_case { format!("LOWER({text}) IN ({list})") } else { format!("{text} IN ({list})") }
        };
        let mut tests: Vec<_> = spellings(labels).iter().map(|texts| is_among(texts)).zip(bins..).collect();

        let Some(cuts) = variable.cuts() else {
            let values = ordinal_values(variable).unwrap_or_default();
            // A text without letters is taken for a number, which goes to the nearest state.
            let number = format!("CASE WHEN LOWER({text}) = UPPER({text}) THEN CAST({text} AS FLOAT) END");
            for (state, (test, _)) in tests.iter_mut().enumerate().take(values.len()) {
                *test += &match values.get(state + 1) {
                    Some(&next) => {
                        let side = if next > values[state] { "<" } else { ">=" };
                        format!(" OR {number} {side} {}", double(next.midpoint(values[state])))
                    }
                    None => format!(" OR {number} IS NOT NULL"),
                };
            }
            if tells_new || !values.is_empty() {
                // A state beats a marker, and only the markers of a binned column include `nan`.
                let own = ColumnMarkers::of(markers, &variable.name).texts().to_vec();
                let taken = spellings(labels).concat();
                let mut marks = [vec![String::new()], spellings(&own).concat()].concat();
                marks.retain(|mark| !taken.contains(mark));
                let list = marks.iter().map(|mark| string(mark)).collect::<Vec<_>>().join(", ");
                tests.insert(0, (format!("{cell} IS NULL OR {text} IN ({list})"), missing_cell));
            }
            return Self { tests, otherwise: missing_cell + usize::from(tells_new) };
        };
        let mut marks: Vec<String> = ["", "nan"].map(String::from).into();
        marks.extend_from_slice(ColumnMarkers::of(markers, &variable.name).texts());
        marks = spellings(&marks).concat().into_iter().map(|mark| mark.to_lowercase()).collect();
        marks.order_by(Ord::cmp);
        marks.dedup();
        tests.push((format!("{cell} IS NULL OR {}", is_among(&marks)), missing_cell));
        // Multiplying makes a number of SQLite's text. A column that has labels too is text everywhere.
        let value =
            if labels.is_empty() { format!("1e0 * {cell}") } else { format!("CAST({cell} AS DOUBLE PRECISION)") };
        tests.extend(cuts.iter().map(|cut| format!("{value} < {}", double(*cut))).zip(0..));
        Self { tests, otherwise: cuts.len() }
    }
}

/// Each label, and the texts that a database makes of it if it holds the column as numbers or as truth values.
fn spellings(labels: &[String]) -> Vec<Vec<String>> {
    let others = |label: &String| match (label.to_lowercase().as_str(), number::parse(label, Decimal::Point)) {
        ("true" | "t" | "yes", _) if labels.len() == 2 => vec!["true".into(), "1".into()],
        ("false" | "f" | "no", _) if labels.len() == 2 => vec!["false".into(), "0".into()],
        (_, Some(value)) if number::is_bare(label) => {
            let padded =
                [format!("{value:.1}"), format!("{value:.2}")].into_iter().filter(|text| text.parse() == Ok(value));
            padded.chain([value.to_string()]).collect()
        }
        _ => Vec::new(),
    };
    let candidates: Vec<Vec<String>> = labels.iter().map(others).collect();
    let mut claims = rustc_hash::FxHashMap::<&str, usize>::default();
    for (label, texts) in labels.iter().zip(&candidates) {
        texts
            .iter()
            .filter(|text| *text != label)
            .chain([label])
            .for_each(|text| *claims.entry(text).or_default() += 1);
    }
    // A spelling that two labels could have stands for neither.
    let own = |(label, texts): (&String, &Vec<String>)| {
        let unclaimed = texts.iter().filter(|text| !text.eq_ignore_ascii_case(label) && claims[text.as_str()] == 1);
        std::iter::once(label).chain(unclaimed).cloned().collect()
    };
    labels.iter().zip(&candidates).map(own).collect()
}

fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

fn string(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// With an exponent, since a plain decimal is an exact number to SQL and would compare differently.
fn double(value: f64) -> String {
    let text = number::show(value);
    if text.contains('e') { text } else { text + "e0" }
}
