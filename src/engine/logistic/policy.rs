//! The numbers that steer the fitting of logistic tables. Work here is in multiplications, about 30 to a nanosecond,
//! except where it is the sampler's.
//!
//! The prior's and the search's were chosen by cross-validation on the tables of `docs/study.md`.

use std::ops::RangeInclusive;

/// The share of the way that a site moves in a sweep. A row's sites for several rivals pull together, and need less.
pub const DAMPING: f64 = 0.9;
pub const DAMPING_OF_RIVALS: f64 = 0.75;
/// A cavity that lacks one rival's site still holds the row's others, which makes the Gaussian too narrow. With this
/// share of those sites' precision, its variances are about the sampler's.
pub const PRECISION_OF_RIVALS: f64 = 0.88;
/// If a sweep takes back this share of the last one's step, the damping grows, down to the next share of the usual.
pub const SWING: f64 = 0.8;
pub const LEAST_BOLDNESS: f64 = 0.2;
/// The share of its last step that a log scale takes again. Scales creep without it where classes nearly separate.
pub const MOMENTUM: f64 = 0.6;
/// A fit has settled when a sweep changes the leave-one-out log score by less than this share.
pub const SETTLED: f64 = 0.0005;
/// Sweeps before any search, and after it as many as this work pays for.
pub const FIRST_SWEEPS: RangeInclusive<usize> = 3..=12;
pub const LAST_SWEEPS: RangeInclusive<usize> = 4..=30;
pub const LAST_WORK: f64 = 1e10;
/// With the scales then held, sweeps go on until the mean moves by less than the first of these, in root mean square
/// and in standard deviations. If the last sweep still moves it by more than the second, the fit has not converged.
pub const STILL: f64 = 0.03;
pub const CONVERGED: f64 = 0.1;
pub const CLOSING_SWEEPS: usize = 20;

/// A model that leaves this share of the classes' entropy has a likelihood that is nearly Gaussian in its weights.
pub const NEARLY_GAUSSIAN: f64 = 0.6;
/// The scales of single classes are so uncertain that a line overstates how far the mean follows them, by about this.
pub const SHIFT_OF_CLASSES: f64 = 0.85;
/// A weight is treated as independent if its data are worth less than this share of its prior, and all such weights
/// together add less than the next to the variance of a typical margin. A model this small needs no such saving.
pub const WEAK: f64 = 0.5;
pub const LOOSE_VARIANCE: f64 = 0.1;
pub const ALWAYS_DENSE: usize = 100;
/// Inverting a block costs the cube of its size. Past this, classes get a block each, which predicts about as well.
pub const MOST_COUPLED: usize = 1100;
/// The most directions in a block.
pub const WIDEST_BLOCK: usize = 900;
/// Labels of one variable share no rows, so they are nearly independent. A wider term has half this many in the block.
pub const WIDEST_TERM: usize = 256;
/// Correlations come from a sample of the cases once they take more work than this. The next are enough for them.
pub const DENSE_WORK: f64 = 3e9;
pub const FEWEST_DENSE_CASES: usize = 20_000;

/// Weights follow the class if some class holds this many times the information that they credit it with.
pub const LEAST_CLASS_FACTOR: f64 = 3.0;

/// The most ways to fill one training row's missing cells, and the most cells that the ways of all the rows may have.
pub const COMPLETIONS: usize = 16;
pub const COMPLETED_CELLS: usize = 40_000_000;
/// Each class costs a completion about as much as this many cells do.
pub const COMPLETED_CLASS_CELLS: usize = 8;

/// A row with new labels is predicted with this many choices of known ones, the fewest and the most. Between those, it
/// gets as many as keep its choices times its completions within the next.
pub const NEW_LABELS: (usize, usize) = (16, 256);
pub const NEW_LABEL_WAYS: usize = 4096;

/// Mirrored pairs of the Gaussian's draws. They give an interval's ends to about a tenth of a standard deviation.
pub const GAUSSIAN_PAIRS: usize = 128;
/// What the sampler takes for a draw, with its warm-up.
pub const GRADIENTS_A_DRAW: f64 = 14.0;
/// About a minute of sampling for `posterior`, and a few seconds for effects and evidence. Past that the Gaussian
/// serves.
pub const SAMPLING_FOR_TABLES: f64 = 6e10;
pub const SAMPLING_FOR_SUMMARIES: f64 = 6e9;
/// `ml` and `cml` follow the maximum as the scales grow through these.
pub const VANISHING_SCALES: [f64; 3] = [3.0, 30.0, 1000.0];

/// Scales are on the log odds, and spreads are standard deviations of log scales.
pub mod prior {
    pub const INTERCEPT: f64 = 3.0;
    /// Typical scales, which are divided by the root of the number of features.
    pub const LABELS: f64 = 2.0;
    pub const LINE: f64 = 1.5;
    pub const CURVE: f64 = 1.2;
    /// Measurements, which have more states than the next, are nearer to their lines than grades and codes are.
    pub const FINE_CURVE: f64 = 0.9;
    pub const FEW_STATES: usize = 12;
    pub const DEPARTURES: f64 = 1.0;
    pub const LABEL_INTERACTION: f64 = 2.5;
    pub const SMOOTH_INTERACTION: f64 = 0.9;
    /// Tables differ far more than the terms of one table do. Wider spreads for terms overfit the smallest tables.
    pub const MODEL_SPREAD: f64 = 1.5;
    pub const KIND_SPREAD: f64 = 0.7;
    pub const TERM_SPREAD: f64 = 0.25;
    pub const INTERACTION_SPREAD: f64 = 0.6;
    pub const DEPARTURE_SPREAD: f64 = 1.0;
    pub const INTERCEPT_SPREAD: f64 = 0.7;
    /// With many classes, a feature often matters for only a few.
    pub const CLASS_SPREAD: f64 = 1.0;
    /// The share of each of its variables' effects that an interaction's log scale takes.
    pub const INHERITED: f64 = 0.5;
    /// Faster cosines than these have a scale of their own, so that one curve can be jagged and another smooth.
    pub const SLOW_COSINES: usize = 6;
    /// Of the part of a monotone term's free numbers that they share, and of each one's own.
    pub const SHARED_STEP_SPREAD: f64 = 1.5;
    pub const OWN_STEP_SPREAD: f64 = 1.5;
}

pub mod resolution {
    /// The bins of a number that has no `bin` statement. More rows can place a threshold more finely.
    pub fn fine_bins(rows: u64) -> usize {
        if rows < 1500 { 32 } else { 48 }
    }
    /// A curve has √(rows / this) cosines, within these bounds: few rows cannot show fast ones.
    pub const ROWS_A_SQUARED_COSINE: f64 = 16.0;
    pub const FEWEST_COSINES: usize = 6;
    pub const MOST_COSINES: usize = 63;
    /// The cosines that the curves of a wide table share out.
    pub const ALL_COSINES: usize = 2000;
    /// The least width of a bin that is grouped with others, as a share of the usual.
    pub const NARROWEST: f64 = 0.1;
    /// A monotone term over more states than this steps between groups of them.
    pub const MOST_STEPS: usize = 64;
    /// The groups and the cosines of an ordered variable in an interaction of two, three and more variables.
    pub const COARSEST: [(usize, usize); 3] = [(16, 3), (8, 1), (4, 1)];
    /// It gets more of each while the interaction stays within these.
    pub const INTERACTION_DIRECTIONS: f64 = 16.0;
    pub const INTERACTION_CELLS: f64 = 256.0;
}

pub mod search {
    use std::ops::Range;

    /// About a second, and a part that grows with the cells of the table.
    pub const BUDGET: f64 = 3e10;
    pub const BUDGET_A_CELL: f64 = 3e5;
    pub const ROUNDS: usize = 8;
    /// The directions that a round looks at closely, and the most that it adds.
    pub const SHORTLIST: usize = 300;
    pub const GROWTH: usize = 200;
    pub const MOST_CELLS: usize = 4096;
    /// With this few variables every triple is tried. With more than the next, only the strongest may interact.
    pub const FEW_VARIABLES: usize = 12;
    pub const MOST_VARIABLES: usize = 64;
    /// When the search stalls, every pair and then every triple gets a quick test, each order within this many visits
    /// to a residual, which take about a tenth of a second, or the next share of the work so far.
    pub const SCREEN_VISITS: f64 = 1e8;
    pub const SCREEN_SHARE: f64 = 0.005;
    /// That test cuts an ordered variable into this many ranges, and merges labels down to the next.
    pub const SCREENED_RANGES: usize = 4;
    pub const SCREENED_LABELS: usize = 12;
    /// The sets of each order that it hands on to the search.
    pub const FINALISTS: usize = 10;
    /// The evidence in nats for which repeated values may depart from their curve.
    pub const PRICE_OF_DEPARTURES: f64 = 2.5;
    /// So few repeated values always get a closer look.
    pub const FEW_SPIKES: usize = 4;
    /// A term's own scale may be these multiples of what the other terms suggest, with these chances.
    pub const MULTIPLES: [(f64, f64); 3] = [(0.45, 0.3), (1.0, 0.4), (2.2, 0.3)];
    /// Screening takes the model's terms to explain all but this share of a candidate's curvature.
    pub const UNEXPLAINED: f64 = 0.5;
    /// A candidate with less screened evidence than this, in nats, gets no closer look.
    pub const HOPELESS: f64 = -1.0;
    /// Taken one output at a time, what one class gains over another is counted for both.
    pub const COUNTED_TWICE: f64 = 0.6;
    /// The share of the classes' entropy that a model leaves, over which it goes from sure to noisy.
    pub const NOISE: Range<f64> = 0.12..0.32;
    /// In a noisy model a term must gain this many nats, and half the log of the odds against a candidate's being real.
    pub const PRICE: f64 = 2.0;
    /// In a sure model the quadratic understates gains, and the errors that remain are seldom noise. So the price is
    /// this, and the next times √(candidates / rows).
    pub const SURE_PRICE: f64 = -0.5;
    pub const PRICE_OF_CHANCE: f64 = 2.5;
    /// The price for each informative row. With very many nearly every term is real, and few are worth a reader's time.
    pub const PRICE_A_ROW: f64 = 3e-5;
    /// The price also has this divided by the informative rows, since in a small table a few odd rows can pass for an
    /// interaction.
    pub const PRICE_OF_FEW_ROWS: f64 = 400.0;
    /// The evidence in nats that keeps a term after a refit, in a sure model and in a noisy one.
    pub const LEAST_EVIDENCE: (f64, f64) = (0.3, 1.0);
}
