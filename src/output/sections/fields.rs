//! The cells of a predicted row, for the page's table and for the rows that a terminal streams.

use std::fmt::Write;

use super::Medium;
use crate::escape;
use crate::output::document::Column;
use crate::output::numbers::{listed, signed};
use crate::results::{PredictedRow, Prediction, Summary};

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
pub fn holes(row: &PredictedRow) -> String {
    let kinds = [(row.missing, "missing"), (row.unseen, "unseen")].into_iter().filter(|&(count, _)| count > 0);
    listed(kinds.map(|(count, kind)| format!("{count} {kind}")), usize::MAX)
}

/// `a = x +1.20, b = y -0.31`.
pub fn explanation(row: &PredictedRow) -> String {
    let parts = row.explanation.iter().map(|it| format!("{} = {} {}", it.variable, it.state, signed(it.log_odds, 2)));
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
