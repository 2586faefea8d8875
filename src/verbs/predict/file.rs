//! Predictions as a CSV file: the carried columns, the predicted class, the probabilities, any explanation, and
//! the counts of holes.

use std::path::Path;

use super::batch::Batch;
use crate::diagnostic::Result;
use crate::predict::{Predictor, REASONS};
use crate::results::Prediction;
use crate::verbs::header::distinct_names;
use crate::write::CsvFile;

pub(super) struct PredictionFile(CsvFile);

impl PredictionFile {
    pub fn create(path: &Path, carried: &[String], prediction: &Prediction, explained: bool) -> Result<Self> {
        let mut file = CsvFile::create(path)?;
        for name in header(carried, &prediction.classes, prediction.interval.is_some(), explained) {
            file.text(&name);
        }
        file.end_row()?;
        Ok(Self(file))
    }

    pub fn write(&mut self, batch: &Batch, predictor: &Predictor) -> Result<()> {
        let (file, classes, mut cell) = (&mut self.0, &predictor.query().states, String::new());
        for (row, &predicted) in batch.predicted.iter().enumerate() {
            batch.block.carried.iter().for_each(|column| file.copy(&column[row]));
            file.text(&classes[predicted]);
            for (class, &mean) in batch.forecasts.means(row).iter().enumerate() {
                file.number(mean);
                if let Some(spread) = batch.forecasts.spread(row, class) {
                    file.number(spread.lower);
                    file.number(spread.upper);
                }
            }
            for reason in batch.explanations.get(row).into_iter().flatten().flatten() {
                cell.clear();
                if let Some(reason) = reason {
                    let variable = predictor.columns()[reason.column];
                    let state = &variable.states[usize::from(batch.block.columns[reason.column][row])];
                    cell.extend([&variable.name, " = ", state]);
                    file.text(&cell);
                    file.number(reason.log_odds);
                } else {
                    (0..2).for_each(|_| file.copy(""));
                }
            }
            file.count(batch.holes[row].missing);
            file.count(batch.holes[row].unseen);
            file.end_row()?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        self.0.finish()
    }
}

/// The carried columns keep their names. A new column whose name is taken gets a number.
fn header(carried: &[String], classes: &[String], intervals: bool, explained: bool) -> Vec<String> {
    let mut own = vec!["predicted".to_owned()];
    for class in classes {
        own.push(format!("p_{class}"));
        if intervals {
            own.extend([format!("p_{class}_lower"), format!("p_{class}_upper")]);
        }
    }
    for side in ["for", "against"].into_iter().filter(|_| explained) {
        own.extend((1..=REASONS).flat_map(|rank| [format!("{side}_{rank}"), format!("{side}_{rank}_log_odds")]));
    }
    own.extend(["missing".into(), "unseen".into()]);
    distinct_names(carried.iter().cloned().chain(own))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_columns_share_a_name() {
        let strings = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect::<Vec<_>>();
        let header = header(&strings(&["predicted", "predicted_2"]), &strings(&["a", "a_lower"]), true, false);
        let own = "predicted_3,p_a,p_a_lower,p_a_upper,p_a_lower_2,p_a_lower_lower,p_a_lower_upper,missing,unseen";
        assert_eq!(header.join(","), format!("predicted,predicted_2,{own}"));
    }
}
