//! `search`: its start, its bounds, and the arcs to keep and to forbid.

use rustc_hash::{FxHashMap, FxHashSet};

use super::recipes::{recipe, score};
use crate::diagnostic::{Error, Result};
use crate::ir::topological_order;
use crate::lang::declaration::declaration;
use crate::lang::eval::{Eval, Evaluator};
use crate::lang::placed::{Arguments, Placed};
use crate::lang::value::Value;
use crate::learn::{Model, Recipe, ScoreKind, Search};
use crate::limits;

const DEFAULT_MAX_PARENTS: usize = 3;
const DEFAULT_MAX_ORDER: usize = 3;

pub(super) fn search<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let Value::Model(start) = &arguments[0].value else { return Err(arguments[0].expected("a model").into()) };
    let start = evaluator.finish(start)?;
    if !is_one_network(&start) {
        let error = Error::new(format!("a search starts from one network, which `{}` is not", start.name));
        return Err(error
            .at(arguments[0].span)
            .help("start from a family such as `naive_bayes()`, or from `select(…)`")
            .into());
    }
    let by = score(evaluator, arguments.optional(1))?;
    let max_parents = arguments.optional(2).map(|most| most.count("`max_parents`", 0, limits::LIST_ITEMS));
    let max_parents = max_parents.unwrap_or(Ok(DEFAULT_MAX_PARENTS))?;
    let max_order = arguments.optional(5).map(|most| most.count("`max_order`", 1, limits::TERM_VARIABLES));
    let max_order = max_order.unwrap_or(Ok(DEFAULT_MAX_ORDER))?;
    let is_logistic = check_kind_of_search(&start, by, arguments)?;
    let (keep, forbid) =
        (arcs(evaluator, arguments.optional(3), &start)?, arcs(evaluator, arguments.optional(4), &start)?);
    check_constraints(&keep, &forbid, is_logistic)?;
    let saw_target = start.saw_target;
    recipe(
        Recipe::Search(Box::new(Search { start, by, max_parents, max_order, keep, forbid, declaration })),
        saw_target,
        arguments,
    )
}

/// Whether the search adds terms rather than arcs. Each kind has options of its own.
fn check_kind_of_search(start: &Model, by: ScoreKind, arguments: &Arguments) -> Result<bool> {
    let kinds: Vec<bool> = start.networks().iter().map(|network| network.logistic().is_some()).collect();
    let (is_logistic, name) = (!kinds.contains(&false), &start.name);
    if let Some(most) = arguments.optional(5).filter(|_| !kinds.contains(&true)) {
        return Err(Error::new(format!("`max_order` is for interactions, and `{name}` has no logistic table"))
            .at(most.span)
            .help("limit the arcs with `max_parents`, or start from `additive()`"));
    }
    if let Some(most) = arguments.optional(2).filter(|_| is_logistic) {
        return Err(Error::new(format!("`max_parents` is for arcs, and a search from `{name}` adds interactions"))
            .at(most.span)
            .help("limit them with `max_order`"));
    }
    match arguments.optional(1) {
        Some(word) if kinds.contains(&true) && matches!(by, ScoreKind::Bic | ScoreKind::Aic | ScoreKind::Loo) => {
            Err(Error::new(format!("interactions are chosen by the `supervised` score, and not by `{}`", by.name()))
                .at(word.span)
                .help("leave out `by`"))
        }
        _ => Ok(is_logistic),
    }
}

fn is_one_network(model: &Model) -> bool {
    match &model.recipe {
        Recipe::Network(_) | Recipe::Search(_) => true,
        Recipe::Select { members, .. } => members.iter().all(is_one_network),
        Recipe::Average { .. } | Recipe::Loaded(_) => false,
    }
}

/// (parent, child) pairs by name. Either side of a pair may be a list.
fn arcs<'a>(evaluator: &mut Evaluator<'a>, list: Option<&Placed<'a>>, start: &Model) -> Eval<Vec<(String, String)>> {
    let Some(list) = list else { return Ok(Vec::new()) };
    let mut arcs = Vec::new();
    for leaf in list.value.leaves() {
        let Value::Pair(ends) = leaf else {
            return Err(list.part(leaf).expected("a pair").help("write arcs as `[(parent, child), …]`").into());
        };
        let (parents, children) = (list.part(&ends.values[0]).variables()?, list.part(&ends.values[1]).variables()?);
        evaluator.charge(parents.len().saturating_mul(children.len()).saturating_mul(8))?;
        let name = |id: &usize| evaluator.variable_name(*id).to_owned();
        arcs.extend(parents.iter().flat_map(|parent| children.iter().map(|child| (name(parent), name(child)))));
    }
    for network in start.networks() {
        let nodes: FxHashSet<&String> = network.nodes().iter().map(|node| &node.variable.name).collect();
        if let Some(stranger) =
            arcs.iter().flat_map(|(parent, child)| [parent, child]).find(|name| !nodes.contains(name))
        {
            let error = Error::new(format!("`{}` has no variable `{stranger}`", start.name));
            return Err(error.at(list.span).help("mention it in the model that the search starts from").into());
        }
    }
    Ok(arcs)
}

fn check_constraints(keep: &[(String, String)], forbid: &[(String, String)], is_logistic: bool) -> Result<()> {
    let forbidden: FxHashSet<_> = forbid.iter().collect();
    if is_logistic {
        let is_forbidden = |pair: &&(String, String)| {
            forbidden.contains(pair) || forbidden.contains(&(pair.1.clone(), pair.0.clone()))
        };
        return keep.iter().find(is_forbidden).map_or(Ok(()), |(a, b)| {
            Err(Error::new(format!("the term `{a} * {b}` is in both `keep` and `forbid`")).help("remove it from one"))
        });
    }
    if let Some((parent, child)) = keep.iter().find(|arc| forbidden.contains(arc)) {
        return Err(Error::new(format!("the arc `{parent} -> {child}` is in both `keep` and `forbid`"))
            .help("remove it from one"));
    }
    let mut names: Vec<&str> = keep.iter().flat_map(|(parent, child)| [&**parent, child]).collect();
    names.sort_unstable();
    names.dedup();
    let index: FxHashMap<&str, usize> = names.iter().copied().zip(0..).collect();
    let mut parents = vec![Vec::new(); names.len()];
    keep.iter().for_each(|(parent, child)| parents[index[&**child]].push(index[&**parent]));
    topological_order(names.len(), |node| &parents[node]).map(drop).map_err(|cycle| {
        let names: Vec<&str> = cycle.iter().chain(&cycle[..1]).map(|&node| names[node]).collect();
        Error::new(format!("the arcs in `keep` form a cycle: {}", names.join(" -> ")))
            .help("remove or reverse one of them")
    })
}
