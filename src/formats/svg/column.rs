//! The layout of a classifier: the target on the left, and the other variables in a column, with the arcs among them
//! bowing out to the right.

use bnql_base::math::sort::Order;
use rustc_hash::FxHashSet;

use super::{Arc, BOX_HEIGHT, Layout, MARGIN, Point, Route};

const PITCH: f64 = BOX_HEIGHT + 6.0;
/// Between the target and the column.
const FAN: f64 = 84.0;
/// The target sits beside the middle of the column, but no lower than this row, so that it is seen first.
const LOWEST_TARGET_ROW: f64 = 8.0;
/// Fewer neighbours than this fit side by side under the target.
const FEWEST_NEIGHBOURS: usize = 5;

/// Whether the target touches at least half of the variables that have arcs.
pub fn suits(target: usize, arcs: &[Arc]) -> bool {
    let neighbours = arcs.iter().filter(|arc| arc.from == target || arc.to == target).count();
    let linked: FxHashSet<usize> = arcs.iter().flat_map(|arc| [arc.from, arc.to]).collect();
    neighbours >= FEWEST_NEIGHBOURS && 2 * neighbours >= linked.len()
}

pub fn lay_out(widths: &[f64], arcs: &[Arc], target: usize) -> Layout {
    let order = order(widths.len(), arcs, target);
    let width = order.iter().map(|&node| widths[node]).fold(0.0, f64::max);
    let left = MARGIN + widths[target] + FAN;
    let level = |row: f64| MARGIN + BOX_HEIGHT / 2.0 + row * PITCH;
    let last_row = order.len().saturating_sub(1) as f64;

    let centre = (MARGIN + widths[target] / 2.0, level((last_row / 2.0).min(LOWEST_TARGET_ROW)));
    let mut boxes = vec![(centre, widths[target]); widths.len()];
    for (row, &node) in order.iter().enumerate() {
        boxes[node] = ((left + width / 2.0, level(row as f64)), width);
    }
    let y = |node: usize| boxes[node].0.1;
    let route = |arc: &Arc| match arc {
        _ if arc.from == target => fan((left - FAN, centre.1), (left, y(arc.to)), false),
        _ if arc.to == target => fan((left - FAN, centre.1 + 7.0), (left, y(arc.from) + 4.0), true),
        _ => bow(left + width, y(arc.from), y(arc.to)),
    };
    let routes: Vec<Route> = arcs.iter().map(route).collect();
    let right = routes.iter().map(|route| route.label.0 + 14.0).fold(left + width, f64::max);
    Layout { size: (right + MARGIN, level(last_row) + BOX_HEIGHT / 2.0 + MARGIN), boxes, routes }
}

/// A depth-first walk along the most probable arcs, which keeps linked variables close. Those without arcs go last.
fn order(nodes: usize, arcs: &[Arc], target: usize) -> Vec<usize> {
    let mut neighbours = vec![Vec::new(); nodes];
    let mut faintest_first: Vec<&Arc> = arcs.iter().rev().collect();
    faintest_first.order_by(|a, b| a.probability.total_cmp(&b.probability));
    for arc in faintest_first {
        neighbours[arc.from].push(arc.to);
        neighbours[arc.to].push(arc.from);
    }
    let mut roots: Vec<usize> = (0..nodes).collect();
    roots.order_by_key(|&node| neighbours[node].is_empty());
    let mut pending: Vec<usize> = roots.into_iter().rev().collect();
    let (mut seen, mut order) = (vec![false; nodes], Vec::new());
    seen[target] = true;
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut seen[node], true) {
            order.push(node);
            pending.extend(&neighbours[node]);
        }
    }
    order
}

/// Out to a trunk that the target's arcs share, along it, and off to the feature. Arcs into the target have their own.
fn fan(target: Point, feature: Point, into_target: bool) -> Route {
    let trunk = target.0 + if into_target { 0.55 } else { 0.35 } * FAN;
    let turn = ((feature.1 - target.1) / 2.0).clamp(-BOX_HEIGHT, BOX_HEIGHT);
    let (on, off) = ((trunk, target.1 + turn), (trunk, feature.1 - turn));
    let (first_corner, last_corner) = ((trunk, target.1), (trunk, feature.1));
    let mut points = vec![target, first_corner, first_corner, on, on, off, off, last_corner, last_corner, feature];
    if into_target {
        points.reverse();
    }
    Route { points, label: (feature.0 - 22.0, feature.1 - 5.0) }
}

fn bow(edge: f64, from: f64, to: f64) -> Route {
    let rows = (to - from).abs() / PITCH;
    let reach = edge + (8.0 + 20.0 * rows.sqrt()).min(200.0);
    // Arcs leave and arrive on the side that faces their other end, so that a chain reads as separate arrows.
    let shift = 4.0 * (to - from).signum();
    let (from, to) = (from + shift, to - shift);
    let apex = edge + 0.75 * (reach - edge);
    Route { points: vec![(edge, from), (reach, from), (reach, to), (edge, to)], label: (apex, (from + to) / 2.0) }
}
