//! The opening of the page: what the whole run comes to, for a reader who reads nothing else.

use bnql_base::math::sort::Order;

use super::assignment;
use super::effects::Term;
use super::evaluate::{Standings, is_winner};
use super::reasoning::{evidence_of, findings};
use crate::queries::results::Probability;
use crate::queries::results::{Answer, Effect, Report};
use crate::report::document::Block;
use crate::report::numbers::{counted, listed};
use crate::report::numbers::{fixed, probability};

const VARIABLES_NAMED: usize = 3;
const MODELS_NAMED: usize = 4;
const CASES_TOLD: usize = 6;
/// A variable is not named among those that matter if it has less than this share of the first one's importance.
const MINOR: f64 = 0.2;

/// The findings, and then how they were reached.
pub fn blocks(report: &Report) -> Vec<Block> {
    let evaluations = report.results.iter().rev().filter_map(|answer| match answer {
        Answer::Evaluate(evaluation) => Standings::of(evaluation),
        _ => None,
    });
    // The widest comparison, and the first of equals.
    let standings = evaluations.max_by_key(|standings| standings.models.len());
    let mut blocks = standings.as_ref().map_or_else(Vec::new, Standings::verdict);
    blocks.extend(report.results.iter().filter_map(about_case).take(CASES_TOLD).map(Block::Text));
    let best = standings.as_ref().map(Standings::best);
    if best.is_none_or(is_winner) {
        blocks.extend(what_matters(report, standings.as_ref()).map(Block::Text));
    }
    if standings.is_none() && report.data.as_ref().is_some_and(|table| table.target.is_some()) {
        let text = "No model was tested on rows that it had not seen, so this page does not say how well any predicts; \
                    an `evaluate` query would.";
        blocks.push(Block::Text(text.into()));
    }
    let mut method = standings.iter().flat_map(|it| [it.design(), it.rule()]).collect::<Vec<_>>();
    method.extend(priors(report));
    method.extend(missing_cells(report));
    blocks.extend((!method.is_empty()).then(|| Block::Aside(method.join(" "))));
    blocks
}

/// The answer to a query about one case, in a sentence.
fn about_case(answer: &Answer) -> Option<String> {
    let (evidence, finding) = match answer {
        Answer::Posterior(posterior) | Answer::SupervisedPosterior(posterior) => {
            let likeliest = |states: &[Probability]| {
                let top = states.iter().max_by(|a, b| a.summary.mean.total_cmp(&b.summary.mean))?;
                Some(format!(
                    "`{}` has probability {}",
                    assignment(&top.variable, &top.state),
                    probability(top.summary.mean)
                ))
            };
            let states: Vec<String> =
                posterior.probabilities.chunk_by(|a, b| a.variable == b.variable).filter_map(likeliest).collect();
            (evidence_of(posterior), Some(listed(&states, VARIABLES_NAMED)).filter(|_| !states.is_empty())?)
        }
        Answer::MostProbable(answer) => {
            let states = answer.states.iter().map(|(variable, state)| format!("`{}`", assignment(variable, state)));
            (answer.evidence.clone(), format!("the likeliest combination is {}", listed(states, VARIABLES_NAMED)))
        }
        Answer::Information(answer) => {
            let best = answer.variables.first().filter(|best| best.information > 0.0)?;
            let share = fixed(100.0 * best.information / answer.entropy, 0);
            (
                answer.evidence.clone(),
                format!(
                    "the thing to find out next is `{}`, which should remove {share}% of the doubt about `{}`",
                    best.variable, answer.of
                ),
            )
        }
        _ => return None,
    };
    Some(
        findings(&evidence)
            .map_or(format!("With nothing given, {finding}."), |given| format!("Given {given}, {finding}.")),
    )
}

/// From the effects of the best model if the run has them, and otherwise from the first effects that it has.
fn what_matters(report: &Report, standings: Option<&Standings>) -> Option<String> {
    let best = standings.map(|standings| standings.best().model.as_str());
    let (tables, others): (Vec<_>, Vec<_>) = report.results.iter().partition(|it| matches!(it, Answer::Effects(_)));
    let ranked: Vec<_> = tables.into_iter().chain(others).filter_map(ranking).collect();
    let Some((model, variables)) = ranked.iter().find(|(model, _)| Some(*model) == best).or(ranked.first()) else {
        return best.map(|best| format!("Add `effects {best}` to the file to see which variables matter."));
    };
    let major = variables.iter().take(VARIABLES_NAMED).filter(|(_, size)| *size >= MINOR * variables[0].1);
    let of_model = |answer: &Answer| matches!(answer, Answer::Effects(effects) if effects.model == *model);
    let terms = match report.results.iter().find(|answer| of_model(answer)) {
        Some(Answer::Effects(effects)) => Term::all(effects),
        _ => Vec::new(),
    };
    let describe = |(name, _): &(&str, f64)| {
        let direction = terms.iter().find(|term| term.importance.variable == *name).and_then(Term::direction);
        format!("`{}`{}", name.replace(" * ", "` with `"), direction.map_or(String::new(), |it| format!(" ({it})")))
    };
    let names: Vec<String> = major.map(describe).collect();
    let aside = if standings.is_some_and(|it| it.has_lost(model)) { ", which predicted clearly worse," } else { "" };
    Some(match names.split_first()? {
        (first, []) => format!("What matters most in `{model}`{aside} is {first}."),
        (first, rest) => format!("What matters most in `{model}`{aside} is {first}, and then {}.", rest.join(", and ")),
    })
}

/// A model's variables that have some effect, each with its size, largest first.
fn ranking(answer: &Answer) -> Option<(&str, Vec<(&str, f64)>)> {
    fn size(effect: &Effect) -> Option<(&str, f64)> {
        Some((effect.variable.as_deref()?, effect.summary.mean.abs()))
    }
    let (model, sizes): (&str, Vec<(&str, f64)>) = match answer {
        Answer::Effects(effects) => {
            (&effects.model, effects.importance.iter().map(|it| (&*it.variable, it.value)).collect())
        }
        Answer::SupervisedPosterior(posterior) => {
            (&posterior.model, posterior.effects.iter().filter_map(size).collect())
        }
        _ => return None,
    };
    let mut variables: Vec<(&str, f64)> = sizes.into_iter().filter(|(_, size)| *size > 0.0).collect();
    variables.order_descending(|it| it.1);
    let mut seen = rustc_hash::FxHashSet::default();
    variables.retain(|(name, _)| seen.insert(*name));
    (!variables.is_empty()).then_some((model, variables))
}

fn priors(report: &Report) -> Vec<String> {
    let mut sentences: Vec<(&str, Vec<String>)> = Vec::new();
    for model in &report.models {
        match sentences.iter_mut().find(|(prior, _)| *prior == model.prior) {
            Some((_, names)) => names.push(format!("`{}`", model.model)),
            None => sentences.push((&model.prior, vec![format!("`{}`", model.model)])),
        }
    }
    let sentence =
        |(prior, names): &(&str, Vec<String>)| format!("The prior of {}: {prior}.", listed(names, MODELS_NAMED));
    sentences.iter().take(MODELS_NAMED).map(sentence).collect()
}

fn missing_cells(report: &Report) -> Option<String> {
    let columns = report.data.as_ref()?.columns.iter().filter(|column| column.role.is_variable());
    let cells: u128 = columns.map(|column| u128::from(column.missing)).sum();
    if cells == 0 {
        return Some("No cell is missing.".into());
    }
    let mut ways = Vec::new();
    if report.models.iter().any(|model| !model.logistic) {
        ways.push("a network sums over the states that a missing cell could have");
    }
    if report.models.iter().any(|model| model.logistic) {
        ways.push("a logistic table gives a missing cell its expected effect, and a learned offset for being missing");
    }
    let ways = if ways.is_empty() { String::new() } else { format!(": {}", ways.join(", and ")) };
    Some(format!("No row was dropped for the {}{ways}.", counted(cells, "missing cell")))
}
