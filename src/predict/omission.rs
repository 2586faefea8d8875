//! The fast path for explanations: one network's forecasts of a complete row with each feature left out in turn.
//!
//! Leaving a feature out averages over its states, and each of those changes only the few terms that read it.

use super::alternatives::{Alternatives, RowCells};
use super::network::{Kind, MemberState, NetworkPredictor};
use super::odds::{Buffers, Located, Precision};
use crate::data::MISSING;
use crate::logistic::Conditionals;

pub(super) struct Omission<'a> {
    /// (node, column) of each feature, in the order that is quickest.
    features: Vec<(usize, usize)>,
    chances: Chances<'a>,
}

/// Where the chances of a missing feature's states come from.
enum Chances<'a> {
    Network(Alternatives<'a>),
    /// With each node's place among the target's parents, and those parents' columns.
    Tree {
        conditionals: Conditionals<'a>,
        places: Vec<usize>,
        parents: Vec<usize>,
    },
}

#[derive(Default)]
pub(super) struct OmissionScratch {
    /// The result: by column, the probability of each class and then the log evidence.
    pub forecasts: Vec<f64>,
    cells: RowCells,
    chances: Vec<f64>,
    parents: Vec<u16>,
}

impl<'a> NetworkPredictor<'a> {
    /// Fills `scratch`, where the forecast of the row itself is in `state` already. Columns that the network does not
    /// read get that one. False if the fast path cannot serve.
    pub fn leave_each_out(
        &self,
        omission: &Omission,
        (columns, row): (&[Vec<u16>], usize),
        state: &mut MemberState,
        scratch: &mut OmissionScratch,
    ) -> bool {
        if omission.features.iter().any(|&(_, column)| columns[column][row] == MISSING) {
            return false;
        }
        let MemberState { forecast, single, double, located, .. } = state;
        let width = forecast.means.len() + 1;
        scratch.forecasts.resize(columns.len() * width, 0.0);
        for own in scratch.forecasts.chunks_exact_mut(width) {
            own.iter_mut()
                .zip(forecast.means.iter().chain([&forecast.log_evidence]))
                .for_each(|(to, &from)| *to = from);
        }
        match &omission.chances {
            Chances::Network(alternatives) => alternatives.read(columns, row, &mut scratch.cells),
            Chances::Tree { parents, .. } => {
                scratch.parents.clear();
                scratch.parents.extend(parents.iter().map(|&column| columns[column][row]));
            }
        }
        if let (Kind::Ordinary(_), Chances::Network(alternatives)) = (&self.kind, &omission.chances) {
            return omission.features.iter().all(|&(node, column)| {
                let (means, evidence) = scratch.forecasts[column * width..][..width].split_at_mut(width - 1);
                let gain = alternatives.by_class((node, columns[column][row]), &scratch.cells, means);
                gain.map(|gain| evidence[0] += if self.weighed { gain.ln() } else { 0.0 }).is_some()
            });
        }
        let place = (columns, row, &*located);
        (self.allowance.single && self.average_draws(omission, place, &forecast.means, single, scratch).is_some())
            || self.average_draws(omission, place, &forecast.means, double, scratch).is_some()
    }

    /// A supervised fit predicts each state, and the chances weigh those predictions.
    fn average_draws<T: Precision>(
        &self,
        omission: &Omission,
        (columns, row, run): (&[Vec<u16>], usize, &Located),
        with_all: &[f64],
        buffers: &mut Buffers<T>,
        OmissionScratch { forecasts, cells, chances, parents }: &mut OmissionScratch,
    ) -> Option<()> {
        self.with_odds(|odds, terms| {
            let mut odds = odds.varied(terms, (columns, row), run, buffers)?;
            for &(node, column) in &omission.features {
                let means = &mut forecasts[column * (with_all.len() + 1)..][..with_all.len()];
                match &omission.chances {
                    Chances::Network(all) => all.by_state((node, columns[column][row]), cells, chances)?,
                    Chances::Tree { conditionals, places, .. } => conditionals.of(places[node], parents, chances),
                }
                means.iter_mut().zip(with_all).for_each(|(mean, &own)| *mean = own);
                odds.means_without(column, chances, means)?;
            }
            Some(())
        })
    }

    /// None if the fast path can serve no row.
    pub fn omission(&self) -> Option<Omission<'a>> {
        let (network, query) = (self.question.network, self.question.query);
        let mut features: Vec<(usize, usize)> =
            self.columns.iter().enumerate().filter_map(|(node, &column)| Some((node, column?))).collect();
        let chances = match &self.kind {
            _ if self.columns[query].is_some() => return None,
            Kind::Ordinary(_) if self.fit.draw_count().is_none() => {
                let alternatives = Alternatives::new(self.question, &self.fit.tables, &self.columns)?;
                return Some(Omission { features, chances: Chances::Network(alternatives) });
            }
            _ if !self.means_are_of_draws() || network.nodes().iter().any(|node| node.variable.hidden) => return None,
            Kind::Logistic(_) => {
                let mut places = vec![0; self.columns.len()];
                network.parents(query).iter().enumerate().for_each(|(place, &parent)| places[parent] = place);
                let parents =
                    network.parents(query).iter().map(|&parent| self.columns[parent]).collect::<Option<_>>()?;
                Chances::Tree { conditionals: self.fit.logistic()?.tree.conditionals(), places, parents }
            }
            _ => {
                Chances::Network(Alternatives::new(self.question, &self.fit.ordinary.as_ref()?.tables, &self.columns)?)
            }
        };
        self.with_odds(|odds, _| {
            features.sort_by_cached_key(|&(_, column)| odds.readers(column));
            Some(Omission { features, chances })
        })
    }
}
