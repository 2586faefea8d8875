//! A network made ready to write: names in the forms that a format allows, and numbers as text.

use std::ops::Range;

use bnql_base::wording::quote;
use bnql_model::ir::Network;

use super::names::{Spelling, plain_forms, properties};

/// The distance between neighbouring nodes in a drawing, across and down, in pixels.
const SPACING: (usize, usize) = (150, 100);

pub struct Export<'a> {
    pub network: &'a Network,
    /// The network's own name, as an identifier.
    pub title: String,
    pub names: Vec<String>,
    pub states: Vec<Vec<String>>,
    tables: &'a [Vec<f64>],
}

impl<'a> Export<'a> {
    /// `tables` holds each node's probabilities. `spellings` are those of the variables and of the states.
    pub fn new(title: &str, network: &'a Network, tables: &'a [Vec<f64>], spellings: (Spelling, Spelling)) -> Self {
        let variables = || network.nodes().iter().map(|node| &node.variable);
        Self {
            network,
            title: plain_forms([title].into_iter(), Spelling::Code).concat(),
            names: plain_forms(variables().map(|variable| variable.name.as_str()), spellings.0),
            states: variables().map(|own| plain_forms(own.states.iter().map(String::as_str), spellings.1)).collect(),
            tables,
        }
    }

    pub fn nodes(&self) -> Range<usize> {
        0..self.names.len()
    }

    pub fn parents(&self, node: usize) -> Vec<&str> {
        self.network.parents(node).iter().map(|&parent| self.names[parent].as_str()).collect()
    }

    /// What `load` needs to restore the variable's own names and its bins.
    pub fn properties(&self, node: usize) -> Vec<(&'static str, String)> {
        properties(self.network.variable(node), &self.names[node], &self.states[node])
    }

    /// Each row of a node's table, in the shortest text that reads back as the same numbers.
    pub fn rows(&self, node: usize, separator: &str) -> impl Iterator<Item = String> {
        let row = move |cells: &[f64]| {
            cells.iter().map(|cell| format!("{:?}", cell.abs())).collect::<Vec<_>>().join(separator)
        };
        self.tables[node].chunks(self.network.size(node)).map(row)
    }

    /// The top left corner of each node in a drawing with parents above their children, so that an editor does not open
    /// on a single pile.
    pub fn positions(&self) -> Vec<(usize, usize)> {
        let (mut depths, mut widths) = (vec![0; self.names.len()], vec![0; self.names.len()]);
        let mut positions = vec![(0, 0); self.names.len()];
        for &node in self.network.order() {
            let depth = self.network.parents(node).iter().map(|&parent| depths[parent] + 1).max().unwrap_or(0);
            positions[node] = (20 + widths[depth] * SPACING.0, 20 + depth * SPACING.1);
            depths[node] = depth;
            widths[depth] += 1;
        }
        positions
    }

    /// The first name that is not written as it is, as "`written` for `original`".
    pub fn first_change(&self) -> Option<String> {
        let mut pairs = self.nodes().flat_map(|node| {
            let variable = self.network.variable(node);
            [(&variable.name, &self.names[node])].into_iter().chain(variable.states.iter().zip(&self.states[node]))
        });
        let (original, written) = pairs.find(|(original, written)| original != written)?;
        Some(format!("{} for {}", quote(written), quote(original)))
    }
}
