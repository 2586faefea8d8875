//! From a fit to its description and its numbers.

use std::borrow::Cow;

use bnql_base::diagnostic::{Error, Result};
use bnql_engine::fit::Provenance;
use bnql_engine::fit::{Diagnostics, Fit, Fitted, NetworkFit, TablePosterior, Training};
use bnql_engine::fit::{Sampler, TargetModel};
use bnql_model::ir::{Cpt, Node};
use bnql_model::ir::{Kind, Role};

use super::METHODS;
use super::boosted;
use super::layout::{self, Description, Method, Part, Prior, Table};
use super::logistic;

/// The description, and the arrays that make up the numbers section.
pub fn fit(fit: &Fit) -> Result<(Description, Vec<Cow<'_, [f64]>>)> {
    let mut encoder = Encoder::default();
    encoder.fitted(&fit.fitted, 0)?;
    let by = METHODS.into_iter().find(|&(own, _)| own == fit.by).map_or(Method::Supervised, |(_, saved)| saved);
    let Provenance { columns, gap } = fit.provenance.clone();
    encoder.arrays.extend(gap.map(|gap| vec![gap.mean, gap.largest, gap.of_means, gap.with_a_hole].into()));
    let (parts, gap_rows) = (encoder.parts, gap.map(|gap| gap.rows));
    let description =
        Description { by, seed: fit.seed, markers: None, column_markers: Vec::new(), parts, columns, gap_rows };
    Ok((description, encoder.arrays))
}

#[derive(Default)]
struct Encoder<'a> {
    parts: Vec<Part>,
    arrays: Vec<Cow<'a, [f64]>>,
}

impl<'a> Encoder<'a> {
    fn fitted(&mut self, fitted: &'a Fitted, depth: usize) -> Result<()> {
        match fitted {
            _ if depth > layout::DEPTH => Err(Error::limit(format!(
                "averages nested more than {} deep pass the limit of a saved fit",
                layout::DEPTH
            ))),
            Fitted::Network(fit) => {
                let network = self.network(fit);
                self.parts.push(Part::Network(network.into()));
                let TargetModel::Stack(stack) = &fit.target else { return Ok(()) };
                self.arrays
                    .extend([Cow::from(&stack.base), stack.members.iter().map(|member| member.weight).collect()]);
                stack.members.iter().try_for_each(|member| self.fitted(&member.fitted, depth + 1))
            }
            Fitted::Mixture { members, joint } => {
                let names = members.iter().map(|member| member.name.clone()).collect();
                self.parts.push(Part::Mixture { members: names, joint: *joint });
                self.arrays.push(members.iter().map(|member| member.weight).collect());
                members.iter().try_for_each(|member| self.fitted(&member.fitted, depth + 1))
            }
        }
    }

    fn network(&mut self, fit: &'a NetworkFit) -> layout::Network {
        layout::Network {
            nodes: fit
                .network
                .nodes()
                .iter()
                .zip(fit.network.roles())
                .map(|(node, role)| self.node(node, role))
                .collect(),
            target: fit.network.target(),
            tables: self.tables(&fit.tables),
            ordinary: fit.ordinary.as_ref().map(|ordinary| self.tables(&ordinary.tables)),
            diagnostics: fit.diagnostics.map(|diagnostics| self.diagnostics(diagnostics)),
            ordinary_diagnostics: fit.ordinary.as_ref().and_then(|fit| Some(self.diagnostics(fit.diagnostics?))),
            markers: Some(layout::Markers {
                table: fit.markers.table.clone(),
                columns: fit.markers.columns.clone(),
                words: fit.markers.words.clone(),
                derived: fit.markers.derived.iter().map(super::formula::encode).collect(),
                _unused: false,
            }),
            training: fit.training.as_deref().map(|training| self.training(training)),
            logistic: match &fit.target {
                TargetModel::Cells | TargetModel::Boosted(_) | TargetModel::Stack(_) => None,
                TargetModel::Logistic(table) => Some(logistic::encode_fit(table, &mut self.arrays)),
            },
            boosted: if let TargetModel::Boosted(tables) = &fit.target {
                Some(boosted::encode(tables, &mut self.arrays))
            } else {
                None
            },
            stack: if let TargetModel::Stack(stack) = &fit.target {
                Some(stack.members.iter().map(|it| it.name.clone()).collect())
            } else {
                None
            },
        }
    }

    fn node(&mut self, node: &'a Node, role: &Role) -> layout::Node {
        let variable = &node.variable;
        self.arrays.extend(variable.cuts().map(Cow::from));
        let (prior, numbers) = match &node.cpt {
            Cpt::Dirichlet(count) => (Prior::Dirichlet, std::slice::from_ref(count)),
            Cpt::Bdeu(total) => (Prior::Bdeu, std::slice::from_ref(total)),
            Cpt::Expert(counts) => (Prior::Expert(counts.len()), &counts[..]),
            Cpt::Known(table) => (Prior::Known(table.len()), &table[..]),
            Cpt::Logistic(model) => (Prior::Logistic(logistic::encode_model(model, &mut self.arrays)), &[][..]),
        };
        self.arrays.push(numbers.into());
        layout::Node {
            name: variable.name.clone(),
            states: variable.states.clone(),
            binned: variable.cuts().is_some(),
            labels: variable.cuts().map_or(0, |cuts| variable.size() - cuts.len() - 1),
            ordered: Some(variable.kind == Kind::Ordered),
            hidden: variable.hidden,
            role: match role.clone() {
                Role::Declared => layout::Role::Declared,
                Role::Linked => layout::Role::Linked,
                Role::Group { of, group_of } => layout::Role::Group { of, group_of },
                Role::Missing { of } => layout::Role::Missing { of },
            },
            parents: node.parents.clone(),
            prior,
        }
    }

    fn tables(&mut self, tables: &'a [TablePosterior]) -> Vec<Table> {
        let encode = |table: &'a TablePosterior| {
            let (saved, numbers) = match table {
                TablePosterior::Fixed(table) if table.is_empty() => return Table::Logistic,
                TablePosterior::Fixed(table) => (Table::Fixed, table.into()),
                TablePosterior::Dirichlet(counts) => (Table::Dirichlet, counts.into()),

                TablePosterior::Draws(draws) => {
                    let numbers = draws.as_slice().map_or_else(|| draws.iter().copied().collect(), Cow::from);
                    (Table::Draws(draws.nrows()), numbers)
                }
            };
            self.arrays.push(numbers);
            saved
        };
        tables.iter().map(encode).collect()
    }

    fn diagnostics(&mut self, diagnostics: Diagnostics) -> layout::Diagnostics {
        let Diagnostics { draws, chains, divergences, min_ess, min_tail_ess, max_rhat, gradients, converged, .. } =
            diagnostics;
        self.arrays.push([min_ess, max_rhat].into_iter().chain(min_tail_ess).collect());
        layout::Diagnostics {
            draws,
            chains,
            divergences,
            gradients,
            converged,
            tail: min_tail_ess.is_some(),
            nuts: diagnostics.sampler.map(|it| it == Sampler::Nuts),
        }
    }

    fn training(&mut self, training: &'a Training) -> layout::Training {
        self.arrays.extend(training.margins.iter().map(|(_, counts)| Cow::from(&counts[..])));
        self.arrays.extend(training.ranges.iter().map(|(_, ends)| Cow::from(&ends[..])));
        self.arrays.extend(training.positions.iter().map(|(_, values)| Cow::from(&values[..])));
        layout::Training {
            positions: training.positions.iter().map(|(node, values)| (*node, values.len())).collect(),
            rows: training.rows,
            ranges: training.ranges.iter().map(|&(node, _)| node).collect(),
            margins: training.margins.iter().map(|(nodes, _)| nodes.clone()).collect(),
        }
    }
}
