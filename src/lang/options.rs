//! The options after `with` in a query.

use super::eval::{Eval, Evaluator};
use super::literal::{is_word, label};
use super::value::{Placed, show_number};
use super::{Options, Verb, Written};
use crate::diagnostic::{Error, Log, Result};
use crate::limits;
use crate::syntax::ast::Setting;

const SIMULATED_ROWS: u64 = 1_000;
/// The largest count that a number in a model file holds exactly.
const ROWS: usize = if usize::BITS > 53 { 1 << 53 } else { usize::MAX };
/// Split R-hat needs at least two draws in each half of a chain.
const DRAWS_A_CHAIN: usize = 4;

pub(super) fn taken_by(verb: Verb) -> &'static [&'static str] {
    match verb {
        Verb::Posterior | Verb::SupervisedPosterior => &["draws", "chains", "interval"],
        Verb::Estimate => &[],
        Verb::Score => &["precision", "orders", "rows", "draws", "chains"],
        Verb::Predict => &["draws", "chains", "interval", "positive", "threshold", "explain"],
        Verb::Evaluate => &["folds", "repeats", "group", "rows", "positive", "threshold", "draws", "chains"],
        Verb::Simulate => &["rows", "draws", "chains"],
        Verb::Save => &["draws", "chains"],
    }
}

/// Whether a setting's value is an expression, rather than a label or a word that is read as written.
pub(super) fn is_evaluated(Setting { name, value }: &Setting) -> bool {
    match &*name.text {
        "interval" => !is_word(value, "none"),
        name => matches!(
            name,
            "draws" | "chains" | "precision" | "orders" | "rows" | "folds" | "repeats" | "threshold" | "explain"
        ),
    }
}

pub(super) fn defaults(verb: Verb) -> Options {
    Options { rows: if verb == Verb::Simulate { vec![SIMULATED_ROWS] } else { Vec::new() }, ..Options::default() }
}

pub(super) fn set<'a>(
    options: &mut Options,
    verb: Verb,
    setting: &'a Setting,
    evaluator: &mut Evaluator<'a>,
) -> Eval<()> {
    let name = &*setting.name.text;
    if !is_evaluated(setting) {
        match name {
            "interval" => options.interval = None,
            "group" => options.group = Some(label(&setting.value)?),
            _ => options.positive = Some(Written { text: label(&setting.value)?, span: setting.value.span.clone() }),
        }
        return Ok(());
    }
    let (value, what) = (evaluator.top_level(&setting.value)?, format!("`{name}`"));
    match name {
        "draws" => options.draws = Some(value.count(&what, DRAWS_A_CHAIN, limits::DRAWS)?),
        "chains" => options.chains = Some(value.count(&what, 1, limits::CHAINS)?),
        "interval" => options.interval = Some(fraction(&value, &what)?),
        "precision" => options.precision = Some(value.positive(&what)?),
        "orders" => options.orders = Some(value.count(&what, 1, limits::REPETITIONS)?),
        "rows" if verb == Verb::Simulate => options.rows = vec![value.count(&what, 1, ROWS)? as u64],
        "rows" => options.rows = sizes(&value)?,
        "folds" => options.folds = value.count(&what, 2, limits::REPETITIONS)?,
        "repeats" => options.repeats = value.count(&what, 1, limits::REPETITIONS)?,
        "threshold" => options.threshold = Some(fraction(&value, &what)?),
        _ => options.explain = value.boolean()?,
    }
    Ok(())
}

/// The faults that lie between options.
pub(super) fn check_together(options: &Options, settings: &[&Setting], has_test_table: bool) -> Result<()> {
    let has = |name: &str| settings.iter().any(|setting| setting.name.text == name);
    Error::gather(settings.iter().filter_map(|setting| {
        let error = match &*setting.name.text {
            "threshold" if !has("positive") => {
                Error::new("`threshold` needs `positive`").help("name the class that it applies to: `positive = …`")
            }
            name @ ("folds" | "repeats" | "group") if has_test_table => {
                Error::new(format!("`{name}` is for cross-validation, but `on` gives a test table"))
                    .help("remove one of them")
            }
            "draws" if options.draws? < DRAWS_A_CHAIN * options.chains? => {
                Error::new(format!("each chain needs at least {DRAWS_A_CHAIN} draws"))
                    .help("`draws` counts over all the chains")
            }
            _ => return None,
        };
        Some(error.at(&setting.name.span))
    }))
}

fn fraction(value: &Placed, what: &str) -> Result<f64> {
    match value.number()? {
        number if number > 0.0 && number < 1.0 => Ok(number),
        number => Err(Error::new(format!("{what} must be above 0 and below 1, not {}", show_number(number)))
            .at(value.span)
            .help("write 95% as 0.95")),
    }
}

/// Training sizes, ascending and without repeats.
fn sizes(value: &Placed) -> Result<Vec<u64>> {
    let size = |leaf| Ok(value.part(leaf).count("`rows`", 1, ROWS)? as u64);
    let mut sizes = value.value.leaves().into_iter().map(size).collect::<Result<Vec<_>>>()?;
    sizes.sort_unstable();
    sizes.dedup();
    if sizes.is_empty() {
        return Err(Error::new("`rows` needs at least one size").at(value.span).help("write `rows = [100, 1000]`"));
    }
    Ok(sizes)
}

/// Ends the sizes of a `score` at the whole table. `evaluate` does the like once it knows its folds.
pub(super) fn clamp_sizes(sizes: &mut Vec<u64>, available: u64, log: &Log) {
    if let Some(largest) = sizes.last().filter(|&&largest| largest > available) {
        log.warn(
            "too-few-rows",
            format!("`rows` asks for {largest} rows, but the scores end at the {available} there are"),
        );
        sizes.retain(|&size| size < available);
        sizes.push(available);
    }
}
