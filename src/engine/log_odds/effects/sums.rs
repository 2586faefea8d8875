//! Effects where the log odds are a sum of look-ups. A mean over the rows is then a mean over each look-up's other
//! features, by their counts, and the look-ups that do not read the whole group cancel.

use std::collections::{BTreeMap, BTreeSet};

use bnql_base::math::normalised;
use bnql_base::math::vector::add_scaled;
use bnql_base::random;

use super::boosted;
use super::plan::{Group, Surface, importance};
use crate::boosted::policy::DISAGREEMENT;
use crate::grid::Runs;
use crate::log_odds::look_up::LookUp;
use crate::log_odds::model::Combination;
use crate::log_odds::model::{LogOdds, Part, coarsening};
use crate::log_odds::population::Population;
use crate::predict::pooling::noise;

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
    part.readers(features[0]).filter_map(move |look_up| {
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
        let is_cut = parts.iter().any(|part| part.boosted().is_some());
        let continues = |state: usize| !is_cut && all.iter().all(|levels| levels[state] == levels[state - 1]);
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

pub(super) fn surface(model: &LogOdds, population: &Population, group: &Group, draws: usize, seed: u64) -> Surface {
    combine(&model.combination, draws, &|index, draws| {
        let (part, zeros) = (&model.parts[index], vec![0.0; group.grid.cells() * (model.classes() - 1)]);
        if let Some(fit) = part.boosted() {
            return boosted::surface(model, (part, fit), group, draws);
        }
        let mut surface = Surface { mean: zeros.clone(), draws: vec![zeros; draws] };
        let mut rng = random::stream(seed, "member", index as u64);
        for margin in Margin::all(model, population, part, group) {
            margin.add(&margin.look_up.mean(), 1.0, &mut surface.mean);
            for (draw, sums) in surface.draws.iter_mut().enumerate() {
                margin.add(&margin.look_up.draw(draw, draws, &mut rng), 1.0, sums);
            }
        }
        surface
    })
}

/// The members' draws go together as they do in a prediction's interval: each of an average supplies its share of them,
/// and a stack adds its members' doubts and their disagreement.
fn combine(combination: &Combination, draws: usize, of_part: &dyn Fn(usize, usize) -> Surface) -> Surface {
    let (members, is_stack) = match combination {
        &Combination::Part(index) => return of_part(index, draws),
        Combination::Mixture(members) => (members, false),
        Combination::Stack(members) => (members, true),
    };
    let (mut reached, mut taken, mut surfaces, mut mean) = (0.0, 0, Vec::new(), Vec::new());
    for (weight, member) in members {
        reached += weight;
        let end = ((reached * draws as f64).round() as usize).clamp(taken, draws);
        let own = combine(member, if is_stack { draws } else { end - taken }, of_part);
        mean.resize(own.mean.len(), 0.0);
        add_scaled(&mut mean, *weight, &own.mean);
        surfaces.push(own);
        taken = end;
    }
    if !is_stack {
        return Surface { mean, draws: surfaces.into_iter().flat_map(|own| own.draws).collect() };
    }
    let mut all = vec![mean.clone(); draws];
    for (index, ((weight, _), own)) in members.iter().zip(surfaces).enumerate() {
        let scale = (weight * reached).sqrt();
        for ((draw, deviated), z) in all.iter_mut().zip(&own.draws).zip(noise("members", index, draws)) {
            add_scaled(draw, scale, deviated);
            add_scaled(draw, scale * (DISAGREEMENT * z - 1.0), &own.mean);
            add_scaled(draw, -scale * DISAGREEMENT * z / reached.max(1e-9), &mean);
        }
    }
    Surface { mean, draws: all }
}

/// The pairs of features that share a look-up, and the triples that make one up.
pub(super) fn interacting(model: &LogOdds, part: &Part) -> BTreeSet<Vec<usize>> {
    let mut sets = BTreeSet::from_iter(part.boosted().map(|fit| boosted::pairs(part, fit)).unwrap_or_default());
    sets.retain(|set| set.iter().all(|&feature| model.values[feature] > 1));
    for look_up in part.look_ups.iter().flatten() {
        let mut read = part.features_of(look_up);
        read.retain(|&feature| model.values[feature] > 1);
        read.sort_unstable();
        let pairs = (0..read.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
        sets.extend(pairs.map(|(first, second)| vec![read[first], read[second]]));
        sets.extend((read.len() == 3).then_some(read));
    }
    sets
}

/// Those of every part, each with its importance.
pub(super) fn interactions(model: &LogOdds, population: &Population) -> Vec<(Vec<usize>, f64)> {
    let mut found = BTreeMap::<Vec<usize>, f64>::new();
    for part in &model.parts {
        for features in interacting(model, part) {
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
