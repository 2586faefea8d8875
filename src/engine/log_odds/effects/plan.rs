//! Which variables and interactions get effects, at which states, and from how many draws and rows.

use std::collections::BTreeSet;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::limits;
use bnql_base::math::normalised;
use bnql_base::math::sort::Order;
use bnql_base::parallel;
use bnql_base::random::index_at;
use bnql_model::data::find_nearest_state;
use rustc_hash::FxHashMap;

use super::boosted;
use super::{Comparison, Question, Reference, sums};
use crate::boosted::policy::INTERACTION_CELLS;
use crate::grid::{Grid, Runs};
use crate::log_odds::model::LogOdds;
use crate::log_odds::population::Population;
use crate::policy::effects as policy;

/// An interaction with less importance than this is rounding error.
const NEGLIGIBLE: f64 = 1e-9;

pub(super) struct EffectPlan {
    /// Each variable, and then each interaction with its importance.
    pub groups: Vec<(Group, Option<f64>)>,
    /// 0 for a fit without uncertainty.
    pub draws: usize,
    /// Where the log odds are no sum of look-ups, the most rows that are predicted.
    pub most_rows: Option<usize>,
}

impl EffectPlan {
    pub fn new(model: &LogOdds, population: &Population, question: Question, log: &Log) -> Result<Self> {
        let (name, classes) = (question.name, model.classes());
        let is_sum = model.intervening().is_none() && (classes == 2 || question.comparison == Comparison::AgainstFirst);
        if let Some(hidden) = model.intervening() {
            let message = format!(
                "the features of `{name}` act through the hidden `{}`, so they all interact; each effect is a mean over \
                 rows, and no interactions are listed through it",
                hidden.name
            );
            log.note("effects-hidden", message);
        }
        let mut references = FxHashMap::default();
        for (variable, span, state) in question.references {
            let feature = model.feature(variable).map_err(|error| error.at(span))?;
            references
                .insert(feature, find_nearest_state(&model.features[feature], state).map_err(|error| error.at(span))?);
        }
        let planner = Planner { model, population, reference: question.reference, references };
        let mut groups: Vec<_> = model.influential().into_iter().map(|it| (planner.variable(it), None)).collect();
        let most_cells = if is_sum { limits::INTERACTION_CELLS } else { limits::INTERACTION_CELLS / 10 };
        let most_cells = if model.is_pooled() { most_cells.min(INTERACTION_CELLS) } else { most_cells };
        groups.extend(planner.interactions(name, most_cells, log));

        let cells: usize = groups.iter().map(|(group, _)| group.grid.cells()).sum();
        let effects = cells.saturating_mul(question.comparison.count(classes));
        if effects > limits::EFFECTS {
            return Err(Error::limit(format!("`{name}` has {effects} effects, past the limit of {}", limits::EFFECTS))
                .help("name one class with `positive`, or give the model fewer variables or states"));
        }
        let (draws, most_rows) = if is_sum {
            let work: f64 = groups.iter().map(|(group, _)| sums::work(model, group)).sum();
            let (fewest, most) = policy::DRAWS;
            (((policy::WORK / work) as usize).clamp(fewest, most), None)
        } else {
            let (draws, (fewest, most)) = (policy::DRAWS.0, policy::ROWS);
            // Predicting a row adds up a number for each feature and class, several at a time, and takes exponentials.
            let work = (cells * draws * classes) as f64
                * (1.0 + 4.0 * f64::from(model.is_pooled()) + model.features.len() as f64 / 16.0);
            (draws, Some(((4.0 * policy::WORK / work) as usize).clamp(fewest, most)))
        };
        let own_draws = match &model.parts[..] {
            [only] if only.fit.target.draw_count().is_none() => only.fit.draw_count(),
            _ => None,
        };
        let draws = if model.is_certain() { 0 } else { draws.min(own_draws.unwrap_or(usize::MAX)) };
        Ok(Self { groups, draws, most_rows })
    }
}

struct Planner<'a> {
    model: &'a LogOdds<'a>,
    population: &'a Population<'a>,
    reference: Reference,
    /// The states that were named, by feature.
    references: FxHashMap<usize, usize>,
}

impl Planner<'_> {
    fn interactions(&self, name: &str, most_cells: usize, log: &Log) -> Vec<(Group, Option<f64>)> {
        let mut found = if self.model.is_pooled() {
            self.pooled_interactions(most_cells)
        } else {
            sums::interactions(self.model, self.population)
        };
        found.retain(|&(_, importance)| importance > NEGLIGIBLE);
        found.order_descending(|it| it.1);
        let (all, most) = (found.len(), limits::INTERACTIONS);
        if all > most {
            log.note("effects-shortened", format!("only the {most} largest interactions of `{name}` are listed"));
            found.truncate(most);
        }
        let group = |(features, importance): (Vec<usize>, f64)| {
            let grain = sums::grain(self.model, &self.model.parts, &features);
            let (cells, group) =
                (grain.iter().map(|runs| runs.0.len()).product::<usize>(), self.group(&features, grain, most_cells));
            if cells > most_cells {
                let message = format!(
                    "an interaction of `{name}` with over {most_cells} combinations of states is listed at some of them only"
                );
                log.note("effects-shortened", message);
            }
            (group, Some(importance))
        };
        found.into_iter().map(group).collect()
    }

    /// The members of a stack may cancel or add up, so an interaction's importance is that of their sum.
    fn pooled_interactions(&self, most_cells: usize) -> Vec<(Vec<usize>, f64)> {
        let (model, rows) = (self.model, self.population.patterns());
        let sets: BTreeSet<Vec<usize>> = model.parts.iter().flat_map(|part| sums::interacting(model, part)).collect();
        parallel::map(sets, |features| {
            let group = self.group(&features, sums::grain(model, &model.parts, &features), most_cells);
            let mean = sums::surface(model, self.population, &group, 0, 0).mean;
            (features, importance(&group.grid, mean, boosted::counts(model, &group, rows)))
        })
    }

    fn variable(&self, feature: usize) -> Group {
        self.group(&[feature], vec![Runs::new(self.model.features[feature].size(), 0, |_| false)], usize::MAX)
    }

    fn group(&self, features: &[usize], grain: Vec<Runs>, most_cells: usize) -> Group {
        let mut sizes: Vec<usize> = grain.iter().map(|runs| runs.0.len()).collect();
        while sizes.iter().product::<usize>() > most_cells {
            *sizes.iter_mut().max().expect("a group has a variable") -= 1;
        }
        Group::new(features.iter().zip(grain).zip(sizes).map(|((&it, runs), size)| self.axis(it, runs, size)).collect())
    }

    /// `size` of the runs, with the reference's: evenly spaced if they have an order, and otherwise the commonest.
    fn axis(&self, feature: usize, runs: Runs, size: usize) -> GroupAxis {
        let by_rows = |counts: &[f64]| {
            let mut order: Vec<usize> = (0..counts.len()).collect();
            order.order_descending(|&at| counts[at]);
            order
        };
        let (counts, all) = (self.population.counts(feature), runs.0.len());
        let state = match (self.references.get(&feature), self.reference, self.model.features[feature].bins()) {
            (Some(&state), ..) => state,
            (_, Reference::Commonest, _) => self.population.commonest(feature, &counts),
            (_, Reference::Usual, bins @ 1..) => index_at(0.5 - 1e-9, counts[..bins].iter().copied()),
            (_, Reference::Usual | Reference::First, _) => 0,
        };
        let reference = runs.place(state).unwrap_or(0);
        let mut kept: Vec<usize> = match size < all && self.model.ordered_states(feature) > 0 {
            true => (0..size).map(|step| step * (all - 1) / (size - 1)).collect(),
            false => by_rows(&runs.totals(&counts))[..size].into(),
        };
        if let Some(nearest) = kept.iter_mut().min_by_key(|place| place.abs_diff(reference)) {
            *nearest = reference;
        }
        kept.sort_unstable();
        let reference = kept.partition_point(|&place| place < reference);
        GroupAxis { feature, runs: Runs(kept.into_iter().map(|place| runs.0[place].clone()).collect()), reference }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Group {
    pub axes: Vec<GroupAxis>,
    pub grid: Grid,
}

#[derive(Debug, Clone)]
pub(super) struct GroupAxis {
    pub feature: usize,
    /// All of its states, or in a large interaction some of them.
    pub runs: Runs,
    /// The place of the run that holds the reference.
    pub reference: usize,
}

/// A group's mean log odds over the rows, cell by comparison.
pub(super) struct Surface {
    pub mean: Vec<f64>,
    /// Empty where the fit has no uncertainty.
    pub draws: Vec<Vec<f64>>,
}

impl Group {
    pub fn new(axes: Vec<GroupAxis>) -> Self {
        Self { grid: Grid::new(axes.iter().map(|axis| axis.runs.0.len())), axes }
    }

    /// With every run of each feature, and the first as the reference.
    pub fn whole(features: &[usize], runs: Vec<Runs>) -> Self {
        Self::new(features.iter().zip(runs).map(|(&feature, runs)| GroupAxis { feature, runs, reference: 0 }).collect())
    }

    pub fn features(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.feature).collect()
    }

    /// The feature's first state along each axis, in one cell.
    pub fn states(&self, cell: usize) -> impl Iterator<Item = usize> + '_ {
        self.grid.states(cell).zip(&self.axes).map(|(place, axis)| axis.runs.0[place].start)
    }

    /// Turns log odds into effects, by taking the reference's from every state's along each axis in turn.
    pub fn contrast(&self, values: &mut [f64]) {
        for (index, axis) in self.axes.iter().enumerate() {
            let weights: Vec<f64> = (0..axis.runs.0.len()).map(|place| f64::from(place == axis.reference)).collect();
            self.grid.centre(values, index, &weights);
        }
    }

    /// Whether a cell's effect is zero by definition.
    pub fn is_at_reference(&self, cell: usize) -> bool {
        self.grid.states(cell).zip(&self.axes).any(|(place, axis)| place == axis.reference)
    }
}

/// The sd over the rows of a table of log odds against the first class, once what fewer of its variables explain is
/// taken out. With several classes, the variance is the mean over all pairs of them. Infinite cells are left out.
pub(super) fn importance(grid: &Grid, mut values: Vec<f64>, mut counts: Vec<f64>) -> f64 {
    let comparisons = values.len() / grid.cells();
    for (cell, count) in values.chunks_mut(comparisons).zip(&mut counts) {
        if !cell.iter().all(|value| value.is_finite()) {
            cell.fill(0.0);
            *count = 0.0;
        }
    }
    for axis in 0..grid.sizes.len() {
        grid.centre(&mut values, axis, &normalised(grid.marginal(&counts, &[axis])));
    }
    let over_pairs = |cell: &[f64]| {
        let (sum, squares) = (cell.iter().sum::<f64>(), cell.iter().map(|value| value * value).sum::<f64>());
        2.0 * (squares - sum * sum / (comparisons + 1) as f64) / comparisons as f64
    };
    values.chunks(comparisons).zip(normalised(counts)).map(|(cell, share)| share * over_pairs(cell)).sum::<f64>().sqrt()
}
