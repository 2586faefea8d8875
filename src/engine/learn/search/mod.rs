//! Search over graphs. An approximation screens the moves, and the real score decides among the finalists.

mod augment;
mod climb;
mod exact;
mod explore;
mod families;
mod rules;
mod screen;
mod space;
mod tabu;

use std::sync::Arc;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::math::sort::Order;
use bnql_base::random::stream;
use bnql_model::data::Rows;
use bnql_model::ir::{Network, TargetTable, topological_order};

use self::augment::Augmented;
use self::climb::Climb;
use self::families::{Families, as_sets};
use self::rules::{ParentSets, Rules};
use self::screen::Screener;
use self::space::Space;
use super::scoring::{Scorer, race};
use super::{Candidate, Choice, Hypothesis, Search, best, with_weights};
use crate::policy::search::{EXACT_VARIABLES, FILLING_BUDGET, FILLING_SWEEPS, FILLINGS, FINALISTS};
use crate::run::{Context, Key};

pub(super) use self::explore::{Explored, explore};
pub use self::screen::screened;

pub(super) struct Searched {
    pub network: Arc<Network>,
    pub choice: Choice,
    log: Log,
}

pub(super) fn search(
    context: Context,
    name: &str,
    plan: &Search,
    start: &Arc<Network>,
    rows: &Rows,
) -> Result<Arc<Searched>> {
    let key = Key::new(start, rows, (name, plan.by, plan.max_parents, plan.max_order, &plan.keep, &plan.forbid));
    let found = context.cache.get(&key, || {
        let log = Log::default();
        let run = match start.target_table() {
            TargetTable::Cells => run,
            TargetTable::Logistic(..) => super::logistic::search,
        };
        let (network, choice) = run(Context { log: &log, ..context }, name, plan, start, rows)?;
        Ok((Searched { network, choice, log }, 0))
    })?;
    context.log.absorb(&found.log);
    Ok(found)
}

fn run(context: Context, name: &str, plan: &Search, start: &Network, rows: &Rows) -> Result<(Arc<Network>, Choice)> {
    let rules = Rules::of(plan, start)?;
    let scorer = Scorer::for_choosing(plan.by, rows);
    let screen = Screener::new(start, scorer);
    let first = first_graph(&rules, &screen)?;
    let Walk { mut met, is_finished, how } = walk(context, &rules, &screen, &first)?;
    if !is_finished {
        context.log.note("search-budget", format!("{name} used up its budget before it had tried every move"));
    }

    met.order_descending(|it| it.0);
    let mut graphs: Vec<ParentSets> = Vec::new();
    for (_, graph) in met {
        if graphs.len() < FINALISTS && graph != first && !graphs.contains(&graph) {
            graphs.push(graph);
        }
    }
    let names = (1..=graphs.len()).map(|rank| format!("finalist {rank}")).chain(["start".into()]);
    let finalist = |(name, graph): (String, &ParentSets)| {
        let arcs: usize = graph.iter().map(Vec::len).sum();
        Ok(Hypothesis {
            name: format!("{name} ({})", bnql_base::wording::plural(arcs as u64, "arc")),
            prior: 1.0,
            network: screen.network(graph)?,
        })
    };
    let finalists = names.zip(graphs.iter().chain([&first])).map(finalist).collect::<Result<Vec<_>>>()?;
    let scores = with_weights(race(context, name, &finalists, scorer)?);
    // Monte Carlo error should not decide between graphs that the score cannot tell apart: the sparser one wins.
    let top = scores[best(&scores)];
    let close = (0..scores.len()).filter(|&at| top.value - scores[at].value <= 2.0 * top.se.hypot(scores[at].se));
    let winner = close.min_by_key(|&at| finalists[at].network.arcs().count()).unwrap_or(0);
    let candidate = |(at, one): (usize, &Hypothesis)| Candidate {
        model: one.name.clone(),
        weight: f64::from(at == winner),
        score: Some(scores[at]),
        choice: None,
    };
    let network = finalists[winner].network.clone();
    context
        .log
        .note("search-screen", format!("{name} {how}, and compared its finalists by the {} score", plan.by.name()));
    let (members, source) = (finalists.iter().enumerate().map(candidate).collect(), (plan.declaration)(&network, rows));
    Ok((network, Choice { source: Some(source), ..Choice::new("search", Some(plan.by), members) }))
}

struct Walk {
    /// The better graphs met, with their screening values.
    met: Vec<(f64, ParentSets)>,
    is_finished: bool,
    /// The method, as the rest of a sentence about the model.
    how: &'static str,
}

impl Walk {
    fn best(&self) -> &ParentSets {
        &self.met.iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("a search meets a graph").1
    }
}

fn walk(context: Context, rules: &Rules, screen: &Screener, first: &ParentSets) -> Result<Walk> {
    if !screen.decomposes() {
        let mut climb = Climb::new(screen);
        let is_finished = climb.run(context, rules, first.clone())?;
        let how = "screened its moves by a cheap approximation (Laplace's, or counts)";
        return Ok(Walk { met: climb.met, is_finished, how });
    }
    let walked = by_families(context, rules, screen, first)?;
    let has_hidden = rules.start.nodes().iter().any(|node| node.variable.hidden);
    let sweeps = ((FILLING_BUDGET / Augmented::sweep_work(rules.start, screen.rows())) as usize / (2 * FILLINGS))
        .min(FILLING_SWEEPS);
    let Some(open) = Families::all_candidates(rules).filter(|_| !screen.is_exact() && !has_hidden && sweeps > 0) else {
        return Ok(walked);
    };
    // One step of structural EM (Friedman 1998), with the cells filled under many graphs and not just the best so far.
    let (space, rough) = (Space::new(rules, &open), walked.best());
    let mut chain = Augmented::new(&space, screen.rows(), &as_sets(rough), stream(context.seed, "fillings", 0))?;

    let filling = |at: usize| {
        (0..sweeps).for_each(|_| chain.sweep(&space, screen, 1.0));
        (at >= FILLINGS).then(|| chain.filled.clone())
    };
    let filled = screen.on_fillings((0..2 * FILLINGS).filter_map(filling).collect());
    Ok(Walk {
        how: "screened graphs by the counts of each family, with the missing cells filled in",
        ..by_families(context, rules, &filled, rough)?
    })
}

fn by_families(context: Context, rules: &Rules, screen: &Screener, first: &ParentSets) -> Result<Walk> {
    let all = Families::all_candidates(rules).filter(|_| first.len() <= EXACT_VARIABLES);
    let mut met = Vec::new();
    if let Some(all) = all.filter(|all| Families::are_affordable(rules, screen, all)) {
        let best = exact::best(&Families::new(context, rules, screen, &all, 0.0)?);
        let best = families::listed(rules, &best);
        met.push((screen.value(context, &best)?, best));
        if screen.is_exact() {
            return Ok(Walk { met, is_finished: true, how: "found the best of all graphs, by dynamic programming" });
        }
    }
    let (others, is_finished) = tabu::search(context, rules, screen, first)?;
    met.extend(others);
    Ok(Walk { met, is_finished, how: "screened graphs by the counts of each family, with a tabu list and restarts" })
}

/// The start, with the kept arcs added, and without the forbidden ones or any that a kept one would close a cycle with.
fn first_graph(rules: &Rules, screen: &Screener) -> Result<ParentSets> {
    let mut graph: ParentSets = rules.start.nodes().iter().map(|node| node.parents.clone()).collect();
    for &(parent, child) in rules.keep.iter().chain(&rules.forbid) {
        let (kept, forbidden) = (rules.keep.contains(&(parent, child)), rules.forbid.contains(&(parent, child)));
        if (kept && forbidden) || (kept != graph[child].contains(&parent) && rules.is_fixed(child)) {
            let (parent, child) = (&rules.start.variable(parent).name, &rules.start.variable(child).name);
            return Err(Error::new(format!(
                "`keep`, `forbid` and the tables disagree about the arc {parent} -> {child}"
            )));
        }
        if !rules.is_fixed(child) {
            graph[child].retain(|&other| other != parent);
            graph[child].extend(kept.then_some(parent));
        }
    }
    if topological_order(graph.len(), |node| &graph[node]).is_err() {
        let arcs = |graph: &ParentSets| {
            (0..graph.len()).flat_map(|to| graph[to].iter().map(move |&from| (from, to))).collect::<Vec<_>>()
        };
        let optional: Vec<_> =
            arcs(&graph).into_iter().filter(|arc| !rules.keep.contains(arc) && !rules.is_fixed(arc.1)).collect();
        optional.iter().for_each(|&(parent, child)| graph[child].retain(|&other| other != parent));
        for (parent, child) in optional {
            graph[child].push(parent);
            if topological_order(graph.len(), |node| &graph[node]).is_err() {
                graph[child].pop();
            }
        }
    }
    (0..graph.len()).filter(|&node| !rules.is_fixed(node)).for_each(|node| graph[node].sort_unstable());
    screen.network(&graph).map(|_| graph)
}
