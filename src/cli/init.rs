//! `bnql init`: a first model file for a table.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bnql_base::diagnostic::closest;
use bnql_base::escape;

use crate::report::numbers::{counted, grouped, listed};
use crate::report::sections::data;
use crate::results::{ColumnRole, ColumnSummary, TableSummary};
use crate::{Program, quote_name, quote_string};

use super::args::Init;
use super::console::{self, Indicator, Messages, Stdout};
use super::failure::Failure;
use super::paths;

const TARGET_BINS: usize = 3;

pub fn init(arguments: &Init) -> Result<(), Failure> {
    let path = arguments.output.clone().unwrap_or_else(|| default_name(&arguments.table));
    if path.symlink_metadata().is_ok() {
        return Err(exists(&path));
    }
    let indicator = Indicator::start(console::stderr().terminal);
    let (text, program) =
        indicator.during(&format!("reading {}", arguments.table.display()), || draft(arguments, &path))?;
    create(&path, &text)?;
    Messages::new(false).show(&program.notes(), &program.warnings());
    let next = escape::clean(&command(&path)).into_owned();
    Ok(write!(Stdout::new(false), "Wrote {}. Next:\n  {next}\n", escape::clean(&path.to_string_lossy()))?)
}

fn default_name(table: &Path) -> PathBuf {
    let unpacked =
        if table.extension().is_some_and(|end| end == "gz") { table.with_extension("") } else { table.into() };
    let mut name = unpacked.file_stem().unwrap_or("model".as_ref()).to_owned();
    name.push(".bn");
    name.into()
}

fn exists(path: &Path) -> Failure {
    Failure::new(format!("{} already exists", path.display()))
        .help("name another file with --output, or remove this one")
}

fn create(path: &Path, text: &str) -> Result<(), Failure> {
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::AlreadyExists => exists(path),
        _ => Failure::new(format!("cannot write {}: {error}", path.display())),
    };
    File::create_new(path).map_err(failed)?.write_all(text.as_bytes()).map_err(|error| {
        let _ = fs::remove_file(path);
        failed(error)
    })
}

/// The file's text, and proof that it passes its checks.
fn draft(arguments: &Init, path: &Path) -> Result<(String, Program), Failure> {
    let (mut declarations, table, target) = find_target(arguments, path)?;
    declarations += &format!("target {}\n", quote_name(&target.name));
    if !is_harmless(&declarations) {
        return Err(Failure::new("the name of the table or of the target holds a control character").help(
            "a model file would have to hold it too, and a terminal would obey it; rename the file or the column",
        ));
    }
    let others = table.columns.iter().filter(|column| column.name != target.name && is_harmless(&column.name));
    let suspects: Vec<String> = others.filter(|it| is_suspect(it, table.rows)).map(|it| quote_name(&it.name)).collect();
    if !suspects.is_empty() {
        declarations += "# These look like identifiers, dates or free text, which do not help to predict new rows.\n";
        declarations += &format!("ignore {}\n", suspects.join(", "));
    }
    let table = match read(&declarations, path) {
        // A target of measurements is refused until the file says how to cut it.
        Err(_) if target.role == ColumnRole::Bins => {
            let name = quote_name(&target.name);
            declarations += "# The target is a number, so it is cut into classes. `at 10, 20` would set the cuts.\n";
            declarations += &format!("bin {name} into {TARGET_BINS}\n");
            read(&declarations, path)?
        }
        table => table?,
    };

    let title = comment(&format!("What predicts {}?", target.name));
    let text = format!("{title}{declarations}\n{}\n{}", columns(&table), queries(&table, &target, path));
    let text = crate::format(&path.to_string_lossy(), &text)?;
    let program = Program::compile(path, &text, None)?;
    Ok((text, program))
}

/// The language has no escapes, so a name that a terminal would act on cannot be written safely.
fn is_harmless(text: &str) -> bool {
    !text.contains(|character| escape::is_hazard(character) && !matches!(character, '\n' | '\t'))
}

fn read(source: &str, path: &Path) -> Result<TableSummary, Failure> {
    Program::compile(path, source, None)?.table().ok_or_else(|| Failure::new("the table is empty"))
}

/// The `data` statement under which the table has the target's column, with the table and that column.
fn find_target(arguments: &Init, path: &Path) -> Result<(String, TableSummary, ColumnSummary), Failure> {
    let (file, wanted) = (&arguments.table, arguments.target.trim());
    file.metadata().map_err(|error| Failure::new(format!("cannot read {}: {error}", file.display())))?;
    let headed = format!("data {}", quote_string(&paths::seen_from(path, file).to_string_lossy()));
    let find = |statement: String| {
        let table = read(&statement, path)?;
        let column = column_named(&table, wanted)?.clone();
        Ok((statement, table, column))
    };
    let numbered = wanted.strip_prefix('c').is_some_and(|number| number.parse::<usize>().is_ok());
    let headless = format!("{headed} with header = false\n");
    find(format!("{headed}\n")).or_else(|failure| match failure {
        _ if numbered => find(headless),
        // The reader would advise an edit to a model file that does not exist yet.
        Failure::Faults(error) if error.to_string().contains("header = false") => {
            let help = "if the table has no header row, give the target by position, such as --target c5";
            Err(Failure::new(error.faults()[0].to_string()).help(help))
        }
        _ => Err(failure),
    })
}

fn column_named<'a>(table: &'a TableSummary, wanted: &str) -> Result<&'a ColumnSummary, Failure> {
    let names = || table.columns.iter().map(|column| column.name.as_str());
    let written = unicode_normalization::UnicodeNormalization::nfc(wanted).collect::<String>();
    table.columns.iter().find(|column| column.name == written).ok_or_else(|| {
        let help = match closest(wanted, names()) {
            Some(name) => format!("did you mean `{name}`?"),
            None => format!(
                "its columns are {}; if it has no header row, give the target by position, such as c{}",
                listed(names(), COLUMNS_LISTED),
                table.columns.len()
            ),
        };
        Failure::new(format!("{} has no column called `{wanted}`", table.source)).help(help)
    })
}

/// A column with more labels than this holds names, dates or free text rather than categories.
const MOST_LABELS: usize = 100;
/// With more labels than this, a column is suspect if most of its cells differ.
const FEW_LABELS: usize = 20;

fn is_suspect(column: &ColumnSummary, rows: u64) -> bool {
    let labels = column.states.len();
    let mostly_different = labels > FEW_LABELS && 2 * labels as u64 > rows - column.missing;
    match column.role {
        ColumnRole::Identifier | ColumnRole::Unusable => !column.name.is_empty(),
        ColumnRole::Bins => is_named_like_an_identifier(&column.name),
        _ => labels > MOST_LABELS || mostly_different,
    }
}

/// Numbers in a column that is named like an identifier are codes even where they repeat, so they are not binned.
fn is_named_like_an_identifier(name: &str) -> bool {
    let lower = name.to_lowercase();
    let last_word = lower.rsplit(|character: char| !character.is_alphanumeric()).next().unwrap_or_default();
    let camel_case =
        name.strip_suffix("Id").or(name.strip_suffix("ID")).is_some_and(|it| it.ends_with(char::is_lowercase));
    last_word == "id" || camel_case
}

const FOLDS: u64 = 5;
const COLUMNS_LISTED: usize = 40;
const STATES_LISTED: usize = 5;
const LINE_WIDTH: usize = 100;
/// Beyond this many cells, `auto()` in every fold takes long enough to deserve a word.
const QUICK_CELLS: u64 = 500_000;
/// Beyond this many states times classes, `auto()` in every fold is slow however few the rows are.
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
    format!("# {}\n", escape::clip(&escape::clean(text), LINE_WIDTH - 2))
}

pub fn columns(table: &TableSummary) -> String {
    let listed_columns = &table.columns[..table.columns.len().min(COLUMNS_LISTED)];
    let name = |column| escape::clip_middle(&escape::clean(data::name(column)), 32).into_owned();
    let width = listed_columns.iter().map(|column| escape::width(&name(column))).max().unwrap_or(0);
    let mut text = comment(&format!("As read: {} ({}).", counted(table.rows, "row"), table.format));
    for column in listed_columns {
        let (name, mut reading) = (name(column), data::reading(column));
        if column.missing > 0 {
            reading += &format!(", {} missing", grouped(column.missing));
        }
        if !column.states.is_empty() {
            reading += &format!(": {}", listed(&column.states, STATES_LISTED));
        }
        text += &comment(&format!("  {name}{}  {reading}", " ".repeat(width - escape::width(&name))));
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
        escape::clean(&command(path))
    )
}
