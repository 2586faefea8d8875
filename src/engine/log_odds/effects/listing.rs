//! From a group's draws of log odds to named effects with their intervals.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::math;
use bnql_base::math::quantile::Quantiles;

use super::Slope;
use super::plan::{self, Group, GroupAxis, Surface};
use super::{Comparison, EffectAxis, Importance, OddsRatio, Question, StateEffect, sums};
use crate::fit::Summary;
use crate::log_odds::model::LogOdds;
use crate::log_odds::population::Population;
use crate::policy::effects::MANY_LABELS;

pub(super) struct Listing<'a> {
    pub model: &'a LogOdds<'a>,
    pub population: &'a Population<'a>,
    pub question: Question<'a>,
}

pub(super) struct Listed {
    pub importance: Importance,
    pub effects: Vec<StateEffect>,
    pub slopes: Vec<Slope>,
    /// The effects that were left out for having no finite value.
    pub infinite: usize,
}

impl Listing<'_> {
    /// An interaction brings its `importance`, since the group may hold only some of its states.
    pub fn of(&self, group: &Group, importance: Option<f64>, mut surface: Surface, risks: Option<Surface>) -> Listed {
        let counts = || self.population.counts(group.axes[0].feature);
        let value = importance.unwrap_or_else(|| plan::importance(&group.grid, surface.mean.clone(), counts()));
        surface.draws.iter_mut().chain([&mut surface.mean]).for_each(|values| group.contrast(values));

        let axes: Vec<EffectAxis> = group.axes.iter().map(|axis| self.describe(axis)).collect();
        let joined = |part: &dyn Fn(usize) -> String| (0..axes.len()).map(part).collect::<Vec<_>>().join(" * ");
        let variable = joined(&|axis| axes[axis].variable.clone());
        let reference = joined(&|axis| axes[axis].states[axes[axis].reference].clone());
        let (rows, comparisons) = (self.rows(group), self.comparisons());
        let (mut effects, mut infinite) = (Vec::new(), 0);
        for cell in 0..group.grid.cells() {
            let position: Vec<usize> = group.grid.states(cell).collect();
            // A reference is listed for a variable. An interaction is nothing along all its references.
            let is_zero = group.is_at_reference(cell);
            for (index, (class, versus)) in comparisons.iter().enumerate().filter(|_| !is_zero || axes.len() == 1) {
                let place = cell * comparisons.len() + index;
                let draws = surface.draws.iter().map(|draw| if is_zero { 0.0 } else { draw[place] }).collect();
                let Some((summary, odds_ratio)) =
                    self.summarise(if is_zero { 0.0 } else { surface.mean[place] }, draws)
                else {
                    infinite += 1;
                    continue;
                };
                let base = group.grid.cell(group.axes.iter().map(|axis| axis.reference)) * comparisons.len() + index;
                let risk = |less: f64| {
                    let (risks, of) = (risks.as_ref()?, |risks: &Vec<f64>| risks[place] - less * risks[base]);
                    Some(
                        self.summarise(
                            of(&risks.mean),
                            risks.draws.iter().filter(|_| !surface.draws.is_empty()).map(of).collect(),
                        )?
                        .0,
                    )
                };
                effects.push(StateEffect {
                    risk: risk(0.0),
                    risk_difference: risk(1.0),
                    variable: variable.clone(),
                    state: joined(&|axis| axes[axis].states[position[axis]].clone()),
                    reference: reference.clone(),
                    class: class.clone(),
                    versus: versus.clone(),
                    rows: rows.as_ref().map(|rows| rows[cell].round() as u64),
                    summary,
                    odds_ratio,
                    position: position.clone(),
                });
            }
        }
        let (spread, slopes) = (self.spread(group, &surface), self.slopes(group, &surface).unwrap_or_default());
        Listed { importance: Importance { variable, value, spread, axes }, effects, slopes, infinite }
    }

    pub fn check_slopes(&self) -> Result<()> {
        for (name, span, _) in self.question.per {
            if self.model.line(self.model.feature(name).map_err(|error| error.at(span))?).is_none() {
                let error = Error::new(format!("`{name}` has no slope in `{}`", self.question.name)).at(span);
                return Err(error.help(format!("a slope needs one logistic model with the term `linear({name})`; a fit that an earlier release saved must be saved again")));
            }
        }
        Ok(())
    }

    /// The least-squares line through the effects of a variable's states, on which they lie unless it interacts.
    fn slopes(&self, group: &Group, surface: &Surface) -> Option<Vec<Slope>> {
        let [axis] = &group.axes[..] else { return None };
        let (values, variable) = (self.model.line(axis.feature)?, &self.model.features[axis.feature].name);
        let per = self.question.per.iter().find(|it| it.0 == *variable).map_or(1.0, |it| it.2);
        let own = &self.model.features[axis.feature];
        let in_steps = own.cuts().is_none()
            && own.states.iter().any(|label| label.parse::<f64>().is_err())
            && values[0] == 0.0
            && values.windows(2).all(|pair| pair[1] - pair[0] == 1.0);
        let shares = math::normalised(self.population.counts(axis.feature)[..values.len()].to_vec());
        let centre = math::vector::dot(values, &shares);
        let pulls: Vec<f64> = values.iter().zip(&shares).map(|(value, share)| share * (value - centre)).collect();
        let (comparisons, scale) = (self.comparisons(), per / math::vector::dot(&pulls, values));
        let slope = |(index, (class, versus)): (usize, &(String, String))| {
            let of = |effects: &Vec<f64>| {
                scale
                    * pulls
                        .iter()
                        .zip(effects[index..].iter().step_by(comparisons.len()))
                        .map(|(a, b)| a * b)
                        .sum::<f64>()
            };
            let (summary, odds_ratio) = self.summarise(of(&surface.mean), surface.draws.iter().map(of).collect())?;
            Some(Slope {
                variable: variable.clone(),
                per,
                in_steps,
                class: class.clone(),
                versus: versus.clone(),
                summary,
                odds_ratio,
            })
        };
        comparisons.iter().enumerate().map(slope).collect()
    }

    /// The standard deviation over the labels, draw by draw: that of their shrunken means would understate it.
    fn spread(&self, group: &Group, surface: &Surface) -> Option<OddsRatio> {
        let [axis] = &group.axes[..] else { return None };
        let labels = Some(self.model.values[axis.feature])
            .filter(|&it| it > MANY_LABELS && self.model.ordered_states(axis.feature) == 0)?;
        let counts = || (0..group.grid.cells()).map(|state| f64::from(state < labels)).collect();
        let of = |effects: &Vec<f64>| plan::importance(&group.grid, effects.clone(), counts());
        Some(self.summarise(of(&surface.mean), surface.draws.iter().map(of).collect())?.1)
    }

    fn describe(&self, axis: &GroupAxis) -> EffectAxis {
        let (variable, ordered) = (&self.model.features[axis.feature], self.model.ordered_states(axis.feature));
        let (runs, places) = (&axis.runs, 0..axis.runs.0.len());
        EffectAxis {
            variable: variable.name.clone(),
            states: places.clone().map(|place| runs.label(variable, place)).collect(),
            reference: axis.reference,
            cuts: places.filter_map(|place| runs.ends(variable, place)[0]).collect(),
            ordered: runs.0.partition_point(|run| run.start < ordered),
        }
    }

    /// The names of the two sides of each comparison.
    fn comparisons(&self) -> Vec<(String, String)> {
        match (self.question.comparison, &self.model.target.states[..]) {
            (Comparison::AgainstFirst, classes) => {
                classes[1..].iter().map(|it| (it.clone(), classes[0].clone())).collect()
            }
            (Comparison::AgainstRest(class), classes @ [_, _]) => {
                vec![(classes[class].clone(), classes[1 - class].clone())]
            }
            (Comparison::AgainstRest(class), classes) => vec![(classes[class].clone(), "the rest".into())],
        }
    }

    /// The training rows in each cell, if the fit has counted just these states.
    fn rows(&self, group: &Group) -> Option<Vec<f64>> {
        if let [axis] = &group.axes[..] {
            return self.population.recorded(axis.feature);
        }
        let of_part = |part| sums::counts(self.model, part, group, |nodes| self.population.true_counts(part, nodes));
        self.model.parts.iter().find_map(of_part)
    }

    fn summarise(&self, mean: f64, draws: Vec<f64>) -> Option<(Summary, OddsRatio)> {
        if !draws.iter().chain([&mean]).all(|value| value.is_finite()) {
            return None;
        }
        let sd = (draws.len() > 1).then(|| math::variance(&draws).sqrt());
        let ends = |mass: f64| (!draws.is_empty()).then(|| Quantiles::default().central_interval(&draws, mass));
        let (lower, upper) = self.question.interval.and_then(ends).unzip();
        let factor = |log_odds: f64| log_odds.exp().min(f64::MAX);
        let median = factor(ends(0.0).map_or(mean, |(middle, _)| middle));
        Some((
            Summary { mean, sd, lower, upper },
            OddsRatio { median, lower: lower.map(factor), upper: upper.map(factor) },
        ))
    }
}
