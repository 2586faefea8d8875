//! A logistic table's terms and its fit, to and from a file.

use std::borrow::Cow;
use std::sync::Arc;

use bnql_base::limits;
use bnql_engine::fit::{NetworkFit, TargetModel};
use bnql_engine::logistic::{Axis, AxisKind, Basis, LogisticFit, TermTable, WeightDraws, outputs};
use bnql_model::ir::{Factor, Interactions, Logistic, Shape, Term};

use super::Flaw;
use super::layout::logistic as layout;
use super::upgrade;

type Arrays<'a> = Vec<Cow<'a, [f64]>>;
/// Takes so many numbers from the file.
pub(super) type Numbers<'a> = &'a mut dyn FnMut(usize) -> Result<Vec<f64>, Flaw>;

/// No number of a fit comes near this, and sums and products of those below it stay finite.
const LARGEST: f64 = 1e15;
const SHAPES: [(Shape, layout::Shape); 4] = [
    (Shape::Free, layout::Shape::Free),
    (Shape::Linear, layout::Shape::Linear),
    (Shape::Increasing, layout::Shape::Increasing),
    (Shape::Decreasing, layout::Shape::Decreasing),
];
const KINDS: [(AxisKind, layout::Kind); 5] = [
    (AxisKind::Labels, layout::Kind::Labels),
    (AxisKind::Missing, layout::Kind::Hole),
    (AxisKind::Smooth, layout::Kind::Smooth),
    (AxisKind::Monotone, layout::Kind::Monotone),
    (AxisKind::Departures, layout::Kind::Departures),
];

fn saved<A: PartialEq + Copy, B: Copy, const N: usize>(pairs: [(A, B); N], own: A) -> B {
    pairs.into_iter().find(|pair| pair.0 == own).unwrap_or(pairs[0]).1
}

fn loaded<A: Copy, B: PartialEq + Copy, const N: usize>(pairs: [(A, B); N], saved: B) -> A {
    pairs.into_iter().find(|pair| pair.1 == saved).unwrap_or(pairs[0]).0
}

pub fn encode_model(model: &Logistic, arrays: &mut Arrays) -> layout::Model {
    arrays.push(model.terms.iter().filter_map(|term| term.scale).collect());
    let term = |term: &Term| layout::Term {
        factors: term.factors.iter().map(|factor| (factor.parent, saved(SHAPES, factor.shape))).collect(),
        fixed: term.scale.is_some(),
    };
    let search =
        model.search.as_ref().map(|plan| layout::Search { max_order: plan.max_order, forbid: plan.forbid.clone() });
    layout::Model { terms: model.terms.iter().map(term).collect(), search }
}

pub fn decode_model(model: layout::Model, numbers: Numbers) -> Result<Logistic, Flaw> {
    let term = |term: layout::Term| {
        let factors = term.factors.into_iter().map(|(parent, shape)| Factor { parent, shape: loaded(SHAPES, shape) });
        Ok(Term { factors: factors.collect(), scale: numbers(usize::from(term.fixed))?.pop() })
    };
    let search = model.search.map(|layout::Search { max_order, forbid }| Interactions { max_order, forbid });
    Ok(Logistic { terms: model.terms.into_iter().map(term).collect::<Result<_, Flaw>>()?, search })
}

pub fn encode_fit<'a>(fit: &'a LogisticFit, arrays: &mut Arrays<'a>) -> layout::Fit {
    let mut axis = |axis: &'a Axis| {
        let directions = match &axis.basis {
            Basis::Dense { directions, entries } => {
                arrays.push(entries.into());
                Some(*directions)
            }
            Basis::Indicators { own, common } => {
                arrays.extend([own.into(), common.into()]);
                None
            }
        };
        let (kind, level_of) = (saved(KINDS, axis.kind), axis.level_of.clone());
        layout::Axis { column: axis.column, kind, level_of, levels: axis.basis.levels(), directions }
    };
    let tables = fit.tables.iter().map(|table| table.axes.iter().map(&mut axis).collect()).collect();

    let WeightDraws { means, units, codes, is_mirrored } = &fit.draws;
    let packed = |four: &[i16]| f64::from_bits(four.iter().rfold(0, |bits, &code| bits << 16 | u64::from(code as u16)));
    arrays.extend([means.into(), units.into(), codes.chunks(4).map(packed).collect()]);
    let deviations = fit.draws.deviations();
    layout::Fit { tables, holed: Vec::new(), branches: None, _order: Vec::new(), deviations, mirrored: *is_mirrored }
}

/// Gives `fit` its target's table, and checks everything that prediction relies on.
pub fn decode_fit(saved: layout::Fit, mut fit: NetworkFit, numbers: Numbers) -> Result<NetworkFit, Flaw> {
    let layout::Fit { tables, holed, branches, deviations, mirrored, .. } = saved;
    let (network, target) = (fit.network.clone(), fit.network.target().ok_or_else(unsound)?);
    // The states of each parent, and none for an indicator.
    let size = |&parent: &usize| (!network.is_auxiliary(parent)).then(|| network.size(parent));
    let mut states: Vec<Option<usize>> = network.parents(target).iter().map(size).collect();
    require(holed.iter().all(|&parent| parent < states.len()) && tables.first().is_some_and(Vec::is_empty))?;
    states.resize(states.len() + holed.len(), None);
    let tables = tables.into_iter().map(|axes| table(axes, &states, numbers).map(Arc::new));
    let tables: Vec<Arc<TermTable>> = tables.collect::<Result<_, Flaw>>()?;
    if let Some(branches) = branches {
        fit = upgrade::with_feature_model(fit, &branches, &holed, numbers)?;
    }
    require(fit.network.parents(target).len() == states.len() && fit.ordinary.is_none())?;
    let classes = network.size(target);
    let total = |size: fn(&TermTable) -> usize| {
        tables.iter().map(|it| size(it)).sum::<usize>().saturating_mul(outputs(classes))
    };
    let weights = total(TermTable::directions);
    require(total(TermTable::cells) <= limits::NETWORK_CELLS && (deviations > 0 || !mirrored))?;
    let (means, units) = (bounded(numbers, weights)?, bounded(numbers, weights)?);
    let count = weights.checked_mul(deviations).ok_or_else(unsound)?;
    let unpacked = |number: f64| [0, 16, 32, 48].map(|shift| (number.to_bits() >> shift) as i16);
    let codes = numbers(count.div_ceil(4))?.into_iter().flat_map(unpacked).take(count).collect();
    let table = LogisticFit { classes, tables, draws: WeightDraws { means, units, codes, is_mirrored: mirrored } };
    require(table.largest_logit() < 1e30).map(|()| NetworkFit { target: TargetModel::Logistic(table.into()), ..fit })
}

fn table(axes: Vec<layout::Axis>, states: &[Option<usize>], numbers: Numbers) -> Result<TermTable, Flaw> {
    let is_alone = axes.len() == 1;
    let axis = |layout::Axis { column, kind, level_of, levels, directions }| {
        let is_missing_cell = kind == layout::Kind::Hole;
        let states = *states.get(column).ok_or_else(unsound)?;
        require(is_missing_cell == states.is_none())?;
        require(!is_missing_cell || is_alone && level_of == [0, 1])?;
        require(level_of.len() == states.unwrap_or(2) && directions != Some(0))?;
        require(
            level_of.iter().all(|&level| usize::from(level) < levels) && directions <= Some(levels.saturating_mul(2)),
        )?;
        let basis = match directions {
            Some(directions) => {
                Basis::Dense { directions, entries: bounded(numbers, levels.saturating_mul(directions))? }
            }
            None => Basis::Indicators { own: bounded(numbers, levels)?, common: bounded(numbers, levels)? },
        };
        Ok(Axis { column, level_of, basis, kind: loaded(KINDS, kind) })
    };
    let table = TermTable { axes: axes.into_iter().map(axis).collect::<Result<_, Flaw>>()? };
    let product = |size: fn(&Basis) -> usize| table.axes.iter().map(|axis| size(&axis.basis) as f64).product::<f64>();
    // Weights become cells one axis after another, and no array on the way is larger than this.
    let largest = product(|basis| basis.levels().max(basis.directions()));
    require(product(Basis::levels) <= limits::TERM_CELLS as f64 && largest <= limits::NETWORK_CELLS as f64)?;
    Ok(table)
}

pub(super) fn bounded(numbers: Numbers, count: usize) -> Result<Vec<f64>, Flaw> {
    let numbers = numbers(count)?;
    require(numbers.iter().all(|number| number.abs() < LARGEST)).map(|()| numbers)
}

pub(super) fn require(holds: bool) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(unsound()) }
}

pub(super) fn unsound() -> Flaw {
    "its logistic table is not valid".into()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether a term is read whose axes, all of one binary parent, have these levels and directions.
    fn is_read(sizes: &[(usize, usize)]) -> bool {
        let axis = |&(levels, directions): &(usize, usize)| layout::Axis {
            column: 0,
            kind: layout::Kind::Labels,
            level_of: vec![0, 0],
            levels,
            directions: Some(directions),
        };
        let mut numbers = |count: usize| if count <= 1 << 16 { Ok(vec![0.5; count]) } else { Err(unsound()) };
        table(sizes.iter().map(axis).collect(), &[Some(2)], &mut numbers).is_ok()
    }

    #[test]
    fn a_term_with_too_many_directions_is_refused() {
        assert!(is_read(&[(1, 2), (256, 3), (256, 3)]));
        assert!(!is_read(&[(1, 2); 64]));
        assert!(!is_read(&[&[(1 << 16, 1)][..], &[(1, 2); 20][..]].concat()));
        assert!(!is_read(&[(usize::MAX, 1)]));
    }
}
