//! From a description and its numbers to a fit of the right shape.

use std::sync::Arc;

use bnql_engine::fit::Provenance;
use bnql_engine::fit::Sampler;
use bnql_engine::fit::TargetModel;
use bnql_engine::fit::{Diagnostics, Fit, FitMethod, Fitted, Member, NetworkFit, TablePosterior, Training};
use bnql_engine::log_odds::scorecard::Gap;
use bnql_engine::stack::StackFit;
use bnql_model::data::Markers;
use bnql_model::ir::{Cpt, Network, Node, Variable};
use bnql_model::ir::{Kind, Role};
use ndarray::Array2;

use super::METHODS;
use super::boosted;
use super::layout::{self, Description, Part, Prior, Table};
use super::{Flaw, logistic};
use super::{flaw, upgrade};

pub fn fit(description: Description, numbers: &[[u8; 8]]) -> Result<Fit, Flaw> {
    let Description { by, seed, markers, column_markers, parts, columns, gap_rows } = description;
    let by = METHODS.into_iter().find(|&(_, saved)| saved == by).map_or(FitMethod::Supervised, |(own, _)| own);
    let mut decoder = Decoder {
        by,
        seed,
        parts: parts.into_iter(),
        numbers,
        markers: Markers { table: markers, columns: column_markers, ..Markers::default() },
    };
    let fitted = decoder.fitted(0)?;
    let gap = gap_rows.map(|rows| decoder.gap(rows)).transpose()?;
    if decoder.parts.next().is_some() || !decoder.numbers.is_empty() {
        return Err("it holds more than its model needs".into());
    }

    Ok(Fit { provenance: Provenance { columns, gap }, ..Fit::new(by, fitted, seed) })
}

/// What is still to be read.
struct Decoder<'a> {
    parts: std::vec::IntoIter<Part>,
    numbers: &'a [[u8; 8]],
    /// For the networks that have none of their own.
    markers: Markers,
    by: FitMethod,
    seed: u64,
}

impl Decoder<'_> {
    /// Counts come from the file, so they are checked against it before anything is allocated.
    fn numbers(&mut self, count: usize) -> Result<Vec<f64>, Flaw> {
        let bytes = self.numbers.split_off(..count).ok_or("it holds fewer numbers than its model needs")?;
        Ok(bytes.iter().copied().map(f64::from_le_bytes).collect())
    }

    fn number(&mut self) -> Result<f64, Flaw> {
        Ok(self.numbers(1)?[0])
    }

    fn gap(&mut self, rows: u64) -> Result<Gap, Flaw> {
        let mut gap = Gap::default();
        for figure in [&mut gap.mean, &mut gap.largest, &mut gap.of_means, &mut gap.with_a_hole] {
            *figure = Some(self.number()?).filter(|it| (0.0..f64::INFINITY).contains(it)).ok_or("its gap is no gap")?;
        }
        gap.rows = rows;
        Ok(gap)
    }

    fn fitted(&mut self, depth: usize) -> Result<Fitted, Flaw> {
        match self.parts.next().ok_or("a part of its model is absent")? {
            _ if depth > layout::DEPTH => Err(format!("its averages nest past the limit of {}", layout::DEPTH)),
            Part::Network(network) => Ok(Fitted::Network(Arc::new(self.network(*network, depth)?))),
            Part::Mixture { members, joint } => Ok(Fitted::Mixture { members: self.members(members, depth)?, joint }),
        }
    }

    fn members(&mut self, names: Vec<String>, depth: usize) -> Result<Vec<Member>, Flaw> {
        let weights = self.numbers(names.len())?;
        names
            .into_iter()
            .zip(weights)
            .map(|(name, weight)| Ok(Member { name, weight, fitted: self.fitted(depth + 1)? }))
            .collect()
    }

    fn network(&mut self, saved: layout::Network, depth: usize) -> Result<NetworkFit, Flaw> {
        let curved = upgrade::curved_nodes(&saved);
        let nodes = saved.nodes.into_iter().zip(curved).map(|(node, is_curved)| self.node(node, is_curved));
        let (nodes, roles) = nodes.collect::<Result<_, _>>()?;
        let network = Network::with_roles(nodes, roles, saved.target).map_err(flaw)?;
        let tables = self.tables(&network, &saved.tables)?;
        let ordinary = saved.ordinary.map(|tables| self.tables(&network, &tables)).transpose()?;
        let diagnostics = saved.diagnostics.map(|diagnostics| self.diagnostics(diagnostics)).transpose()?;
        let ordinary_diagnostics = saved.ordinary_diagnostics.map(|saved| self.diagnostics(saved)).transpose()?;
        let markers = match saved.markers {
            Some(layout::Markers { table, columns, words, derived, .. }) => Markers {
                table,
                columns,
                words,
                derived: derived.into_iter().map(super::formula::decode).collect::<Result<_, _>>()?,
            },
            None => self.markers.clone(),
        };
        let training = saved.training.map(|saved| self.training(&network, saved)).transpose()?.map(Arc::new);

        let fit = NetworkFit { markers, training, ..NetworkFit::new(network.into(), Vec::new()) };
        let ordinary =
            ordinary.map(|tables| NetworkFit { tables, diagnostics: ordinary_diagnostics, ..fit.clone() }.into());
        let fit = NetworkFit { tables, diagnostics, ordinary, ..fit };
        match (fit.network.has_only_cells(), saved.logistic, saved.boosted, saved.stack) {
            (true, None, None, None) => Ok(fit),
            (false, Some(saved), None, None) => logistic::decode_fit(saved, fit, &mut |count| self.numbers(count)),
            (false, None, Some(saved), None) if fit.ordinary.is_none() => {
                let tables = boosted::decode(saved, &fit.network, &mut |count| self.numbers(count))?;
                Ok(NetworkFit { target: TargetModel::Boosted(tables.into()), ..fit })
            }
            (false, None, None, Some(names)) if fit.ordinary.is_none() => {
                let base = self.numbers(fit.network.size(fit.network.target().unwrap_or(0)))?;
                let stack = StackFit { base, members: self.members(names, depth)?, by: self.by, seed: self.seed };
                Ok(NetworkFit { target: TargetModel::Stack(stack.into()), ..fit })
            }
            _ => Err("a logistic table lacks its terms or its weights".into()),
        }
    }

    fn training(&mut self, network: &Network, saved: layout::Training) -> Result<Training, Flaw> {
        let margin = |nodes: Vec<usize>| {
            let size = |&node: &usize| Some(network.nodes().get(node)?.variable.size());
            let cells = nodes.iter().try_fold(1usize, |cells, node| cells.checked_mul(size(node)?));
            let counts = self.numbers(cells.ok_or("its training counts are not those of its variables")?)?;
            Ok((nodes, counts.into()))
        };
        let margins = saved.margins.into_iter().map(margin).collect::<Result<_, Flaw>>()?;
        let ranges = saved.ranges.into_iter().map(|node| Ok((node, [self.number()?, self.number()?])));
        let ranges = ranges.collect::<Result<_, Flaw>>()?;
        let positions = saved.positions.into_iter().map(|(node, count)| Ok((node, self.numbers(count)?)));
        Ok(Training { rows: saved.rows, margins, ranges, positions: positions.collect::<Result<_, Flaw>>()? })
    }

    fn node(&mut self, saved: layout::Node, is_curved: bool) -> Result<(Node, Role), Flaw> {
        let layout::Node { name, states, binned, labels, ordered, hidden, role, parents, prior } = saved;
        let cuts = binned.then(|| self.numbers(states.len().saturating_sub(labels).saturating_sub(1))).transpose()?;
        let cpt = match prior {
            Prior::Dirichlet => Cpt::Dirichlet(self.number()?),
            Prior::Bdeu => Cpt::Bdeu(self.number()?),
            Prior::Expert(cells) => Cpt::Expert(self.numbers(cells)?),
            Prior::Known(cells) => Cpt::Known(self.numbers(cells)?),
            Prior::Logistic(model) => Cpt::Logistic(logistic::decode_model(model, &mut |count| self.numbers(count))?),
        };
        let kind = match cuts {
            Some(cuts) => Kind::Binned(cuts),
            None if ordered.unwrap_or_else(|| upgrade::is_ordered(&states, is_curved)) => Kind::Ordered,
            None => Kind::Labels,
        };
        let role = match role {
            layout::Role::Declared => Role::Declared,
            layout::Role::Linked => Role::Linked,
            layout::Role::Group { of, group_of } => Role::Group { of, group_of },
            layout::Role::Missing { of } => Role::Missing { of },
        };
        Ok((Node { variable: Variable { name, states, kind, hidden }, parents, cpt }, role))
    }

    fn tables(&mut self, network: &Network, saved: &[Table]) -> Result<Vec<TablePosterior>, Flaw> {
        if saved.len() != network.nodes().len() {
            return Err("a network does not have one table for each variable".into());
        }
        let decode = |(node, table): (usize, &Table)| {
            let cells = network.cells(node).len();
            if matches!(table, Table::Logistic) != (cells == 0) {
                return Err("a table is not of its variable's kind".into());
            }
            Ok(match *table {
                // Its weights come later in the file.
                Table::Logistic => TablePosterior::Fixed(Vec::new()),
                Table::Fixed => TablePosterior::Fixed(self.numbers(cells)?),
                Table::Dirichlet => TablePosterior::Dirichlet(self.numbers(cells)?),
                Table::Draws(draws) => {
                    let logs = self.numbers(draws.saturating_mul(cells))?;
                    TablePosterior::Draws(
                        Array2::from_shape_vec((draws, cells), logs).map_err(|error| error.to_string())?,
                    )
                }
            })
        };
        saved.iter().enumerate().map(decode).collect()
    }

    fn diagnostics(&mut self, saved: layout::Diagnostics) -> Result<Diagnostics, Flaw> {
        let mut own = Diagnostics::default();
        (own.draws, own.chains, own.divergences) = (saved.draws, saved.chains, saved.divergences);
        (own.gradients, own.converged) = (saved.gradients, saved.converged);
        (own.min_ess, own.max_rhat) = (self.number()?, self.number()?);
        own.min_tail_ess = saved.tail.then(|| self.number()).transpose()?;
        own.sampler = saved.nuts.map(|nuts| if nuts { Sampler::Nuts } else { Sampler::Hmc });
        Ok(own)
    }
}
