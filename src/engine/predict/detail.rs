//! How much a predictor works out, and each network's part of that.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::{limits, random};
use bnql_model::ir::Network;

use super::blend::Placement;
use crate::eliminate::impute::Ways;
use crate::fit::Fit;
use crate::policy::prediction::{COMPLETIONS, DRAWS, SINGLE_ROW_COMPLETIONS};

/// Draws times table cells that all the members together may hold.
pub(super) const DRAW_CELLS: usize = 1 << 26;
/// However large the tables, an interval rests on this many draws.
const FEWEST_DRAWS: usize = 128;

/// How much a predictor works out, and how hard it tries.
#[derive(Debug, Clone, Copy)]
pub struct Detail {
    /// The probability that each interval holds; none for means alone.
    pub interval: Option<f64>,
    /// Sampled posteriors are thinned to this many draws, and exact ones are drawn from this often.
    pub draws: usize,
    /// How many completions of a row's missing features are sampled, when they are too many to enumerate.
    pub completions: usize,
    pub many_rows: bool,
    /// Whether means whose draws are not wanted may be worked out in single precision.
    pub single: bool,
    /// Whether the draws are to be averaged over many rows, which cancels the doubt that is one row's alone.
    pub is_averaged: bool,
}

impl Detail {
    /// For the rows of a table.
    pub const MEANS: Self = Self {
        interval: None,
        draws: DRAWS,
        completions: COMPLETIONS,
        many_rows: true,
        single: false,
        is_averaged: false,
    };

    /// For a single row, which can afford every draw of the fit, and at least `draws` of an exact posterior.
    pub fn thorough(fit: &Fit, interval: Option<f64>, draws: usize) -> Self {
        let sampled = fit.fitted.networks().into_iter().filter_map(|(_, fit)| fit.draw_count());
        let draws = sampled.fold(draws, usize::max);
        Self { interval, draws, completions: SINGLE_ROW_COMPLETIONS, many_rows: false, ..Self::MEANS }
    }

    /// For a user's new rows. Explanations, and means without intervals, are good to about six digits.
    pub fn of_new_rows(interval: Option<f64>, draws: Option<usize>) -> Self {
        Self { single: true, ..Self::MEANS.with(interval, draws) }
    }

    /// For so many draws of a mean over the rows of a table.
    pub fn of_mean(draws: usize) -> Self {
        Self { draws, is_averaged: true, ..Self::MEANS }
    }

    pub fn with(self, interval: Option<f64>, draws: Option<usize>) -> Self {
        Self { interval, draws: draws.unwrap_or(self.draws), ..self }
    }

    /// A bound on the standard error that sampling completions adds to a probability.
    pub fn sampling_error(self) -> f64 {
        0.5 / (self.completions as f64).sqrt()
    }

    /// The allowance for member number `index`. With many rows, a member gets about its share of it.
    pub(super) fn allowance(self, seed: u64, index: usize, leaf: &Placement, total_cells: usize) -> Allowance {
        let share = if self.many_rows { leaf.most_share } else { 1.0 };
        let portion = |whole: usize| ((whole as f64 * share).ceil() as usize).next_multiple_of(16).clamp(1, whole);
        let draws = portion(self.draws).min((DRAW_CELLS / total_cells).max(FEWEST_DRAWS));
        Allowance {
            seed: random::derive(seed, "member", index as u64),
            draws,
            ways: Ways {
                enumerated: if self.many_rows { self.completions / 4 } else { self.completions },
                sampled: portion(self.completions),
            },
            draws_of_sampled: portion(self.draws.div_ceil(4).max(128)),
            many_rows: self.many_rows,
            single: self.single,
            is_averaged: self.is_averaged,
        }
    }
}

/// One member's part of a [`Detail`].
#[derive(Debug, Clone, Copy)]
pub(super) struct Allowance {
    pub seed: u64,
    pub draws: usize,
    pub ways: Ways,
    /// The draws behind the interval of a row whose completions are sampled.
    pub draws_of_sampled: usize,
    pub many_rows: bool,
    pub single: bool,
    pub is_averaged: bool,
}

/// One row's interval draws a whole row of a table for every class and feature, and those draws are kept.
pub(super) fn check_drawn_cells(network: &Network, query: &str) -> Result<()> {
    let Some(query) = network.find(query) else { return Ok(()) };
    let learned = network.children(query).iter().filter(|&&child| network.known(child).is_none());
    let cells = learned.map(|&child| network.size(child)).sum::<usize>().saturating_mul(network.size(query));
    if cells.saturating_mul(FEWEST_DRAWS) <= limits::DRAW_CELLS {
        return Ok(());
    }
    let (classes, limit) = (network.size(query), limits::DRAW_CELLS);
    Err(Error::limit(format!(
        "intervals for {classes} classes of this model pass the limit of {limit} draws times cells"
    ))
    .help("ask for `interval = none`"))
}
