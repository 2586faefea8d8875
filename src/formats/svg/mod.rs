//! Drawing a graph as SVG.
//!
//! A classifier, whose target touches most variables, is drawn as a `column` beside its target, which stays narrow
//! however many features there are. Any other network is drawn in `layers`. The drawing has no ids, styles or scripts,
//! so any number of them can share a page.

mod column;
mod layers;

use bnql_base::escape;
use bnql_base::math::sort::Order;
use bnql_model::ir::{Graph, GraphArc};
use rustc_hash::{FxHashMap, FxHashSet};

const BOX_HEIGHT: f64 = 22.0;
const MARGIN: f64 = 10.0;
const ARROW: f64 = 7.0;
/// Longer names are cut; the whole name is the box's tooltip.
const LABEL_COLUMNS: usize = 36;
/// Arcs less probable than this would only be clutter.
pub const LEAST_PROBABILITY: f64 = 0.02;
/// Probabilities are written on this many of the arcs that have one, the most probable. The others have tooltips.
const LABELLED_ARCS: usize = 40;

const INK: &str = "#1d2733";
const LINE: &str = "#4a5868";
const RING: &str = r##"fill="none" stroke="#009e73" stroke-width="2.5""##;

type Point = (f64, f64);

struct Arc {
    from: usize,
    to: usize,
    probability: f64,
    learned: bool,
    undirected: bool,
}

/// A chain of cubic curves: a start, then two control points and an end for each.
struct Route {
    points: Vec<Point>,
    label: Point,
}

struct Layout {
    size: Point,
    /// Each node's centre and width.
    boxes: Vec<(Point, f64)>,
    /// One for each arc.
    routes: Vec<Route>,
}

/// The variables that a query gives, and those that it asks about.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Marks {
    pub given: Vec<String>,
    pub asked: Vec<String>,
}

/// A whole SVG file.
pub fn write(graph: &Graph) -> String {
    draw(graph, &Marks::default(), r#" xmlns="http://www.w3.org/2000/svg""#)
}

/// An `<svg>` element for a web page.
pub fn element(graph: &Graph, marks: &Marks) -> String {
    draw(graph, marks, "")
}

fn draw(graph: &Graph, marks: &Marks, namespace: &str) -> String {
    let index: FxHashMap<&String, usize> = graph.nodes.iter().zip(0..).collect();
    let drawn = graph.lines().into_iter().filter(|arc| arc.probability >= LEAST_PROBABILITY);
    let arcs: Vec<Arc> = drawn
        .map(|it| Arc {
            from: index[&it.from],
            to: index[&it.to],
            probability: it.probability,
            learned: it.learned,
            undirected: it.undirected,
        })
        .collect();
    let labels: Vec<String> = graph.nodes.iter().map(|name| label(name)).collect();
    let widths: Vec<f64> = labels.iter().map(|label| box_width(label)).collect();
    let layout = match graph.target.as_ref().map(|target| index[target]) {
        Some(target) if column::suits(target, &arcs) => column::lay_out(&widths, &arcs, target),
        _ => layers::lay_out(&widths, &arcs),
    };

    let (width, height) = (layout.size.0.ceil(), layout.size.1.ceil());
    let mut svg = format!(
        "<svg{namespace} width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" role=\"img\" \
         aria-label=\"A graph of {} variables and {} arcs\" font-family=\"Helvetica, Arial, sans-serif\" \
         font-size=\"12\" text-anchor=\"middle\">\n<rect width=\"{width}\" height=\"{height}\" fill=\"#fff\"/>\n",
        graph.nodes.len(),
        arcs.len()
    );
    svg.extend(arcs.iter().zip(&layout.routes).map(|(arc, route)| arrow(graph, arc, route)));
    let blanket: FxHashSet<&String> = graph.markov_blanket.iter().collect();
    for ((name, label), &(centre, width)) in graph.nodes.iter().zip(&labels).zip(&layout.boxes) {
        svg += &node(graph, marks, name, label, blanket.contains(name), centre, width);
    }
    let mut uncertain: Vec<_> =
        arcs.iter().zip(&layout.routes).filter(|(arc, _)| arc.probability < GraphArc::CERTAIN).collect();
    uncertain.order_descending(|it| it.0.probability);
    svg.extend(uncertain.into_iter().take(LABELLED_ARCS).map(|(arc, &Route { label: (x, y), .. })| {
        let halo = r##"stroke="#fff" stroke-width="3" paint-order="stroke""##;
        let text = format!("{:.2}", arc.probability);
        format!("<text x=\"{x:.1}\" y=\"{:.1}\" font-size=\"10\" fill=\"{LINE}\" {halo}>{text}</text>\n", y + 3.5)
    }));
    svg + "</svg>\n"
}

fn label(name: &str) -> String {
    escape::clip_middle(&escape::clean(name), LABEL_COLUMNS).into_owned()
}

/// Room for a label. The viewer picks the font, so this errs on the wide side.
fn box_width(label: &str) -> f64 {
    let advance = |character: char| match character {
        'i' | 'j' | 'l' | 'f' | 't' | 'r' | ' ' | '.' | ',' => 4.6,
        'm' | 'w' | 'M' | 'W' | '@' | '%' => 11.6,
        'A'..='Z' | '&' => 9.0,
        _ if character.is_ascii() => 7.2,
        _ if character < '\u{900}' => 8.6,
        _ => 13.0,
    };
    (label.chars().map(advance).sum::<f64>() + 16.0).max(34.0)
}

fn node(
    graph: &Graph,
    marks: &Marks,
    name: &String,
    label: &str,
    in_blanket: bool,
    (x, y): Point,
    width: f64,
) -> String {
    let (fill, stroke, text, role) = match in_blanket {
        _ if marks.given.contains(name) => ("#ffe9a8", "#a36a00", INK, " (given)"),
        _ if graph.target.as_ref() == Some(name) => (INK, INK, "#fff", " (target)"),
        true => ("#dcebfa", "#1f6fb2", INK, " (in the Markov blanket)"),
        false => ("#fff", "#9aa5b1", INK, ""),
    };
    let dashes = if graph.hidden.contains(name) { r#" stroke-dasharray="4 3""# } else { "" };
    let outline = |margin: f64| {
        let (width, height) = (width + 2.0 * margin, BOX_HEIGHT + 2.0 * margin);
        let (left, top) = (x - width / 2.0, y - height / 2.0);
        format!("x=\"{left:.1}\" y=\"{top:.1}\" width=\"{width:.1}\" height=\"{height}\" rx=\"{}\"", 6.0 + margin)
    };
    let (outline_of_box, baseline) = (outline(0.0), y + 4.0);
    let (asked, ring) = match marks.asked.contains(name) {
        true => (" (asked about)", format!("<rect {} {RING}/>", outline(3.0))),
        false => ("", String::new()),
    };
    format!(
        "<g><title>{}{role}{asked}</title>{ring}<rect {outline_of_box} \
         fill=\"{fill}\" stroke=\"{stroke}\"{dashes}/><text x=\"{x:.1}\" y=\"{baseline:.1}\" \
         fill=\"{text}\">{}</text></g>\n",
        escape::markup(name),
        escape::markup(label)
    )
}

fn arrow(graph: &Graph, arc: &Arc, route: &Route) -> String {
    let mut points = route.points.clone();
    let last = points.len() - 1;
    let (before, tip) = (points[last - 1], points[last]);
    let length = (tip.0 - before.0).hypot(tip.1 - before.1).max(1e-9);
    let (reach, sign) = if arc.undirected { (0.0, "–") } else { (ARROW, "→") };
    let (dx, dy) = (reach * (tip.0 - before.0) / length, reach * (tip.1 - before.1) / length);
    // The line stops at the base of its head, so that it does not blunt the tip.
    let base = (tip.0 - dx, tip.1 - dy);
    (points[last - 1], points[last]) = ((before.0 - dx, before.1 - dy), base);
    let head = [tip, (base.0 - 0.45 * dy, base.1 + 0.45 * dx), (base.0 + 0.45 * dy, base.1 - 0.45 * dx)];

    let written = |points: &[Point]| points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect::<Vec<_>>().join(" ");
    let (from, to) = (escape::markup(&graph.nodes[arc.from]), escape::markup(&graph.nodes[arc.to]));
    let dashes = if arc.learned { " stroke-dasharray=\"4 3\"" } else { "" };
    let probability =
        if arc.probability < GraphArc::CERTAIN { format!(": {:.2}", arc.probability) } else { String::new() };
    format!(
        "<g opacity=\"{:.2}\"><title>{from} {sign} {to}{probability}</title><path d=\"M{} C{}\" fill=\"none\" \
         stroke=\"{LINE}\" stroke-width=\"1.1\"{dashes}/><polygon points=\"{}\" fill=\"{LINE}\"/></g>\n",
        0.15 + 0.85 * arc.probability,
        written(&points[..1]),
        written(&points[1..]),
        written(&head)
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn assert_tidy(layout: &Layout, arcs: &[Arc]) {
        let inside = |&(x, y): &Point| (0.0..=layout.size.0).contains(&x) && (0.0..=layout.size.1).contains(&y);
        for (node, &((x, y), width)) in layout.boxes.iter().enumerate() {
            assert!(
                inside(&(x - width / 2.0, y - BOX_HEIGHT / 2.0)) && inside(&(x + width / 2.0, y + BOX_HEIGHT / 2.0))
            );
            for &((other_x, other_y), other_width) in &layout.boxes[..node] {
                assert!((x - other_x).abs() >= (width + other_width) / 2.0 || (y - other_y).abs() >= BOX_HEIGHT);
            }
        }
        let touches = |(x, y): Point, node: usize| {
            let (centre, width) = layout.boxes[node];
            (x - centre.0).abs() <= width / 2.0 + 1e-6 && (y - centre.1).abs() <= BOX_HEIGHT / 2.0 + 1e-6
        };
        assert_eq!(layout.routes.len(), arcs.len());
        for (arc, Route { points, .. }) in arcs.iter().zip(&layout.routes) {
            assert!(points.len() % 3 == 1 && touches(points[0], arc.from) && touches(points[points.len() - 1], arc.to));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        /// The union of an average's graphs may have cycles, so these do too.
        #[test]
        fn boxes_never_overlap_and_arcs_join_their_ends(
            widths in prop::collection::vec(34.0..300.0, 1..30),
            ends in prop::collection::vec((0..30usize, 0..30usize), 0..60),
        ) {
            let ends = ends.iter().map(|(from, to)| (from % widths.len(), to % widths.len()));
            let arcs: Vec<Arc> = ends.filter(|(a, b)| a != b).map(|(from, to)| Arc { from, to, probability: 1.0, learned: false, undirected: false }).collect();
            assert_tidy(&layers::lay_out(&widths, &arcs), &arcs);
            assert_tidy(&column::lay_out(&widths, &arcs, 0), &arcs);
        }
    }

    #[test]
    fn names_stay_text() {
        use bnql_model::ir::{Cpt, Network, Node, Variable};
        let variable = |name| Variable::labelled(name, vec!["a".into()]);
        let node = |name, parents| Node { variable: variable(name), parents, cpt: Cpt::Dirichlet(1.0) };
        let nodes = vec![node("</text><script>&", vec![]), node("\"\u{1b}\u{ffff}", vec![0])];
        let svg = write(&Graph::of([(0.5, &Network::new(nodes, None).unwrap())]));
        assert!(svg.contains("&lt;/text&gt;&lt;script&gt;&amp;") && svg.contains(">0.50<"));
        assert!(!svg.contains("<script") && !svg.contains(['\u{1b}', '\u{ffff}']));
    }
}
