//! What a model expression evaluates to on one set of training rows, and what it turns out to be once chosen.

use std::sync::Arc;

use bnql_model::data::Rows;
use bnql_model::ir::{Cpt, Graph, Network};
use serde::Serialize;

use super::score::{Score, ScoreKind};
use crate::fit::Fit;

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
            Recipe::Search(search) => search.start.networks(),
            Recipe::Loaded(fit) => fit.fitted.networks().into_iter().map(|(_, fit)| &*fit.network).collect(),
        }
    }

    /// Whether some part of it was trained elsewhere, whatever rows are at hand.
    pub fn holds_saved_fit(&self) -> bool {
        match &self.recipe {
            Recipe::Loaded(_) => true,
            Recipe::Select { members, .. } | Recipe::Average { members, .. } => {
                members.iter().any(Self::holds_saved_fit)
            }
            Recipe::Network(_) | Recipe::Search(_) => false,
        }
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
    /// Present for `select`, `average` and `search`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choice: Option<Choice>,
}

/// How `select`, `average` or `search` weighed its members.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Choice {
    /// `"select"`, `"average"` or `"search"`.
    pub kind: &'static str,
    /// The score asked for; none for equal weights.
    pub by: Option<ScoreKind>,
    /// The members; for a search, its finalists.
    pub members: Vec<Candidate>,
    /// For a search, the graph found, as a `model` declaration that can be pasted into a file.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// One member of a [`Choice`].
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The member's name.
    pub model: String,
    /// Its share of the predictions.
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
