//! Prints the logistic table of a model file as a regression, in JSON, for the general samplers in `benches/peers`:
//! `cargo bench --bench regression -- SOURCE`.

use bnql::Program;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let source = std::env::args().skip(1).find(|argument| !argument.starts_with("--"));
    let program = Program::compile("regression.bn", &source.ok_or("give the text of a model file")?, None)?;
    Ok(serde_json::to_writer(std::io::stdout().lock(), &bnql::tooling::regression(&program)?)?)
}
