//! The time of one gradient of the supervised posterior: `cargo bench --bench gradient -- TABLES`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bnql::tooling::{GradientSize, quote_name, quote_string, with_gradient};
use bnql::{Data, Program};
use miette::{IntoDiagnostic, Result, miette};
use rand::{RngExt, SeedableRng};

const TABLES: [&str; 4] = ["vote", "tic-tac-toe", "car", "kr-vs-kp"];

struct Timing {
    size: GradientSize,
    plain_ns: f64,
    whitened_ns: f64,
}

/// The quickest of several batches, which is the one least disturbed.
fn nanoseconds(work: &mut dyn FnMut()) -> f64 {
    let batch = |_| {
        let (start, mut calls) = (Instant::now(), 0);
        while start.elapsed() < Duration::from_millis(10) {
            (0..10).for_each(|_| work());
            calls += 10;
        }
        start.elapsed().as_nanos() as f64 / f64::from(calls)
    };
    (0..20).map(batch).fold(f64::INFINITY, f64::min)
}

fn time(source: &str, data: Option<Data>) -> Result<Timing> {
    let program = Program::compile("gradient.bn", source, data)?;
    let timing = with_gradient(&program, |size, plain, whitened| Timing {
        size,
        plain_ns: nanoseconds(plain),
        whitened_ns: nanoseconds(whitened),
    });
    Ok(timing?)
}

fn time_table(folder: &Path, name: &str, options: &str, model: &str) -> Result<Timing> {
    let path = folder.join(format!("{name}.csv"));
    let text = std::fs::read_to_string(&path).into_diagnostic()?;
    let target = text.lines().next().and_then(|header| header.rsplit(',').next()).unwrap_or_default();
    let (path, target) = (quote_string(&path.to_string_lossy()), quote_name(target));
    time(&format!("data {path} {options}\ntarget {target}\nsupervised posterior {model}"), None)
}

/// Random rows of 36 binary features, which are nearly all distinct.
fn time_random(rows: usize) -> Result<Timing> {
    let mut rng = rand::rngs::ChaCha8Rng::seed_from_u64(1);
    let header = (0..36).map(|at| format!("x{at}")).chain(["y".into()]);
    let cells = (0..rows).map(|_| (0..37).map(|_| rng.random::<bool>()).collect::<Vec<_>>());
    time("target y\nsupervised posterior naive_bayes()", Some(Data::rows(header, cells)))
}

/// The fewest processor cycles that these sums could take with vectors of four numbers: one to read and one to update
/// each look-up, three for each logarithm or exponential, and an eighth for each multiplication of two whitenings.
fn least_cycles(size: GradientSize) -> f64 {
    let lookups = size.patterns * size.lookups * (size.classes - 1).div_ceil(4);
    (2 * lookups + 3 * (size.patterns + size.parameters)) as f64 + 2.0 * size.products as f64 / 8.0
}

fn main() -> Result<()> {
    let folder = std::env::args_os().skip(1).map(PathBuf::from).find(|path| path.is_dir());
    let folder = folder.ok_or_else(|| miette!("name a folder that has {}", TABLES.join(", ")))?;
    let folder = folder.canonicalize().into_diagnostic()?;

    println!("| Table | Parameters | Distinct rows | Look-ups a row | ns | With whitening | Least cycles |");
    println!("|---|---:|---:|---:|---:|---:|---:|");
    for name in TABLES {
        let Timing { size, plain_ns, whitened_ns } = time_table(&folder, name, "with missing = []", "naive_bayes()")?;
        let (GradientSize { parameters, patterns, lookups, .. }, least) = (size, least_cycles(size));
        println!("| {name} | {parameters} | {patterns} | {lookups} | {plain_ns:.0} | {whitened_ns:.0} | {least:.0} |");
    }
    println!();
    for model in ["naive_bayes()", "tan()"] {
        let complete = time_table(&folder, "vote", "with missing = []", model)?.plain_ns;
        let holes = time_table(&folder, "vote", "", model)?.plain_ns;
        println!("vote, {model}: {holes:.0} ns with its holes, {:.2} times as long as without", holes / complete);
    }
    let (few, many) = (time_random(10_000)?.plain_ns, time_random(100_000)?.plain_ns);
    println!("100,000 distinct rows: {many:.0} ns, {:.1} times as long as 10,000", many / few);
    Ok(())
}
