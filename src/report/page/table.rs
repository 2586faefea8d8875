//! Tables, with a small drawing in each cell of a plot column. Labels stay HTML, so they wrap on any screen.

use std::ops::Range;

use bnql_base::escape::{self, markup};

use crate::report::chart::Axis;
use crate::report::document::{Cell, Column, Interval, Kind, Table, Tone};
use crate::report::numbers::{counted, grouped};

/// The columns of counts that fit across a printed page, in characters.
const PRINTED_WIDTH: usize = 96;

pub fn write(table: &Table) -> String {
    let all: Vec<usize> = (usize::from(table.headed)..table.columns.len()).collect();
    let mut html = part(table, 0..table.brief, &all);
    if let panels @ [_, _, ..] = &printed_panels(table)[..] {
        let panels: String = panels.iter().map(|columns| part(table, 0..table.brief, columns)).collect();
        html = format!("<div class=\"on-screen\">{html}</div><div class=\"on-paper\">{panels}</div>\n");
    }
    if table.brief < table.rows.len() {
        let title = counted(table.rows.len() - table.brief, "more row");
        html += &super::folded(&title, false, &part(table, table.brief..table.rows.len(), &all));
    }
    if table.omitted > 0 {
        let rest = counted(table.omitted, "further row");
        html += &format!(
            "<p class=\"aside\">There is no room here for {rest}. To get them all, run <code>bnql query</code> on the \
             file with <code>--full</code>, or with <code>--format json</code>.</p>\n"
        );
    }
    html
}

fn is_matrix(table: &Table) -> bool {
    table.rows.first().is_some_and(|row| matches!(row.last(), Some(Cell::Tally { .. })))
}

/// Paper does not scroll, so a wide matrix is printed in panels, each with the names of the rows.
fn printed_panels(table: &Table) -> Vec<Vec<usize>> {
    if !is_matrix(table) {
        return Vec::new();
    }
    let digits = |cell: &Cell| if let Cell::Tally { count, .. } = cell { grouped(count).len() } else { 0 };
    let titles = table.columns[1..].iter().map(|column| escape::width(&column.title));
    let widest = table.rows.iter().flatten().map(digits).chain(titles).max().unwrap_or(0);
    let counts: Vec<usize> = (1..table.columns.len()).collect();
    let panels = (counts.len() * (widest + 2)).div_ceil(PRINTED_WIDTH).min(counts.len());
    counts.chunks(counts.len().div_ceil(panels)).map(|panel| [&[0], panel].concat()).collect()
}

fn part(table: &Table, rows: Range<usize>, columns: &[usize]) -> String {
    let kind = match table.columns.last().map(|column| &column.kind) {
        _ if is_matrix(table) => "matrix",
        _ if table.columns.iter().any(|column| matches!(column.kind, Kind::Plot(_))) => "plotted",
        Some(Kind::Prose) => "annotated",
        _ => "plain",
    };
    let head: String = columns.iter().map(|&index| head(&table.columns[index])).collect();
    let mut html = format!("<div class=\"scroll\"><table class=\"{kind}\">\n<thead><tr>{head}</tr></thead>\n<tbody>\n");
    for row in rows.clone() {
        let repeats = |column| row > rows.start && table.repeats(row, column);
        if let (true, Cell::Text(name, _)) = (table.headed && !repeats(0), &table.rows[row][0]) {
            html += &format!("<tr class=\"head\"><th colspan=\"{}\">{}</th></tr>\n", columns.len(), markup(name));
        }
        html += if table.grouped > 0 && !table.headed && !repeats(0) { "<tr class=\"first\">" } else { "<tr>" };
        for &index in columns {
            let blank = Cell::empty();
            let (column, own) = (&table.columns[index], if repeats(index) { &blank } else { &table.rows[row][index] });
            // A phone shows such a row as a card, on which each cell has to name itself.
            let name =
                if kind == "annotated" { format!(" data-name=\"{}\"", markup(&column.title)) } else { String::new() };
            html += &cell(own, column, &name);
        }
        html += "</tr>\n";
    }
    html + "</tbody></table></div>\n"
}

fn class(column: &Column) -> String {
    let kind = match column.kind {
        Kind::Label | Kind::Prose => "words",
        Kind::Number => "number",
        Kind::Plot(_) => "plot",
    };
    if column.optional { format!("{kind} optional") } else { kind.into() }
}

fn head(column: &Column) -> String {
    let Kind::Plot(axis) = &column.kind else {
        return format!("<th class=\"{}\">{}</th>", class(column), markup(&column.title));
    };
    let tick = |(tick, label): &(f64, String)| format!("<text x=\"{}\" y=\"14\">{label}</text>", across(axis, *tick));
    format!("<th class=\"plot\"><svg>{}</svg></th>", axis.ticks.iter().map(tick).collect::<String>())
}

fn cell(cell: &Cell, column: &Column, attributes: &str) -> String {
    let class = class(column);
    match (cell, &column.kind) {
        (Cell::Text(text, tone), _) => {
            let tone = match tone {
                Tone::Plain => "",
                Tone::Best => " best",
                Tone::Faint => " faint",
                Tone::Caution => " caution",
            };
            // Names of columns are often long and joined by underscores, where browsers do not break.
            let text = markup(text).replace('_', "_<wbr>").replace("± ", "±\u{a0}");
            format!("<td class=\"{class}{tone}\"{attributes}>{text}</td>")
        }
        (Cell::Tally { count: 0, .. }, _) => "<td class=\"number faint\">·</td>".into(),
        (Cell::Tally { count, share, right }, _) => {
            let (colour, strength) = (if *right { "31,111,178" } else { "217,119,6" }, 0.1 + 0.4 * share);
            format!("<td class=\"number\" style=\"background:rgba({colour},{strength:.2})\">{}</td>", grouped(count))
        }
        (Cell::Share(share), _) => {
            let bar = format!("<rect class=\"own\" y=\"6\" height=\"10\" width=\"{:.1}%\"/>", 100.0 * share);
            format!(
                "<td class=\"plot\"><svg><rect class=\"track\" y=\"6\" height=\"10\" width=\"100%\"/>{bar}</svg></td>"
            )
        }
        (Cell::Interval(own, other), Kind::Plot(axis)) => format!("<td class=\"plot\">{}</td>", plot(own, other, axis)),
        (Cell::Interval(..) | Cell::Spark(_), _) => "<td></td>".into(),
    }
}

fn across(axis: &Axis, value: f64) -> String {
    format!("{:.1}%", 100.0 * axis.position(value))
}

fn plot(own: &Interval, other: &Option<Interval>, axis: &Axis) -> String {
    let rule = |&(tick, _): &(f64, String)| {
        let (class, x) = (if tick == 0.0 && axis.zero().is_some() { "zero" } else { "rule" }, across(axis, tick));
        format!("<line class=\"{class}\" x1=\"{x}\" x2=\"{x}\" y1=\"-3\" y2=\"25\"/>")
    };
    let mark = |interval: &Interval, class: &str, y: u8| {
        let [lower, mean, upper] = [interval.lower, interval.mean, interval.upper].map(|value| across(axis, value));
        format!(
            "<g class=\"{class}\"><line x1=\"{lower}\" x2=\"{upper}\" y1=\"{y}\" y2=\"{y}\"/>\
             <circle cx=\"{mean}\" cy=\"{y}\" r=\"2.6\"/></g>"
        )
    };
    let marks = match other {
        Some(other) => mark(other, "other", 16) + &mark(own, "own", 7),
        None => mark(own, "own", 11),
    };
    format!("<svg>{}{marks}</svg>", axis.ticks.iter().map(rule).collect::<String>())
}
