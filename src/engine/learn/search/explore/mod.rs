//! The average of all graphs, by Markov chains over them, with a uniform prior.

mod draws;
mod gibbs;
mod metropolis;
mod summary;

use std::sync::Arc;

use bnql_base::diagnostic::{Log, Result};
use bnql_base::math::sort::Order;
use bnql_base::parallel;
use bnql_base::random::{stream, systematic};
use bnql_base::wording::plural;
use bnql_model::data::Rows;
use bnql_model::ir::{Graph, Network};
use rustc_hash::FxHashMap;

use self::draws::{Chain, Draws};
use self::metropolis::scored_part;
use super::augment::Augmented;
use super::families::{Families, Set, as_sets, listed, members, required, set_of};
use super::rules::Rules;
use super::screen::Screener;
use super::space::Space;
use super::{first_graph, walk};
use crate::learn::scoring::Scorer;
use crate::learn::{Candidate, Choice, GraphChains, ScoreKind, Search};
use crate::policy::explore::*;
use crate::run::{Context, Key};

pub struct Explored {
    /// With the probabilities that all the draws give.
    pub graph: Graph,
    pub choice: Choice,
    /// One for each member of the choice.
    pub networks: Vec<Arc<Network>>,
    /// The draw with the best score.
    pub best: Arc<Network>,
    log: Log,
}

pub fn explore(
    context: Context,
    name: &str,
    plan: &Search,
    start: &Arc<Network>,
    rows: &Rows,
) -> Result<Arc<Explored>> {
    let key = Key::new(start, rows, ("explore", name, plan.by, plan.max_parents, &plan.keep, &plan.forbid));
    let found = context.cache.get(&key, || Ok((run(context, name, plan, start, rows)?, 0)))?;
    context.log.absorb(&found.log);
    Ok(found)
}

fn run(context: Context, name: &str, plan: &Search, start: &Network, rows: &Rows) -> Result<Explored> {
    let log = Log::default();
    let context = Context { log: &log, ..context };
    let (rules, scorer) = (Rules::of(plan, start)?, Scorer::for_choosing(plan.by, rows));
    let screen = Screener::new(start, scorer);
    let open = Families::all_candidates(&rules).expect("the language limits the variables");
    // A start may have more parents than the average allows.
    let mut first = first_graph(&rules, &screen)?;
    for (child, parents) in first.iter_mut().enumerate().filter(|(child, _)| !rules.is_fixed(*child)) {
        if !rules.has_room(child, parents) {
            *parents = members(required(&rules, child)).collect();
        }
    }
    let searched = screen.decomposes().then(|| walk(context, &rules, &screen, &first)).transpose()?;
    let searched = searched.map(|walk| as_sets(walk.best()));
    let afforded = ((SWEEP_BUDGET / CHAINS as f64 / Augmented::sweep_work(start, rows)) as usize).min(FILLED_SWEEPS.1);
    let fills = !screen.is_exact() && afforded >= FILLED_SWEEPS.0;
    let mut draws = match &searched {
        Some(best) if !fills => by_families(context, name, &rules, &screen, open, best)?,
        Some(best) => with_missing_cells(context, &Space::new(&rules, &open), &screen, best, afforded)?,
        None => metropolis::sample(context, &rules, &screen, &open, &as_sets(&first))?,
    };
    if searched.is_some() && !screen.is_exact() && (!fills || plan.by != ScoreKind::Marginal || rows.is_weighted()) {
        let how = if fills {
            "their scores with the missing cells filled in"
        } else {
            "the rows that are complete in a family stand for all the rows"
        };
        log.note("approximate-weights", format!("{name} weighs graphs by an approximation: {how}"));
    }
    let max_rhat = draws.largest_rhat();
    if !screen.decomposes() {
        correct(context, name, &rules, &screen, scorer, &mut draws)?;
    }
    let chains = GraphChains {
        count: draws.chains.len() + draws.stuck.len(),
        draws: draws.all().count(),
        max_se: draws.largest_error(),
        max_rhat,
        converged: max_rhat <= MAX_RHAT,
    };
    if !chains.converged {
        let message = format!(
            "the chains of {name} disagree about some arcs (R-hat {max_rhat:.2}), so its probabilities may be further off than their errors say; a smaller `max_parents`, fewer variables, or `keep` and `forbid` leave fewer graphs to visit"
        );
        log.warn("explore-chains", message);
    }

    let chosen = stand_ins(&rules, &draws);
    let network = |graph: &[Set]| screen.network(&listed(&rules, graph));
    let networks: Vec<Arc<Network>> = chosen.iter().map(|(_, graph)| network(graph)).collect::<Result<_>>()?;
    let member = |(at, network): (usize, &Arc<Network>)| Candidate {
        model: format!("graph {} ({})", at + 1, plural(network.arcs().count() as u64, "arc")),
        weight: chosen[at].0,
        score: None,
        choice: None,
    };
    let choice = Choice {
        chains: Some(chains),
        ..Choice::new("explore", Some(plan.by), networks.iter().enumerate().map(member).collect())
    };
    let scored = draws.all().enumerate().map(|(at, (value, graph))| (value + draws.correction(at), graph));
    let drawn = scored.max_by(|a, b| a.0.total_cmp(&b.0)).expect("every chain has a draw").1;
    // Where the cells were drawn too, the draws have no scores to compare.
    let best = network(searched.as_ref().filter(|_| fills).unwrap_or(drawn))?;
    Ok(Explored { graph: summary::graph(&rules, &draws, &chosen), choice, networks, best, log })
}

/// `best` is the graph that a search found.
fn by_families(
    context: Context,
    name: &str,
    rules: &Rules,
    screen: &Screener,
    mut open: Vec<Set>,
    best: &[Set],
) -> Result<Draws> {
    if !Families::are_affordable(rules, screen, &open) {
        let most = narrow(rules, screen, best, &mut open)?;
        let message = format!(
            "{name} has too many parent sets to score, so each variable draws its parents from about the {most} likeliest; other arcs count as absent"
        );
        context.log.note("explore-candidates", message);
    }
    Ok(gibbs::sample(&Families::new(context, rules, screen, &open, NEGLIGIBLE)?, best, context.seed))
}

/// Chains that draw the missing cells too. Each first wanders from the `best` graph, so that they can disagree.
fn with_missing_cells(
    context: Context,
    space: &Space,
    screen: &Screener,
    best: &[Set],
    afforded: usize,
) -> Result<Draws> {
    let chain =
        |chain| Ok((Augmented::new(space, screen.rows(), best, stream(context.seed, "graphs", chain))?, Chain::new()));
    let mut chains = (0..CHAINS as u64).map(chain).collect::<Result<Vec<_>>>()?;

    let (mut sweeps, wandering) = (FIRST_SWEEPS.min(afforded), FIRST_SWEEPS.min(afforded) / 10);
    loop {
        let run = |(chain, kept): &mut (Augmented, Chain)| {
            while kept.len() < sweeps {
                chain.sweep(space, screen, if kept.len() < wandering { LADDER[1] } else { 1.0 });
                kept.push((0.0, chain.graph.clone()));
            }
            kept[sweeps / 3..].to_vec()
        };
        let draws = Draws { chains: parallel::map(&mut chains, run), ..Draws::default() };
        let shortfall = draws.largest_error() / PRECISION;
        if shortfall <= 1.0 || sweeps == afforded {
            return Ok(draws);
        }
        sweeps = afforded.min((sweeps as f64 * shortfall.powi(2).clamp(1.25, 2.0)) as usize);
    }
}

/// Leaves each node its neighbours in the best graph, and as many other candidates as can be paid for: those that
/// gain most, alone or beside the parents that it has. Returns how many.
fn narrow(rules: &Rules, screen: &Screener, best: &[Set], open: &mut [Set]) -> Result<usize> {
    let mut ranked = Vec::new();
    for (child, &candidates) in open.iter().enumerate() {
        let term = |set: Set| screen.family(child, &members(set).collect::<Vec<_>>());
        let mut gains = Vec::new();
        for other in members(candidates) {
            let is_near = |(node, &parents): (usize, &Set)| set_of([child, other]) & !(parents | 1 << node) == 0;
            let mut gain = if best.iter().enumerate().any(is_near) { f64::INFINITY } else { f64::NEG_INFINITY };
            for base in [0, best[child]]
                .into_iter()
                .filter(|base| rules.has_room(child, &members(base | 1 << other).collect::<Vec<_>>()))
            {
                gain = gain.max(term(base | 1 << other)? - term(base)?);
            }
            gains.push((gain, other));
        }
        gains.order_descending(|it| it.0);
        ranked.push(gains);
    }
    let mut most = open.len();
    while most > 1 && !Families::are_affordable(rules, screen, open) {
        most -= 1;
        for (child, gains) in ranked.iter().enumerate() {
            open[child] &= best[child] | set_of(gains.iter().take(most).map(|it| it.1));
        }
    }
    Ok(most)
}

/// Thins the draws until the real score can be paid for, and weighs each by how far that lies above its screening
/// value.
fn correct(
    context: Context,
    name: &str,
    rules: &Rules,
    screen: &Screener,
    scorer: Scorer,
    draws: &mut Draws,
) -> Result<()> {
    let mut length = draws.chains.iter().map(Vec::len).max().unwrap_or(0);
    // Each distinct part that the score reads, with its screening value and how many draws have it.
    let (chains, parts) = loop {
        let thinned = |chain: &Vec<_>| -> Vec<(f64, Vec<Set>)> {
            let kept = length.min(chain.len());
            (1..=kept).map(|at| Clone::clone(&chain[at * chain.len() / kept - 1])).collect()
        };
        let chains: Vec<_> = draws.chains.iter().map(thinned).collect();
        let (mut places, mut parts) = (FxHashMap::default(), Vec::<(Vec<Set>, f64, f64)>::new());
        draws.corrected_by.clear();
        for (value, graph) in chains.iter().flatten() {
            let at = *places.entry(scored_part(rules, graph)).or_insert_with_key(|part| {
                parts.push((part.clone(), *value, 0.0));
                parts.len() - 1
            });
            parts[at].2 += 1.0;
            draws.corrected_by.push(at);
        }
        if parts.len() <= MEMBERS {
            break (chains, parts);
        }
        length = length * 9 / 10;
    };
    draws.chains = chains;
    let total = draws.corrected_by.len() as f64;
    draws.corrections = context.each(&parts, |context, (part, value, count)| {
        let precision = (SCORE_PRECISION.0 * (total / count).sqrt()).min(SCORE_PRECISION.1);
        let score = scorer.among_many(precision).score(context, name, &screen.network(&listed(rules, part))?)?;
        Ok((score.value - value, score.se))
    })?;
    let message = format!(
        "{name} drew graphs by a cheap approximation (Laplace's, or counts), and weighed {} of them again by the {} score",
        parts.len(),
        scorer.kind.name()
    );
    context.log.note("search-screen", message);
    Ok(())
}

/// The members that stand for the average when it is fitted, heaviest first: all the distinct draws, or if those are
/// too many a systematic sample of them, taken in an order that keeps graphs which predict alike together.
fn stand_ins(rules: &Rules, draws: &Draws) -> Vec<(f64, Vec<Set>)> {
    let mut all: Vec<_> = draws
        .all()
        .zip(draws.weights())
        .map(|((_, graph), weight)| ((scored_part(rules, graph), graph), weight))
        .collect();
    all.order_by(|a, b| a.0.cmp(&b.0));
    let distinct: Vec<_> = all.chunk_by(|a, b| a.0 == b.0).collect();
    let mut weights: Vec<f64> = distinct.iter().map(|same| same.iter().map(|it| it.1).sum()).collect();
    if weights.len() > MEMBERS {
        let picks: Vec<usize> = systematic(0.5, &weights, MEMBERS).collect();
        weights.fill(0.0);
        picks.into_iter().for_each(|at| weights[at] += 1.0 / MEMBERS as f64);
    }
    let kept = weights.into_iter().zip(distinct).filter(|&(weight, _)| weight > 0.0);
    let mut chosen: Vec<_> = kept.map(|(weight, same)| (weight, same[0].0.1.clone())).collect();
    chosen.order_descending(|it| it.0);
    chosen
}
