//! The time of one gradient of the supervised posterior: `cargo bench --bench gradient -- TABLES`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bnql::tooling::{GradientSize, with_gradient};
use bnql::{Data, Program};
use bnql::{quote_name, quote_string};
use rand::{RngExt, SeedableRng};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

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
    (0..5).map(batch).fold(f64::INFINITY, f64::min)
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
    let text = std::fs::read_to_string(&path)?;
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

/// Each case's best over several rounds, so that a slow spell of the machine falls on all the cases alike.
fn in_rotation<T: Copy>(cases: &[T], time: impl Fn(T) -> Result<Timing>) -> Result<Vec<Timing>> {
    let mut best: Vec<Timing> = cases.iter().map(|&case| time(case)).collect::<Result<_>>()?;
    for _ in 0..8 {
        for (best, &case) in best.iter_mut().zip(cases) {
            let again = time(case)?;
            best.plain_ns = best.plain_ns.min(again.plain_ns);
            best.whitened_ns = best.whitened_ns.min(again.whitened_ns);
        }
    }
    Ok(best)
}

/// The fewest processor cycles that these sums could take with vectors of four numbers: one to read and one to update
/// each look-up, three for each logarithm or exponential, and an eighth for each multiplication of two whitenings.
fn least_cycles(size: GradientSize) -> f64 {
    let lookups = size.patterns * size.lookups * (size.classes - 1).div_ceil(4);
    (2 * lookups + 3 * (size.patterns + size.parameters)) as f64 + 2.0 * size.products as f64 / 8.0
}

fn main() -> Result<()> {
    let folder = std::env::args_os().skip(1).map(PathBuf::from).find(|path| path.is_dir());
    let folder = folder.ok_or_else(|| format!("name a folder that has {}", TABLES.join(", ")))?;
    let folder = folder.canonicalize()?;

    let complete = "with missing = []";
    let timings = in_rotation(&TABLES, |name| time_table(&folder, name, complete, "naive_bayes()"))?;
    println!("| Table | Parameters | Distinct rows | Look-ups a row | ns | With whitening | Least cycles |");
    println!("|---|---:|---:|---:|---:|---:|---:|");
    for (name, Timing { size, plain_ns, whitened_ns }) in TABLES.iter().zip(timings) {
        let (GradientSize { parameters, patterns, lookups, .. }, least) = (size, least_cycles(size));
        println!("| {name} | {parameters} | {patterns} | {lookups} | {plain_ns:.0} | {whitened_ns:.0} | {least:.0} |");
    }
    println!();
    let ratio = |pair: Vec<Timing>| pair[1].plain_ns / pair[0].plain_ns;
    for model in ["naive_bayes()", "tan()"] {
        let pair = in_rotation(&[complete, ""], |options| time_table(&folder, "vote", options, model))?;
        println!("vote, {model}: {:.2} times as long with its holes as without", ratio(pair));
    }
    let pair = in_rotation(&[10_000, 100_000], time_random)?;
    println!("100,000 distinct rows: {:.1} times as long as 10,000", ratio(pair));
    Ok(())
}
