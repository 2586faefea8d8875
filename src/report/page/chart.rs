//! Line charts and heat maps.

use bnql_base::escape::markup;

use crate::report::chart::{Chart, Content, Curve, Style, range};
use crate::report::numbers::{ratio, trimmed};

/// The plot is a square of this side, with room on its left and under it for the axes.
const SIDE: f64 = 250.0;
const LEFT: f64 = 70.0;
const TOP: f64 = 10.0;

/// A colour and a pattern of dashes.
type Pen = (&'static str, &'static str);

/// Colours that stay apart for the colour-blind, and dashes that stay apart in black and white.
const PENS: [Pen; 6] = [
    ("#1f6fb2", "none"),
    ("#d97706", "7 3"),
    ("#009e73", "2 3"),
    ("#b5519c", "9 3 2 3"),
    ("#56b4e9", "4 4"),
    ("#1d2733", "1 5"),
];
const YARDSTICK_PENS: [Pen; 2] = [("#8994a1", "none"), ("#8994a1", "2 2")];
/// The colours of a heat map's positive and negative cells.
const WARM: &str = "#d97706";
const COOL: &str = "#1f6fb2";

pub fn write(chart: &Chart) -> String {
    let title = markup(&chart.title);
    let (width, height) = (LEFT + SIDE + 30.0, TOP + SIDE + 42.0);
    let (drawing, legend) = match &chart.content {
        Content::Lines(curves) => lines(chart, curves),
        Content::Heat(columns) => heat(columns),
    };
    format!(
        "<figure><h3>{title}</h3>\n<svg class=\"chart\" viewBox=\"0 0 {width} {height}\" role=\"img\" \
         aria-label=\"{title}\">{}{drawing}</svg>\n<ul class=\"legend\">{legend}</ul>\n\
         <figcaption class=\"guide\">{}</figcaption></figure>\n",
        axes(chart),
        markup(&chart.guide)
    )
}

fn place(chart: &Chart, x: f64, y: f64) -> (f64, f64) {
    (LEFT + SIDE * chart.x.1.position(x), TOP + SIDE * (1.0 - chart.y.1.position(y)))
}

fn axes(chart: &Chart) -> String {
    let (right, bottom) = (LEFT + SIDE, TOP + SIDE);
    let rule = |path: String| match chart.content {
        Content::Lines(_) => format!("<path class=\"rule\" d=\"{path}\"/>"),
        Content::Heat(_) => String::new(),
    };
    let mut svg = String::new();
    for (tick, label) in &chart.x.1.ticks {
        let (x, _) = place(chart, *tick, 0.0);
        svg += &rule(format!("M{x:.1} {TOP}V{bottom}"));
        svg += &format!("<text x=\"{x:.1}\" y=\"{}\">{}</text>", bottom + 16.0, markup(label));
    }
    for (tick, label) in &chart.y.1.ticks {
        let (_, y) = place(chart, 0.0, *tick);
        svg += &rule(format!("M{LEFT} {y:.1}H{right}"));
        svg += &format!("<text class=\"end\" x=\"{}\" y=\"{:.1}\">{}</text>", LEFT - 5.0, y + 4.0, markup(label));
    }
    svg += &format!("<text x=\"{}\" y=\"{}\">{}</text>", LEFT + SIDE / 2.0, bottom + 35.0, markup(&chart.x.0));
    svg + &format!("<text transform=\"translate(10 {}) rotate(-90)\">{}</text>", TOP + SIDE / 2.0, markup(&chart.y.0))
}

/// The drawing and the legend. The best model comes first in the legend, and is drawn last, on top.
fn lines(chart: &Chart, all: &[Curve]) -> (String, String) {
    let (mut pens, mut yardsticks) = (PENS.iter().cycle(), YARDSTICK_PENS.iter().cycle());
    let (mut drawing, mut legend) = (String::new(), String::new());
    for curve in all {
        let is_yardstick = curve.style == Style::Yardstick;
        let &(colour, dashes) = if is_yardstick { yardsticks.next() } else { pens.next() }.unwrap_or(&PENS[0]);
        let width = if is_yardstick { 1.0 } else { 1.8 };
        let stroke = format!("stroke=\"{colour}\" stroke-width=\"{width}\" stroke-dasharray=\"{dashes}\"");
        drawing.insert_str(0, &line(chart, curve, colour, &stroke));
        if !curve.name.is_empty() {
            legend +=
                &format!("<li><svg><line x2=\"26\" y1=\"5\" y2=\"5\" {stroke}/></svg>{}</li>", markup(&curve.name));
        }
    }
    (drawing, legend)
}

fn line(chart: &Chart, curve: &Curve, colour: &str, stroke: &str) -> String {
    let corner = |(x, y): (f64, f64)| {
        let (x, y) = place(chart, x, y);
        format!("{x:.1},{y:.1} ")
    };
    let points = || curve.points.iter();
    let lower = points().filter_map(|point| Some((point.x, point.band?.0)));
    let band: String = lower.chain(points().rev().filter_map(|it| Some((it.x, it.band?.1)))).map(corner).collect();
    let mut svg = match band.is_empty() {
        true => String::new(),
        false => format!("<polygon class=\"band\" fill=\"{colour}\" points=\"{band}\"/>"),
    };
    let corners: String = points().map(|point| corner((point.x, point.y))).collect();
    svg += &format!("<polyline fill=\"none\" {stroke} points=\"{corners}\"/>");
    for (x, y) in points().filter(|_| curve.style == Style::Dotted).map(|point| place(chart, point.x, point.y)) {
        svg += &format!("<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"2.8\" fill=\"{colour}\"/>");
    }
    svg
}

/// The cells, and a legend of the odds ratios at full colour.
fn heat(columns: &[Vec<f64>]) -> (String, String) {
    let (_, reach) = range(columns.iter().flatten().map(|value| value.abs()).chain([0.01]));
    let (width, height) = (SIDE / columns.len() as f64, SIDE / columns[0].len() as f64);
    let mut cells = String::from("<g class=\"heat\">");
    for (across, column) in (0..).zip(columns) {
        for (up, value) in (1..).zip(column).filter(|(_, value)| value.is_finite()) {
            let (x, y) = (LEFT + f64::from(across) * width, TOP + SIDE - f64::from(up) * height);
            let (colour, strength) = (if *value > 0.0 { WARM } else { COOL }, value.abs() / reach);
            cells += &format!(
                "<path d=\"M{x:.2} {y:.2}h{width:.2}v{height:.2}H{x:.2}\" fill=\"{colour}\" opacity=\"{strength:.2}\"/>"
            );
        }
    }
    cells += &format!("</g><path class=\"zero\" fill=\"none\" d=\"M{LEFT} {TOP}h{SIDE}v{SIDE}H{LEFT}z\"/>");
    let key = |(colour, value): (&str, f64)| {
        format!("<li><svg><rect width=\"26\" height=\"10\" fill=\"{colour}\"/></svg>× {}</li>", trimmed(&ratio(value)))
    };
    (cells, [(COOL, -reach), (WARM, reach)].map(key).concat())
}
