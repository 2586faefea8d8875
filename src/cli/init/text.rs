//! The comments and the queries of a first model file.

use std::path::Path;

use bnql::output::numbers::{counted, grouped, listed};
use bnql::output::sections::data;
use bnql::results::{ColumnRole, ColumnSummary, TableSummary};
use bnql::tooling::plain;

const FOLDS: u64 = 5;
pub const COLUMNS_LISTED: usize = 40;
const STATES_LISTED: usize = 5;
const LINE_WIDTH: usize = 100;
/// Beyond this many cells, `auto()` in every fold takes long enough to deserve a word.
const QUICK_CELLS: u64 = 500_000;
/// So it does beyond this many states times classes, however few the rows.
const QUICK_PARAMETERS: usize = 1500;

/// The command that runs the file and writes a report.
pub fn command(path: &Path) -> String {
    let word = |path: &Path| {
        let text = path.to_string_lossy();
        let text = if text.starts_with('-') { format!("./{text}") } else { text.into() };
        let bare = text.chars().all(|character| character.is_alphanumeric() || "_-./\\:".contains(character));
        if bare { text } else { format!("'{}'", text.replace('\'', r"'\''")) }
    };
    format!("bnql query {} --report {}", word(path), word(&path.with_extension("html")))
}

pub fn comment(text: &str) -> String {
    format!("# {}\n", plain::clip(&plain::clean(text), LINE_WIDTH - 2))
}

pub fn columns(table: &TableSummary) -> String {
    let listed_columns = &table.columns[..table.columns.len().min(COLUMNS_LISTED)];
    let name = |column| plain::clip_middle(&plain::clean(data::name(column)), 32).into_owned();
    let width = listed_columns.iter().map(|column| plain::width(&name(column))).max().unwrap_or(0);
    let mut text = comment(&format!("As read: {} ({}).", counted(table.rows, "row"), table.format));
    for column in listed_columns {
        let (name, mut reading) = (name(column), data::reading(column));
        if column.missing > 0 {
            reading += &format!(", {} missing", grouped(column.missing));
        }
        if !column.states.is_empty() {
            reading += &format!(": {}", listed(&column.states, STATES_LISTED));
        }
        text += &comment(&format!("  {name}{}  {reading}", " ".repeat(width - plain::width(&name))));
    }
    if table.columns.len() > COLUMNS_LISTED {
        text += &comment(&format!("  and {} more, which `bnql check` lists", table.columns.len() - COLUMNS_LISTED));
    }
    if listed_columns.iter().any(|column| column.role == ColumnRole::Bins) {
        text += &comment("Those bins serve naive Bayes and its kin. The models below fit smooth curves to finer ones.");
    }
    text
}

pub fn queries(table: &TableSummary, target: &ColumnSummary, path: &Path) -> String {
    let folds = FOLDS.min(table.rows - target.missing).max(2);
    let features = table.columns.iter().filter(|column| column.name != target.name);
    let states: usize = features.map(|column| column.states.len()).sum();
    let slow = table.rows.saturating_mul(table.columns.len() as u64) > QUICK_CELLS
        || states * target.states.len() > QUICK_PARAMETERS;
    let patience = if slow { "# On a table of this size they may take minutes.\n" } else { "" };
    format!(
        "# How well does each model predict rows that it has not seen? Lower log-loss is better.\n\
         # additive() adds up one effect for each feature, and auto() also looks for interactions.\n\
         {patience}\
         evaluate additive(), auto() with folds = {folds}\n\
         \n\
         # Which features move the odds, and how sure is that?\n\
         effects auto()\n\
         \n\
         # Next, run this file and open the report:\n\
         #   {}\n\
         # Then predict new rows, or save the fit for `bnql predict`:\n\
         #   predict auto() on \"new.csv\" to \"predictions.csv\"\n\
         #   save auto() to \"fit.bnm\"\n",
        plain::clean(&command(path))
    )
}
