//! The `predict` query: streams a new table through a fit.

mod batch;
mod file;

use self::batch::Batch;
use self::file::PredictionFile;
use super::{Sink, rule, unwritten};
use crate::data::Block;
use crate::diagnostic::{Error, Log, Result};
use crate::fit::{Fit, FitMethod};
use crate::lang::{Request, Script};
use crate::learn::Model;
use crate::learn::fitting::{self, Fitting, Purpose};
use crate::predict::{Detail, Predictor, Remarks};
use crate::read::{Origin, Schema, Stream};
use crate::results::{Answer, Prediction};
use crate::run::Context;

pub(super) fn run(
    context: Context,
    script: &Script,
    request: &Request,
    model: &Model,
    sink: &mut dyn Sink,
) -> Result<Answer> {
    let options = &request.options;
    let path = request.on.as_ref().ok_or_else(|| Error::new("`predict` needs a table").help("add `on \"new.csv\"`"))?;
    let effort = options.effort(Purpose::Prediction);
    let Fitting { fit, structure } = fitting::fit(context, model, script.rows(), request.fits[0], effort)?;
    // A point estimate does not know its own uncertainty, and an interval of no width would deny that there is any.
    let interval = options.interval.filter(|_| !matches!(fit.by, FitMethod::Ml | FitMethod::Cml));
    let predictor = Predictor::for_target(&fit, Detail::of_new_rows(interval, options.draws))?;
    let rule = rule::of(options, predictor.query())?;
    let shift = rule::shift(&rule, &fit, predictor.query(), context.log)?;
    let predictor = predictor.shifted(shift);
    let target = predictor.query();
    note_what_is_lacking(&fit, &predictor, &model.name, context.log);
    // Each line is predicted once, and any count is merely carried.
    let schema = Schema { target: Some(target.name.clone()), count: None, ..script.schema().clone() };
    let mut stream = Stream::expecting(&Origin::File(path.clone()), &schema, predictor.expected(), true, context.log)?;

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
    };
    let create = |path| PredictionFile::create(path, stream.carried(), &prediction, options.explain);
    let mut file = request.to.as_deref().map(create).transpose()?;
    let (mut block, mut kept, mut remarks) = (Block::default(), Vec::new(), Remarks::default());
    while stream.next_block(&mut block, context.log)? {
        let (rows, step) = (block.weights.len(), predictor.comfortable_rows());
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
    match file {
        Some(file) => file.finish()?,
        None => prediction.rows = (prediction.row_count == 0 || !kept.is_empty()).then_some(kept),
    }
    Ok(Answer::Predict(prediction))
}

/// A fit from the first release keeps nothing of its training rows.
fn note_what_is_lacking(fit: &Fit, predictor: &Predictor, name: &str, log: &Log) {
    if fit.markers.version_1 && predictor.expected().iter().any(|it| it.is_read && it.variable.cuts.is_some()) {
        let message = format!(
            "`{name}` was saved in version 1, which keeps no ranges of the training rows, so numbers far outside them \
             get no warning; fit and save it again to have that"
        );
        log.note("no-ranges", message);
    }
}
