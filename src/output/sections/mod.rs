//! What to say about the table and about each answer.

mod contrasts;
pub mod data;
mod diagnostics;
mod effects;
mod estimate;
mod evaluate;
pub(super) mod fields;
mod medium;
mod model;
pub mod overview;
mod posterior;
pub mod predict;
mod reasoning;
mod save;
mod score;
mod simulate;

pub use self::medium::Medium;
use super::document::{Block, Cell};
use super::numbers;
use crate::results::{Answer, Effect, FitMethod, Graph, Posterior, PredictedRow, Summary};

/// Tells the answers of one run in order, describing each model only once.
pub struct Narrator {
    medium: Medium,
    described: Vec<(String, Graph)>,
    /// The effects of each model whose ordinary posterior the run gives too.
    compared: Vec<(String, Vec<Effect>)>,
}

impl Narrator {
    pub fn new(medium: Medium) -> Self {
        Self { medium, described: Vec::new(), compared: Vec::new() }
    }

    /// For the page, which knows all the answers beforehand.
    pub fn for_page(answers: &[Answer]) -> Self {
        let mut narrator = Self::new(Medium::Page);
        for answer in answers {
            if let Answer::Posterior(posterior) = answer {
                narrator.compare_with(posterior);
            }
        }
        narrator
    }

    fn compare_with(&mut self, ordinary: &Posterior) {
        if !ordinary.ordinary_effects.is_empty() {
            self.compared.push((ordinary.model.clone(), ordinary.ordinary_effects.clone()));
        }
        ordinary.members.iter().for_each(|member| self.compare_with(member));
    }

    /// `rows` are the first rows of a prediction, unless they have been shown as they came.
    pub fn answer(&mut self, answer: &Answer, rows: &[PredictedRow]) -> Vec<Block> {
        match answer {
            Answer::Posterior(posterior) => self.posterior(posterior, false),
            Answer::SupervisedPosterior(posterior) => self.posterior(posterior, true),
            Answer::MostProbable(answer) => self.most_probable(answer),
            Answer::Information(answer) => self.information(answer),
            Answer::Estimate(estimates) => self.estimates(estimates),
            Answer::Score(scores) => self.scores(scores),
            Answer::Predict(prediction) => self.prediction(prediction, rows),
            Answer::Evaluate(evaluation) => evaluate::blocks(evaluation, self.medium),
            Answer::Effects(effects) => self.effects(effects),
            Answer::Simulate(simulation) => simulate::blocks(simulation),
            Answer::Save(saved) => self.saved(saved),
        }
    }
}

fn fit_name(fit: FitMethod) -> &'static str {
    match fit {
        FitMethod::Ml => "maximum likelihood fit",
        FitMethod::Cml => "maximum conditional likelihood fit",
        FitMethod::Supervised => "supervised posterior",
        other => other.name(),
    }
}

/// `a = x, b = y`.
fn assignments(pairs: &[(String, String)]) -> String {
    pairs.iter().map(|(variable, state)| format!("{variable} = {state}")).collect::<Vec<_>>().join(", ")
}

fn interval_title(interval: Option<f64>) -> String {
    interval.map_or_else(String::new, |level| format!("{} interval", numbers::percent(level)))
}

/// `0.302 to 0.398`, or nothing without an interval.
fn interval_cell(summary: &Summary, write: impl Fn(f64) -> String) -> Cell {
    let ends = summary.lower.zip(summary.upper);
    ends.map_or_else(Cell::empty, |(lower, upper)| format!("{} to {:>5}", write(lower), write(upper)).into())
}
