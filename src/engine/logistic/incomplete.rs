//! Predicting any row, whatever is not known of it.
//!
//! Cells that are missing or unknown are averaged over under the model of the features, and so is whether an unknown
//! one would have been missing. A new label is exchangeable with the labels that were seen, so it is equally likely to
//! act as any of them. That doubt is about a parameter, and so it widens the interval: each draw takes one label.

use bnql_base::diagnostic::Result;
use bnql_base::math::vector::add_scaled;
use bnql_base::random::{strata, stream};
use bnql_model::data::{MISSING, NEW, is_state};
use bnql_model::ir::{Kind, Network};

use super::policy::{NEW_LABEL_WAYS, NEW_LABELS};
use super::{Forecaster, LogisticFit, RowDraws};
use crate::eliminate::impute::{Completions, Imputer, Ways};
use crate::eliminate::product::RowScratch;
use crate::grid::Grid;
use crate::tables::TablePosterior;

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

/// The ways to fill a row, by position among the target's parents.
struct Filling {
    open: Vec<usize>,
    completions: Completions,
    new: Vec<usize>,
    labels: Completions,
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

    /// Sets the means and the draws, and returns whether the completions were a sample. None if the row is impossible.
    pub fn predict(&self, buffers: &mut RowBuffers) -> Result<Option<bool>> {
        let Some(Filling { open, completions, new, labels }) = self.fill(buffers)? else { return Ok(None) };
        let RowBuffers { means, draws, row, one, .. } = buffers;
        let (count, choices) = (self.forecaster.draws(), labels.weights.len());
        means.clear();
        for choice in 0..choices {
            new.iter().zip(&labels.states[choice * new.len()..]).for_each(|(&place, &label)| row[place] = label);
            self.forecaster.predict(row, &open, &completions, one);
            let own: Vec<f64> = one.probabilities.chunks(count).map(|class| ndarray::aview1(class).sum()).collect();
            means.resize(own.len(), 0.0);
            add_scaled(means, 1.0 / (count * choices) as f64, &own);
            if choice == 0 {
                std::mem::swap(draws, &mut one.probabilities);
                continue;
            }
            for (to, from) in draws.chunks_mut(count).zip(one.probabilities.chunks(count)) {
                (choice..count).step_by(choices).for_each(|draw| to[draw] = from[draw]);
            }
        }
        Ok(Some(completions.sampled))
    }

    /// Hands `each` every complete row of the parents' states that the prediction averages over, with its weight.
    pub fn each_completion(&self, buffers: &mut RowBuffers, mut each: impl FnMut(&[u16], f64)) -> Result<()> {
        buffers.row.clear();
        buffers.row.extend(self.parents.iter().map(|&node| buffers.codes[node]));
        if buffers.row.iter().all(|&code| is_state(code)) {
            each(&buffers.row, 1.0);
            return Ok(());
        }
        let Some(Filling { open, completions, new, labels }) = self.fill(buffers)? else { return Ok(()) };
        labels.apply(&mut buffers.row, &new, |row, share| {
            completions.apply(&mut row.to_vec(), &open, |filled, chance| each(filled, share * chance));
        });
        Ok(())
    }

    fn fill(&self, RowBuffers { codes, imputing, row, .. }: &mut RowBuffers) -> Result<Option<Filling>> {
        row.clear();
        row.extend(self.parents.iter().map(|&node| codes[node]));
        codes.iter_mut().filter(|code| !is_state(**code)).for_each(|code| *code = MISSING);
        // An ordered variable has no label to exchange a new one with, so that is a state which is there but not known.
        let is_new = |&at: &usize| row[at] == NEW && self.network.variable(self.parents[at]).kind == Kind::Labels;
        let (new, open): (Vec<usize>, Vec<usize>) = (0..row.len()).filter(|&at| !is_state(row[at])).partition(is_new);
        let wanted: Vec<usize> = open.iter().map(|&at| self.parents[at]).collect();
        // Every row gets the same stream, so the difference between two like rows has little Monte Carlo error.
        let rng = &mut stream(0, "completions", 0);
        let completions = self.imputer.complete(codes, &wanted, self.ways, rng, imputing)?;
        let Some(afforded) = NEW_LABEL_WAYS.checked_div(completions.weights.len()) else { return Ok(None) };
        let sizes: Vec<usize> = new.iter().map(|&at| self.network.size(self.parents[at])).collect();
        let (grid, most) = (Grid::new(sizes), afforded.clamp(NEW_LABELS.0, NEW_LABELS.1));
        let (count, sampled) = (grid.cells().min(most), grid.cells() > most);
        let points: Vec<Vec<f64>> = new.iter().filter(|_| sampled).map(|_| strata(rng, count)).collect();
        let label = |choice: usize, axis: usize| match sampled {
            true => (points[axis][choice] * grid.sizes[axis] as f64) as u16,
            false => grid.state(choice, axis) as u16,
        };
        let states = (0..count * new.len()).map(|at| label(at / new.len(), at % new.len())).collect();
        let labels = Completions { states, weights: vec![1.0 / count as f64; count], sampled };
        Ok(Some(Filling { open, completions, new, labels }))
    }
}
