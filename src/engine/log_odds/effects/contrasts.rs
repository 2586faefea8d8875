//! The effects that a posterior lists: the same look-ups, read against one row of baselines and not averaged over rows.
//!
//! The supervised posterior does not identify the tables, only p(y | x). Each effect is a difference of log odds
//! between two full rows of features, so it is identified whatever the graph.

use std::collections::{BTreeMap, BTreeSet};

use bnql_base::diagnostic::{Log, Result};
use bnql_base::math::sort::Order;
use bnql_base::math::vector::add_scaled;
use bnql_base::parallel;
use bnql_base::random;
use serde::Serialize;

use crate::fit::summary::{as_object, certain, of_draws};
use crate::fit::{Fit, Summary};
use crate::grid::Grid;
use crate::log_odds::look_up::LookUp;
use crate::log_odds::model::LogOdds;
use crate::log_odds::population::Population;
use crate::policy::effects::{COMPARED, LISTED, MOST_CONFIGURATIONS};

/// The change in the log odds of `class` against `versus` when `variable` is `state` rather than `baseline`.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Effect {
    /// The feature; none for the intercept, which is the log odds when every feature is at its baseline.
    pub variable: Option<String>,
    /// The feature's state.
    pub state: Option<String>,
    /// The state that it is compared with: the feature's most frequent one.
    pub baseline: Option<String>,
    /// The states of the features that it interacts with; any others are at their baselines.
    #[serde(serialize_with = "as_object")]
    pub given: Vec<(String, String)>,
    /// The class in the numerator of the odds.
    pub class: String,
    /// The class in the denominator: the first.
    pub versus: String,
    /// The effect.
    #[serde(flatten)]
    pub summary: Summary,
}

/// A change in the log odds of `class` against the first, or with no `change`, those log odds themselves.
#[derive(Clone)]
struct Contrast {
    /// The feature, and the state that it takes in place of its baseline.
    change: Option<(usize, usize)>,
    /// The states of the features that it interacts with. All others are at their baselines.
    given: Vec<(usize, usize)>,
    class: usize,
}

struct Contrasts<'a> {
    model: &'a LogOdds<'a>,
    look_ups: &'a [LookUp<'a>],
    /// For each look-up and each of its axes, the feature and the level of each of its states.
    axes: Vec<Vec<(usize, Vec<Option<usize>>)>>,
    /// For each feature, the look-ups that read it.
    readers: Vec<Vec<usize>>,
    baselines: Vec<usize>,
}

/// The effects of a fit of one network, largest first, and then the intercepts. With a `log` they are the answer, and
/// what is left out or approximated gets a note. Without, they are only drawn beside others, which is worth less work.
pub fn of(fit: &Fit, name: &str, interval: Option<f64>, log: Option<&Log>) -> Result<Vec<Effect>> {
    let model = LogOdds::of(fit)?.with_missing_states();
    let note = |code, message: String| _ = log.inspect(|log| log.note(code, message));
    if let Some(hidden) = model.intervening() {
        let cause = format!("its features act on the target through the hidden `{}`", hidden.name);
        let remedy = "so its log odds are not a sum of effects; compare rows with `given`";
        note("effects-hidden", format!("`{name}` has no effects to show: {cause}, {remedy}"));
        return Ok(Vec::new());
    }
    let (contrasts, (most, exact_draws)) = (Contrasts::new(&model)?, if log.is_some() { LISTED } else { COMPARED });
    let mut crowded = (0..model.features.len()).filter(|&feature| contrasts.partners(feature).is_none());
    if let Some(first) = crowded.next().map(|feature| &model.features[feature].name) {
        let others =
            Some(crowded.count()).filter(|&count| count > 0).map_or(String::new(), |it| format!(" (and {it} more)"));
        let cause = format!("depends on more than {MOST_CONFIGURATIONS} combinations of other features");
        let message =
            format!("in `{name}`, the effect of `{first}`{others} {cause}, and is shown with those at their baselines");
        note("effects-at-baselines", message);
    }

    let (means, mut infinite): (Vec<Vec<f64>>, _) = (contrasts.look_ups.iter().map(LookUp::mean).collect(), 0);
    let mut with_mean = |contrast: Contrast| {
        let mean: f64 = contrasts.scores(&contrast).map(|(look_up, score, sign)| sign * means[look_up][score]).sum();
        infinite += usize::from(!mean.is_finite());
        mean.is_finite().then_some((contrast, mean))
    };
    let keep_largest = |chosen: &mut Vec<(Contrast, f64)>| {
        chosen.order_descending(|(_, mean)| mean.abs());
        chosen.truncate(most);
    };
    let (mut chosen, mut total) = (Vec::new(), 0);
    for found in model.influential().into_iter().flat_map(|it| contrasts.of_feature(it)).filter_map(&mut with_mean) {
        chosen.push(found);
        total += 1;
        if chosen.len() == 4 * most {
            keep_largest(&mut chosen);
        }
    }
    keep_largest(&mut chosen);
    chosen.extend(
        (1..model.classes()).filter_map(|class| with_mean(Contrast { change: None, given: Vec::new(), class })),
    );
    if total > most {
        note("effects-shortened", format!("only the {most} largest of the {total} effects of `{name}` are given"));
    }
    if infinite > 0 {
        let message = format!(
            "zeros in known tables make {infinite} of the effects of `{name}` infinite, and those are left out"
        );
        note("effects-infinite", message);
    }

    let own_draws = contrasts.look_ups.iter().find_map(LookUp::draw_count);
    if own_draws.is_none() && !model.is_certain() {
        let message = format!(
            "the spreads of the effects of `{name}` come from {exact_draws} independent draws; their means are exact"
        );
        note("effects-drawn", message);
    }
    let draws = contrasts.draws(&chosen, if model.is_certain() { 1 } else { own_draws.unwrap_or(exact_draws) });
    let effect = |((contrast, mean), draws): (&(Contrast, f64), Vec<f64>)| {
        let is_certain = draws.iter().all(|&draw| draw == draws[0]);
        contrasts.named(
            contrast,
            if is_certain { certain(*mean, interval) } else { Summary { mean: *mean, ..of_draws(&draws, interval) } },
        )
    };
    Ok(parallel::map(chosen.iter().zip(draws), effect))
}

impl<'a> Contrasts<'a> {
    fn new(model: &'a LogOdds<'a>) -> Result<Self> {
        let (part, population) = (&model.parts[0], Population::new(model, None)?);
        let (look_ups, mut readers) =
            (part.look_ups.as_deref().unwrap_or_default(), vec![Vec::new(); model.features.len()]);
        let mut axes = Vec::new();
        for (index, look_up) in look_ups.iter().enumerate() {
            let features = part.features_of(look_up);
            features.iter().for_each(|&feature| readers[feature].push(index));
            axes.push(
                features.into_iter().zip(0..).map(|(it, axis)| (it, model.levels(part, look_up, axis, it))).collect(),
            );
        }
        let commonest =
            |feature| population.recorded(feature).map_or(0, |counts| population.commonest(feature, &counts));
        Ok(Self { model, look_ups, axes, readers, baselines: (0..model.features.len()).map(commonest).collect() })
    }

    /// The features that share a look-up with `feature`, unless they have too many configurations to list.
    fn partners(&self, feature: usize) -> Option<(Vec<usize>, Grid)> {
        let read = self.readers[feature].iter().flat_map(|&look_up| &self.axes[look_up]).map(|axis| axis.0);
        let partners: BTreeSet<usize> =
            read.filter(|&other| other != feature && self.model.values[other] > 1).collect();
        let grid = Grid::new(partners.iter().map(|&other| self.model.values[other]));
        (grid.cells() <= MOST_CONFIGURATIONS).then(|| (partners.into_iter().collect(), grid))
    }

    fn of_feature(&self, feature: usize) -> impl Iterator<Item = Contrast> + use<'_> {
        let (partners, grid) = self.partners(feature).unwrap_or((Vec::new(), Grid::new([])));
        let (states, later) = (self.model.features[feature].size(), self.model.classes() - 1);
        let contrast = move |index: usize| Contrast {
            change: Some((feature, index / later % states)),
            given: partners.iter().copied().zip(grid.states(index / later / states)).collect(),
            class: 1 + index % later,
        };
        let count = self.partners(feature).map_or(1, |(_, grid)| grid.cells()) * states * later;
        (0..count).map(contrast).filter(move |contrast| contrast.change != Some((feature, self.baselines[feature])))
    }

    /// The look-up, the score and the sign of each part of a contrast. The look-ups that cancel are left out.
    fn scores<'c>(&'c self, contrast: &'c Contrast) -> impl Iterator<Item = (usize, usize, f64)> + use<'c, 'a> {
        let (read, sides) = match contrast.change {
            Some((feature, _)) => (self.readers[feature].clone(), 2),
            None => ((0..self.look_ups.len()).collect(), 1),
        };
        let parts = move |(look_up, (change, sign)): (usize, (Option<(usize, usize)>, f64))| {
            let mut cell = 0;
            for ((feature, levels), size) in self.axes[look_up].iter().zip(&self.look_ups[look_up].grid.sizes) {
                let set = contrast.given.iter().chain(&change).find(|(own, _)| own == feature);
                cell = cell * size + levels[set.map_or(self.baselines[*feature], |&(_, state)| state)]?;
            }
            let first = cell * self.model.classes();
            Some([(look_up, first + contrast.class, sign), (look_up, first, -sign)])
        };
        let both = move |look_up| {
            [(contrast.change, 1.0), (None, -1.0)].into_iter().take(sides).map(move |side| (look_up, side))
        };
        read.into_iter().flat_map(both).filter_map(parts).flatten()
    }

    /// `count` draws of each contrast.
    fn draws(&self, chosen: &[(Contrast, f64)], count: usize) -> Vec<Vec<f64>> {
        // For each look-up and each of its scores, the contrasts that read it, with their signs.
        let mut uses = vec![BTreeMap::<usize, Vec<(usize, f64)>>::new(); self.look_ups.len()];
        for (index, (contrast, _)) in chosen.iter().enumerate() {
            self.scores(contrast)
                .for_each(|(look_up, score, sign)| uses[look_up].entry(score).or_default().push((index, sign)));
        }
        let mut sums = vec![vec![0.0; count]; chosen.len()];
        for ((look_up, uses), index) in self.look_ups.iter().zip(uses).zip(0..) {
            let (wanted, rng) =
                (uses.keys().copied().collect::<Vec<_>>(), &mut random::stream(self.model.fit.seed, "effects", index));
            for (draws, uses) in look_up.draws_of(&wanted, count, rng).iter().zip(uses.values()) {
                uses.iter().for_each(|&(contrast, sign)| add_scaled(&mut sums[contrast], sign, draws));
            }
        }
        sums
    }

    fn named(&self, Contrast { change, given, class }: &Contrast, summary: Summary) -> Effect {
        let (features, classes) = (&self.model.features, &self.model.target.states);
        let label = |feature: usize, state: usize| features[feature].states[state].clone();
        Effect {
            variable: change.map(|(feature, _)| features[feature].name.clone()),
            state: change.map(|(feature, state)| label(feature, state)),
            baseline: change.map(|(feature, _)| label(feature, self.baselines[feature])),
            given: given
                .iter()
                .map(|&(feature, state)| (features[feature].name.clone(), label(feature, state)))
                .collect(),
            class: classes[*class].clone(),
            versus: classes[0].clone(),
            summary,
        }
    }
}
