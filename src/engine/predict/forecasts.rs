//! What a predictor returns for a block of rows, and the rule that turns probabilities into a decision.

use bnql_base::diagnostic::{Error, ErrorKind, Log};

use super::detail::Detail;
use super::lanes::Spread;
use super::lanes::{mean, normalise};
use crate::fit::Summary;
use crate::policy::prediction::ZERO_ESTIMATE;

/// What a user should know about one row's probabilities.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Caveats {
    /// A point estimate gave every class probability zero.
    pub all_zero: bool,
    /// Its missing features had too many completions to enumerate.
    pub sampled: bool,
}

/// Class probabilities for some rows. Classes are in the order of `Fit::classes`.
#[derive(Debug, PartialEq)]
pub struct Forecasts {
    pub(super) classes: usize,
    /// Row by class.
    pub(super) means: Vec<f64>,
    /// Row by class; empty without intervals.
    pub(super) spreads: Vec<Spread>,
    pub(super) caveats: Vec<Caveats>,
}

impl Forecasts {
    #[doc(hidden)]
    pub fn empty(classes: usize) -> Self {
        Self { classes, means: Vec::new(), spreads: Vec::new(), caveats: Vec::new() }
    }

    #[doc(hidden)]
    pub fn append(&mut self, later: Self) {
        self.means.extend(later.means);
        self.spreads.extend(later.spreads);
        self.caveats.extend(later.caveats);
    }

    /// The number of classes.
    pub fn classes(&self) -> usize {
        self.classes
    }

    /// A row's probability of each class.
    pub fn means(&self, row: usize) -> &[f64] {
        &self.means[row * self.classes..][..self.classes]
    }

    #[doc(hidden)]
    pub fn spread(&self, row: usize, class: usize) -> Option<Spread> {
        self.spreads.get(row * self.classes + class).copied()
    }

    /// One probability, with its interval if that was asked for.
    pub fn summary(&self, row: usize, class: usize) -> Summary {
        let spread = self.spread(row, class);
        let (lower, upper) = spread.map(|spread| (spread.lower, spread.upper)).unzip();
        Summary { mean: self.means(row)[class], sd: spread.map(|spread| spread.sd), lower, upper }
    }

    #[doc(hidden)]
    pub fn caveats(&self, row: usize) -> Caveats {
        self.caveats[row]
    }
}

/// The caveats of a whole table, so that each is reported once.
#[derive(Debug, Default)]
pub struct Remarks {
    /// How many rows, and where the first is.
    all_zero: Option<(u64, String)>,
    sampled: u64,
}

impl Remarks {
    pub fn add(&mut self, forecasts: &Forecasts, place: &dyn Fn(usize) -> String) {
        for (row, caveats) in forecasts.caveats.iter().enumerate() {
            self.sampled += u64::from(caveats.sampled);
            if caveats.all_zero {
                self.all_zero.get_or_insert_with(|| (0, place(row))).0 += 1;
            }
        }
    }

    pub fn report(&self, log: &Log) {
        let rows = |count: u64| if count == 1 { "1 row".to_owned() } else { format!("{count} rows") };
        if let Some((count, first)) = &self.all_zero {
            let message = format!(
                "the estimates give every class probability zero in {} (first at {first}), so there each estimate of \
                 zero counts as {ZERO_ESTIMATE:e}; `by posterior` has no zeros",
                rows(*count)
            );
            log.warn("every-class-zero", message);
        }
        if self.sampled > 0 {
            let message = format!(
                "in {}, the missing features were averaged over by sampling, which moves a probability by at most about {:.2}",
                rows(self.sampled),
                Detail::MEANS.sampling_error()
            );
            log.note("sampled-completions", message);
        }
    }
}

/// Why a row of a block has no forecast.
#[derive(Debug)]
pub enum Failure {
    Impossible {
        row: usize,
    },
    /// Exact inference passed a limit.
    TooLarge {
        row: usize,
        error: Error,
    },
}

impl Failure {
    pub fn in_table(self, place: &dyn Fn(usize) -> String) -> Error {
        match self {
            Self::Impossible { row } => {
                Error::new(format!("{}: this row has probability zero under the model", place(row)))
                    .of_kind(ErrorKind::Data)
                    .help("a zero in a known table rules it out; correct the row, or the table")
            }
            Self::TooLarge { row, error } => Error::limit(format!("{}: {error}", place(row))),
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Rule {
    /// The class of interest. The other fields are only set together with it.
    pub positive: Option<usize>,
    /// Predict it from this probability up, and otherwise the most probable of the rest.
    pub threshold: Option<f64>,
    /// The costs of a false positive and of a false negative.
    pub costs: Option<(f64, f64)>,
    /// The share that the positive class is to have, in place of its share of the training rows.
    pub prevalence: Option<f64>,
}

impl Rule {
    pub fn choose(&self, probabilities: &[f64]) -> usize {
        match self.positive.zip(self.threshold) {
            None => most_probable(probabilities),
            Some((positive, from)) if probabilities[positive] >= from => positive,
            Some((positive, _)) => best_except(probabilities, Some(positive)),
        }
    }

    /// Mistakes among the other classes cost nothing.
    pub fn cost(&self, actual: usize, predicted: usize) -> f64 {
        let (false_positive, false_negative) = self.costs.unwrap_or_default();
        match (Some(actual) == self.positive, Some(predicted) == self.positive) {
            (false, true) => false_positive,
            (true, false) => false_negative,
            _ => 0.0,
        }
    }
}

/// A tie goes to the first class.
pub fn most_probable(probabilities: &[f64]) -> usize {
    best_except(probabilities, None)
}

fn best_except(probabilities: &[f64], excluded: Option<usize>) -> usize {
    let classes = (0..probabilities.len()).filter(|&class| Some(class) != excluded);
    classes.reduce(|best, class| if probabilities[class] > probabilities[best] { class } else { best }).unwrap_or(0)
}

/// A member's answer for one row.
#[derive(Default)]
pub(super) struct Forecast {
    /// The predictive probability of each of the member's own classes.
    pub means: Vec<f64>,
    /// −∞ for an impossible row. Otherwise it is log p(x) if the member was asked for that, and some finite number.
    pub log_evidence: f64,
    pub caveats: Caveats,
    /// p(class | row, θ), class by draw; empty until asked for.
    pub draws: Vec<f64>,
}

impl Forecast {
    /// Makes the means of the draws, which are all zero in an impossible row.
    pub fn average_draws(&mut self) {
        let lanes = self.draws.len() / self.means.len();
        self.means.iter_mut().zip(self.draws.chunks(lanes)).for_each(|(out, draws)| *out = mean(draws));
        self.log_evidence = if normalise(&mut self.means) > 0.0 { 0.0 } else { f64::NEG_INFINITY };
    }
}
