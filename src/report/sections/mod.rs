//! What to say about the table and about each answer.

mod contrasts;
pub mod data;
mod effects;
mod evaluate;
mod model;
pub mod overview;
mod posterior;
pub mod predict;
mod reasoning;
mod score;

use super::document::{Block, Cell, Column, Table};
use super::numbers::{self, counted};
use crate::queries::results::{Answer, Effect, FitMethod, Graph, Posterior, PredictedRow, Saved, Simulation, Summary};
use crate::results::Shown;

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
            Answer::Simulate(simulation) => blocks(simulation),
            Answer::Save(saved) => self.saved(saved),
            Answer::Show(shown) => {
                let line = |(expression, value): (&String, &Shown)| {
                    format!("{} = {value}", expression.split_whitespace().collect::<Vec<_>>().join(" "))
                };
                vec![Block::Code(shown.expressions.iter().zip(&shown.values).map(line).collect::<Vec<_>>().join("\n"))]
            }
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
    pairs.iter().map(|(variable, state)| assignment(variable, state)).collect::<Vec<_>>().join(", ")
}

/// `sex = f`, and for the outer bins `age < 40` and `age >= 55`.
fn assignment(variable: &str, state: &str) -> String {
    match [">=", "<=", "<", ">"].into_iter().find_map(|sign| Some((sign, state.strip_prefix(sign)?))) {
        Some((sign, end)) => format!("{variable} {sign} {}", end.trim_start()),
        None => format!("{variable} = {state}"),
    }
}

fn interval_title(interval: Option<f64>) -> String {
    interval.map_or_else(String::new, |level| format!("{} interval", numbers::percent(level)))
}

/// `0.302 to 0.398`, or nothing without an interval.
fn interval_cell(summary: &Summary, write: impl Fn(f64) -> String) -> Cell {
    let ends = summary.lower.zip(summary.upper);
    ends.map_or_else(Cell::empty, |(lower, upper)| format!("{} to {:>5}", write(lower), write(upper)).into())
}

/// The most rows of one table on the page, folded ones included.
const PAGE_ROWS: usize = 1500;
/// The page has room for this many times the rows that a terminal shows, before it folds the rest.
const PAGE_FACTOR: usize = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Medium {
    /// A terminal, with long tables shortened.
    Brief,
    /// A terminal under `--full`.
    Full,
    Page,
}

impl Medium {
    /// A table of as many of the rows as there is room for; a terminal has room for about `brief`.
    pub(super) fn table(
        self,
        columns: Vec<Column>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
        total: usize,
        brief: usize,
    ) -> Table {
        let rows: Vec<_> = rows.into_iter().take(self.room(total, brief)).collect();
        let (shown, omitted) = (rows.len(), total - rows.len());
        let brief = if self == Self::Page { Self::Brief.room(shown, brief * PAGE_FACTOR) } else { shown };
        Table { brief, omitted, ..Table::new(columns, rows) }
    }

    /// How many of `total` items to keep.
    pub(super) fn room(self, total: usize, brief: usize) -> usize {
        match self {
            // Leaving out a few rows saves less than it takes to say so.
            Self::Brief if total > brief + brief / 4 => brief,
            Self::Brief | Self::Full => total,
            Self::Page => total.min(PAGE_ROWS),
        }
    }
}

impl Narrator {
    pub(super) fn saved(&mut self, saved: &Saved) -> Vec<Block> {
        let what = if saved.gap.is_some() { "points" } else { saved.by.map_or("graph", fit_name) };
        let text = format!("Wrote its {what} to {}.", saved.to);
        let mut blocks = vec![Block::Heading(format!("Saved {}", saved.model)), Block::Text(text)];
        blocks.extend(saved.gap.map(|gap| Block::Text(gap.to_string())));
        blocks.extend(self.model(&saved.model, &saved.structure));
        blocks
    }
}

const ROWS_SHOWN: usize = 10;

pub(super) fn blocks(simulation: &Simulation) -> Vec<Block> {
    let Simulation { model, columns, row_count, .. } = simulation;
    let drawn = format!("{} of {}", counted(row_count, "row"), counted(columns.len(), "column"));
    let text = simulation.to.as_ref().map_or(format!("Drew {drawn}."), |to| format!("Wrote {drawn} to {to}."));
    let mut blocks = vec![Block::Heading(format!("Simulation from {model}")), Block::Text(text)];
    if let Some(rows) = &simulation.rows {
        let first = rows.iter().take(ROWS_SHOWN).map(|row| row.iter().map(Cell::from).collect());
        let table = Table::new(columns.iter().map(Column::label).collect(), first.collect());
        blocks.push(Block::Table(Table { omitted: rows.len() - table.rows.len(), ..table }));
    }
    blocks
}
