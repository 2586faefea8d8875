//! Whether the columns of new rows are distributed as those of the training rows were, and what any change does.

use bnql_base::diagnostic::Log;
use bnql_base::math::normalised;
use bnql_base::math::sort::Order;
use bnql_base::random::{choose, index_at, mix, stream};
use bnql_model::data::{Block, MISSING, is_state};
use bnql_model::ir::Variable;
use rand::RngExt;
use rustc_hash::FxHashMap;

use super::Predictor;
use crate::fit::Fit;
use crate::policy::drift::{COLUMNS_TOLD, FEWEST_ROWS, LEAST_DISTANCE, SAMPLED_ROWS, SIGNIFICANCE};

/// A random sample of the new rows, gathered as they stream by.
#[derive(Default)]
pub struct Drift {
    /// By column.
    sample: Vec<Vec<u16>>,
    /// A row is in the sample while its hash has this many leading zeros.
    zeros: u32,
    hashes: Vec<u64>,
}

impl Drift {
    pub fn see(&mut self, block: &Block) {
        self.sample.resize(block.columns.len(), Vec::new());
        for (row, &origin) in block.origins.iter().enumerate() {
            let hash = mix(0, origin as u64);
            if hash.leading_zeros() >= self.zeros {
                self.hashes.push(hash);
                self.sample.iter_mut().zip(&block.columns).for_each(|(own, column)| own.push(column[row]));
            }
        }
        while self.hashes.len() > SAMPLED_ROWS {
            self.zeros += 1;
            for column in &mut self.sample {
                let mut hashes = self.hashes.iter();
                column.retain(|_| hashes.next().is_some_and(|hash| hash.leading_zeros() >= self.zeros));
            }
            self.hashes.retain(|hash| hash.leading_zeros() >= self.zeros);
        }
    }

    /// `positive` is the class to speak of, if there is one.
    pub fn report(&self, fit: &Fit, predictor: &Predictor, positive: Option<usize>, table: &str, log: &Log) {
        if self.hashes.len() < FEWEST_ROWS {
            return;
        }
        let trained = training_counts(fit, predictor);
        let change =
            |column: usize| Change::of(predictor.columns[column], trained[column].as_ref()?, &self.sample[column]);
        let moved = predictor
            .features
            .iter()
            .filter_map(|feature| Some((feature, change(feature[0]).filter(Change::is_clear)?)));
        let mut moved: Vec<_> = moved.collect();
        moved.order_descending(|it| it.1.distance());
        let Some(now) = moved.first().and_then(|_| self.mean(predictor, &self.sample)) else { return };
        let mut told = Vec::new();
        for (feature, own) in moved.iter().take(4 * COLUMNS_TOLD) {
            let mut restored = self.sample.clone();
            for &column in *feature {
                change(column).inspect(|it| it.undo(&mut restored[column]));
            }
            let Some(before) = self.mean(predictor, &restored) else { continue };
            let shift = |class: usize| (now[class] - before[class]).abs();
            let class = positive.unwrap_or_else(|| {
                (0..now.len()).fold(0, |most, class| if shift(class) + 1e-9 >= shift(most) { class } else { most })
            });
            let (name, label) = (&own.variable.name, &predictor.query().states[class]);
            told.push((shift(class), format!("{table}: column `{name}` has drifted from the training rows, as {}; that moves the mean probability of {label} from {:.3} to {:.3}", own.description(), before[class], now[class])));
        }
        told.order_descending(|it| it.0);
        told.into_iter().take(COLUMNS_TOLD).for_each(|(_, message)| log.warn("drift", message));
        if let Some(more @ 1..) = moved.len().checked_sub(COLUMNS_TOLD) {
            log.warn("drift", format!("{table}: {more} more of its columns have drifted from the training rows"));
        }
    }

    fn mean(&self, predictor: &Predictor, columns: &[Vec<u16>]) -> Option<Vec<f64>> {
        let rows = self.hashes.len();
        let forecasts = predictor.forecast(columns, rows, false).ok()?;
        Some(
            (0..forecasts.classes())
                .map(|class| (0..rows).map(|row| forecasts.means(row)[class]).sum::<f64>() / rows as f64)
                .collect(),
        )
    }
}

/// For each of the predictor's columns, the training rows in each state and then those that lacked it.
fn training_counts(fit: &Fit, predictor: &Predictor) -> Vec<Option<Vec<f64>>> {
    let mut known: FxHashMap<&str, Vec<(&Variable, Vec<f64>)>> = FxHashMap::default();
    for (_, part) in fit.fitted.networks() {
        let Some(training) = &part.training else { continue };
        for (nodes, counts) in training.margins.iter().filter(|(nodes, _)| nodes.len() == 1) {
            let (variable, missing) = (part.network.variable(nodes[0]), training.rows - counts.iter().sum::<f64>());
            known.entry(&variable.name).or_default().push((variable, [counts, &[missing.max(0.0)][..]].concat()));
        }
    }
    let counts =
        |variable: &&Variable| Some(known.get(&*variable.name)?.iter().find(|it| it.0 == *variable)?.1.clone());
    predictor.columns.iter().map(counts).collect()
}

/// One column's shares of its states and then of missing cells, in training and now.
struct Change<'a> {
    variable: &'a Variable,
    before: Vec<f64>,
    now: Vec<f64>,
    /// The variance that chance gives the difference in a share p, over p (1 − p).
    noise: f64,
}

impl<'a> Change<'a> {
    /// New labels and absent columns have warnings of their own, and are left out.
    fn of(variable: &'a Variable, trained: &[f64], cells: &[u16]) -> Option<Self> {
        let mut counts = vec![0.0; trained.len()];
        cells.iter().filter_map(|&code| place(variable, code)).for_each(|at| counts[at] += 1.0);
        let (old, new) = (trained.iter().sum::<f64>(), counts.iter().sum::<f64>());
        (old > 0.0 && new >= FEWEST_ROWS as f64).then(|| Self {
            variable,
            before: normalised(trained.into()),
            now: normalised(counts),
            noise: 1.0 / old + 1.0 / new,
        })
    }

    /// The share of ordered states, in training and now.
    fn ordered_shares(&self) -> [f64; 2] {
        [&self.before, &self.now].map(|shares| shares[..self.variable.ordered_states()].iter().sum::<f64>().max(1e-12))
    }

    /// The sets of states that are compared: each label, the missing cells, and the ordered states up to each. The last
    /// are scaled to the lesser of their two totals, so that more blanks do not read as other numbers.
    fn sets(&self) -> impl Iterator<Item = (usize, f64, f64)> + '_ {
        let (ordered, [was, is]) = (self.variable.ordered_states(), self.ordered_shares());
        (0..self.now.len()).scan((0.0, 0.0), move |sums, at| {
            *sums = (sums.0 + self.before[at] * was.min(is) / was, sums.1 + self.now[at] * was.min(is) / is);
            Some(if at < ordered { (at, sums.0, sums.1) } else { (at, self.before[at], self.now[at]) })
        })
    }

    fn widest(&self) -> (usize, f64, f64) {
        self.sets().max_by(|a, b| (a.1 - a.2).abs().total_cmp(&(b.1 - b.2).abs())).unwrap_or_default()
    }

    fn distance(&self) -> f64 {
        let (_, before, now) = self.widest();
        (before - now).abs()
    }

    fn is_clear(&self) -> bool {
        let (_, before, now) = self.widest();
        let spread =
            (before * (1.0 - before)).max(now * (1.0 - now)).max(0.5 * self.distance() * (1.0 - 0.5 * self.distance()));
        self.distance() >= LEAST_DISTANCE.max(SIGNIFICANCE * (spread * self.noise).sqrt())
    }

    fn description(&self) -> String {
        let ((at, before, now), variable) = (self.widest(), self.variable);
        let what = match (variable.states.get(at), variable.cuts().and_then(|cuts| cuts.get(at))) {
            (None, _) => "missing".into(),
            (_, Some(cut)) => format!("below {cut}"),

            (Some(state), _) if at > 0 && at < variable.ordered_states() => format!("`{state}` or lower"),
            (Some(state), _) => format!("`{state}`"),
        };
        let [was, is] = self.ordered_shares();
        let (whole, of) = if at < variable.ordered_states() { (was.min(is), "values") } else { (1.0, "cells") };
        format!("{:.0}% of its {of} are {what}, against {:.0}%", 100.0 * now / whole, 100.0 * before / whole)
    }

    /// Gives the cells their training distribution with as little change as will do. Ordered states keep their ranks.
    fn undo(&self, cells: &mut [u16]) {
        let (ordered, rng) = (self.variable.ordered_states(), &mut stream(0, "drift", 0));
        // The ordered states count as one kind, the first.
        let kinds = |shares: &[f64]| -> Vec<f64> {
            [shares[..ordered].iter().sum()].into_iter().chain(shares[ordered..].iter().copied()).collect()
        };
        let (before, now) = (kinds(&self.before), kinds(&self.now));
        let lacking = before.iter().zip(&now).map(|(before, now)| (before - now).max(0.0));
        for cell in cells {
            let (stays, mut rank): (f64, f64) = (rng.random(), rng.random());
            let Some(at) = place(self.variable, *cell) else { continue };
            let mut kind = (at + 1).saturating_sub(ordered);
            if stays * now[kind] > before[kind] + 1e-12 {
                kind = choose(rng, lacking.clone());
            } else if kind == 0 {
                rank = (self.now[..at].iter().sum::<f64>() + rank * self.now[at]) / now[0];
            }
            let state =
                if kind == 0 { index_at(rank, self.before[..ordered].iter().copied()) } else { ordered + kind - 1 };
            *cell = if state == self.variable.size() { MISSING } else { state as u16 };
        }
    }
}

fn place(variable: &Variable, code: u16) -> Option<usize> {
    if is_state(code) { Some(code.into()) } else { (code == MISSING).then_some(variable.size()) }
}
