//! What is lost in going from a posterior to points.

use serde::Serialize;

/// How far the probabilities from a scorecard, or from its SQL, lie from those of `predict`.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Gap {
    /// The mean over the rows of the largest difference in any class's probability.
    pub mean: f64,
    /// The largest difference in any row.
    pub largest: f64,
    /// The largest difference in a class's mean probability, as a share of that mean.
    pub of_means: f64,
    /// `mean` again, once a cell of each row is taken away. The points were not fitted to those rows.
    pub with_a_hole: f64,
    /// Whether the rows were simulated from the fit, for want of the training rows.
    pub simulated: bool,
}

impl std::fmt::Display for Gap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let rows = if self.simulated { "rows simulated from the fit" } else { "the training rows" };
        let shown = |gap: f64| if gap < 5e-5 { "under 0.0001".into() } else { format!("{gap:.4}") };
        let [mean, largest, with_a_hole] = [self.mean, self.largest, self.with_a_hole].map(shown);
        let of_means = (1e4 * self.of_means).ceil().max(1.0) / 100.0;
        write!(
            f,
            "On {rows}, the gap to the probabilities of `predict` is {mean} on average and {largest} at most, and the \
             mean probability of each class is within {of_means}%. With one more cell missing it is {with_a_hole} on \
             average."
        )
    }
}
