//! One gradient of a supervised posterior on its own, for the benchmark that times it.

use std::hint::black_box;

use crate::compile::LikelihoodKind;
use crate::diagnostic::{Error, Result};
use crate::infer::{LogDensity, Whitened};
use crate::lang::Script;
use crate::learn::problem::Problem;
use crate::random::stream;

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
pub(crate) fn with_gradient<T>(
    script: &Script,
    time: impl FnOnce(GradientSize, &mut dyn FnMut(), &mut dyn FnMut()) -> T,
) -> Result<T> {
    let (network, rows) = super::first_network(script)?;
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
