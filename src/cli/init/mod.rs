//! `bnql init`: a first model file for a table.

mod suspects;
mod text;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bnql::output::numbers::listed;
use bnql::results::{ColumnRole, ColumnSummary, TableSummary};
use bnql::tooling::{self, plain};
use bnql::{Program, quote_name, quote_string};

use self::suspects::is_suspect;
use self::text::{COLUMNS_LISTED, columns, command, comment, queries};
use super::args::Init;
use super::console::{self, Messages, Stdout};
use super::failure::Failure;
use super::paths;
use super::progress::Indicator;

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
    let next = plain::clean(&command(&path)).into_owned();
    Ok(write!(Stdout::new(false), "Wrote {}. Next:\n  {next}\n", plain::clean(&path.to_string_lossy()))?)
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
    let text = bnql::format(&path.to_string_lossy(), &text)?;
    let program = Program::compile(path, &text, None)?;
    Ok((text, program))
}

/// The language has no escapes, so a name that a terminal would act on cannot be written safely.
fn is_harmless(text: &str) -> bool {
    !text.contains(|character| plain::is_hazard(character) && !matches!(character, '\n' | '\t'))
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
        let help = match tooling::closest(wanted, names()) {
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
