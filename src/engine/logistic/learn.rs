//! The whole of learning a logistic table: its terms, its scales and a Gaussian for its weights.

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::math::matrix::{Matrix, view};
use bnql_base::math::sort::Order;
use bnql_base::math::vector::{add_scaled, dot, vectorised};
use bnql_base::random::Stream;
use bnql_model::ir::{Factor, Logistic, Term};

use super::cases::Cases;
use super::covariance::Covariance;
use super::design::{Design, outputs};
use super::hyperprior::Hyperprior;
use super::policy::NEARLY_GAUSSIAN;
use super::policy::SHIFT_OF_CLASSES;
use super::policy::search::PRICE_OF_DEPARTURES;
use super::policy::{FIRST_SWEEPS, LAST_SWEEPS, LAST_WORK};
use super::propagate::Propagation;
use super::propagate::{Convergence, Sweep};
use super::proposals::add_departures;
use super::scales::Moments;
use super::scales::Scales;
use super::search::Bound;
use super::search::ForwardSearch;
use super::table::AxisKind;
use super::table::TermTable;
use super::terms::Maker;
use crate::infer::fill_normal;

pub struct Learned {
    pub cases: Cases,
    /// The intercept first.
    pub tables: Vec<Arc<TermTable>>,
    /// The interactions that a search added.
    pub found: Vec<Term>,
    /// The prior standard deviation of each weight.
    pub scales: Vec<f64>,
    pub mean: Vec<f64>,
    pub convergence: Convergence,
    /// What kept the search for interactions from trying everything.
    pub bounds: Vec<Bound>,
    covariance: Covariance,
    hyperprior: Hyperprior,
    /// The last sweep's [`Sweep::unexplained`].
    unexplained: f64,
}

impl Learned {
    /// `name` gives a parent's name, for errors.
    pub fn new(cases: Cases, model: &Logistic, name: impl Fn(usize) -> String) -> Result<Self> {
        let maker = Maker::new(&cases);
        let (mut tables, mut fixed) =
            (vec![Arc::new(TermTable { axes: Vec::new() })], rustc_hash::FxHashMap::default());
        let mains: Vec<Factor> =
            model.terms.iter().filter(|term| term.factors.len() == 1).map(|term| term.factors[0]).collect();
        for term in &model.terms {
            let companions =
                term.factors.iter().filter(|_| term.factors.len() == 1).flat_map(|&it| maker.companions(it));
            for table in maker.table(&term.factors).into_iter().chain(companions) {
                check_size(&table, &name)?;
                fixed.extend(term.scale.map(|scale| (table.columns().collect(), scale)));
                tables.push(Arc::new(table));
            }
        }
        let design = Design::new(&cases, tables);
        check_work(&design)?;
        let mut fit = Propagation::new(design, Scales::new(fixed, mains.len(), model.learns_scales()));
        let (first, mut bounds) = (fit.settle(FIRST_SWEEPS), Vec::new());
        let departures = mains.iter().filter_map(|&main| maker.departures(main)).collect();
        let mut sweep = add_departures(&mut fit, first, departures);
        let given = fit.design.terms.len();
        if let Some(plan) = &model.search {
            // An interaction would undo a monotone effect.
            let mut factors: Vec<Factor> = mains.iter().copied().filter(|factor| !factor.shape.is_monotone()).collect();
            factors.order_by_key(|factor| factor.parent);
            (sweep, bounds) = ForwardSearch { maker: &maker, plan, factors }.run(&mut fit, sweep);
        }
        let (fewest, most) = LAST_SWEEPS.into_inner();
        let settled = fit.settle(2..=((LAST_WORK / sweep.cost) as usize).clamp(fewest, most));
        let (last, convergence) = fit.finish(settled);
        let unexplained = last.unexplained(&cases);
        let Sweep { scales, covariance, .. } = last;
        let moments = Moments { scales: &scales, means: &fit.mean, variances: &covariance.diagonal };
        let (hyperprior, tables, mean) = (fit.scales.integrated(&fit.design, moments), fit.design.tables(), fit.mean);
        let term = |table: &Arc<TermTable>| {
            let factors = table.columns().filter_map(|column| mains.iter().copied().find(|main| main.parent == column));
            Term { factors: factors.collect(), scale: None }
        };
        let found = tables[given..].iter().map(term).collect();

        Ok(Self { unexplained, cases, tables, found, scales, mean, convergence, bounds, covariance, hyperprior })
    }

    /// What turns the log evidence at [`Self::scales`] into that of the whole model. It integrates over the scales,
    /// and pays the prior odds against each table of departures.
    pub fn log_evidence_of_scales(&self) -> f64 {
        let departures =
            self.tables.iter().flat_map(|table| &table.axes).filter(|axis| axis.kind == AxisKind::Departures);
        self.hyperprior.posterior().log_evidence - PRICE_OF_DEPARTURES * departures.count() as f64
    }

    /// How far the weights' mean moves with each of `count` draws of the scales, to first order (Kass and Steffey
    /// 1989). Adding these to draws at [`Self::scales`] gives them the doubt about the scales.
    pub fn shifts_of_scales(&self, count: usize, rng: &mut Stream) -> Vec<Vec<f64>> {
        // The expansion holds the rows' sites fixed. Where the classes nearly separate, the sites follow the scales,
        // which then stretch the log odds and hardly move the boundary, so the expansion is faded out.
        let share = if self.cases.classes() > 2 { SHIFT_OF_CLASSES } else { 1.0 };
        let trust = share * (self.unexplained / NEARLY_GAUSSIAN).min(1.0).powi(2);
        let posterior = self.hyperprior.posterior();
        let mut is_free = Vec::new();
        for table in &self.tables {
            // A monotone term's steps must stay positive.
            is_free.resize(is_free.len() + table.directions() * outputs(self.cases.classes()), !table.is_monotone());
        }
        let shift = |_| {
            let mut slope = vec![0.0; self.mean.len()];
            for (pool, change) in self.hyperprior.pools.iter().zip(posterior.deviations(rng)) {
                pool.weights
                    .iter()
                    .for_each(|&at| slope[at] = 2.0 * trust * change * self.mean[at] / self.scales[at].powi(2));
            }
            self.covariance
                .times(&slope)
                .into_iter()
                .zip(&is_free)
                .map(|(by, &is_free)| by * f64::from(is_free))
                .collect()
        };
        (0..count).map(shift).collect()
    }

    pub fn design(&self) -> Design<'_> {
        Design::new(&self.cases, self.tables.iter().cloned())
    }

    pub fn has_monotone_term(&self) -> bool {
        self.tables.iter().any(|table| table.is_monotone())
    }

    /// About the work of one of the sampler's steps, as in [`crate::infer::LogDensity::cost`].
    pub fn gradient_cost(&self) -> f64 {
        let (outputs, completions) = (outputs(self.cases.classes()) as f64, self.cases.chances.len());
        let look_ups = (0.5 + 0.2 * outputs) * (completions * (self.tables.len() + 4)) as f64;
        let mixtures = (12.0 + 12.0 * outputs) * (completions - self.cases.len()) as f64;
        look_ups + mixtures + 0.01 * self.covariance.bytes() as f64 + 30.0 * self.mean.len() as f64
    }

    pub fn bytes(&self) -> usize {
        self.cases.bytes() + self.covariance.bytes()
    }

    /// Deviations of the Gaussian from its mean, a column for each of `count`. The noise of each `count` weights is
    /// made orthogonal, so a small model's deviations have exactly its covariance.
    pub fn deviations(&self, count: usize, rng: &mut Stream) -> Matrix {
        let mut noise = vec![0.0; self.mean.len() * count];
        fill_normal(rng, &mut noise);
        vectorised(
            #[inline(always)]
            || {
                for square in noise.chunks_mut(count * count) {
                    for start in (0..square.len()).step_by(count) {
                        let (earlier, rest) = square.split_at_mut(start);
                        let row = &mut rest[..count];
                        for other in earlier.chunks_exact(count) {
                            add_scaled(row, -dot(row, other) / count as f64, other);
                        }
                        let stretch = (count as f64 / dot(row, row)).sqrt();
                        row.iter_mut().for_each(|z| *z *= stretch);
                    }
                }
            },
        );
        self.covariance.colour(view(&noise, count).t())
    }
}

fn check_size(table: &TermTable, name: impl Fn(usize) -> String) -> Result<()> {
    if table.axes.iter().map(|axis| axis.basis.levels() as f64).product::<f64>() <= limits::TERM_CELLS as f64 {
        return Ok(());
    }
    let term = table.columns().map(name).collect::<Vec<_>>().join(" * ");
    Err(Error::limit(format!("the term `{term}` passes the limit of {} cells", limits::TERM_CELLS))
        .help("an interaction has a cell for each combination of its variables' states, so use fewer of either"))
}

fn check_work(design: &Design) -> Result<()> {
    let (weights, sites) = (design.dim(), design.cases.chances.len().saturating_mul(design.outputs));
    let (size, what, limit) = match weights > limits::PARAMETERS {
        true => (weights, "weights", limits::PARAMETERS),
        false => (sites, "distinct rows times classes", limits::LOGISTIC_SITES),
    };
    if size <= limit {
        return Ok(());
    }
    Err(Error::limit(format!("the logistic table has {size} {what}, past the limit of {limit}"))
        .help("use fewer terms, states or classes, or a family such as `naive_bayes()`"))
}
