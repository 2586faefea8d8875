//! One split at one training size: every model is learned afresh and then predicts the test rows.

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::random;
use bnql_model::data::kish_unit;
use bnql_model::data::{Block, Rows, is_state};
use bnql_model::ir::Variable;

use super::job::{self, Split, TestRows};
use super::{Assessment, Place};
use crate::fit::{Fit, FitMethod};
use crate::learn::fitting::Purpose;
use crate::learn::{Model, fitting};
use crate::predict::{Detail, Predictor, Remarks, Shift, merge_states, prevalence};
use crate::run::Context;

/// What one model under one fit made of the test rows.
pub(super) struct Attempt {
    /// The fit that was used, which for a saved one need not be the one asked for.
    pub by: FitMethod,
    /// Row by class.
    pub probabilities: Vec<f64>,
    pub log: Log,
}

/// A test row that has a target.
pub(super) struct Tested {
    pub origin: usize,
    pub count: u64,
    pub weight: f64,
    pub class: u16,
}

pub(super) struct Trial {
    pub tested: Vec<Tested>,
    /// The test rows that have no target.
    pub unlabelled: u64,
    /// Whether the target's cut points differ from those learned on all rows.
    pub moved_cuts: bool,
    /// The class frequencies that the baseline gives every row.
    pub base_rate: Vec<f64>,
    /// Each model under each fit.
    pub attempts: Vec<Attempt>,
}

/// `context.log` gets the messages about reading the test rows; each attempt keeps those about its fit.
pub(super) fn run(context: Context, task: &Assessment, split: &Split, size: Option<u64>) -> Result<Trial> {
    let seed = random::derive(context.seed, "learning curve", 0);
    let training =
        split.training.as_ref().map(|rows| size.map_or_else(|| rows.clone(), |size| rows.sample(size, seed)));
    let on_all_rows = size.is_none() && matches!(split.test, TestRows::Table(_));
    let learned = training.as_ref().filter(|_| !on_all_rows).map(task.learn).transpose()?;
    let models = learned.as_deref().unwrap_or(task.models);
    let target = fold_target(task.target, &models[0])?;

    let tester = Tester { task, test: &split.test, target, reading: context.log };
    let (tested, unlabelled) = tester.survey()?;
    let base_rate = tester.base_rate(training.as_ref(), &tested)?;
    let mut attempts = Vec::new();
    for model in models {
        for &by in task.fits {
            let log = Log::default();
            let fit = fitting::fit(
                Context { log: &log, ..context },
                model,
                training.as_ref(),
                by,
                (task.effort, Purpose::Evaluation),
            )?
            .fit;
            let probabilities = tester.predict(&fit, model, training.as_ref(), &tested, &log)?;
            attempts.push(Attempt { by: fit.by, probabilities, log });
            context.advance(1);
        }
    }
    Ok(Trial { tested, unlabelled, moved_cuts: target.cuts() != task.target.cuts(), base_rate, attempts })
}

struct Tester<'a> {
    task: &'a Assessment<'a>,
    test: &'a TestRows<'a>,
    target: &'a Variable,
    reading: &'a Log,
}

impl Tester<'_> {
    fn scan(&self, predictor: Option<&Predictor>, each: &mut dyn FnMut(&Block, Place) -> Result<()>) -> Result<()> {
        match self.test {
            TestRows::Table(table) => table.scan(predictor, self.target, self.reading, each),
            TestRows::Fold(rows) => {
                let features = predictor.map_or(&[][..], |predictor| predictor.columns());
                let variables: Vec<&Variable> = features.iter().copied().chain([self.target]).collect();
                rows.scan(&variables, &mut |block| each(block, &|row| rows.table().place(block.origins[row])))
            }
        }
    }

    /// The test rows that have a target, and how many have none.
    fn survey(&self) -> Result<(Vec<Tested>, u64)> {
        let (mut tested, mut unlabelled) = (Vec::new(), 0u64);
        self.scan(None, &mut |block, _| {
            for (at, &class) in block.columns[0].iter().enumerate() {
                let (origin, count, weight) = (block.origins[at], block.counts[at], block.weight(at));
                match class {
                    code if !is_state(code) => unlabelled = unlabelled.saturating_add(count),
                    class => tested.push(Tested { origin, count, weight, class }),
                }
            }
            job::check(self.task, tested.len() as f64, 1.0)
        })?;
        if tested.is_empty() && matches!(self.test, TestRows::Table(_)) {
            let message = format!("no row of the test table has a known value of the target `{}`", self.target.name);
            return Err(Error::new(message).help("`evaluate` needs the true classes; `predict` does not"));
        }
        Ok((tested, unlabelled))
    }

    fn base_rate(&self, training: Option<&Rows>, tested: &[Tested]) -> Result<Vec<f64>> {
        let mut under_test = vec![0.0; self.target.size()];
        let unit = kish_unit(tested.iter().map(|row| (row.count, row.weight)));
        tested.iter().for_each(|row| under_test[usize::from(row.class)] += row.count as f64 * row.weight * unit);
        let mut rates = match training {
            Some(rows) => rows.counts(&[self.target])?.to_vec(),
            None => {
                self.reading.note("baseline", "without training rows, the base rate is that of the test table");
                under_test.clone()
            }
        };
        // Half a row keeps the loss moderate for a class that turns up only under test.
        rates
            .iter_mut()
            .zip(under_test)
            .filter(|(_, tested)| *tested > 0.0)
            .for_each(|(rate, _)| *rate = rate.max(0.5));
        let total: f64 = rates.iter().sum();
        rates.iter_mut().for_each(|rate| *rate /= total);
        if let Some((class, prevalence)) = self.task.rule.positive.zip(self.task.rule.prevalence)
            && let Some(shift) = Shift::new(class, rates[class], prevalence)
        {
            shift.apply(&mut rates, self.target.size());
        }
        Ok(rates)
    }

    fn predict(
        &self,
        fit: &Fit,
        model: &Model,
        training: Option<&Rows>,
        tested: &[Tested],
        log: &Log,
    ) -> Result<Vec<f64>> {
        let predictor = Predictor::for_target(fit, Detail::MEANS)?;
        let (classes, positions) = (self.target.size(), positions(predictor.query(), self.target, &model.name)?);
        let positive = positions.iter().position(|&position| Some(position) == self.task.rule.positive);
        let shift = positive.zip(self.task.rule.prevalence).map(|(class, prevalence)| {
            let rows = training.filter(|_| !model.holds_saved_fit());
            prevalence::shift(fit, rows, (class, &predictor.query().states[class]), prevalence, log)
        });
        let predictor = predictor.shifted(shift.transpose()?);
        let mut probabilities = vec![0.0; tested.len() * classes];
        let (mut expected, mut remarks) = (tested.iter().zip(probabilities.chunks_mut(classes)), Remarks::default());
        let changed = || Error::new("the test table changed while it was being read");
        self.scan(Some(&predictor), &mut |block, place| {
            let forecasts = predictor.predict(block).map_err(|failure| failure.in_table(place))?;
            remarks.add(&forecasts, place);
            let truth = block.columns[predictor.columns().len()].iter().enumerate();
            for (row, &class) in truth.filter(|&(_, &class)| is_state(class)) {
                let (_, given) = expected.next().filter(|(it, _)| it.class == class).ok_or_else(changed)?;
                positions.iter().zip(forecasts.means(row)).for_each(|(&position, &mean)| given[position] = mean);
            }
            Ok(())
        })?;
        if expected.next().is_some() {
            return Err(changed());
        }
        remarks.report(log);
        Ok(probabilities)
    }
}

/// The target as a model sees it.
fn target_of(model: &Model) -> Result<&Variable> {
    let network = model.networks()[0];
    let target = network.target().ok_or_else(|| {
        Error::new(format!("`{}` has no target to evaluate", model.name)).help("name one with a `target` statement")
    })?;
    Ok(network.variable(target))
}

/// The first model's target, with any labels that only the others (saved fits, say) know.
pub fn shared_target(models: &[Model]) -> Result<Variable> {
    let mut shared = target_of(&models[0])?.clone();
    for model in &models[1..] {
        merge_states(&mut shared, target_of(model)?).ok_or_else(|| other_classes(&model.name, &shared))?;
    }
    Ok(shared)
}

/// The target of one fold. Its cut points, if it has any, are the fold's own; its classes are the bins by rank.
pub(super) fn fold_target<'a>(shared: &'a Variable, model: &'a Model) -> Result<&'a Variable> {
    let own = if shared.cuts().is_some() { target_of(model)? } else { shared };
    if own.size() != shared.size() {
        let (name, bins, fewer) = (&shared.name, shared.size(), own.size());
        let message = format!("the target `{name}` has {bins} bins on all rows, but {fewer} on some training rows");
        return Err(Error::new(message).help(format!("fix its cut points with `bin {name} at …`")));
    }
    Ok(own)
}

/// Where each of a model's classes lies among the shared ones.
pub(super) fn positions(own: &Variable, shared: &Variable, model: &str) -> Result<Vec<usize>> {
    let within = |found: &Vec<usize>| found.iter().all(|&position| position < shared.size());
    merge_states(&mut shared.clone(), own).filter(within).ok_or_else(|| other_classes(model, shared))
}

fn other_classes(model: &str, shared: &Variable) -> Error {
    Error::new(format!("`{model}` does not predict the same classes of `{}` as the first model", shared.name))
        .help("models compare only on one target with the same bins, so evaluate it in a query of its own")
}
