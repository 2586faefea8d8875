//! Boosted tables, to and from a file.

use std::borrow::Cow;

use bnql_base::limits;
use bnql_engine::boosted::{Axis, BoostedFit, Cut};
use bnql_engine::logistic::outputs;
use bnql_model::ir::Network;

use super::logistic::{Numbers, bounded};
use super::{Flaw, layout};

pub fn encode<'a>(fit: &'a BoostedFit, arrays: &mut Vec<Cow<'a, [f64]>>) -> layout::Boosted {
    let packed =
        |two: &[f32]| f64::from_bits(two.iter().rfold(0, |bits, single| bits << 32 | u64::from(single.to_bits())));
    arrays.extend([Cow::from(&fit.base), Cow::from(vec![fit.spread])]);
    arrays.extend([&fit.values, &fit.shares].map(|singles| singles.chunks(2).map(packed).collect()));
    layout::Boosted {
        axes: fit.axes.iter().map(|axis| (axis.node, axis.code_of.clone())).collect(),
        depth: fit.depth,
        bags: fit.bags,
        cuts: fit.cuts.iter().map(|cut| (cut.axis, cut.low, cut.high)).collect(),
    }
}

/// Checks everything that prediction relies on.
pub fn decode(saved: layout::Boosted, network: &Network, numbers: Numbers) -> Result<BoostedFit, Flaw> {
    let layout::Boosted { axes, depth, bags, cuts } = saved;
    let unsound = || Flaw::from("its boosted tables are not valid");
    let target = network.target().ok_or_else(unsound)?;
    let is_axis = |(node, codes): &(usize, Vec<u8>)| {
        network.parents(target).contains(node) && !network.is_auxiliary(*node) && codes.len() == network.size(*node)
    };
    let is_sound = (1..=limits::TABLE_DEPTH).contains(&depth)
        && (2..=limits::INNER_FOLDS).contains(&bags)
        && cuts.len() % (depth * bags) == 0
        && axes.iter().all(is_axis)
        && cuts.iter().all(|&(axis, low, high)| axis < axes.len() && low <= high);
    if !is_sound {
        return Err(unsound());
    }
    let (classes, cells) = (network.size(target), (cuts.len() / depth) << depth);
    let (base, spread) = (bounded(numbers, classes)?, bounded(numbers, 1)?[0]);
    let mut singles = |count: usize| {
        let unpacked = |number: f64| [0, 32].map(|shift| f32::from_bits((number.to_bits() >> shift) as u32));
        let singles: Vec<f32> = numbers(count / 2)?.into_iter().flat_map(unpacked).collect();
        singles.iter().all(|single| single.abs() < 1e6).then_some(singles).ok_or_else(unsound)
    };
    Ok(BoostedFit {
        values: singles(cells.saturating_mul(outputs(classes)))?,
        shares: singles(cells)?,
        axes: axes.into_iter().map(|(node, code_of)| Axis { node, code_of }).collect(),
        cuts: cuts.into_iter().map(|(axis, low, high)| Cut { axis, low, high }).collect(),
        depth,
        bags,
        base,
        spread,
    })
}
