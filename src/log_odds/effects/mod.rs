//! What each state of each variable does to the log odds, for any fit.
//!
//! An effect is a difference between the mean log odds of the training rows with the variable set to two states: a
//! difference of partial dependences (Friedman, 2001). `sums` finds those means exactly, and `rows` where it cannot.

mod group;
mod listing;
mod plan;
mod question;
mod rows;
mod sums;
mod values;

use rayon::prelude::*;

use self::group::{Group, Surface};
use self::listing::Listing;
use self::plan::EffectPlan;
pub(crate) use self::question::{Comparison, Question, Reference};
use self::rows::RowAverager;
pub use self::values::{EffectAxis, Importance, OddsRatio, StateEffect};
use super::model::LogOdds;
use super::population::Population;
use crate::data::Rows;
use crate::diagnostic::{Log, Result};
use crate::fit::Fit;
use crate::random;

pub(crate) struct EffectTable {
    /// The variables from the most important down, and then the interactions in the same way.
    pub importance: Vec<Importance>,
    /// In that order, state by class.
    pub effects: Vec<StateEffect>,
    /// The draws behind the intervals; none for a fit without uncertainty.
    pub draws: Option<usize>,
}

/// `rows` are those that the fit was trained on, if they are at hand.
pub(crate) fn of(fit: &Fit, rows: Option<&Rows>, question: Question, log: &Log) -> Result<EffectTable> {
    let model = LogOdds::of(fit, rows)?;
    let population = Population::new(&model, rows)?;
    let plan = EffectPlan::new(&model, &population, question, log)?;
    let averager =
        plan.most_rows.map(|most| RowAverager::new(&model, &population, question.comparison, plan.draws.max(1), most));
    let averager = averager.transpose()?;
    let surface = |group: &Group, index: usize| -> Result<Surface> {
        crate::cancel::checkpoint();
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
    let list =
        |(index, (group, importance)): (usize, &(Group, _))| Ok(listing.of(group, *importance, surface(group, index)?));
    // All are gathered first, so that which error is given does not depend on the threads.
    let listed: Vec<Result<_>> = plan.groups.par_iter().enumerate().map(list).collect();
    let mut listed = listed.into_iter().collect::<Result<Vec<_>>>()?;
    listed.sort_by(|a, b| {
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
    let (importance, effects): (_, Vec<_>) = listed.into_iter().map(|it| (it.importance, it.effects)).unzip();
    // A logistic table with fewer draws than were planned has had each of them read several times.
    let draws = match &model.parts[..] {
        [only] if let Some(table) = only.fit.logistic() => plan.draws.min(table.draws.count()),
        _ => plan.draws,
    };
    Ok(EffectTable { importance, effects: effects.concat(), draws: (draws > 0).then_some(draws) })
}
