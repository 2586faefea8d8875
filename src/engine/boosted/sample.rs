//! The labelled training rows as columns of codes, fold after fold, and shuffled within each.

use std::ops::Range;

use bnql_base::diagnostic::Result;
use bnql_base::math::sort::Order;
use bnql_base::random::Stream;
use bnql_model::data::{Folds, Rows};
use bnql_model::ir::{Network, Variable};
use rand::seq::SliceRandom;

use super::{Axis, NEW_CODE};

/// The codes that states may have, from 1 up.
const CODES: usize = NEW_CODE as usize - 1;

pub struct Sample {
    pub axes: Vec<Axis>,
    pub columns: Vec<Column>,
    pub classes: Vec<u16>,
    pub masses: Vec<f32>,
    pub folds: Vec<Range<usize>>,
    /// Where each row came in the held-out rows of all the folds, laid end to end.
    pub places: Vec<u32>,
}

pub struct Column {
    pub codes: Vec<u8>,
    /// The codes that occur, ascending. There are at least two.
    pub present: Vec<u8>,
    pub is_ordered: bool,
}

impl Sample {
    pub fn new(network: &Network, target: usize, rows: &Rows, folds: &Folds, rng: &mut Stream) -> Result<Self> {
        let (mut entries, mut places, mut ranges) = (Vec::new(), Vec::new(), Vec::new());
        for fold in 0..folds.count() {
            let start = entries.len();
            entries.extend(folds.split(fold).1.entries());
            places.extend(start as u32..entries.len() as u32);
            places[start..].shuffle(rng);
            ranges.push(start..entries.len());
        }
        let entries = || places.iter().map(|&place| entries[place as usize]);
        let masses = entries().map(|(row, count)| rows.mass(row, count) as f32).collect();
        let shuffled = Rows::of(rows.table(), entries());
        let (mut axes, mut columns) = (Vec::new(), Vec::new());
        for &node in network.parents(target) {
            let variable = network.variable(node);
            let axis = Axis { node, code_of: codes_of(variable, &rows.counts(&[variable])?) };
            let codes: Vec<u8> = shuffled.states(variable)?.into_iter().map(|state| axis.code(state)).collect();
            let mut occurs = [false; 256];
            codes.iter().for_each(|&code| occurs[usize::from(code)] = true);
            let present: Vec<u8> = (0..=u8::MAX).filter(|&code| occurs[usize::from(code)]).collect();
            if present.len() > 1 {
                axes.push(axis);
                columns.push(Column { codes, present, is_ordered: variable.ordered_states() > 0 });
            }
        }
        Ok(Self { axes, columns, classes: shuffled.states(network.variable(target))?, masses, folds: ranges, places })
    }
}

/// Past the codes that a byte holds, neighbouring bins share one, and so do the rarest labels.
fn codes_of(variable: &Variable, counts: &[f64]) -> Vec<u8> {
    let (size, mut codes) = (counts.len(), vec![0; counts.len()]);
    let mut order: Vec<usize> = (0..size).collect();
    if variable.ordered_states() == 0 {
        order.order_descending(|&state| counts[state]);
    }
    for (rank, state) in order.into_iter().enumerate() {
        let code = if variable.ordered_states() == 0 { rank.min(CODES - 1) } else { rank * size.min(CODES) / size };
        codes[state] = code as u8 + 1;
    }
    codes
}
