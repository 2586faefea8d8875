//! `bnql query` and `bnql check`.

use std::io::{self, BufWriter, Write};

use bnql::{Data, Program, Settings};

use super::args::{Check, Query};
use super::console::Messages;
use super::failure::Failure;
use crate::output::json::Json;
use crate::output::{finite, numbers};

pub fn check(arguments: &Check) -> Result<(), Failure> {
    let (program, messages) = open(arguments)?;
    writeln!(io::stdout(), "{:#?}", program.table())?;
    judge(arguments, &messages)
}

pub fn query(arguments: &Query) -> Result<(), Failure> {
    let (program, mut messages) = open(&arguments.check)?;
    let mut settings = Settings::default();
    settings.seed = arguments.seed;
    settings.threads = arguments.threads.map(usize::from);
    let mut json = Json::default();
    let mut report = program.run_with(&settings, &mut json, None)?;
    report.warnings.extend(finite::warnings(&report.results));
    let mut out = BufWriter::new(io::stdout());
    json.finish(&mut report, &mut out)?;
    out.flush()?;
    messages.show(&report.notes, &report.warnings);
    judge(&arguments.check, &messages)
}

fn open(arguments: &Check) -> Result<(Program, Messages), Failure> {
    let program = Program::open(&arguments.file, arguments.data.clone().map(Data::file))?;
    let mut messages = Messages::new(arguments.quiet);
    messages.show(&program.notes(), &program.warnings());
    Ok((program, messages))
}

fn judge(arguments: &Check, messages: &Messages) -> Result<(), Failure> {
    match messages.warning_count() {
        count @ 1.. if arguments.strict => {
            Err(Failure::new(format!("{}, which --strict does not allow", numbers::counted(count, "warning"))))
        }
        _ => Ok(()),
    }
}
