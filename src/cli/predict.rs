//! `bnql predict`: the `predict` query of a saved fit, written from flags.

use std::path::Path;

use crate::{Program, Settings, quote_string};

use super::args::{Predict, RowFormat};
use super::console::{self, Stdout};
use super::failure::Failure;
use super::session::{Output, Session};

const STANDARD_INPUT: &str = "/dev/stdin";
const STANDARD_OUTPUT: &str = "/dev/stdout";

pub fn predict(arguments: &Predict) -> Result<(), Failure> {
    run(arguments).map_err(Failure::without_source)
}

fn run(arguments: &Predict) -> Result<(), Failure> {
    let file = arguments.to.as_deref().filter(|path| *path != Path::new("-"));
    let is_piped = file.is_none() && (arguments.to.is_some() || !console::stdout().terminal);
    let format = arguments.format.unwrap_or(if is_piped { RowFormat::Csv } else { RowFormat::Text });
    let to = file.or((format == RowFormat::Csv).then_some(Path::new(STANDARD_OUTPUT)));
    let source = source(arguments, to)?;
    let label = format!("reading {}", arguments.fit.display());
    let mut session = Session::open(&arguments.manner, &label, || Program::compile("predict", &source, None))?;
    let out = Stdout::new(file.is_some() || arguments.manner.strict);
    let output = match format {
        RowFormat::Text => Output::Text(session.text(out)),
        RowFormat::Json => Output::Json(out),
        RowFormat::Csv => Output::Silent,
    };
    let mut settings = Settings::default();
    settings.threads = arguments.threads.count.map(usize::from);
    session.run(&settings, output)?;
    session.judge()
}

fn source(arguments: &Predict, to: Option<&Path>) -> Result<String, Failure> {
    let Predict { fit, table, by, interval, positive, threshold, costs, prevalence, explain, draws, .. } = arguments;
    let table = if table == Path::new("-") { Path::new(STANDARD_INPUT) } else { table };
    let mut source = format!("predict load({}) on {}", quoted(fit)?, quoted(table)?);
    source.extend(by.as_ref().map(|fit| format!(" by {fit}")));
    let options = [
        interval.as_ref().map(|mass| format!("interval = {mass}")),
        positive.as_ref().map(|class| format!("positive = {}", quote_string(class))),
        threshold.map(|from| format!("threshold = {from}")),
        costs.map(|(false_positive, false_negative)| format!("costs = ({false_positive}, {false_negative})")),
        prevalence.map(|share| format!("prevalence = {share}")),
        explain.then(|| "explain = true".into()),
        draws.map(|count| format!("draws = {count}")),
    ];
    let options: Vec<String> = options.into_iter().flatten().collect();
    source.extend((!options.is_empty()).then(|| format!(" with {}", options.join(", "))));
    source.extend(to.map(quoted).transpose()?.map(|path| format!(" to {path}")));
    Ok(source)
}

fn quoted(path: &Path) -> Result<String, Failure> {
    let text = path.to_str().ok_or_else(|| Failure::new(format!("the name {} is not UTF-8", path.display())))?;
    Ok(quote_string(text))
}
