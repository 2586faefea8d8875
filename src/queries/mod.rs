//! One file for each verb: from a checked request, through the engine, to a typed result.

mod effects;
mod estimate;
mod evaluate;
mod header;
mod listing;
mod posterior;
mod predict;
mod reasoning;
pub mod results;
mod rule;
mod save;
mod score;
mod simulate;

use std::io;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_engine::learn::Model;
use bnql_engine::run::{Context, Progress, Run, Settings};
use bnql_model::data::Rows;

use self::results::{Answer, ModelPrior, PredictedRow, Prediction, Report};
use crate::language::{Script, Verb};
use crate::report::finite;
use bnql_base::diagnostic::Message;

/// Runs a checked script's queries in order. `checked` holds the messages from checking it.
pub(crate) fn run(
    script: &Script,
    checked: &Log,
    settings: &Settings,
    sink: &mut dyn Sink,
    progress: Option<Arc<dyn Progress>>,
) -> Result<Report> {
    let run = Run::new(settings, progress)?;
    run.log.absorb(checked);
    let (mut results, mut priors, mut seen) = (Vec::new(), Vec::new(), rustc_hash::FxHashSet::default());
    for (index, request) in script.requests().iter().enumerate() {
        let text = request.span.text().lines().next().unwrap_or_default();
        run.work(text, |context| {
            let models = script.models(context, index)?;
            priors.extend(models.iter().filter(|model| seen.insert(model.name.clone())).map(ModelPrior::of));
            run_request(context, script, index, &models, sink, &mut results)
        })
        .map_err(|error| error.at(&request.span))?;
        if index + 1 < script.requests().len() {
            sink.warnings(&run.warnings());
        }
        for answer in results.iter_mut().filter(|_| !settings.keep_draws) {
            if let Answer::Posterior(posterior) | Answer::SupervisedPosterior(posterior) = answer {
                posterior.drawn = None;
            }
        }
    }
    finite::warn(&results, &run.log);
    let (warnings, notes) = (run.warnings(), run.notes());
    Ok(Report { format: 1, seed: settings.seed, warnings, notes, data: script.summary(), models: priors, results })
}

fn run_request(
    context: Context,
    script: &Script,
    index: usize,
    models: &[Model],
    sink: &mut dyn Sink,
    results: &mut Vec<Answer>,
) -> Result<()> {
    let request = &script.requests()[index];
    let relearn = |rows: &Rows| script.relearn(context, index, models, rows);
    let context = Context { group: request.options.group.as_deref(), relearn: Some(&relearn), ..context };
    let mut deliver = |answer: Answer, sink: &mut dyn Sink| {
        sink.answer(&answer).map_err(unwritten)?;
        results.push(answer);
        Ok(())
    };
    let answer_one = match request.verb {
        Verb::Score => return deliver(score::run(context, script, index, models)?, sink),
        Verb::Show => return deliver(Answer::Show(script.values(context, index)?), sink),
        Verb::Evaluate => return deliver(evaluate::run(context, script, index, models)?, sink),
        Verb::Predict => {
            return models
                .iter()
                .try_for_each(|model| deliver(predict::run(context, script, request, model, sink)?, sink));
        }
        Verb::Posterior | Verb::SupervisedPosterior => posterior::run,
        Verb::Estimate => estimate::run,
        Verb::Simulate => simulate::run,
        Verb::Save => save::run,
        Verb::MostProbable => reasoning::most_probable,
        Verb::Information => reasoning::information,
        Verb::Effects => effects::run,
    };
    models.iter().try_for_each(|model| deliver(answer_one(context, script, request, model)?, sink))
}

/// The error for a sink that failed.
fn unwritten(error: std::io::Error) -> Error {
    Error::io(format!("cannot write the results: {error}"))
}

/// Receives results while a run goes on. An error from it stops the run.
pub trait Sink: Send {
    /// Called once for each answer, in order.
    fn answer(&mut self, _answer: &Answer) -> io::Result<()> {
        Ok(())
    }

    /// Called between two queries with all the warnings so far, which a run that is stopped would never report.
    fn warnings(&mut self, _warnings: &[Message]) {}

    /// Called with each batch of a `predict` that has no `to`, before its [`answer`](Self::answer).
    ///
    /// Rows that the sink removes from `rows` are not kept in the report, so memory need not grow with the table.
    /// The counts in `prediction` are those so far.
    fn predicted_rows(&mut self, _prediction: &Prediction, _rows: &mut Vec<PredictedRow>) -> io::Result<()> {
        Ok(())
    }
}

/// The sink that leaves everything to the report.
pub(crate) struct Collect;

impl Sink for Collect {}
