//! `predict`.

use std::fmt::Write;

use bnql_base::escape;
use bnql_base::math::sort::Order;

use super::{Medium, Narrator, fit_name};
use crate::queries::results::{PredictedRow, Prediction, Summary};
use crate::report::document::{Block, Cell, Column, Table, Tone};
use crate::report::numbers::{counted, grouped, listed, percent, signed, significant};

/// The rows of a prediction that a terminal or the page shows.
pub const ROWS_SHOWN: usize = 30;
const CLASSES_COUNTED: usize = 8;

impl Narrator {
    pub(super) fn prediction(&mut self, prediction: &Prediction, rows: &[PredictedRow]) -> Vec<Block> {
        let mut blocks = vec![heading(prediction)];
        if let Some(first) = rows.first() {
            let fields = Field::all(prediction, first.carried.len().min(2), self.medium);
            let row = |(index, row): (usize, &PredictedRow)| {
                let mut cells: Vec<Cell> = fields.iter().map(|field| field.text(index as u64, row).into()).collect();
                cells.extend([Cell::toned(missing_cells(row), Tone::Caution), explanation(row).into()]);
                cells
            };
            let columns = fields
                .iter()
                .map(|field| field.column(first))
                .chain([Column::label("features"), Column::prose("reasons, in log odds")]);
            let table = Table::new(columns.collect(), rows.iter().enumerate().map(row).collect()).tidy();
            blocks.push(Block::Table(Table { omitted: prediction.row_count as usize - rows.len(), ..table }));
            blocks.push(Block::Guide("Each row is one case of the new table, in the table's order.".into()));
        }
        let mut counts: Vec<_> = prediction.classes.iter().zip(&prediction.predicted_counts).collect();
        counts.retain(|&(_, &count)| {
            count > 0 || prediction.classes.len() <= CLASSES_SIDE_BY_SIDE || prediction.row_count == 0
        });
        counts.order_by_key(|&(_, &count)| std::cmp::Reverse(count));
        let most = if self.medium == Medium::Brief { CLASSES_COUNTED } else { usize::MAX };
        let counts = listed(counts.iter().map(|(class, count)| format!("{} as {class}", grouped(count))), most);
        let (rows, table) = (counted(prediction.row_count, "row"), &prediction.on);
        blocks.push(Block::Text(format!("Predicted {rows} of {table}: {counts}.")));
        if let Some(class) = &prediction.positive {
            let moved =
                prediction.prevalence.map(|share| format!("The share of {class} was moved to {}.", percent(share)));
            let chosen = prediction.threshold.filter(|&from| from != 0.5 || prediction.classes.len() > 2);
            let rule =
                chosen.map(|from| format!("A row is predicted {class} from a threshold of {} up.", significant(from)));
            blocks.extend(moved.into_iter().chain(rule).map(Block::Text));
        }
        match (&prediction.to, prediction.interval) {
            (Some(to), _) => blocks.push(Block::Text(format!("Wrote them to {to}."))),
            (None, Some(level)) => {
                blocks.push(Block::Aside(format!("Any brackets hold {} intervals.", percent(level))))
            }
            (None, None) => {}
        }
        blocks.extend(prediction.reasons_from_average.map(|from_average| {
let baseline = if from_average { "the average training row" } else { "not knowing that cell" };
Block::Aside(format!("A reason with a plus sign speaks for the predicted class, and one with a minus sign against it. Each is measured from {baseline}, in log odds: +0.7 doubles the odds."))
}));
        blocks.extend(self.model(&prediction.model, &prediction.structure));
        blocks
    }
}

pub fn heading(prediction: &Prediction) -> Block {
    let Prediction { target, model, by, .. } = prediction;
    Block::Heading(format!("Predictions of {target} from the {} of {model}", fit_name(*by)))
}

/// With more classes than this, a row shows the two that matter.
pub(super) const CLASSES_SIDE_BY_SIDE: usize = 3;

/// One column of predicted rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Field {
    Number,
    Carried(usize),
    Predicted,
    Class(usize),
    PredictedProbability,
    RunnerUp,
    RunnerUpProbability,
}

impl Field {
    pub fn all(prediction: &Prediction, carried: usize, medium: Medium) -> Vec<Self> {
        let classes = prediction.classes.len();
        let mut fields = vec![Self::Number];
        fields.extend((0..carried).map(Self::Carried).chain([Self::Predicted]));
        if classes <= CLASSES_SIDE_BY_SIDE || medium == Medium::Full {
            fields.extend((0..classes).map(Self::Class));
        } else {
            fields.extend([Self::PredictedProbability, Self::RunnerUp, Self::RunnerUpProbability]);
        }
        fields
    }

    pub fn column(self, first: &PredictedRow) -> Column {
        match self {
            Self::Number => Column::number("row"),
            Self::Carried(index) => Column::label(&first.carried[index].0),
            Self::Predicted => Column::label("predicted"),
            Self::Class(index) => Column::number(format!("p({})", first.probabilities[index].0)),
            Self::PredictedProbability | Self::RunnerUpProbability => Column::number("probability"),
            Self::RunnerUp => Column::label("runner-up"),
        }
    }

    pub fn text(self, index: u64, row: &PredictedRow) -> String {
        let mut text = String::new();
        self.write(index, row, &mut text);
        text
    }

    /// Appends the cell without allocating, since there may be millions.
    pub fn write(self, index: u64, row: &PredictedRow, out: &mut String) {
        let predicted = || row.probabilities.iter().find(|(class, _)| *class == row.predicted);
        let others = row.probabilities.iter().filter(|(class, _)| *class != row.predicted);
        let runner_up = || others.min_by(|a, b| b.1.mean.total_cmp(&a.1.mean));
        let entry = match self {
            Self::Number => return write!(out, "{}", index + 1).unwrap_or_default(),
            Self::Carried(index) => return out.push_str(&escape::clean(&row.carried[index].1)),
            Self::Predicted => return out.push_str(&escape::clean(&row.predicted)),
            Self::RunnerUp => return out.push_str(&escape::clean(runner_up().map_or("", |(class, _)| class))),
            Self::Class(index) => row.probabilities.get(index),
            Self::PredictedProbability => predicted(),
            Self::RunnerUpProbability => runner_up(),
        };
        if let Some((_, summary)) = entry {
            write_summary(summary, out);
        }
    }
}

/// `2 missing, 1 unseen`; empty for a whole row.
pub fn missing_cells(row: &PredictedRow) -> String {
    let kinds = [(row.missing, "missing"), (row.unseen, "unseen")].into_iter().filter(|&(count, _)| count > 0);
    listed(kinds.map(|(count, kind)| format!("{count} {kind}")), usize::MAX)
}

/// `a = x +1.20, b = y -0.31`.
pub fn explanation(row: &PredictedRow) -> String {
    // A column that is absent, and that the others say nothing of, would be listed with 0.00.
    let visible = row.explanation.iter().filter(|it| it.log_odds.abs() >= 0.005);
    let parts = visible.map(|it| format!("{} {}", super::assignment(&it.variable, &it.state), signed(it.log_odds, 2)));
    listed(parts, usize::MAX)
}

fn write_summary(summary: &Summary, out: &mut String) {
    write_probability(summary.mean, out);
    if let Some((lower, upper)) = summary.lower.zip(summary.upper).filter(|(lower, upper)| lower < upper) {
        out.push_str(" (");
        write_probability(lower, out);
        out.push('-');
        write_probability(upper, out);
        out.push(')');
    }
}

/// Three decimals by whole-number arithmetic, which is many times faster than formatting a float.
fn write_probability(value: f64, out: &mut String) {
    if !value.is_finite() {
        return out.push_str("    ?");
    }
    let thousandths = (value.clamp(0.0, 1.0) * 1000.0 + 0.5) as u32;
    let digit = |unit: u32| char::from(b'0' + (thousandths / unit % 10) as u8);
    out.extend([digit(1000), '.', digit(100), digit(10), digit(1)]);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fast_probabilities_match_the_standard_formatting() {
        for value in (0..=997).map(|step| f64::from(step) / 997.0) {
            let mut text = String::new();
            write_probability(value, &mut text);
            assert_eq!(text, format!("{value:.3}"));
        }
    }
}
