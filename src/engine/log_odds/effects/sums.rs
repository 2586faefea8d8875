//! Effects where the log odds are a sum of look-ups. A mean over the rows is then a mean over each look-up's other
//! features, by their counts, and the look-ups that do not read the whole group cancel.

use std::collections::{BTreeMap, BTreeSet};

use bnql_base::math::normalised;
use bnql_base::random;

use super::plan::{Group, Surface, importance};
use crate::grid::Runs;
use crate::log_odds::look_up::LookUp;
use crate::log_odds::model::{LogOdds, Part, coarsening};
use crate::log_odds::population::Population;

/// A look-up that reads all the features of a group, ready to be averaged over its others.
struct Margin<'a> {
    look_up: &'a LookUp<'a>,
    /// For each of its cells, where that falls once the other features are dropped, and its weight there.
    places: Vec<(usize, f64)>,
    size: usize,
    /// The place of each cell of the group, unless the network lacks one of its states.
    picks: Vec<Option<usize>>,
}

impl<'a> Margin<'a> {
    fn all(model: &LogOdds, population: &Population, part: &'a Part<'a>, group: &Group) -> Vec<Self> {
        let features = group.features();
        let margin = |(look_up, axes): (&'a LookUp<'a>, Vec<usize>)| {
            let (kept, places) = look_up.grid.project(&axes);
            let others: Vec<usize> = (0..look_up.nodes.len()).filter(|axis| !axes.contains(axis)).collect();
            let counts = || look_up.coarsen(&population.joint_counts(part, &look_up.nodes));
            let contexts =
                if others.is_empty() { vec![1.0] } else { normalised(look_up.grid.marginal(&counts(), &others)) };
            let weights = look_up.grid.project(&others).1.into_iter().map(|context| contexts[context]);
            let levels: Vec<_> =
                features.iter().zip(&axes).map(|(&it, &axis)| model.levels(part, look_up, axis, it)).collect();
            let pick = |cell: usize| {
                let own = group.states(cell).zip(&levels).map(|(state, levels)| levels[state]);
                Some(kept.cell(own.collect::<Option<Vec<_>>>()?))
            };
            let picks = (0..group.grid.cells()).map(pick).collect();
            Self { look_up, places: places.into_iter().zip(weights).collect(), size: kept.cells(), picks }
        };
        readers(part, &features).map(margin).collect()
    }

    /// Adds `factor` times the mean log odds against the first class to `sums`, which is cell by class.
    fn add(&self, scores: &[f64], factor: f64, sums: &mut [f64]) {
        let comparisons = sums.len() / self.picks.len();
        let mut means = vec![0.0; self.size * comparisons];
        for (cell, &(place, weight)) in scores.chunks(comparisons + 1).zip(&self.places).filter(|(_, it)| it.1 > 0.0) {
            let means = &mut means[place * comparisons..];
            means.iter_mut().zip(&cell[1..]).for_each(|(mean, score)| *mean += weight * (score - cell[0]));
        }
        for (sums, place) in sums.chunks_mut(comparisons).zip(&self.picks).filter_map(|(sums, it)| Some((sums, (*it)?)))
        {
            sums.iter_mut().zip(&means[place * comparisons..]).for_each(|(sum, mean)| *sum += factor * mean);
        }
    }
}

/// The look-ups that read all the features, each with their axes in it.
fn readers<'a>(part: &'a Part<'a>, features: &[usize]) -> impl Iterator<Item = (&'a LookUp<'a>, Vec<usize>)> {
    part.look_ups.iter().flatten().filter_map(move |look_up| {
        let axis = |&feature: &usize| look_up.nodes.iter().position(|&node| part.features[node] == Some(feature));
        Some((look_up, features.iter().map(axis).collect::<Option<_>>()?))
    })
}

/// For each feature of an interaction, the runs of its states that no look-up of them all tells apart.
pub(super) fn grain(model: &LogOdds, parts: &[Part], features: &[usize]) -> Vec<Runs> {
    let runs = |(index, &feature): (usize, &usize)| {
        let of_part =
            |part| readers(part, features).map(move |(it, axes)| model.levels(part, it, axes[index], feature));
        let all: Vec<_> = parts.iter().flat_map(of_part).collect();
        let continues = |state: usize| all.iter().all(|levels| levels[state] == levels[state - 1]);
        Runs::new(model.values[feature], model.ordered_states(feature), continues)
    };
    features.iter().enumerate().map(runs).collect()
}

/// The numbers that one draw of a group's surface reads.
pub(super) fn work(model: &LogOdds, group: &Group) -> f64 {
    let features = group.features();
    let cells =
        |part| readers(part, &features).map(|(it, _)| (it.grid.cells() + group.grid.cells()) as f64).sum::<f64>();
    let read: f64 = model.parts.iter().map(|part| part.weight * cells(part)).sum();
    (read + group.grid.cells() as f64) * model.classes() as f64
}

/// Each network of an average supplies its share of the draws, as it does to a prediction's interval.
pub(super) fn surface(model: &LogOdds, population: &Population, group: &Group, draws: usize, seed: u64) -> Surface {
    let zeros = vec![0.0; group.grid.cells() * (model.classes() - 1)];
    let mut surface = Surface { mean: zeros.clone(), draws: vec![zeros; draws] };
    let (mut reached, mut start) = (0.0, 0);
    for (part, index) in model.parts.iter().zip(0..) {
        reached += part.weight;
        let own = start..((reached * draws as f64).round() as usize).clamp(start, draws);
        start = own.end;
        let mut rng = random::stream(seed, "member", index);
        for margin in Margin::all(model, population, part, group) {
            margin.add(&margin.look_up.mean(), part.weight, &mut surface.mean);
            for (draw, sums) in surface.draws[own.clone()].iter_mut().enumerate() {
                margin.add(&margin.look_up.draw(draw, own.len(), &mut rng), 1.0, sums);
            }
        }
    }
    surface
}

/// The pairs of features that share a look-up, and the triples that make one up, each with its importance.
pub(super) fn interactions(model: &LogOdds, population: &Population) -> Vec<(Vec<usize>, f64)> {
    let mut found = BTreeMap::<Vec<usize>, f64>::new();
    for part in &model.parts {
        let mut own = BTreeSet::new();
        for look_up in part.look_ups.iter().flatten() {
            let mut read = part.features_of(look_up);
            read.retain(|&feature| model.values[feature] > 1);
            read.sort_unstable();
            let pairs = (0..read.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
            own.extend(pairs.map(|(first, second)| vec![read[first], read[second]]));
            own.extend((read.len() == 3).then_some(read));
        }
        for features in own {
            let group = Group::whole(&features, grain(model, std::slice::from_ref(part), &features));
            let mut mean = vec![0.0; group.grid.cells() * (model.classes() - 1)];
            Margin::all(model, population, part, &group)
                .iter()
                .for_each(|it| it.add(&it.look_up.mean(), 1.0, &mut mean));
            let counts = counts(model, part, &group, |nodes| Some(population.joint_counts(part, nodes)));
            *found.entry(features).or_default() +=
                counts.map_or(0.0, |it| part.weight * importance(&group.grid, mean, it));
        }
    }
    found.into_iter().collect()
}

/// The rows in each cell of an interaction, from the `joint` counts of a look-up's nodes. None if the network's
/// states are too coarse to tell.
pub(super) fn counts(
    model: &LogOdds,
    part: &Part,
    group: &Group,
    joint: impl Fn(&[usize]) -> Option<Vec<f64>>,
) -> Option<Vec<f64>> {
    let features = group.features();
    let (look_up, axes) = readers(part, &features).min_by_key(|(look_up, _)| look_up.nodes.len())?;
    // For each of the network's own states, the run that it lies in.
    let mut places = Vec::new();
    for (axis, &own_axis) in group.axes.iter().zip(&axes) {
        let own = coarsening(&model.features[axis.feature], part.fit.network.variable(look_up.nodes[own_axis]));
        let mut of_own = vec![None; look_up.levels[own_axis].len()];
        for (state, own) in own.into_iter().enumerate().filter_map(|(state, own)| Some((state, own?))) {
            let place = axis.runs.place(state);
            if *of_own[own].get_or_insert(place) != place {
                return None;
            }
        }
        places.push(of_own);
    }
    let (states, mut counts) = (look_up.states(), vec![0.0; group.grid.cells()]);
    for (cell, count) in joint(&look_up.nodes)?.into_iter().enumerate().filter(|(_, count)| *count > 0.0) {
        let within = axes.iter().zip(&places).map(|(&axis, places)| places[states.state(cell, axis)].flatten());
        if let Some(within) = within.collect::<Option<Vec<_>>>() {
            counts[group.grid.cell(within)] += count;
        }
    }
    Some(counts)
}
