//! A network whose target has a logistic table.
//!
//! The target has no children, so its table and the others' have independent posteriors, and the ordinary and the
//! supervised posterior of its table are one. The others are learned as those of `Network::without_logistic`.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::random::{derive, stream};
use bnql_model::data::{MISSING, Rows};
use bnql_model::ir::{Cpt, Factor, Interactions, Logistic, Network, Term, Variable};
use ndarray::Array2;

use super::maximum::{warn_if_unfinished, warn_of_separation};
use super::sampling::describe_trouble;
use super::score::{Estimator, Score};
use super::{Candidate, Choice, Search};
use crate::fit::Diagnostics;
use crate::infer::{Base, Demand, Gaussian, LogDensity, Meter, anneal, find_mode, fit_variational, sample};
use crate::logistic::policy::{GAUSSIAN_PAIRS, GRADIENTS_A_DRAW, VANISHING_SCALES};
use crate::logistic::{
    Cases, Examples, Feature, Forecaster, Gap, Learned, LogisticDensity, LogisticFit, RowDraws, WeightDraws, pointwise,
};
use crate::policy::modes::TOLERANCE;
use crate::policy::prediction::COMPLETIONS;
use crate::run::{Context, Key};

/// The mirrored pairs of the Gaussian's draws at which the curvature is first averaged.
const TYPICAL_PAIRS: usize = 8;

pub(super) struct LogisticProblem {
    pub learned: Learned,
    pub seed: u64,
}

impl LogisticProblem {
    /// `name` is the model's, for errors.
    pub fn shared(context: Context, name: &str, network: &Arc<Network>, rows: &Rows) -> Result<Arc<Self>> {
        context.cache.get(&Key::new(network, rows, "logistic"), || {
            let learned = learn(name, network, rows)?;
            let bytes = learned.bytes();
            Ok((Self { learned, seed: derive(context.seed, "logistic", network.identity()) }, bytes))
        })
    }

    /// The posterior at the learned scales, and a Gaussian that covers it.
    pub fn posterior(&self) -> (LogisticDensity<'_>, Gaussian) {
        let (mean, rng) = (&self.learned.mean, &mut stream(self.seed, "typical", 0));
        let deviations = self.learned.deviations(TYPICAL_PAIRS, rng);
        let draw = |index: usize| -> Vec<f64> {
            let sign = if index < TYPICAL_PAIRS { 1.0 } else { -1.0 };
            mean.iter().zip(deviations.col_as_slice(index % TYPICAL_PAIRS)).map(|(mean, by)| mean + sign * by).collect()
        };
        let typical: Vec<Vec<f64>> = (0..2 * TYPICAL_PAIRS).map(draw).collect();
        let density = LogisticDensity::new(self.learned.design(), self.learned.scales.clone(), &typical);
        let gaussian = if self.learned.has_monotone_term() {
            // The Gaussian let the steps go either way, so it is only a start.
            fit_variational(&density, &find_mode(&density, density.point(mean), TOLERANCE), rng).gaussian
        } else {
            let points: Vec<Vec<f64>> = typical.iter().map(|weights| density.point(weights)).collect();
            let curvature = density.curvature(&points.iter().map(Vec::as_slice).collect::<Vec<_>>());
            Gaussian::new(density.point(mean), &curvature)
        };
        (density, gaussian)
    }
}

pub fn learn(name: &str, network: &Network, rows: &Rows) -> Result<Learned> {
    let (target, model) = network.logistic().ok_or_else(|| Error::new("the target has no logistic table"))?;
    let examples = examples(network, target, rows)?;
    if examples.labels.is_empty() {
        return Err(needs_rows(name));
    }
    Learned::new(Cases::new(examples), model, |parent| network.variable(network.parents(target)[parent]).name.clone())
}

pub(super) fn needs_rows(name: &str) -> Error {
    Error::new(format!("{name} has a logistic table, which needs rows with a target to learn from")).help(
        "its prior is centred on the training rows; add a `data` statement, or use a family such as `naive_bayes()`",
    )
}

/// The rows that have a target.
fn examples(network: &Network, target: usize, rows: &Rows) -> Result<Examples> {
    let labels = rows.states(network.variable(target))?;
    let labelled = |mut column: Vec<u16>| {
        let mut labels = labels.iter();
        column.retain(|_| labels.next() != Some(&MISSING));
        column
    };
    let parents = || network.parents(target).iter().map(|&parent| network.variable(parent));
    let count = |row: usize| rows.weights().map_or(1.0, |weights| weights[row] as f64);
    Ok(Examples {
        features: parents().map(|variable| feature(variable, rows)).collect(),
        classes: network.size(target),
        columns: parents().map(|variable| rows.states(variable).map(labelled)).collect::<Result<_>>()?,
        counts: (0..labels.len()).filter(|&row| labels[row] != MISSING).map(count).collect(),
        labels: labelled(labels.clone()),
    })
}

fn feature(variable: &Variable, rows: &Rows) -> Feature {
    let states = variable.size();
    if variable.cuts.is_none() && !rows.table().is_ordered(&variable.name) {
        return Feature { states, ladder: Vec::new() };
    }
    let values = rows.state_values(variable).into_iter().enumerate();
    let mut ladder: Vec<(usize, f64)> = values.filter_map(|(state, value)| Some((state, value?))).collect();
    if variable.cuts.is_none() && ladder.len() < states {
        ladder = (0..states).map(|state| (state, state as f64)).collect();
    } else if !ladder.is_sorted_by(|a, b| a.1 >= b.1) {
        // Numbers that were declared in no order have their own.
        ladder.sort_by(|a, b| a.1.total_cmp(&b.1));
    }
    Feature { states, ladder }
}

impl WeightFitter<'_> {
    /// log p(y | x), at the learned scales.
    pub fn evidence(&self, precision: f64, budget: f64, meter: &dyn Meter) -> Score {
        let (density, gaussian) = self.problem.posterior();
        let seed = derive(self.problem.seed, "evidence", 0);
        let found = anneal(&density, Base::Gaussian(&gaussian), precision, budget, seed, meter).log_integral();
        Score { se: found.se, reliable: found.reliable, ..Score::new(found.value, Estimator::Annealing) }
    }

    /// The number of free weights. A line is one of the directions that its variable's waves span, if those are all there.
    pub fn parameters(&self) -> usize {
        let learned = &self.problem.learned;
        let free = |axis: &crate::logistic::Axis| axis.basis.directions().min(axis.basis.levels() - 1);
        let directions: usize = learned.tables.iter().map(|table| table.axes.iter().map(free).product::<usize>()).sum();
        directions * (learned.cases.classes() - 1)
    }

    /// The work of one of the sampler's gradients.
    pub fn gradient_cost(&self) -> f64 {
        self.problem.learned.gradient_cost()
    }

    /// Samples the posterior, and hands `each` every distinct row's count and its log-likelihood in each draw. At most
    /// `held` of those are in memory. Returns the gradients that sampling took.
    pub fn pointwise(&self, demand: Demand, held: usize, each: &mut dyn FnMut(f64, &[f64])) -> Result<u64> {
        let ((fit, diagnostics), learned) = (self.sampled(demand)?, &self.problem.learned);
        let (design, draws) = (learned.design(), fit.draws.count());
        let run = (held / draws).max(1);
        for (index, counts) in learned.cases.counts.chunks(run).enumerate() {
            let mut logs = vec![0.0; counts.len() * draws];
            for draw in 0..draws {
                bnql_base::cancel::checkpoint();
                let all = pointwise(&design, &fit.draws.weights(0..design.dim(), Some(draw)));
                logs[draw..].iter_mut().step_by(draws).zip(&all[index * run..]).for_each(|(to, log)| *to = *log);
            }
            counts.iter().zip(logs.chunks(draws)).for_each(|(&count, logs)| each(count, logs));
        }
        Ok(diagnostics.map_or(0, |diagnostics| diagnostics.gradients))
    }
}

/// The network that comes back still holds the plan, since one fit both finds the terms and learns their weights.
pub fn run(
    context: Context,
    name: &str,
    plan: &Search,
    start: &Network,
    rows: &Rows,
) -> Result<(Arc<Network>, Choice)> {
    let (target, model) = start.logistic().ok_or_else(|| Error::new("the target has no logistic table"))?;
    let main = |name: &String| {
        let mains = model.terms.iter().filter(|term| term.factors.len() == 1).map(|term| term.factors[0]);
        mains.into_iter().find(|main| start.variable(start.parents(target)[main.parent]).name == *name)
    };
    let forbid: Vec<[usize; 2]> =
        plan.forbid.iter().filter_map(|(a, b)| Some([main(a)?.parent, main(b)?.parent])).collect();
    let mut terms = model.terms.clone();
    for (a, b) in &plan.keep {
        let may_interact = |factor: &Factor| !factor.shape.is_monotone();
        let (Some(first), Some(second), true) = (main(a).filter(may_interact), main(b).filter(may_interact), a != b)
        else {
            return Err(Error::new(format!("{name} cannot keep an interaction of `{a}` and `{b}`"))
                .help("a pair in `keep` is two variables that have main effects in the start, and not monotone ones"));
        };
        if !terms.iter().any(|term| term.factors.len() == 2 && holds(term, [first.parent, second.parent])) {
            terms.push(Term { factors: vec![first, second], scale: None });
        }
    }
    terms.retain(|term| term.factors.len() == 1 || !forbid.iter().any(|&pair| holds(term, pair)));
    let with = |terms: Vec<Term>, search: Option<Interactions>| {
        let mut nodes = start.nodes().to_vec();
        nodes[target].cpt = Cpt::Logistic(Logistic { terms, search });
        Network::new(nodes, Some(target))
    };
    let network = Arc::new(with(terms.clone(), Some(Interactions { max_order: plan.max_order, forbid }))?);
    let found = &LogisticProblem::shared(context, name, &network, rows)?.learned.found;
    let text = |term: &Term| term.text(|parent| start.variable(start.parents(target)[parent]).name.clone());
    let candidate = |term: &Term| Candidate { model: text(term), weight: 1.0, score: None, choice: None };
    let members = found.iter().map(candidate).collect();
    terms.extend(found.iter().cloned());
    let source = Some((plan.declaration)(&with(terms, None)?, rows));
    Ok((network, Choice { kind: "search", by: Some(plan.by), members, source }))
}

fn holds(term: &Term, pair: [usize; 2]) -> bool {
    pair.iter().all(|&end| term.parents().any(|parent| parent == end))
}

/// A table's posterior, with the sampler's diagnostics if it was sampled.
pub type Weights = (Arc<LogisticFit>, Option<Diagnostics>);

/// The logistic table of one network, on its rows.
pub struct WeightFitter<'a> {
    context: Context<'a>,
    name: &'a str,
    network: &'a Arc<Network>,
    rows: &'a Rows,
    pub(super) problem: Arc<LogisticProblem>,
}

impl<'a> WeightFitter<'a> {
    pub fn new(context: Context<'a>, name: &'a str, network: &'a Arc<Network>, rows: Option<&'a Rows>) -> Result<Self> {
        let rows = rows.ok_or_else(|| needs_rows(name))?;
        Ok(Self { context, name, network, rows, problem: LogisticProblem::shared(context, name, network, rows)? })
    }

    /// Samples the posterior if that takes no more `work` than this, and otherwise gives the Gaussian, with a note.
    pub fn posterior(&self, demand: Demand, work: f64) -> Result<Weights> {
        let learned = &self.problem.learned;
        let expected = GRADIENTS_A_DRAW * demand.draws as f64 * learned.gradient_cost();
        if expected <= work || learned.has_monotone_term() {
            return self.sampled(demand);
        }
        let message = format!(
            "the weights of {} have a Gaussian approximation to their posterior, by expectation propagation; to sample \
             them instead, add `with draws = {}`",
            self.name, demand.draws
        );
        self.context.log.note("gaussian-weights", message);
        let deviations = learned.deviations(GAUSSIAN_PAIRS, &mut stream(self.problem.seed, "gaussian", 0));
        let draws = WeightDraws::new(learned.mean.clone(), GAUSSIAN_PAIRS, true, |weight, at| deviations[(weight, at)]);
        Ok((Arc::new(LogisticFit::new(learned, draws)), None))
    }

    pub(super) fn sampled(&self, demand: Demand) -> Result<Weights> {
        let found = self.context.cache.get(&Key::new(self.network, self.rows, ("weights", demand)), || {
            let (fit, diagnostics) = self.sample(demand)?;
            let bytes = 1 + 2 * fit.draws.codes.len();
            Ok(((Arc::new(fit), diagnostics), bytes))
        })?;
        if !found.1.converged {
            let trouble = describe_trouble(found.1, demand, 1);
            self.context.log.warn("sampler", format!("the posterior of {} may be inaccurate: {trouble}", self.name));
        }
        Ok((found.0.clone(), Some(found.1)))
    }

    fn sample(&self, demand: Demand) -> Result<(LogisticFit, Diagnostics)> {
        let (draws, dim, limit) = (demand.draws, self.problem.learned.mean.len(), limits::DRAW_CELLS);
        if dim.saturating_mul(draws) > limit {
            return Err(Error::limit(format!("{draws} draws of {dim} weights pass the limit of {limit} numbers"))
                .help("ask for fewer `draws`, or use fewer terms"));
        }
        let (density, gaussian) = self.problem.posterior();
        let monitor = |points: &[Vec<f64>]| Array2::from_shape_fn((points.len(), dim), |(draw, at)| points[draw][at]);
        let (modes, seed) = ([gaussian.centre.clone()], derive(self.problem.seed, "sample", 0));
        let found = sample(&density, &gaussian, &modes, demand, seed, &monitor, &self.context)?;
        let weights: Vec<Vec<f64>> = found.points.iter().map(|point| density.weights(point)).collect();
        let mean = |at: usize| weights.iter().map(|draw| draw[at]).sum::<f64>() / weights.len() as f64;
        let means: Vec<f64> = (0..dim).map(mean).collect();
        let draws = WeightDraws::new(means.clone(), weights.len(), false, |at, draw| weights[draw][at] - means[at]);
        Ok((LogisticFit::new(&self.problem.learned, draws), Diagnostics::of(&found, demand.chains)))
    }

    /// The maximum of the likelihood, with its value. It is followed as the prior vanishes, and the last trace of the
    /// prior keeps it finite where the classes are separate.
    pub fn maximum(&self) -> (Arc<LogisticFit>, f64) {
        let learned = &self.problem.learned;
        let (mut weights, mut log_likelihood, mut converged) = (learned.mean.clone(), 0.0, false);
        let (design, mut is_unbounded) = (learned.design(), false);
        for scale in VANISHING_SCALES {
            let scales = learned.scales.iter().map(|own| own.max(scale)).collect();
            let density = LogisticDensity::new(design.clone(), scales, std::slice::from_ref(&weights));
            let mode = find_mode(&density, density.point(&weights), 1e-6);
            let point = &mode.gaussian.centre;
            log_likelihood = density.evaluate(point, 1.0, &mut point.clone(), &mut density.scratch()).likelihood;
            let before = design.logits(&weights);
            (weights, converged) = (density.weights(point), mode.converged);
            is_unbounded = design.logits(&weights).iter().zip(before).any(|(now, before)| (now - before).abs() > 2.0);
        }
        warn_if_unfinished(self.context, self.name, "cml", converged || is_unbounded);
        if is_unbounded {
            warn_of_separation(self.context, self.name, "A very wide prior");
        }
        (Arc::new(LogisticFit::new(learned, WeightDraws::point(weights))), log_likelihood)
    }
}

/// The log-likelihood of the rows that have a target, under a fit's mean weights.
pub fn log_likelihood(network: &Network, fit: &LogisticFit, rows: &Rows) -> Result<f64> {
    let Some((target, _)) = network.logistic() else { return Ok(0.0) };
    let at_mean = LogisticFit { draws: WeightDraws::point(fit.draws.means.clone()), ..fit.clone() };
    let forecaster = Forecaster::new(&at_mean, 1);
    let variables: Vec<_> = network.family(target).map(|node| network.variable(node)).collect();
    let (mut total, mut row, mut out) = (0.0, Vec::new(), RowDraws::default());
    rows.scan(&variables, &mut |block| {
        for (at, &count) in block.weights.iter().enumerate() {
            row.clear();
            row.extend(block.columns.iter().map(|column| column[at]));
            let class = row.pop().map_or(0, usize::from);
            forecaster.predict(&row, |_| Gap::Hole, COMPLETIONS, &mut out);
            total += out.probabilities.get(class).map_or(0.0, |probability: &f64| count as f64 * probability.ln());
        }
        Ok(())
    })?;
    Ok(total)
}
