//! Built-ins that make models out of models or files.

use std::rc::Rc;
use std::sync::Arc;

use bnql_base::diagnostic::Log;
use bnql_base::diagnostic::{Error, Result, Span};
use bnql_base::limits;
use bnql_base::math::sort::Order;
use bnql_base::random::derive;
use bnql_engine::boosted::policy::BAGS;
use bnql_engine::learn::{Boost, Stack};
use bnql_engine::learn::{Model, Recipe, ScoreKind, Search};
use bnql_model::ir::{Cpt, Network, topological_order};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::language::declaration::declaration;
use crate::language::draft::{Draft, GivenTable, TableCells};
use crate::language::eval::{Eval, Evaluator, Stop};
use crate::language::placed::{Arguments, Placed};
use crate::language::probabilities::with_strength;
use crate::language::storage::Loaded;
use crate::language::value::{Bulk, ModelForm, Value};
use crate::language::verify::check_same_bins;
use crate::language::wording::listed;

pub(super) fn select<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let by = score(evaluator, arguments.optional(1))?;
    let members = members(evaluator, &arguments[0], by.is_joint().then_some(by.name()))?;
    let saw_target = members.iter().any(|member| member.saw_target);
    recipe(Recipe::Select { members, by }, saw_target, arguments)
}

pub(super) fn average<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let by = match arguments.optional(1) {
        Some(by) if is_word(by, "equal") => None,
        by => Some(score(evaluator, by)?),
    };
    let joint = arguments.optional(2).map_or(Ok(false), Placed::boolean)?;
    let about_all_columns = by.filter(|by| by.is_joint()).map(ScoreKind::name).or(joint.then_some("joint = true"));
    let members = members(evaluator, &arguments[0], about_all_columns)?;
    let saw_target = members.iter().any(|member| member.saw_target);
    recipe(Recipe::Average { members, by, joint }, saw_target, arguments)
}

pub(super) fn stack<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    evaluator.rows()?;
    evaluator.target()?;
    let folds = arguments.optional(1).map_or(Ok(BAGS), |folds| folds.count("`folds`", 2, limits::INNER_FOLDS))?;
    let margin = arguments.optional(2).map(|margin| margin.positive("`margin`")).transpose()?;
    let members = members(evaluator, &arguments[0], None)?;
    let classes = |model: &Model| {
        model.networks().iter().map(|it| it.target().map(|node| it.variable(node).states.clone())).collect::<Vec<_>>()
    };
    let own = classes(&members[0]).swap_remove(0);
    if let Some(odd) = members.iter().find(|member| own.is_none() || classes(member).iter().any(|it| *it != own)) {
        return Err(Error::new(format!("`{}` does not have the classes of the stack's target", odd.name))
            .at(arguments[0].span)
            .into());
    }
    if own.is_some_and(|classes| classes.len() < 2) || members.len() > limits::STACK_MEMBERS {
        let message = format!("a stack needs two classes, and has a limit of {} members", limits::STACK_MEMBERS);
        return Err(Error::new(message).at(arguments[0].span).help("an `average` takes any number").into());
    }
    let (saw_target, site) =
        (members.iter().any(|member| member.saw_target), derive(arguments.span.start as u64, arguments.span.text(), 0));
    recipe(Recipe::Stack(Box::new(Stack { members, folds, margin, site })), saw_target, arguments)
}

pub(super) fn boost<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let Value::Model(start) = &arguments[0].value else { return Err(arguments[0].expected("a model").into()) };
    let start = evaluator.finish(start)?;
    let depth =
        arguments.optional(1).map_or(Ok(DEFAULT_DEPTH), |depth| depth.count("`depth`", 1, limits::TABLE_DEPTH))?;
    let network = match &start.networks()[..] {
        [only] if !only.has_only_cells() && !start.holds_saved_fit() => Arc::new((*only).clone()),
        _ => {
            let error = Error::new(format!(
                "boosted tables take the place of one logistic table, which `{}` is not",
                start.name
            ));
            return Err(error.at(arguments[0].span).help("start from `additive()` or `interacting()`").into());
        }
    };
    let saw_target = start.saw_target;
    recipe(Recipe::Boost(Box::new(Boost { start, network, depth })), saw_target, arguments)
}

pub(super) fn recipe<'a>(recipe: Recipe, saw_target: bool, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    Ok(Value::model(ModelForm::Recipe(recipe), arguments.span, saw_target, Bulk::around([&arguments[0].value])?))
}

/// A string will do too, since a column of the same name hides the bare word.
fn is_word(by: &Placed, word: &str) -> bool {
    matches!(by.value, Value::Constant(name) if name == word) || by.text().is_ok_and(|text| text.0 == word)
}

pub(super) fn score(evaluator: &Evaluator, by: Option<&Placed>) -> Result<ScoreKind> {
    let kind = by.map_or(Ok(ScoreKind::Supervised), |by| {
        let named = |kind: &ScoreKind| is_word(by, kind.name());
        let help = || format!("the scores are {}", listed(ScoreKind::ALL.map(ScoreKind::name)));
        ScoreKind::ALL.into_iter().find(named).ok_or_else(|| by.expected("a score").help(help()))
    })?;
    evaluator.rows()?;
    if !kind.is_joint() {
        evaluator.target().map_err(|error| {
            error.help("name the column to predict with `target`, or score all the columns with `by = marginal`")
        })?;
    }
    Ok(kind)
}

/// `about_all_columns` names what needs the members to share their bins, if anything does.
fn members<'a>(evaluator: &mut Evaluator<'a>, list: &Placed<'a>, about_all_columns: Option<&str>) -> Eval<Vec<Model>> {
    let members = evaluator.finish_all(&list.models()?)?;
    if members.is_empty() {
        return Err(Error::new("this list holds no model").at(list.span).into());
    }
    check_same_bins(&members, about_all_columns)?;
    Ok(members)
}

const DEFAULT_MAX_PARENTS: usize = 3;
const DEFAULT_MAX_ORDER: usize = 3;
const DEFAULT_DEPTH: usize = 6;

pub(super) fn search<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let plan = plan(evaluator, arguments)?;
    let saw_target = plan.start.saw_target;
    recipe(Recipe::Search(plan), saw_target, arguments)
}

pub(super) fn explore<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let plan = plan(evaluator, arguments)?;
    let (name, saw_target) = (&plan.start.name, plan.start.saw_target);
    for network in plan.start.networks() {
        let fault = if !network.has_only_cells() {
            Error::new(format!("`explore` weighs arcs, and `{name}` has a logistic table"))
                .help("start from `naive_bayes()`")
        } else if let Some(node) = network.nodes().iter().find(|node| node.variable.hidden) {
            Error::new(format!("`explore` cannot weigh the arcs of `{}`, which is hidden", node.variable.name))
                .help("`average` the graphs that you have in mind")
        } else if network.nodes().len() > limits::EXPLORED_VARIABLES {
            Error::limit(format!(
                "`{name}` has {} variables, past the limit of {} for `explore`",
                network.nodes().len(),
                limits::EXPLORED_VARIABLES
            ))
            .help("leave some out with `ignore`, or use `search`")
        } else {
            continue;
        };
        return Err(fault.at(arguments[0].span).into());
    }
    recipe(Recipe::Explore(plan), saw_target, arguments)
}

fn plan<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Box<Search>> {
    let Value::Model(start) = &arguments[0].value else { return Err(arguments[0].expected("a model").into()) };
    let start = evaluator.finish(start)?.stand_in(&Log::default());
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
    Ok(Box::new(Search { start, by, max_parents, max_order, keep, forbid, declaration }))
}

/// Whether the search adds terms rather than arcs. Each kind has options of its own.
fn check_kind_of_search(start: &Model, by: ScoreKind, arguments: &Arguments) -> Result<bool> {
    let kinds: Vec<bool> = start.networks().iter().map(|network| !network.has_only_cells()).collect();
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

pub(super) fn is_one_network(model: &Model) -> bool {
    match &model.recipe {
        Recipe::Network(_) | Recipe::Search(_) => true,
        Recipe::Select { members, .. } => members.iter().all(is_one_network),
        Recipe::Average { .. } | Recipe::Explore(_) | Recipe::Stack(_) | Recipe::Boost(_) | Recipe::Loaded(_) => false,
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
    names.order_by(Ord::cmp);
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

pub(super) fn load<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let (written, file) = arguments[0].text()?;
    let (world, span) = (evaluator.world, arguments.span);
    let strength = arguments.optional(1).map(|strength| strength.pseudo_count("`strength`")).transpose()?;
    let path = world.files.resolve(*file, written);
    if let Some(writer) = world.storage.first_writer(&path)
        && evaluator.running.is_none_or(|running| running <= writer)
    {
        return Err(Stop::Awaits(writer, span.clone()));
    }
    Ok(match world.storage.load(&path, evaluator.running).map_err(|error| error.at(arguments[0].span))? {
        Loaded::Fit(_) if strength.is_some() => {
            let error =
                Error::new("a saved fit is already a posterior, so it takes no `strength`").at(arguments[1].span);
            return Err(error.help("save its tables to a .bif file, and load that").into());
        }
        Loaded::Fit(fit) => Value::model(ModelForm::Recipe(Recipe::Loaded(fit)), span, false, Bulk::default()),
        Loaded::Network(network) => {
            evaluator.charge(network.nodes().len() + network.total_cells() / 8)?;
            Value::draft(draft(evaluator, &network, strength, span), span)
        }
    })
}

/// As a draft, the network covers the file's table and target like any other, and a body can build on it.
fn draft<'a>(evaluator: &mut Evaluator<'a>, network: &Network, strength: Option<f64>, span: &'a Span) -> Draft<'a> {
    let domain = &evaluator.world.domain;
    let variables = network.nodes().iter().map(|node| &node.variable);
    let ids: Vec<_> =
        variables.map(|variable| domain.find(&variable.name).unwrap_or_else(|| evaluator.intern(variable))).collect();
    let mut draft = Draft::default();
    draft.mention(&ids);
    for (node, &id) in network.nodes().iter().zip(&ids) {
        let parents = node.parents.iter().map(|&parent| ids[parent]).collect();
        draft.loaded.set(id, Arc::new(node.variable.clone()));
        let cpt = match &node.cpt {
            Cpt::Known(cells) => with_strength(cells.clone(), strength),
            learned => learned.clone(),
        };
        draft.tables.set(id, Rc::new(GivenTable { parents, cells: TableCells::Loaded(cpt), span }));
    }
    draft
}
