//! `evaluate`.

mod charts;
mod tables;
mod verdict;

use bnql_base::math::sort::Order;

use super::Medium;
use crate::queries::results::{EvaluatedModel, Evaluation};
use crate::report::document::{Block, Cell, Tone};
use crate::report::numbers::decimals_for;

const LOSS_GUIDE: &str = "Log-loss is the surprise at the true class, so lower is better; a useful model is well below \
    the base rate, which gives every row the class frequencies. Each ± is one standard error, and each line spans two on \
    either side. The gap to the best model is paired row by row, which makes it sharper than the lines suggest.";
const PROBABILITIES_GUIDE: &str = "AUC is best at 1. The Brier score is best at 0, and is summed over the classes, so \
    for two classes it is twice the usual figure. A calibration slope under 1 means that the probabilities are too \
    extreme, and an intercept above 0 that they are too low.";
const DECISIONS_GUIDE: &str = "Sensitivity and specificity are the shares of the positive and of the other rows that \
    were predicted as such. PPV and NPV are the shares of the positive and of the other predictions that were right.";
const SUBGROUPS_GUIDE: &str = "The same predictions, measured again on the rows of each state. An intercept far from 0 \
    means that the probabilities run too low or too high there.";

pub(super) fn blocks(evaluation: &Evaluation, medium: Medium) -> Vec<Block> {
    let mut blocks = vec![Block::Heading(format!("Evaluation: predicting {}", evaluation.target))];
    let Some(standings) = Standings::of(evaluation) else { return blocks };
    let guided = |table, guide: &str| [Block::Table(table), Block::Guide(guide.into())];
    blocks.push(Block::Text(standings.design()));
    blocks.extend(guided(standings.headline(), LOSS_GUIDE));
    blocks.extend(standings.verdict());
    blocks.extend(guided(standings.measured(&tables::OF_PROBABILITIES), PROBABILITIES_GUIDE));
    blocks.push(Block::Text(standings.rule()));
    blocks.extend(guided(standings.measured(&tables::OF_DECISIONS), DECISIONS_GUIDE));
    if evaluation.positive.is_none() {
        let text =
            "AUC and these shares are averages over the classes. Calibration is that of the most probable class.";
        blocks.push(Block::Aside(text.into()));
    }
    if medium == Medium::Page {
        blocks.push(Block::Charts(standings.charts()));
    }
    if let Some(column) = &evaluation.subgroup {
        blocks.push(Block::Subheading(format!("By {column}")));
        blocks.extend(guided(standings.subgroups(column, medium), SUBGROUPS_GUIDE));
    }
    blocks.extend(tables::blocks(&standings, medium));
    blocks.extend(evaluation.to.as_ref().map(|to| Block::Text(format!("Wrote the held-out probabilities to {to}."))));
    blocks
}

/// A gap of this many standard errors counts as clear.
pub(super) const CLEAR: f64 = 2.0;
/// The name of the prediction that gives every row the training rows' class frequencies.
pub(super) const BASE_RATE: &str = "base rate";

pub struct Standings<'a> {
    pub evaluation: &'a Evaluation,
    /// Those at the largest training size, best first; at least one.
    pub models: Vec<&'a EvaluatedModel>,
}

impl<'a> Standings<'a> {
    pub fn of(evaluation: &'a Evaluation) -> Option<Self> {
        let largest = evaluation.models.last()?.rows;
        let mut models: Vec<_> = evaluation.models.iter().filter(|model| model.rows == largest).collect();
        models.order_by(|a, b| a.metrics.log_loss.total_cmp(&b.metrics.log_loss));
        Some(Self { evaluation, models })
    }

    pub fn best(&self) -> &'a EvaluatedModel {
        self.models[0]
    }

    /// Whether the model of this name was tested, and is clearly behind the best under every fit.
    pub fn has_lost(&self, name: &str) -> bool {
        let mut own = self.models.iter().filter(|model| model.model == name).peekable();
        own.peek().is_some() && own.all(|model| model.difference > CLEAR * model.difference_se)
    }

    /// A model's name, with its fit where the fits differ.
    pub(super) fn title(&self, model: &EvaluatedModel) -> String {
        if self.has_one_fit() { model.model.clone() } else { format!("{} by {}", model.model, model.by.name()) }
    }

    pub(super) fn has_one_fit(&self) -> bool {
        self.models.iter().all(|model| model.by == self.best().by)
    }

    pub(super) fn name_cell(&self, model: &EvaluatedModel) -> Cell {
        Cell::toned(
            self.title(model),
            if is_winner(self.best()) && self.is_tied(model) || is_winner(model) { Tone::Best } else { Tone::Plain },
        )
    }

    /// Whether a model has the best one's log-loss, to the digits shown.
    pub(super) fn is_tied(&self, model: &EvaluatedModel) -> bool {
        model.rows == self.best().rows && model.difference < 0.5 * 0.1f64.powi(self.decimals() as i32)
    }

    /// Enough decimals for the smallest log-loss.
    pub(super) fn decimals(&self) -> usize {
        decimals_for(self.evaluation.models.iter().map(|model| model.metrics.log_loss))
    }
}

/// The least bad of models that know no more than the base rate has won nothing.
pub fn is_winner(model: &EvaluatedModel) -> bool {
    model.best && model.gain > CLEAR * model.gain_se && model.gain > 1e-12
}
