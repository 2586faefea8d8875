//! What a model expression evaluates to on one set of training rows, and what it turns out to be once chosen.

use std::sync::Arc;

use bnql_base::diagnostic::Log;
use bnql_base::random::{derive, mix};
use bnql_model::data::Rows;
use bnql_model::ir::{Cpt, Graph, Network};
use serde::Serialize;

use super::score::{Score, ScoreKind};
use crate::fit::Fit;
use crate::fit::{Fitted, TargetModel};
use crate::stack::Gain;

#[derive(Debug, Clone)]
pub struct Model {
    /// The declared name, or else the call: `kdb(k = 1)`.
    pub name: String,
    pub recipe: Recipe,
    /// Whether the target's column shaped the graph or the bins, which makes a score on the same rows optimistic.
    pub saw_target: bool,
}

impl Model {
    /// Every network that it is made from.
    pub fn networks(&self) -> Vec<&Network> {
        match &self.recipe {
            Recipe::Network(network) => vec![network],
            Recipe::Select { members, .. } | Recipe::Average { members, .. } => {
                members.iter().flat_map(Self::networks).collect()
            }
            Recipe::Search(search) | Recipe::Explore(search) => search.start.networks(),
            Recipe::Stack(stack) => stack.members.iter().flat_map(Self::networks).collect(),
            Recipe::Boost(boost) => vec![&boost.network],
            Recipe::Loaded(fit) => fit.fitted.networks().into_iter().map(|(_, fit)| &*fit.network).collect(),
        }
    }

    /// The first part of it that was trained elsewhere, whatever rows are at hand.
    pub fn saved_fit(&self) -> Option<&Fit> {
        match &self.recipe {
            Recipe::Loaded(fit) => Some(fit),
            Recipe::Select { members, .. } | Recipe::Average { members, .. } => {
                members.iter().find_map(Self::saved_fit)
            }
            Recipe::Network(_) | Recipe::Search(_) | Recipe::Explore(_) | Recipe::Stack(_) | Recipe::Boost(_) => None,
        }
    }

    pub fn holds_saved_fit(&self) -> bool {
        self.saved_fit().is_some()
    }

    /// Every stack in it, from the outside in.
    pub fn stacks(&self) -> Vec<&Stack> {
        match &self.recipe {
            Recipe::Select { members, .. } | Recipe::Average { members, .. } => {
                members.iter().flat_map(Self::stacks).collect()
            }
            Recipe::Stack(stack) => [&**stack].into_iter().chain(stack.members.iter().flat_map(Self::stacks)).collect(),
            Recipe::Network(_) | Recipe::Search(_) | Recipe::Explore(_) | Recipe::Boost(_) | Recipe::Loaded(_) => {
                Vec::new()
            }
        }
    }

    /// The model that answers where stacks and boosted tables have nothing to say, as for an integral or a maximum: a
    /// stack's first member, or the model whose features were boosted. The `log` is told which.
    pub fn stand_in(&self, log: &Log) -> Self {
        let mut inner = self;
        loop {
            inner = match &inner.recipe {
                Recipe::Stack(stack) => &stack.members[0],
                Recipe::Boost(boost) => &boost.start,
                _ => break,
            };
        }
        let mut model = inner.clone();
        match &mut model.recipe {
            Recipe::Select { members, .. } | Recipe::Average { members, .. } => {
                members.iter_mut().for_each(|member| *member = member.stand_in(log));
            }
            Recipe::Search(search) | Recipe::Explore(search) => search.start = search.start.stand_in(log),
            Recipe::Loaded(fit) => {
                while let Fitted::Network(network) = &fit.fitted
                    && let TargetModel::Stack(stack) = &network.target
                {
                    model.name.clone_from(&stack.members[0].name);
                    *fit = Arc::new(Fit::new(fit.by, stack.members[0].fitted.clone(), fit.seed));
                }
            }
            Recipe::Network(_) | Recipe::Stack(_) | Recipe::Boost(_) => {}
        }
        if !std::ptr::eq(inner, self) || model.name != self.name {
            let message = format!(
                "{} may have boosted tables, which have no score, maximum or points, so where a query needs those the answer is that of {}",
                self.name, model.name
            );
            log.note("stand-in", message);
        }
        Self { name: self.name.clone(), saw_target: self.saw_target, ..model }
    }

    /// A hash of all that a fit depends on, but for the rows.
    fn identity(&self) -> u64 {
        let all = |members: &[Self]| members.iter().map(Self::identity).fold(0, mix);
        let (settings, parts) = match &self.recipe {
            Recipe::Network(network) => (String::new(), network.identity()),
            Recipe::Select { members, by } => (format!("{by:?}"), all(members)),
            Recipe::Average { members, by, joint } => (format!("{by:?}{joint}"), all(members)),
            Recipe::Search(it) | Recipe::Explore(it) => {
                (format!("{:?}", (it.by, it.max_parents, it.max_order, &it.keep, &it.forbid)), it.start.identity())
            }
            Recipe::Stack(stack) => (String::new(), stack.identity()),
            Recipe::Boost(boost) => (boost.depth.to_string(), boost.network.identity()),
            Recipe::Loaded(fit) => (String::new(), Arc::as_ptr(fit) as u64),
        };
        derive(parts, &(settings + &self.name), 0)
    }
}

#[derive(Debug, Clone)]
pub enum Recipe {
    /// Nodes are the table's variables in column order, and then any others that the model mentions.
    Network(Arc<Network>),
    /// At least one member.
    Select {
        members: Vec<Model>,
        by: ScoreKind,
    },
    /// At least one member. No score means equal weights.
    Average {
        members: Vec<Model>,
        by: Option<ScoreKind>,
        joint: bool,
    },
    Search(Box<Search>),
    /// The average of every graph that the search could reach.
    Explore(Box<Search>),
    Stack(Box<Stack>),
    Boost(Box<Boost>),
    /// A saved fit.
    Loaded(Arc<Fit>),
}

#[derive(Debug, Clone)]
pub struct Search {
    /// A network, or a recipe that comes down to one (`select` or `search`).
    pub start: Model,
    pub by: ScoreKind,
    pub max_parents: usize,
    /// For a logistic target, which gains interactions in place of arcs: the most variables in one.
    pub max_order: usize,
    /// (parent, child) arcs that every graph has.
    pub keep: Vec<(String, String)>,
    /// (parent, child) arcs that no graph has.
    pub forbid: Vec<(String, String)>,
    /// Writes the network found as source text, which only the language knows how to do.
    pub declaration: fn(&Network, &Rows) -> String,
}

#[derive(Debug, Clone)]
pub struct Stack {
    /// At least one.
    pub members: Vec<Model>,
    pub folds: usize,
    /// If given, the first member stands alone unless the stack beats it by so many standard errors.
    pub margin: Option<f64>,
    /// Tells its call from others, so that it can be found again among the models of other rows.
    pub site: u64,
}

impl Stack {
    /// A key for the cache, which never reaches a seed or the output.
    pub fn identity(&self) -> u64 {
        let margin = self.margin.map_or(u64::MAX, f64::to_bits);
        self.members.iter().map(Model::identity).chain([self.folds as u64, margin]).fold(0, mix)
    }
}

/// Boosted tables in place of a logistic table.
#[derive(Debug, Clone)]
pub struct Boost {
    pub start: Model,
    /// The start's network, whose target's parents are the features.
    pub network: Arc<Network>,
    pub depth: usize,
}

/// A network that a model's score averages over, with its weight before the rows are seen.
#[derive(Clone)]
pub struct Hypothesis {
    pub name: String,
    pub prior: f64,
    pub network: Arc<Network>,
}

/// A model's graph, and how it was chosen.
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Structure {
    /// The graph; for an average, with each arc's probability.
    pub graph: Graph,
    /// Present for `select`, `average`, `search`, `explore` and `stack`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<Choice>,
    /// For a stack, what it gained over its first member.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gain: Option<Gain>,
}

/// How `select`, `average` or `search` weighed its members.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Choice {
    /// `"select"`, `"average"`, `"search"`, `"explore"` or `"stack"`.
    pub kind: &'static str,
    /// The score asked for; none for equal weights.
    pub by: Option<ScoreKind>,
    /// The members; for a search, its finalists.
    pub members: Vec<Candidate>,
    /// For a search, the graph found, as a `model` declaration that can be pasted into a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// For `explore`, how well its chains did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chains: Option<GraphChains>,
}

impl Choice {
    #[doc(hidden)]
    pub fn new(kind: &'static str, by: Option<ScoreKind>, members: Vec<Candidate>) -> Self {
        Self { kind, by, members, source: None, chains: None }
    }
}

/// The Markov chains over graphs behind an `explore`.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct GraphChains {
    /// How many chains ran.
    pub count: usize,
    /// The draws behind the probabilities of the arcs.
    pub draws: usize,
    /// The largest Monte Carlo error of an arc's probability.
    pub max_se: f64,
    /// The largest R-hat of an arc.
    pub max_rhat: f64,
    /// Whether the chains agree.
    pub converged: bool,
}

/// One member of a [`Choice`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The member's name.
    pub model: String,
    /// Its share of the predictions, or in a stack the factor on its log odds.
    pub weight: f64,
    /// Its score. The `method` says when that is only a screening approximation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub score: Option<Score>,
    /// Present when the member is itself a choice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<Choice>,
}

/// What one model of a run assumes before it sees any rows.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ModelPrior {
    /// The model's name.
    pub model: String,
    /// The prior, in words, such as `a Dirichlet pseudo-count of 1 in each cell`.
    pub prior: String,
    /// Whether some network of it has a logistic table for the target.
    pub logistic: bool,
}

impl ModelPrior {
    #[doc(hidden)]
    pub fn of(model: &Model) -> Self {
        let (mut counts, mut totals, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for network in model.networks() {
            // Other tables say nothing of the target in a row without missing cells.
            let tables: Vec<usize> = match network.target() {
                Some(target) => network.logit_tables(target).map(|table| table.node).collect(),
                None => (0..network.nodes().len()).collect(),
            };
            for table in tables {
                match &network.nodes()[table].cpt {
                    Cpt::Dirichlet(count) => counts.push(*count),
                    Cpt::Bdeu(total) => totals.push(*total),
                    Cpt::Expert(_) => others.push("stated tables, each worth some rows"),
                    Cpt::Logistic(table) if table.learns_scales() => others.push("normal effects, with learned scales"),
                    Cpt::Logistic(_) => others.push("normal effects, with stated scales"),
                    Cpt::Known(_) => others.push("known tables, which the rows do not change"),
                }
            }
        }
        let is_boosted = |model: &Model| matches!(model.recipe, Recipe::Boost(_));
        if is_boosted(model) {
            others = vec!["none, since boosted tables are no posterior"];
        }
        others.sort_unstable();
        others.dedup();
        let counts = span(&counts).map(|span| format!("a Dirichlet pseudo-count of {span} in each cell"));
        let totals = span(&totals).map(|span| format!("BDeu, worth {span} rows in all"));
        let parts: Vec<String> = others.into_iter().map(String::from).chain(counts).chain(totals).collect();
        let logistic = model.networks().iter().any(|network| !network.has_only_cells());
        Self { model: model.name.clone(), prior: parts.join("; "), logistic }
    }
}

/// `1`, or `0.4 to 6`.
fn span(values: &[f64]) -> Option<String> {
    let ends = [values.iter().copied().reduce(f64::min)?, values.iter().copied().reduce(f64::max)?];
    let [low, high] = ends.map(|end| (end as f32).to_string());
    Some(if low == high { low } else { format!("{low} to {high}") })
}
