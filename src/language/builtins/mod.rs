//! The built-in functions: general tools that know no family.

mod lists;
mod loops;
mod networks;
mod recipes;
mod statistics;
mod trees;
mod variables;

use super::eval::{Eval, Evaluator};
use super::placed::Arguments;
use super::signature::Signature;
use super::value::Value;

type Implementation = for<'a> fn(&mut Evaluator<'a>, &Arguments<'a>) -> Eval<Value<'a>>;
type Builtin = (Signature, Implementation);

const fn function(
    name: &'static str,
    parameters: &'static [&'static str],
    required: usize,
    run: Implementation,
    summary: &'static str,
) -> Builtin {
    (Signature { name, parameters, required, makes_model: false, summary }, run)
}

const fn model(
    name: &'static str,
    parameters: &'static [&'static str],
    run: Implementation,
    summary: &'static str,
) -> Builtin {
    (Signature { name, parameters, required: 1, makes_model: true, summary }, run)
}

static BUILTINS: &[Builtin] = &[
    function("len", &["xs"], 1, lists::len, "The number of items."),
    function("sum", &["xs"], 1, lists::sum, "The sum of numbers, where `true` counts as 1."),
    function("product", &["xs"], 1, lists::product, "The product of numbers, or the interaction of variables."),
    function("min", &[], 0, lists::min, "The least of its arguments, which may be lists."),
    function("max", &[], 0, lists::max, "The greatest of its arguments, which may be lists."),
    function("log", &["x"], 1, lists::log, "The natural logarithm."),
    function("exp", &["x"], 1, lists::exp, "The exponential."),
    function("sqrt", &["x"], 1, lists::sqrt, "The square root."),
    function("abs", &["x"], 1, lists::abs, "The absolute value."),
    function("zip", &["xs", "ys"], 2, lists::zip, "The pairs of items in the same places."),
    function(
        "range",
        &["start", "stop", "step"],
        1,
        lists::range,
        "Whole numbers up to `stop`, which is left out. `range(n)` starts at 0.",
    ),
    function("take", &["xs", "n"], 2, lists::take, "The first `n` items."),
    function("before", &["x", "xs"], 2, lists::before, "The items that come before `x`."),
    function("sort", &["xs", "key"], 1, lists::sort, "The items in rising order of `key`, a lambda, or of themselves."),
    function("combinations", &["xs", "k"], 2, lists::combinations, "Every list of `k` of the items."),
    function(
        "shuffle",
        &["xs", "seed"],
        2,
        lists::shuffle,
        "The items in a random order, which depends on `seed` and the run's seed.",
    ),
    function(
        "fold",
        &["xs", "start", "step"],
        3,
        loops::fold,
        "What is left of `start` after `step(so_far, x)` for each item.",
    ),
    function(
        "climb",
        &["start", "moves", "worth"],
        3,
        loops::climb,
        "Goes from `start` to the best of `moves(state)` for as long as `worth` rises.",
    ),
    function(
        "score",
        &["model", "by"],
        1,
        networks::score,
        "A model's score on the training rows. Inside `climb` it is screened.",
    ),
    function("arcs", &["model"], 1, networks::arcs, "The (parent, child) pairs of a network."),
    function("parents", &["model", "x"], 2, networks::parents, "The parents of a variable in a network."),
    function("states", &["x"], 1, variables::states, "The labels of a variable's states."),
    function("is_numeric", &["x"], 1, variables::is_numeric, "Whether a variable is a column of numbers."),
    function("is_ordered", &["x"], 1, variables::is_ordered, "Whether a variable's states have an order."),
    function("is_hidden", &["x"], 1, variables::is_hidden, "Whether a variable has no column."),
    function(
        "rows",
        &[],
        0,
        statistics::rows,
        "The number of training rows in which the given variables are all present.",
    ),
    function(
        "mutual_information",
        &["a", "b", "given"],
        2,
        statistics::mutual_information,
        "What `a` says about `b` in the training rows, in nats.",
    ),
    function(
        "spanning_tree",
        &["xs", "weight"],
        2,
        trees::spanning_tree,
        "The (parent, child) pairs of the heaviest tree.",
    ),
    function(
        "spanning_forest",
        &["xs", "weight"],
        2,
        trees::spanning_forest,
        "The same, with only the pairs whose weight is positive.",
    ),
    function("latent", &["name", "k"], 2, variables::latent, "A hidden variable with `k` states."),
    function("linear", &["x"], 1, variables::linear, "A term of a logistic table that is a straight line."),
    function("increasing", &["x"], 1, variables::increasing, "A term of a logistic table that never falls."),
    function("decreasing", &["x"], 1, variables::decreasing, "A term of a logistic table that never rises."),
    model("select", &["models", "by"], recipes::select, "The model with the best score."),
    model(
        "average",
        &["models", "by", "joint"],
        recipes::average,
        "The average of models, weighted by a score or `by = equal`.",
    ),
    model(
        "search",
        &["start", "by", "max_parents", "keep", "forbid", "max_order"],
        recipes::search,
        "The best graph that can be reached from `start`, or a logistic model with its interactions.",
    ),
    model(
        "explore",
        &["start", "by", "max_parents", "keep", "forbid"],
        recipes::explore,
        "The average of every graph that `search` could reach, with each arc's probability.",
    ),
    model(
        "stack",
        &["models", "folds", "margin"],
        recipes::stack,
        "The models' log odds, pooled with weights learned on held-out rows.",
    ),
    model("boost", &["start", "depth"], recipes::boost, "Boosted tables in place of the logistic table of `start`."),
    model("load", &["path", "strength"], recipes::load, "A saved fit, or a network from another program."),
];

pub(super) fn signatures() -> Vec<&'static Signature> {
    BUILTINS.iter().map(|(signature, _)| signature).collect()
}

pub(super) fn run<'a>(called: &Signature, evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    let builtin = BUILTINS.iter().find(|(signature, _)| std::ptr::eq(signature, called));
    builtin.expect("signatures come from this table").1(evaluator, arguments)
}
