//! The held-out predictions of a stack's members, and what pooling them gains.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::math::log_sum_exp;
use bnql_base::math::vector::dot;
use bnql_base::random::{derive, stream};
use bnql_model::data::{Folds, Rows};
use bnql_model::ir::{Network, Variable};
use rustc_hash::FxHashMap;

use super::Gain;
use super::weights::Evidence;
use crate::boosted::policy::{ENOUGH_HELD_OUT, ENOUGH_NATS, LEAST_LOG, LEAST_STACKING_GAIN, SMALL_TABLE};
use crate::boosted::{self, Boosting, base_logits};
use crate::fit::FitMethod;
use crate::learn::fitting::{self, Purpose};
use crate::learn::{Model, Recipe, Stack};
use crate::predict::{self, Detail, Predictor};
use crate::run::{Cache, Context, Effort, Key};

pub struct Stacking {
    pub base: Vec<f64>,
    pub weights: Vec<f64>,
    pub gain: Gain,
}

/// Folds that keep together the rows of a group, or else the copies of a row.
pub struct InnerFolds {
    pub folds: Folds,
    /// For each row of the table, a number that only the rows which go with it have.
    units: Option<Vec<usize>>,
}

/// There are fewer than `count` if the rows or the groups are fewer.
pub fn inner_folds(context: Context, name: &str, target: &Variable, rows: &Rows, count: usize) -> Result<InnerFolds> {
    let (seed, copies) =
        (derive(context.seed, "inner folds", 0), rows.copies(&target.name).filter(|_| context.group.is_none()));
    let deal = |count: usize| match &copies {
        Some(copies) => rows.folds_of_copies(target, count, copies, seed),
        None => rows.folds(target, count, context.group, seed),
    };
    let most = count.min((rows.total() - rows.missing(target)).max(2) as usize);
    let folds = (2..=most).rev().find_map(|count| deal(count).ok()).ok_or_else(|| {
        Error::new(format!("{name} learns from held-out rows, and there are too few rows or groups to hold any out"))
            .help("use a model such as `additive()`")
    })?;
    let units = copies.map(|copies| copies.groups).or_else(|| rows.group_numbers(context.group?));
    Ok(InnerFolds { folds, units })
}

/// Boosted tables on the parents of a network's target, with a bag for each of `bags` inner folds.
pub fn boost(
    context: Context,
    name: &str,
    network: &Arc<Network>,
    (depth, bags): (usize, usize),
    rows: &Rows,
) -> Result<Arc<Boosting>> {
    context.cache.get(&Key::new(network, rows, ("boosting", depth, bags, context.group)), || {
        let target = network.target().expect("boosting starts from a logistic table");
        let folds = inner_folds(context, name, network.variable(target), rows, bags)?.folds;
        let boosting = boosted::learn(network, target, depth, rows, &folds, derive(context.seed, "boosting", 0))?;
        let bytes = 1 + 4 * (boosting.held_out.len() + 2 * boosting.fit.values.len());
        Ok((boosting, bytes))
    })
}

/// None for a stack with a margin, if no rows can be held out.
pub fn learn(context: Context, name: &str, plan: &Stack, by: FitMethod, rows: &Rows) -> Result<Arc<Option<Stacking>>> {
    let network = Arc::new(plan.members[0].networks()[0].clone());
    context.cache.get(&Key::new(&network, rows, ("stack", plan.identity(), by, context.group)), || {
        let target = network.variable(network.target().expect("a stack has a target"));
        let stacking = match inner_folds(context, name, target, rows, plan.folds) {
            Err(_) if plan.margin.is_some() => None,
            folds => Some(weigh(context, plan, by, (target, rows), &folds?)?),
        };
        Ok((stacking, 0))
    })
}

/// Refitting the members is most of the work, so folds are added only until the answer is clear.
fn weigh(
    context: Context,
    plan: &Stack,
    by: FitMethod,
    (target, rows): (&Variable, &Rows),
    inner: &InnerFolds,
) -> Result<Stacking> {
    let (base, members) = (base_logits(&rows.counts(&[target])?), vec![Vec::new(); plan.members.len()]);
    let (mut evidence, mut origins) = (Evidence { base: &base, classes: vec![], masses: vec![], members }, Vec::new());
    let (count, step) = (inner.folds.count(), if rows.len() < SMALL_TABLE { 2 } else { 1 });
    let mut wave = 0..step;
    loop {
        let start = origins.len();
        for (_, held) in wave.clone().map(|fold| inner.folds.split(fold)) {
            evidence.classes.extend(held.states(target)?);
            evidence.masses.extend(held.entries().map(|(row, count)| rows.mass(row, count)));
            origins.extend(held.entries());
        }
        // A task is a member in a fold, or boosted tables in all the folds at once.
        let is_boosted = |member: usize| matches!(plan.members[member].recipe, Recipe::Boost(_));
        let of_member = |member: usize| {
            wave.clone().take(if is_boosted(member) { 1 } else { count }).map(move |fold| (member, fold))
        };
        let tasks: Vec<(usize, usize)> = (0..plan.members.len()).rev().flat_map(of_member).collect();
        let found = context.each(&tasks, |context, &(member, fold)| {
            let model = &plan.members[member];
            let mut logits = match &model.recipe {
                Recipe::Boost(own) => {
                    let boosting = boost(context, &model.name, &own.network, (own.depth, plan.folds), rows)?;
                    boosting.held_out[start * base.len()..origins.len() * base.len()]
                        .iter()
                        .map(|&it| f64::from(it))
                        .collect()
                }
                _ => held_out(context, (plan, member), by, target, inner.folds.split(fold))?,
            };
            logits.chunks_mut(base.len()).for_each(|logits| from_base(logits, &base));
            Ok(logits.into_iter().map(|logit| logit as f32).collect::<Vec<f32>>())
        })?;
        tasks.iter().zip(found).for_each(|(&(member, _), logits)| evidence.members[member].extend(logits));

        let weights = evidence.weights(&mut stream(context.seed, "weights", 0));
        let gain = gain(plan, &evidence, &weights, &origins, inner.units.as_deref());
        let nats = (gain.log_loss - gain.value) * evidence.masses.iter().sum::<f64>();
        // Where errors are few, further folds would still sharpen the weights, but many classes make them too dear.
        let is_enough = nats > ENOUGH_NATS || origins.len() * (base.len() - 1) >= ENOUGH_HELD_OUT;
        let is_decided = match plan.margin {
            Some(_) if gain.value < 0.0 => true,
            Some(margin) => gain.value > (margin + 1.0) * gain.se && is_enough,
            None => is_enough,
        };
        if is_decided || wave.end == count || origins.len() >= ENOUGH_HELD_OUT {
            return Ok(Stacking { base: base.clone(), weights, gain });
        }
        wave = wave.end..count.min(wave.end + step);
    }
}

/// `origins` are the held-out rows with their counts.
fn gain(plan: &Stack, evidence: &Evidence, weights: &[f64], origins: &[(usize, u64)], units: Option<&[usize]>) -> Gain {
    let (alone, pooled, total) =
        (evidence.losses(&[1.0]), evidence.losses(weights), evidence.masses.iter().sum::<f64>());
    let gains: Vec<f64> = alone.iter().zip(&pooled).map(|(alone, pooled)| alone - pooled).collect();
    let value = dot(&gains, &evidence.masses) / total;
    // The rows of a unit err together, and the occurrences of a counted row do not.
    let (mut squares, mut of_unit) = (0.0, FxHashMap::<usize, f64>::default());
    for ((&(row, count), mass), gain) in origins.iter().zip(&evidence.masses).zip(&gains) {
        match units {
            Some(units) => *of_unit.entry(units[row]).or_default() += mass * (gain - value),
            None => squares += (mass * (gain - value)).powi(2) / count as f64,
        }
    }
    let se = (squares + of_unit.values().map(|sum| sum * sum).sum::<f64>()).sqrt() / total;
    Gain {
        over: plan.members[0].name.clone(),
        from: plan.members[1..].iter().map(|member| member.name.clone()).collect(),
        log_loss: dot(&alone, &evidence.masses) / total,
        is_stacked: plan.margin.is_none_or(|margin| value > (margin * se).max(LEAST_STACKING_GAIN)),
        rows: origins.iter().map(|origin| origin.1).sum(),
        value,
        se,
    }
}

/// Turns a member's logits into its log probabilities less the base.
pub fn from_base(logits: &mut [f64], base: &[f64]) {
    let total = log_sum_exp(logits);
    logits.iter_mut().zip(base).for_each(|(logit, base)| *logit = (*logit - total).max(LEAST_LOG) - base);
}

/// A member's log probabilities for the `held` rows, from a fit to the `training` ones: row by class.
fn held_out(
    context: Context,
    (plan, member): (&Stack, usize),
    by: FitMethod,
    target: &Variable,
    (training, held): (Rows, Rows),
) -> Result<Vec<f64>> {
    // Whatever there is to say of a member is said of its fit to all the rows.
    let (log, cache) = (Log::default(), Cache::default());
    let context = Context { log: &log, cache: &cache, progress: None, ..context };
    let mut model: Model = plan.members[member].clone();

    if let Some(relearn) = context.relearn.filter(|_| model.saw_target) {
        // The target shaped its graph or its bins, which must not have seen the held-out rows.
        let models = relearn(&training)?;
        let twins: Vec<&Stack> = models.iter().flat_map(Model::stacks).filter(|it| it.site == plan.site).collect();
        let twin =
            twins.iter().find(|it| it.members.get(member).is_some_and(|it| it.name == model.name)).or(twins.first());
        model = twin.and_then(|twin| twin.members.get(member)).cloned().unwrap_or(model);
    }
    let fit = fitting::fit(context, &model, Some(&training), by, (Effort::default(), Purpose::Evaluation))?.fit;
    let predictor = Predictor::for_target(&fit, Detail::of_new_rows(None, None))?;
    let own = &predict::target(&fit)?.states;
    // The cut points of a binned target may move in a fold, and its classes then go by rank.
    let place = |(rank, label)| {
        if target.bins() > 0 { (rank < own.len()).then_some(rank) } else { own.iter().position(|it| it == label) }
    };
    let places: Vec<Option<usize>> = target.states.iter().enumerate().map(place).collect();
    let mut logs = Vec::new();
    held.scan(predictor.columns(), &mut |block| {
        let forecasts = predictor
            .predict(block)
            .map_err(|failure| failure.in_table(&|row| held.table().place(block.origins[row])))?;
        for means in (0..block.counts.len()).map(|row| forecasts.means(row)) {
            logs.extend(places.iter().map(|place| place.map_or(LEAST_LOG, |place| means[place].ln().max(LEAST_LOG))));
        }
        Ok(())
    })?;
    Ok(logs)
}
