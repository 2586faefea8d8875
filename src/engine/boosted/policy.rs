//! The numbers that steer boosting and stacking. They were chosen on the tables of `docs/study.md`.

/// The inner folds of boosted tables that stand alone. Each bag leaves one out.
pub const BAGS: usize = 5;
/// The share of its Newton step that a cell takes.
pub fn rate(rows: usize) -> f32 {
    0.15 * (rows as f32 / CHOOSING_ROWS as f32).powf(0.25).clamp(1.0, 3.0)
}
/// What a cell's curvature starts from.
pub const RIDGE: f32 = 0.5;
/// The longest Newton step of a cell, in log odds.
pub const LONGEST_STEP: f64 = 10.0;
/// The features that a level tries.
pub fn tried_features(features: usize) -> usize {
    features.isqrt().max(6)
}
/// Cuts are chosen on at most this many rows, and their cells are then filled from all.
pub const CHOOSING_ROWS: usize = 16_000;
/// The held-out loss is measured after every so many tables of a bag.
pub const STRIDE: usize = 10;
/// Growing ends when that loss has not fallen by the next share for this many tables, and a quarter of those so far.
pub const PATIENCE: usize = 30;
pub const LEAST_GAIN: f64 = 1e-4;
pub const MOST_TABLES: usize = 1500;
/// The numbers in all the tables of one fit. With many classes, this ends growing sooner.
pub const MOST_VALUES: usize = 1 << 24;

/// The standard deviation of the sum of a stack's weights, whose prior mean is 1.
pub const SUM_OF_WEIGHTS: f64 = 0.15;
/// The power of the held-out likelihood. Members were stopped or chosen on the same rows, which overstates it.
pub const TEMPER: f64 = 0.5;
/// A member is refitted on further folds only until this many rows have been held out.
pub const ENOUGH_HELD_OUT: usize = 8000;
/// With this much held-out loss in all, the error in the weights costs a few thousandths of it.
pub const ENOUGH_NATS: f64 = 200.0;
/// Under this many rows, one fold is too little to judge by, and the first look is at two.
pub const SMALL_TABLE: usize = 3000;
/// A smaller gain in nats a row is never worth the readability of the first member, however sure it is.
pub const LEAST_STACKING_GAIN: f64 = 3e-4;
/// No member's log probability counts as less than this.
pub const LEAST_LOG: f64 = -27.6;

/// The draws behind an interval, and the completions of a row that they are averaged over.
pub const DRAWS: usize = 256;
pub const DRAWN_COMPLETIONS: usize = 64;
/// The rows on which the usual error of a logit is measured, and the most that it may be where nothing is in doubt.
pub const OPTIMISM_ROWS: usize = 4000;
pub const MOST_SPREAD: f64 = 3.0;
/// A logit's error is the bags' deviation in its row, and this multiple of the usual error, which was set by
/// simulation.
pub const USUAL_DOUBT: f64 = 1.2;
/// The multiple of the members' disagreement that a stack adds to their own doubt.
pub const DISAGREEMENT: f64 = 0.7;
/// An effect's error is this multiple of the bags' deviation, as in a jackknife that leaves out a fifth of the rows.
pub const EFFECT_DOUBT: f64 = 1.8;
/// Stopping early shrinks an effect alike in all the bags, usually by about this share of it.
pub const UNLEARNED_SHARE: f64 = 0.25;
/// `effects` looks closely at this many pairs of features, which it picks from so many tables of each bag.
pub const SCREENED_PAIRS: usize = 40;
pub const SCREENED_TABLES: usize = 200;
/// The most combinations of states that it lists for one interaction.
pub const INTERACTION_CELLS: usize = 256;
