//! Spanning trees and forests of greatest weight, by Prim's algorithm.

use bnql_base::diagnostic::Result;

use crate::language::eval::{Eval, Evaluator};
use crate::language::placed::Arguments;
use crate::language::value::Value;

/// Weights this close, relative to their size, are tied: the difference is rounding noise.
const TIE: f64 = 1e-12;
/// The cost of weighing all pairs is judged from this many.
const SAMPLED_PAIRS: u64 = 10_000;

pub(super) fn spanning_tree<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    spanning(evaluator, arguments, false)
}

pub(super) fn spanning_forest<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>) -> Eval<Value<'a>> {
    spanning(evaluator, arguments, true)
}

fn spanning<'a>(evaluator: &mut Evaluator<'a>, arguments: &Arguments<'a>, positive_only: bool) -> Eval<Value<'a>> {
    let items = arguments[0].list()?;
    let pairs = (items.len() * items.len().saturating_sub(1) / 2) as u64;
    let (mut weighed, mut cheapest) = (0, u64::MAX);
    let parents = prim(items.len(), positive_only, |a, b| {
        // The cheapest of the first pairs shows what the others will cost, long before the limit itself would be
        // reached.
        if weighed == SAMPLED_PAIRS {
            let help =
                format!("a tree over {} items weighs {pairs} pairs; give the family fewer features", items.len());
            evaluator.foresee(cheapest * (pairs - weighed)).map_err(|stop| stop.map(|error| error.help(help)))?;
        }
        let before = evaluator.steps;
        let weight = evaluator.apply(&arguments[1], &[items[a].clone(), items[b].clone()])?.number()?;
        (weighed, cheapest) = (weighed + 1, cheapest.min(evaluator.steps - before));
        Eval::Ok(weight)
    })?;
    let arcs = parents
        .into_iter()
        .zip(items)
        .filter_map(|(parent, child)| Some(Value::pair(items[parent?].clone(), child.clone())));
    Ok(Value::list(arcs.collect::<Result<_>>()?)?)
}

#[derive(Clone, Copy)]
struct Edge {
    weight: f64,
    /// The earlier item first.
    ends: (usize, usize),
}

impl Edge {
    fn beats(self, other: Option<Edge>) -> bool {
        other.is_none_or(|other| {
            let scale = self.weight.abs().min(other.weight.abs());
            let tied =
                self.weight == other.weight || (self.weight - other.weight).abs() <= TIE * scale && scale.is_finite();
            if tied { self.ends < other.ends } else { self.weight > other.weight }
        })
    }
}

/// Each item's parent. `weight` is asked once for each pair, with the earlier item first, and memory stays linear.
fn prim<E>(
    count: usize,
    positive_only: bool,
    mut weight: impl FnMut(usize, usize) -> Result<f64, E>,
) -> Result<Vec<Option<usize>>, E> {
    let mut parents = vec![None; count];
    // The items not yet joined, in list order, each with its best edge into the tree.
    let mut outside: Vec<(usize, Option<Edge>)> = (0..count).map(|item| (item, None)).collect();
    let mut next = 0;
    while !outside.is_empty() {
        let (joined, edge) = outside.remove(next);
        parents[joined] = edge.map(|edge| edge.ends.0 + edge.ends.1 - joined);
        // If no edge is left, the earliest item outside is the next root.
        let mut strongest = None;
        next = 0;
        for (position, (item, best)) in outside.iter_mut().enumerate() {
            let ends = (joined.min(*item), joined.max(*item));
            let edge = Edge { weight: weight(ends.0, ends.1)?, ends };
            if (edge.weight > 0.0 || !positive_only) && edge.beats(*best) {
                *best = Some(edge);
            }
            if best.is_some_and(|best| best.beats(strongest)) {
                (next, strongest) = (position, *best);
            }
        }
    }
    Ok(parents)
}

#[cfg(test)]
mod tests {
    use super::prim;

    fn parents(count: usize, positive_only: bool, weight: impl Fn(usize, usize) -> f64) -> Vec<Option<usize>> {
        prim(count, positive_only, |a, b| Ok::<_, ()>(weight(a, b))).unwrap()
    }

    #[test]
    fn the_heaviest_edges_point_away_from_the_first_item() {
        let weight = |a, b| if matches!((a, b), (0, 3) | (2, 3) | (1, 2)) { 2.0 } else { -1.0 };
        assert_eq!(parents(4, false, weight), [None, Some(2), Some(3), Some(0)]);
    }

    #[test]
    fn ties_go_by_list_order_despite_rounding_noise() {
        let noisy = |a: usize, b: usize| 0.3 + (a * 7 + b) as f64 * 1e-16;
        assert_eq!(parents(4, false, noisy), [None, Some(0), Some(0), Some(0)]);
    }

    #[test]
    fn each_tree_of_a_forest_is_rooted_at_its_first_item() {
        let weight = |a, b| if matches!((a, b), (0, 4) | (1, 3) | (2, 3)) { 1.0 } else { 0.0 };
        assert_eq!(parents(6, true, weight), [None, None, Some(3), Some(1), Some(0), None]);
    }
}
