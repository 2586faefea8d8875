//! `predict`.

use super::fields::{CLASSES_SIDE_BY_SIDE, Field, explanation, holes};
use super::{Medium, Narrator, fit_name};
use crate::output::document::{Block, Cell, Column, Table, Tone};
use crate::output::numbers::{counted, grouped, listed, percent, significant};
use crate::results::{PredictedRow, Prediction};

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
                cells.extend([Cell::toned(holes(row), Tone::Caution), explanation(row).into()]);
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
        counts.sort_by_key(|&(_, &count)| std::cmp::Reverse(count));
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
        blocks.extend(self.model(&prediction.model, &prediction.structure));
        blocks
    }
}

pub fn heading(prediction: &Prediction) -> Block {
    let Prediction { target, model, by, .. } = prediction;
    Block::Heading(format!("Predictions of {target} from the {} of {model}", fit_name(*by)))
}
