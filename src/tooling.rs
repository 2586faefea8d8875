//! What the fuzzers and the benchmarks need beyond the documented API. Nothing here is promised to stay.

use std::hint::black_box;
use std::path::Path;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, Log};
use bnql_base::math::sort::Order;
use bnql_base::random::stream;
use bnql_engine::dirichlet::LikelihoodKind;
use bnql_engine::infer::{LogDensity, Whitened};
use bnql_engine::learn::Recipe;
use bnql_engine::learn::logistic::{LogisticProblem, Weighing};
use bnql_engine::learn::problem::Problem;
use bnql_engine::run::{Run, Settings};
use bnql_files::read;
use bnql_files::read::{Origin, Schema, Stream};
use bnql_model::data::{Binning, Block, Expected, Rows};
use bnql_model::ir::{Network, Variable};
use serde::Serialize;

use crate::formats::exchange::NetworkFormat;
use crate::formats::saved;
use crate::language::Script;
use crate::{Program, Result};

fn first_network(script: &Script) -> Result<(Arc<Network>, &Rows)> {
    let models = script.requests().first().and_then(|_| script.checked_models(0)).unwrap_or_default();
    match (models.first().map(|model| &model.recipe), script.rows()) {
        (Some(Recipe::Network(network)), Some(rows)) if network.target().is_some() => Ok((network.clone(), rows)),
        _ => Err(Error::new("the first query must name one network, with a table and a target")),
    }
}

/// Reads a table for training, where every cell has a state or is missing, and then as new rows.
pub fn table(path: &Path) -> Result<()> {
    let (origin, schema, log) = (Origin::File(path.into()), Schema::default(), Log::default());
    let rows = Rows::all(Arc::new(read::table(&origin, &schema, &log)?));
    let variables = rows.table().columns().into_iter().map(|name| rows.variable(name, &Binning::Default));
    let variables: Vec<Variable> = variables.collect::<Result<_>>()?;
    for variable in &variables {
        let counts = rows.counts(&[variable]).expect("a column has its own states");
        assert_eq!(counts.iter().sum::<f64>() as u64 + rows.missing(variable), rows.total());
    }
    let expected: Vec<_> = variables.iter().map(|variable| Expected::new(variable, &schema.markers)).collect();
    let mut stream = Stream::expecting(&origin, &schema, &expected, true, &log)?;
    let mut block = Block::default();
    while stream.next_block(&mut block, &log)? {
        assert!(block.columns.iter().all(|states| states.len() == block.counts.len()));
    }
    Ok(())
}

/// Reads a network in the format that `extension` names. Written out and read again, it keeps its variables.
pub fn network(extension: &str, bytes: &[u8]) -> Result<()> {
    let format = NetworkFormat::of(extension).expect("the extension of a network file");
    let network = format.read("in", bytes)?;
    let tables: Option<Vec<Vec<f64>>> =
        (0..network.nodes().len()).map(|node| network.known(node).map(Vec::from)).collect();
    if let Some(tables) = tables.filter(|_| network.total_cells() < 1000) {
        let text = format.write("m", &network, &tables, &Log::default());
        let back = format.read("out", text.as_bytes()).expect("what is written can be read");
        let variables = |network: &Network| {
            let mut variables: Vec<Variable> = network.nodes().iter().map(|node| node.variable.clone()).collect();
            variables.order_by(|a, b| a.name.cmp(&b.name));
            variables
        };
        assert_eq!(variables(&back), variables(&network));
    }
    Ok(())
}

/// Reads a saved fit, which can then be saved and read again.
pub fn saved_fit(bytes: &[u8]) -> Result<()> {
    let mut again = Vec::new();
    saved::write(&saved::read("in", bytes)?, &mut |more| {
        again.extend(more);
        Ok(())
    })?;
    saved::read("out", &again).expect("what is written can be read");
    Ok(())
}

/// What one gradient has to do.
#[derive(Debug, Clone, Copy)]
pub struct GradientSize {
    /// The dimension.
    pub parameters: usize,
    /// The distinct rows.
    pub patterns: usize,
    /// The classes.
    pub classes: usize,
    /// The look-ups for each distinct row, once narrow features are merged.
    pub lookups: usize,
    /// The multiplications in one whitening product.
    pub products: usize,
}

/// Hands `time` two functions for the first model of the first query: its gradient, and the same with whitening.
pub fn with_gradient<T>(
    program: &Program,
    time: impl FnOnce(GradientSize, &mut dyn FnMut(), &mut dyn FnMut()) -> T,
) -> Result<T> {
    let (network, rows) = first_network(&program.script)?;
    let unfit = || Error::new("the model's target has no children to learn");
    let problem = Problem::new(&network, rows, LikelihoodKind::Conditional, 1)?;
    let (density, softmax) = (&problem.density, problem.density.likelihood().softmax.as_ref().ok_or_else(unfit)?);
    let gaussian = &problem.modes()[0].gaussian;
    let size = GradientSize {
        parameters: density.dim(),
        patterns: softmax.totals.len(),
        classes: softmax.classes,
        lookups: softmax.lookups,
        products: gaussian.products(),
    };
    let point = gaussian.draw(1.0, &mut stream(1, "cost", 0));
    let white = gaussian.to_white(&point);
    let (mut scratch, mut whitened) = (density.scratch(), Whitened::new(density, gaussian));
    let (mut gradient, mut white_gradient) = (point.clone(), point.clone());
    Ok(time(
        size,
        &mut || _ = black_box(density.evaluate(black_box(&point), 1.0, &mut gradient, &mut scratch)),
        &mut || _ = black_box(whitened.evaluate(black_box(&white), &mut white_gradient)),
    ))
}

/// A binomial regression whose weights have independent standard normal priors.
#[derive(Debug, Serialize)]
pub struct Regression {
    /// For each weight, what one unit of it adds to each case's log odds.
    columns: Vec<Vec<f64>>,
    trials: Vec<f64>,
    successes: Vec<f64>,
}

/// The logistic table of the program's first model, at the scales that it learns.
pub fn regression(program: &Program) -> Result<Regression> {
    let (network, rows) = first_network(&program.script)?;
    if network.has_only_cells() {
        return Err(Error::new("the model has no logistic table"));
    }
    let run = Run::new(&Settings::default(), None)?;
    let problem = run.work("regression", |context| {
        LogisticProblem::shared(context, "the model", &network, rows, Weighing::AsGiven)
    })?;
    let learned = &problem.learned;
    let (design, cases) = (learned.design(), &learned.cases);
    if cases.classes() != 2 || !cases.with_missing.is_empty() || learned.has_monotone_term() {
        return Err(Error::new(
            "only a table with two classes, no missing cells and no monotone term is a plain regression",
        ));
    }
    let column = |weight: usize| {
        let mut weights = vec![0.0; design.dim()];
        weights[weight] = learned.scales[weight];
        design.logits(&weights)
    };
    let successes = cases.labelled().map(|(case, class)| class as f64 * cases.counts[case]).collect();
    Ok(Regression { columns: (0..design.dim()).map(column).collect(), trials: cases.counts.clone(), successes })
}
