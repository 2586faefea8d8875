//! A network whose target has a logistic table.
//!
//! The target has no children, so its table and the others' have independent posteriors, and the ordinary and the
//! supervised posterior of its table are one. The others are the model of the features.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::math::matrix::Columns;
use bnql_base::math::vector::add_scaled;
use bnql_base::random::{derive, stream};
use bnql_model::data::{MISSING, Rows};
use bnql_model::ir::TableKind;
use bnql_model::ir::{Cpt, Factor, Interactions, Logistic, Network, Term, Variable};
use bnql_model::ir::{Role, TargetTable};
use ndarray::Array2;

use super::maximum::{warn_if_unfinished, warn_of_separation};
use super::sampling::describe_trouble;
use super::score::{Estimator, Score};
use super::{Candidate, Choice, Search};
use super::{maximum, sampling};
use crate::dirichlet::LikelihoodKind;
use crate::eliminate::impute::Ways;
use crate::features::{Examples, FeatureModel, is_free, mark_missing};
use crate::fit::Diagnostics;
use crate::fit::{NetworkFit, TablePosterior};
use crate::infer::{Base, Demand, Gaussian, LogDensity, Meter, anneal, find_mode, fit_variational, sample};
use crate::logistic::Bound;
use crate::logistic::policy::{GAUSSIAN_PAIRS, GRADIENTS_A_DRAW, LEAST_CLASS_FACTOR, VANISHING_SCALES};
use crate::logistic::{Cases, Feature, Learned, LogisticDensity, LogisticFit, WeightDraws, pointwise};
use crate::logistic::{RowBuffers, RowPredictor};
use crate::policy::modes::TOLERANCE;
use crate::policy::prediction::COMPLETIONS;
use crate::run::{Context, Key};

/// The mirrored pairs of the Gaussian's draws at which the curvature is first averaged.
const TYPICAL_PAIRS: usize = 8;

pub struct LogisticProblem {
    pub features: FeatureModel,
    pub learned: Learned,
    pub seed: u64,
}

/// What becomes of sampling weights that mostly follow the class, as those of a case-control study do.
#[derive(Clone, Copy, PartialEq)]
pub enum Weighing {
    /// They are used as they are, as a score or a maximum must use them.
    AsGiven,
    /// Each class counts as its own effective size, and the intercept is corrected afterwards (Prentice and Pyke 1979).
    ByClass,
}

/// The factor that brings each class to its own effective size, or none if no class would gain much by that.
fn class_factors(target: &Variable, rows: &Rows) -> Result<Vec<f64>> {
    let mut sums = vec![(0.0, 0.0); target.size()];
    for ((row, count), class) in rows.entries().zip(rows.states(target)?) {
        if let Some((sum, squares)) = sums.get_mut(usize::from(class)) {
            *sum += rows.mass(row, count);
            *squares += rows.mass(row, count) * rows.mass(row, 1);
        }
    }
    let factors: Vec<f64> =
        sums.iter().map(|&(sum, squares)| if squares > 0.0 { sum / squares } else { 1.0 }).collect();
    Ok(if factors.iter().any(|&factor| factor > LEAST_CLASS_FACTOR) { factors } else { Vec::new() })
}

impl LogisticProblem {
    /// `name` is the model's, for errors.
    pub fn shared(
        context: Context,
        name: &str,
        network: &Arc<Network>,
        rows: &Rows,
        weighing: Weighing,
    ) -> Result<Arc<Self>> {
        let (target, model) = table_of(network);
        let is_by_class = weighing == Weighing::ByClass && rows.is_weighted();
        let factors = if is_by_class { class_factors(network.variable(target), rows)? } else { Vec::new() };
        if !factors.is_empty() {
            let message = format!(
                "the weights mostly follow the class, so {name} is fitted as to a case-control study, and then moved to the weighted shares of the classes"
            );
            context.log.note("case-control", message);
        }
        context.cache.get(&Key::new(network, rows, ("logistic", factors.is_empty())), || {
            let (features, mut examples) = feature_model(context, name, network, rows)?;
            let sampled = (!factors.is_empty())
                .then(|| as_sampled(context, name, (network, rows), &mut examples, &factors))
                .transpose()?;
            let parents = network.parents(target).iter().map(|&parent| network.variable(parent));
            let feature = |variable: &Variable| {
                let (values, repeated) =
                    rows.positions(variable).into_iter().map(|it| (it.value, it.is_repeated)).unzip();
                Feature { states: variable.size(), values, repeated, is_ordered: variable.ordered_states() > 0 }
            };
            let cases = Cases::new(
                sampled.as_ref().unwrap_or(&features),
                target,
                parents.map(feature).collect(),
                &examples,
                &factors,
            )?;
            drop(examples);
            let learned =
                Learned::new(cases, model, |parent| network.variable(network.parents(target)[parent]).name.clone())?;
            let bytes = learned.bytes() + 16 * features.network.total_cells();
            Ok((Self { features, learned, seed: derive(context.seed, "logistic", network.identity()) }, bytes))
        })
    }

    /// The posterior at the learned scales, and a Gaussian that covers it.
    fn posterior(&self) -> (LogisticDensity<'_>, Gaussian) {
        let (mean, rng) = (&self.learned.mean, &mut stream(self.seed, "typical", 0));
        let deviations = self.learned.deviations(TYPICAL_PAIRS, rng);
        let draw = |index: usize| -> Vec<f64> {
            let sign = if index < TYPICAL_PAIRS { 1.0 } else { -1.0 };
            mean.iter().zip(deviations.col(index % TYPICAL_PAIRS)).map(|(mean, by)| mean + sign * by).collect()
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

/// The model of the features of a network with a logistic table, and the rows as it read them.
pub fn feature_model(
    context: Context,
    name: &str,
    network: &Arc<Network>,
    rows: &Rows,
) -> Result<(FeatureModel, Examples)> {
    let (target, _) = table_of(network);
    if rows.missing(network.variable(target)) == rows.total() {
        return Err(needs_rows(name));
    }
    let examples = Examples::of(network, target, rows)?;
    let (declared, _) = declared_tables(context, name, network, rows, Demand::LIGHT)?;
    Ok((FeatureModel::learn(network, target, declared, &examples)?, examples))
}

/// Multiplies each class's counts by its factor, and returns the model of the features of those rows. Missing cells must
/// be filled from the same population that the weights are fitted to.
fn as_sampled(
    context: Context,
    name: &str,
    (network, rows): (&Arc<Network>, &Rows),
    examples: &mut Examples,
    factors: &[f64],
) -> Result<FeatureModel> {
    let (target, _) = table_of(network);
    let (mut tables, _) = declared_tables(context, name, network, rows, Demand::LIGHT)?;
    for (row, count) in examples.counts.iter_mut().enumerate() {
        let gain = *count * factors.get(usize::from(examples.columns[target][row])).map_or(0.0, |factor| factor - 1.0);
        *count += gain;
        for &node in network.parents(target).iter().filter(|&&node| is_free(network, node)) {
            if let (TablePosterior::Dirichlet(alphas), state) = (&mut tables[node], examples.columns[node][row])
                && state != MISSING
            {
                alphas[usize::from(state)] += gain;
            }
        }
    }
    FeatureModel::learn(network, target, tables, examples)
}

fn table_of(network: &Network) -> (usize, &Logistic) {
    match network.target_table() {
        TargetTable::Logistic(target, model) => (target, model),
        TargetTable::Cells => unreachable!("the caller has matched on the kind of table"),
    }
}

/// The posterior of each feature's table as the model declares it.
fn declared_tables(
    context: Context,
    name: &str,
    network: &Network,
    rows: &Rows,
    demand: Demand,
) -> Result<(Vec<TablePosterior>, Option<Diagnostics>)> {
    let (target, _) = table_of(network);
    let features = Arc::new(network.features(target));
    let (mut tables, mut diagnostics) = (sampling::prior(&features), None);
    if features.arcs().next().is_some() {
        let sampled = sampling::posterior(context, name, &features, rows, LikelihoodKind::Joint, demand)?;
        (tables, diagnostics) = (sampled.tables.clone(), sampled.diagnostics);
    } else {
        for (node, table) in tables.iter_mut().enumerate() {
            if let TablePosterior::Dirichlet(alphas) = table {
                bnql_base::math::vector::add(alphas, &rows.counts(&[network.variable(node)])?);
            }
        }
    }
    tables[target] = TablePosterior::Fixed(Vec::new());
    Ok((tables, diagnostics))
}

pub(super) fn needs_rows(name: &str) -> Error {
    Error::new(format!("{name} has a logistic table, which needs rows with a target to learn from")).help(
        "its prior is centred on the training rows; add a `data` statement, or use a family such as `naive_bayes()`",
    )
}

impl WeightFitter<'_> {
    /// log p(y | x), with the weights integrated out by annealing, and the scales by expectation propagation.
    pub fn evidence(&self, precision: f64, budget: f64, meter: &dyn Meter) -> Score {
        let (density, gaussian) = self.problem.posterior();
        let seed = derive(self.problem.seed, "evidence", 0);
        let found = anneal(&density, Base::Gaussian(&gaussian), precision, budget, seed, meter).log_integral();
        let value = found.value + self.problem.learned.log_evidence_of_scales();
        Score { se: found.se, reliable: found.reliable, ..Score::new(value, Estimator::Annealing) }
    }

    /// The number of free weights. A line is one of the directions that its variable's cosines span, if those are all
    /// there.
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
pub(super) fn search(
    context: Context,
    name: &str,
    plan: &Search,
    start: &Network,
    rows: &Rows,
) -> Result<(Arc<Network>, Choice)> {
    let (target, model) = table_of(start);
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
    let Learned { found, bounds, .. } =
        &LogisticProblem::shared(context, name, &network, rows, Weighing::ByClass)?.learned;
    let describe = |bound: &Bound| match *bound {
        Bound::Work => "stopped at its limit of work, so the rows may support more than it found".into(),
        Bound::Strongest { order, count, of } => {
            let sets = if order == 2 { "pair" } else { "triple" };
            format!("tried every {sets} only among the {count} of {of} features with the largest effects")
        }
    };
    if !bounds.is_empty() {
        let bounds = bounds.iter().map(describe).collect::<Vec<String>>().join(", and ");
        context.log.note(
            "search-bound",
            format!("the search for interactions in {name} {bounds}; `keep` adds one that you expect"),
        );
    }
    let text = |term: &Term| term.text(|parent| start.variable(start.parents(target)[parent]).name.clone());
    let candidate = |term: &Term| Candidate { model: text(term), weight: 1.0, score: None, choice: None };
    let members = found.iter().map(candidate).collect();
    terms.extend(found.iter().cloned());
    let source = Some((plan.declaration)(&with(terms, None)?, rows));
    Ok((network, Choice { source, ..Choice::new("search", Some(plan.by), members) }))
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
    pub problem: Arc<LogisticProblem>,
}

impl<'a> WeightFitter<'a> {
    pub fn new(
        context: Context<'a>,
        name: &'a str,
        network: &'a Arc<Network>,
        rows: Option<&'a Rows>,
        weighing: Weighing,
    ) -> Result<Self> {
        let rows = rows.ok_or_else(|| needs_rows(name))?;
        Ok(Self {
            context,
            name,
            network,
            rows,
            problem: LogisticProblem::shared(context, name, network, rows, weighing)?,
        })
    }

    /// The posterior of the features' tables.
    pub fn features(&self, demand: Demand) -> Result<(Vec<TablePosterior>, Option<Diagnostics>)> {
        let (declared, diagnostics) = declared_tables(self.context, self.name, self.network, self.rows, demand)?;
        Ok((self.with_declared(declared, |_, table| table.clone()), diagnostics))
    }

    /// The features' tables at their maximum. A learned table keeps a trace of its prior, which fills its empty rows.
    pub fn likeliest_features(&self) -> Result<Vec<TablePosterior>> {
        let (network, (target, _)) = (&self.problem.features.network, table_of(self.network));
        let features = Arc::new(self.network.features(target));
        let mut declared = maximum::joint(self.context, self.name, &features, self.rows)?.tables(&features);
        declared[target] = TablePosterior::Fixed(Vec::new());
        Ok(self.with_declared(declared, |node, table| match (table, network.table(node)) {
            (TablePosterior::Dirichlet(alphas), TableKind::Dirichlet(prior)) => {
                let counts = alphas.iter().zip(prior).map(|(alpha, prior)| (alpha - prior).max(0.0) + 1e-9 * prior);
                TablePosterior::Fixed(TablePosterior::Dirichlet(counts.collect()).mean(network.size(node)))
            }
            _ => table.clone(),
        }))
    }

    /// A table for each node: one of `declared`, or what `learned` makes of the node and its learned table.
    fn with_declared(
        &self,
        declared: Vec<TablePosterior>,
        learned: impl Fn(usize, &TablePosterior) -> TablePosterior,
    ) -> Vec<TablePosterior> {
        let (FeatureModel { network, tables, .. }, mut declared) = (&self.problem.features, declared.into_iter());
        let table = |(node, table)| {
            let own = declared.next().filter(|_| network.roles()[node] == Role::Declared);
            own.unwrap_or_else(|| learned(node, table))
        };
        tables.iter().enumerate().map(table).collect()
    }

    /// Samples the posterior if that takes no more `work` than this, and otherwise gives the Gaussian, with a note.
    pub fn posterior(&self, demand: Demand, work: f64) -> Result<Weights> {
        let learned = &self.problem.learned;
        let expected = GRADIENTS_A_DRAW * demand.draws as f64 * learned.gradient_cost();
        if expected <= work || learned.has_monotone_term() {
            return self.sampled(demand);
        }
        let (name, ended, remedy) =
            (self.name, learned.convergence, format!("to sample them instead, add `with draws = {}`", demand.draws));
        let approximation = format!(
            "the weights of {name} have a Gaussian approximation to their posterior, by expectation propagation"
        );
        if ended.is_reached() {
            self.context.log.note(
                "gaussian-weights",
                format!("{approximation}, which converged in {} sweeps; {remedy}", ended.sweeps),
            );
        } else {
            let trouble = match ended.is_sound {
                true => format!(
                    "after {} sweeps they still move by {:.2} standard deviations",
                    ended.sweeps, ended.movement
                ),
                false => "their covariance is too near singular to invert".into(),
            };
            self.context
                .log
                .warn("approximation", format!("{approximation}, which did not converge: {trouble}; {remedy}"));
        }
        let rng = &mut stream(self.problem.seed, "gaussian", 0);
        let (deviations, shifts) =
            (learned.deviations(GAUSSIAN_PAIRS, rng), learned.shifts_of_scales(GAUSSIAN_PAIRS, rng));
        let draws = WeightDraws::new(learned.mean.clone(), GAUSSIAN_PAIRS, true, |weight, at| {
            deviations[(weight, at)] + shifts[at][weight]
        });
        Ok((Arc::new(LogisticFit::new(learned, draws)), None))
    }

    pub(super) fn sampled(&self, demand: Demand) -> Result<Weights> {
        let found = self.context.cache.get(
            &Key::new(self.network, self.rows, ("weights", demand, self.problem.learned.cases.log_factors.is_empty())),
            || {
                let (fit, diagnostics) = self.sample(demand)?;
                let bytes = 1 + 2 * fit.draws.codes.len();
                Ok(((Arc::new(fit), diagnostics), bytes))
            },
        )?;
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
        let mut weights: Vec<Vec<f64>> = found.points.iter().map(|point| density.weights(point)).collect();
        // Each shift serves two draws with opposite signs, which leaves the mean as it was.
        let shifts = self.problem.learned.shifts_of_scales(weights.len() / 2, &mut stream(seed, "scales", 0));
        for (pair, shift) in weights.chunks_exact_mut(2).zip(&shifts) {
            pair.iter_mut().zip([1.0, -1.0]).for_each(|(draw, sign)| add_scaled(draw, sign, shift));
        }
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

/// The joint and the conditional log-likelihood of some rows, under the mean weights and tables. Neither counts the
/// chance of a cell's being missing, so they compare with a network's.
pub(super) fn log_likelihoods(fit: &NetworkFit, table: &LogisticFit, rows: &Rows) -> Result<(f64, Option<f64>)> {
    let (network, (target, _)) = (&*fit.network, table_of(&fit.network));
    let at_mean = LogisticFit { draws: WeightDraws::point(table.draws.means.clone()), ..table.clone() };
    let ways = Ways { enumerated: COMPLETIONS, sampled: COMPLETIONS };
    let predictor = RowPredictor::new(network, &fit.tables, &at_mean, 1, ways);
    let variables: Vec<_> = network.nodes().iter().map(|node| &node.variable).collect();
    let (mut features, mut conditional, mut buffers) = (0.0, 0.0, RowBuffers::default());
    rows.scan(&variables, &mut |block| {
        for at in 0..block.counts.len() {
            let count = rows.mass(block.origins[at], block.counts[at]);
            buffers.codes.clear();
            buffers.codes.extend(block.columns.iter().map(|column| column[at]));
            let class = usize::from(std::mem::replace(&mut buffers.codes[target], MISSING));
            features += count * predictor.imputer.log_probability(&buffers.codes, &mut buffers.imputing)?;
            mark_missing(network, &mut buffers.codes);
            let probability = predictor.predict(&mut buffers, false)?.and(buffers.means.get(class));
            conditional += probability.map_or(0.0, |probability| count * probability.ln());
        }
        Ok(())
    })?;
    Ok((features + conditional, Some(conditional)))
}
