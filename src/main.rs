//! The `bnql` command: `cli` reads arguments and prints, and `output` turns results into text, JSON and HTML.

mod cli;
mod output;

fn main() -> std::process::ExitCode {
    cli::main()
}
