//! What each state of each variable does to the log odds, for any fit.
//!
//! An effect is a difference between the mean log odds of the training rows with the variable set to two states: a
//! difference of partial dependences (Friedman, 2001). `sums` finds those means exactly, and `rows` where it cannot.

mod boosted;
pub mod contrasts;
mod listing;
mod plan;
mod risks;
mod rows;
mod sums;

use bnql_base::diagnostic::Span;
use bnql_base::diagnostic::{Log, Result};
use bnql_base::math::sort::Order;
use bnql_base::parallel;
use bnql_base::random;
use bnql_model::data::Rows;
use serde::Serialize;

use self::listing::Listing;
use self::plan::{EffectPlan, Group, Surface};
use self::risks::Standardiser;
use self::rows::RowAverager;
use super::model::LogOdds;
use super::population::Population;
use crate::fit::{Fit, Summary};

pub struct EffectTable {
    /// The variables from the most important down, and then the interactions in the same way.
    pub importance: Vec<Importance>,
    /// In that order, state by class.
    pub effects: Vec<StateEffect>,
    pub slopes: Vec<Slope>,
    /// The draws behind the intervals; none for a fit without uncertainty.
    pub draws: Option<usize>,
    /// For a stack or boosted tables, the share of the log odds' variance that the effects leave out.
    pub left_out: Option<f64>,
}

/// `rows` are those that the fit was trained on, if they are at hand.
pub fn of(fit: &Fit, rows: Option<&Rows>, question: Question, log: &Log) -> Result<EffectTable> {
    let model = LogOdds::of(fit)?.with_missing_states();
    let population = Population::new(&model, rows)?;
    let plan = EffectPlan::new(&model, &population, question, log)?;
    let averager =
        plan.most_rows.map(|most| RowAverager::new(&model, &population, question.comparison, plan.draws.max(1), most));
    let averager = averager.transpose()?;
    let surface = |group: &Group, index: usize| -> Result<Surface> {
        bnql_base::cancel::checkpoint();
        let Some(averager) = &averager else {
            let mut surface = sums::surface(
                &model,
                &population,
                group,
                plan.draws,
                random::derive(fit.seed, "effects", index as u64),
            );
            if question.comparison == Comparison::AgainstRest(0) {
                surface.draws.iter_mut().chain([&mut surface.mean]).flatten().for_each(|value| *value = -*value);
            }
            return Ok(surface);
        };
        let mut surface = averager.surface(group, plan.draws.max(1))?;
        surface.draws.truncate(plan.draws);
        Ok(surface)
    };
    let listing = Listing { model: &model, population: &population, question };
    listing.check_slopes()?;
    let standardiser =
        question.with_risks.then(|| Standardiser::new(&model, &population, question.comparison)).transpose()?;
    let risk_rows = |group: &Group| standardiser.as_ref().map(|it| it.affordable(group, plan.groups.len()));
    let list = |(index, (group, importance)): (usize, &(Group, _))| {
        let risks =
            standardiser.as_ref().zip(risk_rows(group)).map(|(it, rows)| it.surface(group, rows)).transpose()?;
        let surface = surface(group, index)?;
        Ok((surface.mean.clone(), listing.of(group, *importance, surface, risks)))
    };
    // All are gathered first, so that which error is given does not depend on the threads.
    let listed: Vec<Result<_>> = parallel::map(plan.groups.iter().enumerate(), list);
    let (means, mut listed): (Vec<_>, Vec<_>) = listed.into_iter().collect::<Result<_>>()?;
    let means: Vec<_> = plan.groups.iter().map(|(group, _)| group).zip(means).collect();
    let left_out =
        model.is_pooled().then(|| boosted::left_out(&model, &population, question.comparison, &means)).transpose()?;
    listed.order_by(|a, b| {
        let is_interaction = |listed: &listing::Listed| listed.importance.axes.len() > 1;
        is_interaction(a).cmp(&is_interaction(b)).then(b.importance.value.total_cmp(&a.importance.value))
    });

    let name = question.name;
    if let infinite @ 1.. = listed.iter().map(|listed| listed.infinite).sum::<usize>() {
        let message = format!(
            "probabilities of zero make {infinite} of the effects of `{name}` infinite or undefined, and those are left \
             out of the table and of the importances"
        );
        log.warn("effects-infinite", message);
    }
    if let Some(averager) = averager.filter(|averager| averager.is_sampled) {
        let rows = averager.row_count();
        log.note(
            "effects-sampled-rows",
            format!("the effects of `{name}` are means over a sample of {rows} rows, not over all"),
        );
    }
    if let Some(standardiser) = &standardiser {
        let fewest = plan.groups.iter().filter_map(|(group, _)| risk_rows(group)).min().unwrap_or(usize::MAX);
        if population.is_sampled || fewest < standardiser.row_count() {
            let rows = fewest.min(standardiser.row_count());
            log.note("effects-sampled-rows", format!("the risks of `{name}` are means over at least {rows} rows that are spread evenly over the range of risk, not over all"));
        }
    }
    if population.was_simulated() {
        let message = match fit.fitted.networks().iter().all(|(_, part)| part.training.is_some()) {
            true => format!("`{name}` holds no rows, so some of its effects are means over rows simulated from it"),
            false => format!(
                "`{name}` has no record of training rows, so it gives no counts of rows; its importances, commonest \
                 states and any means over rows come from rows simulated from it"
            ),
        };
        log.note("simulated-rows", message);
    }
    let slopes = listed.iter().flat_map(|it| it.slopes.clone()).collect();
    let (importance, effects): (_, Vec<_>) = listed.into_iter().map(|it| (it.importance, it.effects)).unzip();
    // A logistic table with fewer draws than were planned has had each of them read several times.
    let draws = match &model.parts[..] {
        [only]
            if !model.is_pooled()
                && let Some(own) = only.fit.target.draw_count() =>
        {
            plan.draws.min(own)
        }
        _ => plan.draws,
    };
    Ok(EffectTable {
        importance,
        effects: effects.concat(),
        slopes,
        draws: (draws > 0).then_some(draws),
        left_out: left_out.filter(|it| it.is_finite()),
    })
}

/// The state of each variable that effects are measured from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Reference {
    /// The bin of its median for a binned number, and otherwise the first.
    #[default]
    Usual,
    First,
    Commonest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    /// Each class but the first against the first.
    AgainstFirst,
    AgainstRest(usize),
}

impl Comparison {
    /// The odds in comparison number `index`, from each class's `chance`.
    pub(super) fn odds(self, index: usize, classes: usize, chance: impl Fn(usize) -> f64) -> f64 {
        match self {
            Self::AgainstFirst => chance(index + 1) / chance(0),
            Self::AgainstRest(class) => {
                chance(class) / (0..classes).filter(|&other| other != class).map(&chance).sum::<f64>()
            }
        }
    }

    pub(super) fn count(self, classes: usize) -> usize {
        if self == Self::AgainstFirst { classes - 1 } else { 1 }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Question<'a> {
    /// The model's name, for messages.
    pub name: &'a str,
    pub comparison: Comparison,
    pub reference: Reference,
    /// Variables with a reference of their own, which is a label or a number.
    pub references: &'a [Named<String>],
    /// The variables of `linear` terms, with the units that their slopes are for.
    pub per: &'a [Named<f64>],
    pub with_risks: bool,
    /// The probability that each interval holds.
    pub interval: Option<f64>,
}

/// A variable's name, its place in the source, and what is asked for it.
pub type Named<T> = (String, Span, T);

/// The change in the log odds for so many more units of a variable that has a `linear` term.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Slope {
    /// The variable.
    pub variable: String,
    /// The units.
    pub per: f64,
    /// Whether those are steps from one label to the next, as they are if the labels are no numbers.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub in_steps: bool,
    /// The class in the numerator of the odds.
    pub class: String,
    /// The class in the denominator, or `the rest`.
    pub versus: String,
    /// The effect on the log odds.
    #[serde(flatten)]
    pub summary: Summary,
    /// The same as a factor on the odds.
    pub odds_ratio: OddsRatio,
}

/// The change in the log odds of `class` against `versus` when `variable` goes from `reference` to `state`.
///
/// For an interaction those three are joined by ` * `, and the effect is what the states add together beyond the
/// effects of fewer of them.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct StateEffect {
    /// The variable.
    pub variable: String,
    /// Its state.
    pub state: String,
    /// The state that it is compared with.
    pub reference: String,
    /// The class in the numerator of the odds.
    pub class: String,
    /// The class in the denominator, or `the rest`.
    pub versus: String,
    /// The training rows that have the state; none if the fit does not know.
    pub rows: Option<u64>,
    /// The effect on the log odds.
    #[serde(flatten)]
    pub summary: Summary,
    /// The same as a factor on the odds.
    pub odds_ratio: OddsRatio,
    /// With `measure = risk`, the mean probability of `class` over the training rows, with the variable in this state.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Summary>,
    /// That less the risk at the reference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk_difference: Option<Summary>,
    /// The state's place among the `states` of each of its variable's [`axes`](Importance::axes). Not part of the JSON.
    #[serde(skip)]
    pub position: Vec<usize>,
}

/// A factor on the odds, with its credible interval.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct OddsRatio {
    /// The posterior median.
    pub median: f64,
    /// The lower end of the central credible interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lower: Option<f64>,
    /// Its upper end.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub upper: Option<f64>,
}

/// How much a variable, or an interaction, moves the log odds.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Importance {
    /// The variable.
    pub variable: String,
    /// The standard deviation of its contribution over the training rows.
    pub value: f64,
    /// For a variable of many labels, the factor on the odds by which a typical label departs from their mean.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread: Option<OddsRatio>,
    /// One for a variable, and several for an interaction. Not part of the JSON.
    #[serde(skip)]
    pub axes: Vec<EffectAxis>,
}

/// The states of one variable whose effects are listed.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct EffectAxis {
    /// The variable.
    pub variable: String,
    /// The states.
    pub states: Vec<String>,
    /// The reference's place among them.
    pub reference: usize,
    /// How many of them, from the first, lie in an order.
    pub ordered: usize,
    /// If those are bins, the lower end of each but the first.
    pub cuts: Vec<f64>,
}
