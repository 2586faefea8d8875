//! Arguments, progress and exit status. The only code that prints.

mod args;
mod console;
mod failure;
mod families;
mod fmt;
mod init;
mod lsp;
mod paths;
mod predict;
mod query;
mod session;

use std::io::Write;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::args::{Arguments, Command};
use self::console::Stdout;
use self::failure::Failure;

/// Walks over nested models recurse, and some systems give the main thread little stack.
const STACK_BYTES: usize = 64 << 20;

/// The status of a Rust program that panicked.
const CRASHED: u8 = 101;

pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    session::watch();
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| run(command));
    match worker.map(|worker| worker.join()) {
        Ok(Ok(Ok(()))) => ExitCode::SUCCESS,
        Ok(Ok(Err(failure))) => failure.report(),
        Ok(Err(_panic)) => ExitCode::from(CRASHED),
        Err(error) => Failure::new(format!("cannot start a thread: {error}")).report(),
    }
}

fn run(command: Command) -> Result<(), Failure> {
    match command {
        Command::Query(arguments) => query::query(&arguments),
        Command::Predict(arguments) => predict::predict(&arguments),
        Command::Check(arguments) => query::check(&arguments),
        Command::Fmt(arguments) => fmt::fmt(&arguments),
        Command::Init(arguments) => init::init(&arguments),
        Command::Families { name } => families::families(name.as_deref()),
        Command::Lsp { .. } => lsp::serve(),
        Command::Completions { shell } => {
            // The generator panics if its writer fails, so it gets one that cannot.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "bnql", &mut script);
            Ok(Stdout::new(false).write_all(&script)?)
        }
    }
}
