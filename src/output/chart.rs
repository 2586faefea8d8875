//! The charts, which only the page can draw.

use super::axis::Axis;

/// Something in a square, with two scales.
pub struct Chart {
    pub title: String,
    pub x: (String, Axis),
    pub y: (String, Axis),
    pub content: Content,
    pub guide: String,
}

pub enum Content {
    Lines(Vec<Curve>),
    /// Log odds by column and then by row, which fill the square from its lower left corner.
    Heat(Vec<Vec<f64>>),
}

pub struct Curve {
    /// Its entry in the legend, if it needs one.
    pub name: String,
    pub style: Style,
    pub points: Vec<Point>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Line,
    /// A line with a dot at each point.
    Dotted,
    /// A thin grey line to judge the others by.
    Yardstick,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub x: f64,
    pub y: f64,
    /// The ends of a band around the line.
    pub band: Option<(f64, f64)>,
}

impl From<(f64, f64)> for Point {
    fn from((x, y): (f64, f64)) -> Self {
        Self { x, y, band: None }
    }
}

impl Curve {
    pub fn new(name: impl Into<String>, style: Style, points: impl IntoIterator<Item: Into<Point>>) -> Self {
        Self { name: name.into(), style, points: points.into_iter().map(Into::into).collect() }
    }
}
