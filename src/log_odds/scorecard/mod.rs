//! A fit as points to add up: one set of look-ups that gives nearly the probabilities of the whole posterior.
//!
//! The mean scores would not. A predictive probability is a mean over draws of a softmax, which lies nearer the middle
//! than the softmax of the mean does, and for a rare outcome well above it. So the points start there (`card`), and are
//! then fitted (`fitting`) to what `predict` says of the training rows and of rows like them (`lessons`).

mod card;
mod fitting;
mod gap;
mod lessons;

pub(crate) use self::card::{Scorecard, Term};
use self::fitting::Movable;
pub use self::gap::Gap;
use self::lessons::{Lessons, Teacher};
use super::model::LogOdds;
use super::population::Population;
pub(crate) use super::runs::Runs;
use crate::data::Rows;
use crate::diagnostic::{Error, Log, Result};
use crate::fit::Fit;
use crate::{policy, random};

/// `rows` are those that the fit was trained on, if they are at hand.
pub(crate) fn of(fit: &Fit, rows: Option<&Rows>, name: &str, log: &Log) -> Result<(Scorecard, Gap)> {
    let model = LogOdds::of(fit, rows)?;
    check(&model, name)?;
    let population = Population::new(&model, rows)?;
    let mut card = Scorecard::start(&model, &population, name)?;
    let (teacher, patterns) = (Teacher::new(&model)?, population.patterns());
    let mut rng = random::stream(fit.seed, "scorecard", 0);
    let real = teacher.teach(patterns.clone())?;
    let read = card.read();

    let mixed = teacher.teach(lessons::mixed(patterns, &read, &mut rng))?;
    fitting::fit(&mut card, &Lessons::joined(&real, &mixed), Movable::All);
    let holed = teacher.teach(lessons::holed(patterns, &read, policy::scorecard::ROWS, &mut rng))?;
    fitting::fit(&mut card, &Lessons::joined(&real, &holed), Movable::OfHoles);
    fitting::fit(&mut card, &real, Movable::Intercept);
    card.tidy();

    let fresh = teacher.teach(lessons::holed(patterns, &read, policy::scorecard::ROWS / 8, &mut rng))?;
    let ((mean, largest, of_means), (with_a_hole, ..)) = (real.gaps(&card), fresh.gaps(&card));
    let gap = Gap { mean, largest, of_means, with_a_hole, simulated: population.was_simulated() };
    if gap.simulated {
        let message = format!(
            "`{name}` holds no training rows, so its points are fitted to rows simulated from it, and the gap is \
             measured on those; on real rows it may be larger"
        );
        log.note("simulated-rows", message);
    }
    if mean > policy::scorecard::GAP {
        let message = format!(
            "the points of `{name}` miss the probabilities of `predict` by {mean:.3} on average, as its posterior is too \
             wide for one set of points; `bnql predict` with a .bnm file has no such gap"
        );
        log.warn("scorecard-gap", message);
    }
    Ok((card, gap))
}

fn check(model: &LogOdds, name: &str) -> Result<()> {
    let reason = match model.intervening() {
        Some(hidden) => format!("its features act on the target through the hidden `{}`", hidden.name),
        None if model.parts.len() > 1 => "it is an average, which mixes its members' probabilities".into(),
        None => return Ok(()),
    };
    Err(Error::new(format!(
        "the log odds of `{name}` are not a sum of look-ups, so it has no scorecard or SQL: {reason}"
    ))
    .help("save it to a .bnm file and score with `bnql predict`, or export one model, such as `interacting()`"))
}
