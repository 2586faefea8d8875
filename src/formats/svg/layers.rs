//! The layout of any graph, from the top down, after Sugiyama, Tagawa and Toda (1981): put the nodes in layers, order
//! each layer so that few arcs cross, then slide each node towards its neighbours.

use bnql_base::math::sort::Order;

use super::{Arc, BOX_HEIGHT, Layout, MARGIN, Point, Route};

const PITCH: f64 = 68.0;
const GAP: f64 = 12.0;
const SWEEPS: usize = 12;
/// An arc keeps a lane free in each layer that it passes. Once there are this many lanes, the rest go straight.
const MOST_LANES: usize = 50_000;
/// Variables without arcs are set in rows under the drawing, which may be this wide even if the drawing is not.
const SHELF_WIDTH: f64 = 560.0;

/// A node, or an arc's lane in one layer.
struct Item {
    layer: usize,
    width: f64,
    x: f64,
    above: Vec<usize>,
    below: Vec<usize>,
}

impl Item {
    fn new(layer: usize, width: f64) -> Self {
        Self { layer, width, x: 0.0, above: Vec::new(), below: Vec::new() }
    }

    fn centre(&self) -> Point {
        (self.x, MARGIN + BOX_HEIGHT / 2.0 + self.layer as f64 * PITCH)
    }
}

pub fn lay_out(widths: &[f64], arcs: &[Arc]) -> Layout {
    let mut items: Vec<Item> =
        layers_of(widths.len(), arcs).into_iter().zip(widths).map(|(l, &w)| Item::new(l, w)).collect();
    let chains: Vec<Vec<usize>> = arcs.iter().map(|arc| link(&mut items, widths.len(), arc)).collect();
    let mut layers = first_order(&items);
    layers.iter().for_each(|layer| slide(&mut items, layer, &vec![0.0; layer.len()]));
    for sweep in 0..2 * SWEEPS {
        settle(&mut items, &mut layers, sweep);
    }

    let left = layers.iter().flatten().map(|&item| items[item].x - items[item].width / 2.0).fold(f64::MAX, f64::min);
    layers.iter().flatten().for_each(|&item| items[item].x += MARGIN - left);
    let corners = layers.iter().flatten().map(|&item| (items[item].centre(), items[item].width));
    let size = corners.fold((0.0, 0.0), extend);
    let routes = arcs.iter().zip(&chains).map(|(arc, chain)| route(&items, chain, chain[0] != arc.from)).collect();
    let mut layout =
        Layout { size, boxes: items[..widths.len()].iter().map(|it| (it.centre(), it.width)).collect(), routes };
    shelve(&mut layout, (0..widths.len()).filter(|&node| items[node].above.is_empty() && items[node].below.is_empty()));
    layout
}

/// A size that holds one more box.
fn extend(size: Point, ((x, y), width): (Point, f64)) -> Point {
    (size.0.max(x + width / 2.0 + MARGIN), size.1.max(y + BOX_HEIGHT / 2.0 + MARGIN))
}

/// Each node's layer. An arc that closes a cycle, as the union of several graphs may, counts as reversed.
fn layers_of(nodes: usize, arcs: &[Arc]) -> Vec<usize> {
    let mut children = vec![Vec::new(); nodes];
    arcs.iter().for_each(|arc| children[arc.from].push(arc.to));
    let order = reverse_postorder(&children);
    let mut rank = vec![0; nodes];
    order.iter().enumerate().for_each(|(place, &node)| rank[node] = place);
    let (mut below, mut parents) = (vec![Vec::new(); nodes], vec![0; nodes]);
    for arc in arcs {
        let (upper, lower) = if rank[arc.from] < rank[arc.to] { (arc.from, arc.to) } else { (arc.to, arc.from) };
        below[upper].push(lower);
        parents[lower] += 1;
    }
    let mut layer = vec![0usize; nodes];
    for &node in &order {
        below[node].iter().for_each(|&child| layer[child] = layer[child].max(layer[node] + 1));
    }
    // A node sinks to just above its children where that does not lengthen its arcs on the whole.
    for &node in order.iter().rev().filter(|&&node| below[node].len() >= parents[node]) {
        layer[node] = below[node].iter().map(|&child| layer[child] - 1).min().unwrap_or(0);
    }
    let top = arcs.iter().map(|arc| layer[arc.from].min(layer[arc.to])).min().unwrap_or(0);
    layer.iter().map(|layer| layer.saturating_sub(top)).collect()
}

fn reverse_postorder(children: &[Vec<usize>]) -> Vec<usize> {
    let (mut seen, mut order) = (vec![false; children.len()], Vec::new());
    let mut pending: Vec<(usize, bool)> = (0..children.len()).rev().map(|node| (node, false)).collect();
    while let Some((node, finished)) = pending.pop() {
        if finished {
            order.push(node);
        } else if !std::mem::replace(&mut seen[node], true) {
            pending.push((node, true));
            pending.extend(children[node].iter().map(|&child| (child, false)));
        }
    }
    order.reverse();
    order
}

/// Joins an arc's ends through new lanes, and gives the whole chain from the top down.
fn link(items: &mut Vec<Item>, nodes: usize, arc: &Arc) -> Vec<usize> {
    let (upper, lower) =
        if items[arc.from].layer < items[arc.to].layer { (arc.from, arc.to) } else { (arc.to, arc.from) };
    let mut chain = vec![upper];
    if items.len() - nodes < MOST_LANES {
        for layer in items[upper].layer + 1..items[lower].layer {
            chain.push(items.len());
            items.push(Item::new(layer, 0.0));
        }
    }
    chain.push(lower);
    for pair in chain.windows(2) {
        items[pair[0]].below.push(pair[1]);
        items[pair[1]].above.push(pair[0]);
    }
    chain
}

/// The linked items of each layer, as a depth-first walk meets them, which keeps branches together.
fn first_order(items: &[Item]) -> Vec<Vec<usize>> {
    let mut layers = vec![Vec::new(); items.iter().map(|item| item.layer + 1).max().unwrap_or(0)];
    let mut seen = vec![false; items.len()];
    let mut pending: Vec<usize> = (0..items.len()).rev().filter(|&item| !items[item].below.is_empty()).collect();
    while let Some(item) = pending.pop() {
        if !std::mem::replace(&mut seen[item], true) {
            layers[items[item].layer].push(item);
            pending.extend(items[item].above.iter().chain(&items[item].below).rev());
        }
    }
    layers
}

/// One pass over the layers. The early passes reorder by the layer just done; the later ones only straighten.
fn settle(items: &mut [Item], layers: &mut [Vec<usize>], sweep: usize) {
    let (downwards, reorder) = (sweep.is_multiple_of(2), sweep < SWEEPS);
    for step in 0..layers.len() {
        let layer = &mut layers[if downwards { step } else { layers.len() - 1 - step }];
        let wish = |index: usize| {
            let item = &items[index];
            let above = item.above.iter().filter(|_| downwards || !reorder || item.below.is_empty());
            let below = item.below.iter().filter(|_| !downwards || !reorder || item.above.is_empty());
            let neighbours = above.chain(below);
            neighbours.clone().map(|&other| items[other].x).sum::<f64>() / neighbours.count() as f64
        };
        let mut wishes: Vec<(usize, f64)> = layer.iter().map(|&item| (item, wish(item))).collect();
        if reorder {
            wishes.order_by(|a, b| a.1.total_cmp(&b.1));
        }
        let (order, wishes): (Vec<usize>, Vec<f64>) = wishes.into_iter().unzip();
        *layer = order;
        slide(items, layer, &wishes);
    }
}

/// Places a layer's items in order, without overlap, as near their wishes as can be: pool adjacent violators.
fn slide(items: &mut [Item], layer: &[usize], wishes: &[f64]) {
    let mut edge = 0.0;
    let pack = |&item: &usize| {
        edge += items[item].width + GAP;
        edge - items[item].width / 2.0
    };
    let packed: Vec<f64> = layer.iter().map(pack).collect();
    // Runs of touching items, each with the sum of the shifts that its members want, and their number.
    let mut runs: Vec<(f64, usize)> = Vec::new();
    for (wish, packed) in wishes.iter().zip(&packed) {
        let mut run = (wish - packed, 1);
        while let Some(last) = runs.pop_if(|last| last.0 / last.1 as f64 > run.0 / run.1 as f64) {
            run = (run.0 + last.0, run.1 + last.1);
        }
        runs.push(run);
    }
    let shifts = runs.iter().flat_map(|&(sum, count)| std::iter::repeat_n(sum / count as f64, count));
    layer.iter().zip(packed).zip(shifts).for_each(|((&item, packed), shift)| items[item].x = packed + shift);
}

fn route(items: &[Item], chain: &[usize], upwards: bool) -> Route {
    // Arcs meet a box on the side of their other end, so that several arrowheads do not pile up.
    let port = |item: &Item, other: &Item| {
        let reach = (item.width / 2.0 - 8.0).max(0.0);
        let x = item.x + reach * ((other.x - item.x) / (4.0 * reach + 60.0)).tanh();
        (x, item.centre().1 + (BOX_HEIGHT / 2.0).copysign(other.centre().1 - item.centre().1))
    };
    let mut points: Vec<Point> = Vec::new();
    for pair in chain.windows(2) {
        let (start, end) = (port(&items[pair[0]], &items[pair[1]]), port(&items[pair[1]], &items[pair[0]]));
        // A lane is crossed by a straight piece.
        points.extend(points.last().copied().into_iter().flat_map(|last| [last, start]));
        let middle = (start.1 + end.1) / 2.0;
        points.extend([start, (start.0, middle), (end.0, middle), end]);
    }
    let label = ((points[0].0 + points[3].0) / 2.0, points[1].1);
    if upwards {
        points.reverse();
    }
    Route { points, label }
}

fn shelve(layout: &mut Layout, nodes: impl Iterator<Item = usize>) {
    let limit = layout.size.0.max(SHELF_WIDTH);
    let (mut x, mut y) = (MARGIN, layout.size.1 + MARGIN + BOX_HEIGHT / 2.0);
    for node in nodes {
        let width = layout.boxes[node].1;
        if x > MARGIN && x + width + MARGIN > limit {
            (x, y) = (MARGIN, y + BOX_HEIGHT + GAP);
        }
        layout.boxes[node].0 = (x + width / 2.0, y);
        layout.size = extend(layout.size, layout.boxes[node]);
        x += width + GAP;
    }
}
