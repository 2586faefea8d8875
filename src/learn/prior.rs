//! A model's prior, in words.

use serde::Serialize;

use super::recipe::Model;
use crate::ir::Cpt;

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
    pub(crate) fn of(model: &Model) -> Self {
        let (mut counts, mut totals, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for network in model.networks() {
            // Other tables say nothing of the target in a row without holes.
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
        let logistic = model.networks().iter().any(|network| network.logistic().is_some());
        Self { model: model.name.clone(), prior: parts.join("; "), logistic }
    }
}

/// `1`, or `0.4 to 6`.
fn span(values: &[f64]) -> Option<String> {
    let ends = [values.iter().copied().reduce(f64::min)?, values.iter().copied().reduce(f64::max)?];
    let [low, high] = ends.map(|end| (end as f32).to_string());
    Some(if low == high { low } else { format!("{low} to {high}") })
}
