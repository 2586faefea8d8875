//! The prequential score when missing cells leave the counts uncertain.
//!
//! This is sequential imputation (Kong, Liu and Wong 1994) with resampling: a particle is one way of filling the
//! missing cells so far, kept as counts. Now and then a Gibbs sweep fills all the earlier missing cells afresh. The
//! estimate has a bias that falls with the number of particles, so two sizes are run, and the bias that they imply is
//! part of the error.

use bnql_base::cancel::checkpoint;
use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::math::vector::{ln, vectorised};
use bnql_base::math::{effective_size, log_sum_exp, mean, softmax, variance};
use bnql_base::random::{Stream, choose, log_dirichlet, stream, systematic};
use bnql_model::data::{MISSING, Rows};
use bnql_model::ir::Network;
use rand::RngExt;
use rustc_hash::FxHashMap;

use super::Scorer;
use super::prequential::Tally;
use crate::dirichlet::for_each_row;
use crate::eliminate::{Plan, Workspace};
use crate::infer::Meter;
use crate::learn::Score;
use crate::learn::score::Estimator;
use crate::policy::scores::{FEWEST_ORDERS, PARTICLE_GROWTH, PARTICLE_RUNS, SWEEP_SPACING};
use crate::run::Context;

/// The most counts that the particles of one run hold between them.
const HELD_COUNTS: f64 = 2e7;

pub(super) fn score(
    context: Context,
    scorer: &Scorer,
    network: &Network,
    order: &(dyn Fn(u64) -> Rows + Sync),
    seed: u64,
) -> Result<Score> {
    if scorer.rows.is_weighted() {
        return Err(Error::new("the prequential score of incomplete rows takes them one whole row at a time, so it cannot use sampling weights")
            .help("choose other scores with `by`, such as `supervised`"));
    }
    if scorer.rows.total().saturating_mul(network.nodes().len() as u64) > limits::PARTICLE_CELLS {
        let limit = limits::PARTICLE_CELLS;
        return Err(Error::limit(format!(
            "the prequential score of incomplete rows has a limit of {limit} table cells"
        ))
        .help("choose other scores with `by`, or score a part of the table with `rows`"));
    }
    let first = Sequence::new(network, &order(0))?;
    let runs: Vec<u64> = (0..scorer.orders.map_or(PARTICLE_RUNS, |orders| orders.max(FEWEST_ORDERS)) as u64).collect();
    let round = |particles: usize| {
        let work = first.work * particles as f64;
        Meter::plan(&context, work * runs.len() as f64);
        context.each(&runs, |context, &run| {
            let own = scorer.orders.map(|_| Sequence::new(network, &order(run))).transpose()?;
            let rng = &mut stream(seed, "particles", (particles as u64) << 32 | run);
            let value = Filter::new(network, own.as_ref().unwrap_or(&first), particles).run(rng);
            Meter::advance(&context, work);
            Ok(value)
        })
    };
    let affordable = (scorer.budget / (first.work * runs.len() as f64)).min(HELD_COUNTS / network.total_cells() as f64);
    let mut particles = ((affordable / 5.0) as usize).clamp(1, 8);
    let averaged = scorer.orders.unwrap_or(PARTICLE_RUNS);
    let mut coarse = round(particles)?;
    loop {
        particles *= PARTICLE_GROWTH;
        let fine = round(particles)?;
        let changes: Vec<f64> = fine.iter().zip(&coarse).map(|(fine, coarse)| fine - coarse).collect();
        let bias = mean(&changes) / (PARTICLE_GROWTH - 1) as f64;
        let se = (variance(&fine) / averaged as f64).sqrt().hypot(bias);
        // More particles cannot shrink the spread between orders.
        let reducible = if scorer.orders.is_some() { bias.abs() } else { se };
        if reducible <= scorer.precision || (particles * PARTICLE_GROWTH) as f64 * 1.33 > affordable {
            return Ok(Score {
                se,
                reliable: bias.abs() < 1.0,
                ..Score::new(mean(&fine[..averaged]), Estimator::Particles)
            });
        }
        coarse = fine;
    }
}

/// The rows in order, each with the plan for its missing cells.
struct Sequence {
    states: Vec<u16>,
    plan_of: Vec<u32>,
    plans: Vec<Plan>,
    /// The work of one particle's pass.
    work: f64,
}

impl Sequence {
    fn new(network: &Network, rows: &Rows) -> Result<Self> {
        let mut sequence = Self { states: Vec::new(), plan_of: Vec::new(), plans: Vec::new(), work: 0.0 };
        let mut known: FxHashMap<Vec<bool>, usize> = FxHashMap::default();
        let keep: Vec<usize> = network.target().into_iter().collect();
        for_each_row(network, rows, |row, weight, _| {
            let next = known.len();
            let index = *known.entry(row.iter().map(|&state| state == MISSING).collect()).or_insert(next);
            if index == next {
                sequence.plans.push(Plan::for_query(network, |node| row[node] != MISSING, &keep)?);
            }
            for _ in 0..weight as u64 {
                sequence.states.extend(row);
                sequence.plan_of.push(index as u32);
                let passes = if row.contains(&MISSING) { 6.0 } else { 1.0 };
                sequence.work += passes * (30 + 3 * sequence.plans[index].cells() + 6 * row.len()) as f64;
            }
            Ok(())
        })?;
        sequence.work += 50.0 * network.total_cells() as f64 * (sequence.plan_of.len() as f64).log(SWEEP_SPACING);
        Ok(sequence)
    }
}

/// Arrays over cells or table rows hold one number for each particle, side by side.
struct Filter<'a> {
    network: &'a Network,
    sequence: &'a Sequence,
    particles: usize,
    /// The prior plus the rows that needed no filling, which all particles share.
    shared: Tally,
    counts: Vec<f64>,
    totals: Vec<f64>,
    workspace: Workspace,
}

impl<'a> Filter<'a> {
    fn new(network: &'a Network, sequence: &'a Sequence, particles: usize) -> Self {
        let shared = Tally::new(network);
        let (counts, totals) = (vec![0.0; shared.counts.len() * particles], vec![0.0; shared.totals.len() * particles]);
        Self { network, sequence, particles, shared, counts, totals, workspace: Workspace::default() }
    }

    fn run(&mut self, rng: &mut Stream) -> f64 {
        let (particles, target) = (self.particles, self.network.target().unwrap_or(0));
        let (mut score, mut log_weights) = (0.0, vec![0.0; particles]);
        let (mut filled, mut next_sweep) = (Vec::new(), 4.0);
        for index in 0..self.sequence.plan_of.len() {
            checkpoint();
            let by_class = self.predict(index, None);
            let weighted = |row: &[f64]| row.iter().zip(&log_weights).map(|(a, b)| a + b).collect::<Vec<f64>>();
            let by_class_weighted: Vec<Vec<f64>> = by_class.chunks(particles).map(weighted).collect();
            match self.row(index)[target] {
                MISSING => {
                    let any = |particle: usize| {
                        log_sum_exp(&by_class_weighted.iter().map(|row| row[particle]).collect::<Vec<_>>())
                    };
                    log_weights = (0..particles).map(any).collect();
                }
                class => {
                    log_weights.clone_from(&by_class_weighted[usize::from(class)]);
                    score += log_sum_exp(&log_weights) - log_sum_exp(&by_class_weighted.concat());
                }
            }
            if self.absorb(index, &by_class, rng) {
                filled.push(index);
            }
            if effective_size(&log_weights) < 0.5 * particles as f64 {
                self.resample(&softmax(&log_weights), rng);
                log_weights.fill(0.0);
            }
            if index as f64 >= next_sweep {
                next_sweep *= SWEEP_SPACING;
                self.sweep(&filled, rng);
            }
        }
        score
    }

    fn row(&self, index: usize) -> &'a [u16] {
        let width = self.network.nodes().len();
        &self.sequence.states[index * width..][..width]
    }

    fn plan(&self, index: usize) -> &'a Plan {
        &self.sequence.plans[self.sequence.plan_of[index] as usize]
    }

    /// log p(class, the row's features), class by particle: under `log_theta`, or else given the counts.
    fn predict(&mut self, index: usize, log_theta: Option<&[f64]>) -> Vec<f64> {
        let (row, plan, particles) = (self.row(index), self.plan(index), self.particles);
        let load = |factor: usize, offset: usize, out: &mut [f64]| {
            let factor = &plan.factors()[factor];
            let cell = self.network.cells(factor.node).start + factor.base(|member| row[member].into()) + offset;
            if let Some(log_theta) = log_theta {
                return out.copy_from_slice(&log_theta[cell * particles..][..particles]);
            }
            let at = self.shared.row_of[cell] as usize;
            let (count, total) = (self.shared.counts[cell], self.shared.totals[at]);
            let own = self.counts[cell * particles..].iter().zip(&self.totals[at * particles..]);
            vectorised(
                #[inline(always)]
                || {
                    for (out, (own_count, own_total)) in out.iter_mut().zip(own) {
                        *out = ln((count + own_count) / (total + own_total));
                    }
                },
            );
        };
        plan.forward(particles, &mut self.workspace, load).to_vec()
    }

    /// After [`Self::predict`], fills the row's missing cells for each particle and counts it. Returns whether it had
    /// any.
    fn absorb(&mut self, index: usize, by_class: &[f64], rng: &mut Stream) -> bool {
        let (network, plan, particles) = (self.network, self.plan(index), self.particles);
        let (mut row, target) = (self.row(index).to_vec(), network.target().unwrap_or(0));
        let is_unlabelled = row[target] == MISSING;
        let learned = || plan.factors().iter().map(|factor| factor.node).filter(|&node| network.is_dirichlet(node));
        let cell_of =
            |node: usize, row: &[u16]| network.cells(node).start + network.cell(node, |member| row[member].into());
        if !is_unlabelled && plan.summed().next().is_none() {
            for cell in learned().map(|node| cell_of(node, &row)) {
                self.shared.counts[cell] += 1.0;
                self.shared.totals[self.shared.row_of[cell] as usize] += 1.0;
            }
            return false;
        }
        for particle in 0..particles {
            if is_unlabelled {
                let logs: Vec<f64> = by_class[particle..].iter().copied().step_by(particles).collect();
                row[target] = choose(rng, softmax(&logs).into_iter()) as u16;
            }
            plan.sample(&self.workspace, particle, rng, &mut row);
            for cell in learned().map(|node| cell_of(node, &row)) {
                self.counts[cell * particles + particle] += 1.0;
                self.totals[self.shared.row_of[cell] as usize * particles + particle] += 1.0;
            }
        }
        true
    }

    fn resample(&mut self, weights: &[f64], rng: &mut Stream) {
        let parents: Vec<usize> = systematic(rng.random(), weights, self.particles).collect();
        let mut old = vec![0.0; self.particles];
        for values in self.counts.chunks_mut(self.particles).chain(self.totals.chunks_mut(self.particles)) {
            old.copy_from_slice(values);
            values.iter_mut().zip(&parents).for_each(|(value, &parent)| *value = old[parent]);
        }
    }

    /// Draws each particle's tables given its counts, and then its missing cells given those tables.
    fn sweep(&mut self, filled: &[usize], rng: &mut Stream) {
        if filled.is_empty() {
            return;
        }
        let (network, particles) = (self.network, self.particles);
        let mut log_theta = vec![0.0; self.counts.len()];
        for node in 0..network.nodes().len() {
            let (mut alphas, mut logs) = (vec![0.0; network.size(node)], vec![0.0; network.size(node)]);
            for first in network.cells(node).step_by(alphas.len()) {
                for particle in 0..particles {
                    let at = |state: usize| (first + state) * particles + particle;
                    (0..alphas.len())
                        .for_each(|state| alphas[state] = self.shared.counts[first + state] + self.counts[at(state)]);
                    if network.is_known(node) {
                        logs.iter_mut().zip(&alphas).for_each(|(log, p)| *log = p.ln());
                    } else {
                        log_dirichlet(rng, &alphas, &mut logs);
                    }
                    logs.iter().enumerate().for_each(|(state, &log)| log_theta[at(state)] = log);
                }
            }
        }
        self.counts.fill(0.0);
        self.totals.fill(0.0);
        for &index in filled {
            let by_class = self.predict(index, Some(&log_theta));
            self.absorb(index, &by_class, rng);
        }
    }
}
