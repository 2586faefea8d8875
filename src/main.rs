//! The `bnql` command.

fn main() -> std::process::ExitCode {
    bnql::cli::main()
}
