//! The `predict` query: streams a new table through a fit.

use std::path::Path;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_engine::fit::{Fit, FitMethod};
use bnql_engine::learn::Model;
use bnql_engine::learn::fitting::{self, Fitting, Purpose};
use bnql_engine::predict::Drift;
use bnql_engine::predict::{Detail, Explanation, Failure, Forecasts, Predictor, REASONS, Remarks, Rule};
use bnql_engine::run::Context;
use bnql_files::read::{Schema, Stream};
use bnql_files::write::CsvFile;
use bnql_model::data::Expected;
use bnql_model::data::{Block, NEW, is_state, state_name};
use rustc_hash::FxHashSet;

use super::header::distinct_names;
use super::results::{Answer, PredictedRow, Prediction};
use super::{Sink, rule, unwritten};
use crate::language::{Request, Script};

pub(super) fn run(
    context: Context,
    script: &Script,
    request: &Request,
    model: &Model,
    sink: &mut dyn Sink,
) -> Result<Answer> {
    let options = &request.options;
    let path = request.on.as_ref().ok_or_else(|| Error::new("`predict` needs a table").help("add `on \"new.csv\"`"))?;
    let Fitting { fit, structure } =
        fitting::fit(context, model, script.rows(), request.fits[0], (options.effort(), Purpose::Prediction))?;
    // A point estimate does not know its own uncertainty, and an interval of no width would deny that there is any.
    let interval = options.interval.filter(|_| !matches!(fit.by, FitMethod::Ml | FitMethod::Cml));
    let predictor = Predictor::for_target(&fit, Detail::of_new_rows(interval, options.draws))?;
    let rule = rule::of(options, predictor.query())?;
    let shift = rule::shift(&rule, &fit, predictor.query(), context.log)?;
    let predictor = predictor.shifted(shift);
    let target = predictor.query();
    note_what_is_lacking(&fit, &predictor, &model.name, context.log);
    if predictor.has_normal_intervals() {
        let message = format!("{} is too large to sample, so its intervals are approximate", model.name);
        context.log.note("normal-intervals", message);
    }
    // Each line is predicted once, and any count is merely carried.
    let schema = Schema { target: Some(target.name.clone()), count: None, ..script.schema().clone() };
    let mut stream = Stream::expecting(&schema.table_at(path), &schema, predictor.expected(), true, context.log)?;

    let mut prediction = Prediction {
        model: model.name.clone(),
        by: fit.by,
        target: target.name.clone(),
        classes: target.states.clone(),
        interval,
        positive: rule.positive.map(|class| target.states[class].clone()),
        threshold: rule::threshold(&rule, target),
        prevalence: rule.prevalence,
        on: path.display().to_string(),
        to: request.to.as_ref().map(|path| path.display().to_string()),
        structure,
        row_count: 0,
        predicted_counts: vec![0; target.size()],
        rows: None,
        reasons_from_average: options.explain.then(|| predictor.is_sum()),
    };
    let create = |path| PredictionFile::create(path, stream.carried(), &prediction, options.explain);
    let mut file = request.to.as_deref().map(create).transpose()?;
    let (mut block, mut kept, mut remarks) = (Block::default(), Vec::new(), Remarks::default());
    let mut drift = Drift::default();
    while stream.next_block(&mut block, context.log)? {
        drift.see(&block);
        let (rows, step) = (block.counts.len(), predictor.comfortable_rows());
        context.plan(rows as u64);
        for start in (0..rows).step_by(step) {
            let part = (rows > step).then(|| block.part(start..rows.min(start + step)));
            let place = |row| stream.place(start + row);
            let batch = Batch::new(&predictor, part.as_ref().unwrap_or(&block), &rule, options.explain);
            let batch = batch.map_err(|failure| failure.in_table(&place))?;
            remarks.add(&batch.forecasts, &place);
            prediction.row_count += batch.predicted.len() as u64;
            batch.predicted.iter().for_each(|&class| prediction.predicted_counts[class] += 1);
            context.advance(batch.predicted.len() as u64);
            if let Some(file) = &mut file {
                file.write(&batch, &predictor)?;
            } else {
                let mut rows = batch.into_rows(&predictor, stream.carried());
                sink.predicted_rows(&prediction, &mut rows).map_err(unwritten)?;
                kept.append(&mut rows);
            }
        }
    }
    remarks.report(context.log);
    // The lines of a table of counts or weights are no sample of its rows.
    if script.schema().count.iter().chain(&script.schema().weight).all(|column| !stream.carried().contains(column)) {
        drift.report(&fit, &predictor, rule.positive, &prediction.on, context.log);
    }
    match file {
        Some(file) => file.finish()?,
        None => prediction.rows = (prediction.row_count == 0 || !kept.is_empty()).then_some(kept),
    }
    Ok(Answer::Predict(prediction))
}

/// A saved fit may keep nothing of its training rows.
fn note_what_is_lacking(fit: &Fit, predictor: &Predictor, name: &str, log: &Log) {
    let is_binned = |column: &Expected| column.is_read && column.variable.bins() > 0;
    if fit.fitted.networks().iter().any(|(_, part)| part.training.is_none())
        && predictor.expected().iter().any(is_binned)
    {
        let message = format!(
            "`{name}` keeps no ranges of its training rows, so numbers far outside them get no warning; a fit that is \
             saved from a table has them"
        );
        log.note("no-ranges", message);
    }
}

pub(super) struct Batch<'a> {
    pub block: &'a Block,
    pub forecasts: Forecasts,
    pub predicted: Vec<usize>,
    pub missing_cells: Vec<MissingCells>,
    /// Empty without `explain`.
    pub explanations: Vec<Explanation>,
}

/// How many of the features that the fit reads one row lacks, for each of two reasons.
#[derive(Clone, Copy, Default)]
pub(super) struct MissingCells {
    pub missing: u32,
    pub unseen: u32,
}

impl<'a> Batch<'a> {
    pub fn new(predictor: &Predictor, block: &'a Block, rule: &Rule, explain: bool) -> Result<Self, Failure> {
        let forecasts = predictor.predict(block)?;
        let predicted: Vec<usize> = (0..block.counts.len()).map(|row| rule.choose(forecasts.means(row))).collect();
        let explanations = predictor.explain(&block.columns, if explain { &predicted } else { &[] })?;
        Ok(Self { block, forecasts, predicted, explanations, missing_cells: missing_cells(predictor, block) })
    }

    pub fn into_rows(self, predictor: &Predictor, carried: &[String]) -> Vec<PredictedRow> {
        let classes = &predictor.query().states;
        let reasons = |row: usize| self.explanations.get(row).into_iter().flatten().flatten().flatten();
        let describe = |(row, &predicted): (usize, &usize)| PredictedRow {
            predicted: classes[predicted].clone(),
            probabilities: classes.iter().cloned().zip((0..).map(|class| self.forecasts.summary(row, class))).collect(),
            carried: carried.iter().cloned().zip(self.block.carried.iter().map(|column| column[row].clone())).collect(),
            missing: self.missing_cells[row].missing,
            unseen: self.missing_cells[row].unseen,
            explanation: reasons(row).map(|&reason| predictor.contribution(&self.block.columns, row, reason)).collect(),
        };
        self.predicted.iter().enumerate().map(describe).collect()
    }
}

fn missing_cells(predictor: &Predictor, block: &Block) -> Vec<MissingCells> {
    let (mut missing_cells, mut counted) = (vec![MissingCells::default(); block.counts.len()], FxHashSet::default());
    for (expected, states) in predictor.expected().iter().zip(&block.columns) {
        // The members of an average may each have a column for one feature.
        if expected.is_read
            && counted.insert(&expected.variable.name)
            && states.iter().max().is_some_and(|&code| !is_state(code))
        {
            for (missing_cells, &code) in missing_cells.iter_mut().zip(states).filter(|(_, code)| !is_state(**code)) {
                *(if code == NEW { &mut missing_cells.unseen } else { &mut missing_cells.missing }) += 1;
            }
        }
    }
    missing_cells
}

// Predictions as a CSV file: the carried columns, the predicted class, the probabilities, any explanation, and
// the counts of missing cells.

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
                    let state = state_name(variable, batch.block.columns[reason.column][row]);
                    cell.extend([&variable.name, " = ", state]);
                    file.text(&cell);
                    file.number(reason.log_odds);
                } else {
                    (0..2).for_each(|_| file.copy(""));
                }
            }
            file.count(batch.missing_cells[row].missing);
            file.count(batch.missing_cells[row].unseen);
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
