//! Predicting any row, whatever is not known of it.
//!
//! Cells that are missing or unknown are averaged over under the model of the features, and so is whether an unknown
//! one would have been missing. A new label is exchangeable with the labels that were seen, so it is equally likely to
//! act as any of them. That doubt is about a parameter, and so it widens the interval: each draw takes one label.

use bnql_base::diagnostic::Result;

use bnql_base::random::{strata, stream};
use bnql_model::data::{MISSING, NEW, is_state};
use bnql_model::ir::{Kind, Network};

use super::policy::{NEW_LABEL_WAYS, NEW_LABELS};
use super::{Forecaster, LogisticFit, RowDraws};
use crate::eliminate::impute::{Completions, Imputer, Ways};
use crate::eliminate::product::RowScratch;
use crate::grid::Grid;
use crate::predict::lanes::{centre, mean};
use crate::tables::TablePosterior;

/// Every row gets the same points, so the difference between two like rows has little Monte Carlo error.
const SEED: u64 = 0;

pub struct RowPredictor<'a> {
    pub network: &'a Network,
    pub parents: &'a [usize],
    pub forecaster: Forecaster<'a>,
    pub imputer: Imputer<'a>,
    ways: Ways,
}

/// One thread's buffers. The caller writes a row's codes, and reads its result.
#[derive(Default)]
pub struct RowBuffers {
    /// By node. The indicators are states or [`MISSING`], and a feature may have any code.
    pub codes: Vec<u16>,
    pub means: Vec<f64>,
    /// Class by draw.
    pub draws: Vec<f64>,
    pub imputing: RowScratch,
    row: Vec<u16>,
    one: RowDraws,
}

/// The cells of a row that hold no state, by position among the target's parents.
struct Unfilled {
    open: Vec<usize>,
    /// The nodes of the open ones.
    wanted: Vec<usize>,
    new: Vec<usize>,
}

impl<'a> RowPredictor<'a> {
    /// Uses about `draws` of the table's draws. `tables` are those of the features.
    pub fn new(
        network: &'a Network,
        tables: &'a [TablePosterior],
        fit: &'a LogisticFit,
        draws: usize,
        ways: Ways,
    ) -> Self {
        let target = network.target().expect("a logistic table is the target's");
        let (forecaster, imputer) = (Forecaster::new(fit, draws), Imputer::new(network, target, tables));
        Self { network, parents: network.parents(target), forecaster, imputer, ways }
    }

    /// Sets the means, and the draws if they are wanted or come free. Returns whether the completions were a sample, or
    /// none if the row is impossible.
    pub fn predict(&self, buffers: &mut RowBuffers, with_draws: bool) -> Result<Option<bool>> {
        let Unfilled { open, wanted, new } = self.unfilled(buffers);
        let RowBuffers { codes, means, draws, imputing, row, one } = buffers;
        means.clear();
        means.resize(self.forecaster.classes(), 0.0);
        draws.clear();
        if self.ways.listed(self.network, &wanted).is_some() {
            let completions = self.imputer.complete(codes, &wanted, self.ways, SEED, imputing)?;
            if completions.weights.is_empty() {
                return Ok(None);
            }
            *means = self.in_every_draw(row, (&open, &completions), &new, one, draws);
            return Ok(Some(false));
        }
        let count = self.forecaster.pairs(self.ways.sampled);
        if !self.imputer.draw(codes, &wanted, count, SEED, imputing)? {
            return Ok(None);
        }
        let mut drawn: Vec<&[u16]> = vec![&[]; row.len()];
        open.iter().zip(&wanted).for_each(|(&place, &node)| drawn[place] = &imputing.sample.columns[node]);
        self.labels(&new, count)
            .apply(row, &new, |row, share| self.forecaster.add_paired(row, &drawn, share, means, one));
        if with_draws {
            // Fewer completions show how far the draws spread, and where they lie is known already.
            let few = Completions::of(&imputing.sample, &wanted, count.min(self.ways.enumerated));
            self.in_every_draw(row, (&open, &few), &new, one, draws);
            centre(draws, means);
        }
        Ok(Some(true))
    }

    /// Sets the `draws` to the average over the completions of the `open` places, and returns their means.
    fn in_every_draw(
        &self,
        row: &mut [u16],
        (open, completions): (&[usize], &Completions),
        new: &[usize],
        one: &mut RowDraws,
        draws: &mut Vec<f64>,
    ) -> Vec<f64> {
        let (labels, mut means) = (self.labels(new, completions.weights.len()), vec![0.0; self.forecaster.classes()]);
        let (count, choices) = (self.forecaster.draws(), labels.weights.len());
        for choice in 0..choices {
            new.iter().zip(&labels.states[choice * new.len()..]).for_each(|(&place, &label)| row[place] = label);
            self.forecaster.predict(row, open, completions, one);
            let classes = means.iter_mut().zip(one.probabilities.chunks(count));
            classes.for_each(|(sum, class)| *sum += mean(class) / choices as f64);
            if choice == 0 {
                std::mem::swap(draws, &mut one.probabilities);
                continue;
            }
            for (to, from) in draws.chunks_mut(count).zip(one.probabilities.chunks(count)) {
                (choice..count).step_by(choices).for_each(|draw| to[draw] = from[draw]);
            }
        }
        means
    }

    /// Hands `each` every complete row of the parents' states that the prediction averages over, with its weight.
    pub fn each_completion(&self, buffers: &mut RowBuffers, mut each: impl FnMut(&[u16], f64)) -> Result<()> {
        buffers.row.clear();
        buffers.row.extend(self.parents.iter().map(|&node| buffers.codes[node]));
        if buffers.row.iter().all(|&code| is_state(code)) {
            each(&buffers.row, 1.0);
            return Ok(());
        }
        let Unfilled { open, wanted, new } = self.unfilled(buffers);
        let completions = self.imputer.complete(&buffers.codes, &wanted, self.ways, SEED, &mut buffers.imputing)?;
        self.labels(&new, completions.weights.len()).apply(&mut buffers.row, &new, |row, share| {
            completions.apply(&mut row.to_vec(), &open, |filled, chance| each(filled, share * chance));
        });
        Ok(())
    }

    /// Copies out the parents' codes, and leaves every code that is no state unobserved.
    fn unfilled(&self, RowBuffers { codes, row, .. }: &mut RowBuffers) -> Unfilled {
        row.clear();
        row.extend(self.parents.iter().map(|&node| codes[node]));
        codes.iter_mut().filter(|code| !is_state(**code)).for_each(|code| *code = MISSING);
        // An ordered variable has no label to exchange a new one with, so that is a state which is there but not known.
        let is_new = |&at: &usize| row[at] == NEW && self.network.variable(self.parents[at]).kind == Kind::Labels;
        let (new, open): (Vec<usize>, Vec<usize>) = (0..row.len()).filter(|&at| !is_state(row[at])).partition(is_new);
        Unfilled { wanted: open.iter().map(|&at| self.parents[at]).collect(), open, new }
    }

    /// The known labels that stand in for those at the `new` places, in a row with so many completions.
    fn labels(&self, new: &[usize], completions: usize) -> Completions {
        let grid = Grid::new(new.iter().map(|&at| self.network.size(self.parents[at])));
        let most = (NEW_LABEL_WAYS / completions.max(1)).clamp(NEW_LABELS.0, NEW_LABELS.1);
        let (count, sampled) = (grid.cells().min(most), grid.cells() > most);
        let axis = |axis: usize| strata(&mut stream(SEED, "new labels", axis as u64), count);
        let points: Vec<Vec<f64>> = (0..new.len()).filter(|_| sampled).map(axis).collect();
        let label = |choice: usize, axis: usize| match sampled {
            true => (points[axis][choice] * grid.sizes[axis] as f64) as u16,
            false => grid.state(choice, axis) as u16,
        };
        let states = (0..count * new.len()).map(|at| label(at / new.len(), at % new.len())).collect();
        Completions { states, weights: vec![1.0 / count as f64; count], sampled }
    }
}
