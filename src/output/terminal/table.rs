//! Tables as lines of text.

use anstyle::{AnsiColor, Style};

use super::layout::{self, GAP, INDENT, Slot};
use super::marks::{bar, scale, spark};
use super::{CAUTION, FAINT, Screen};
use crate::escape;
use crate::output::document::{Cell, Kind, Table, Tone};
use crate::output::numbers::{counted, grouped};

const BEST: Style = AnsiColor::Green.on_default().bold();
const PLOT: Style = AnsiColor::Cyan.on_default();

/// With `full`, nothing is cut or left out, and lines may be wider than the screen.
pub fn draw(table: &Table, screen: Screen, full: bool) -> String {
    let panels = layout::panels(table, screen.width, full);
    let room = if full { usize::MAX } else { screen.width - INDENT };
    let mut text = panels.iter().map(|slots| panel(table, slots, room, screen)).collect::<Vec<_>>().join("\n");
    if table.omitted > 0 {
        text += &footnote(&format!("… {}; use --full or --format json", counted(table.omitted, "more row")), screen);
    }
    text
}

pub fn footnote(text: &str, screen: Screen) -> String {
    let lines = escape::wrap(text, screen.width - INDENT);
    lines.iter().map(|line| format!("{:INDENT$}{}\n", "", screen.paint(FAINT, line))).collect()
}

/// `room` is the width for a cell that has a line of its own.
fn panel(table: &Table, slots: &[Slot], room: usize, screen: Screen) -> String {
    let title = |slot: &Slot| match &table.columns[slot.column].kind {
        Kind::Plot(axis) => (vec![scale(axis, slot.width)], FAINT),
        _ => (vec![escape::clip(&escape::clean(&table.columns[slot.column].title), slot.width).into_owned()], FAINT),
    };
    let mut text = lines(table, slots, &slots.iter().map(title).collect::<Vec<_>>(), screen);
    for (index, row) in table.rows.iter().enumerate() {
        if let (Some(Slot { column: 0, width: 0 }), Some(Cell::Text(name, _))) = (slots.first(), row.first())
            && !table.repeats(index, 0)
        {
            text += &format!("{:INDENT$}{}\n", "", escape::clip_middle(&escape::clean(name), room));
        }
        let cell = |slot: &Slot| match table.repeats(index, slot.column) {
            true => (Vec::new(), Style::new()),
            false => content(&row[slot.column], &table.columns[slot.column].kind, slot.width),
        };
        text += &lines(table, slots, &slots.iter().map(cell).collect::<Vec<_>>(), screen);
    }
    text
}

/// One row, which takes as many lines as its tallest cell.
fn lines(table: &Table, slots: &[Slot], cells: &[(Vec<String>, Style)], screen: Screen) -> String {
    let mut text = String::new();
    for index in 0..cells.iter().map(|(lines, _)| lines.len()).max().unwrap_or(0) {
        let mut line = " ".repeat(INDENT);
        for (slot, (lines, style)) in slots.iter().zip(cells) {
            let part = lines.get(index).map_or("", |part| part.trim_end());
            let padding = slot.width.saturating_sub(escape::width(part));
            let before = if matches!(table.columns[slot.column].kind, Kind::Number) { padding } else { 0 };
            let part = if part.is_empty() { String::new() } else { screen.paint(*style, part) };
            line += &format!("{}{part}{}", " ".repeat(before), " ".repeat(padding - before + GAP));
        }
        text += line.trim_end();
        text.push('\n');
    }
    text
}

fn content(cell: &Cell, kind: &Kind, width: usize) -> (Vec<String>, Style) {
    let clip = |text: &str| escape::clip_middle(text, width).into_owned();
    match (cell, kind) {
        (Cell::Text(text, tone), Kind::Prose) => {
            (escape::wrap_phrases(&escape::clean(text), width).iter().map(|line| clip(line)).collect(), style(*tone))
        }
        (Cell::Text(text, tone), _) => (vec![clip(&escape::clean(text))], style(*tone)),
        (Cell::Tally { count: 0, .. }, _) => (vec!["·".into()], FAINT),
        (Cell::Tally { count, right, .. }, _) => (vec![grouped(count)], if *right { BEST } else { Style::new() }),
        (Cell::Interval(interval, _), Kind::Plot(axis)) => (vec![bar(interval, axis, width)], PLOT),
        (Cell::Spark(heights), _) => (vec![spark(heights, width)], PLOT),
        (Cell::Share(share), _) => (vec!["█".repeat((share * width as f64).round() as usize)], PLOT),
        (Cell::Interval(..), _) => (Vec::new(), PLOT),
    }
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Best => BEST,
        Tone::Faint => FAINT,
        Tone::Caution => CAUTION,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::output::axis::Axis;
    use crate::output::document::Column;

    fn screen(width: usize) -> Screen {
        Screen { width, colour: false, terminal: false }
    }

    fn wide_table() -> Table {
        let mut columns = vec![Column::label("name"), Column::prose("notes"), Column::plot(Axis::unit())];
        columns.extend((0..12).map(|index| Column::number(format!("n{index}"))));
        let mut row = vec!["名前".repeat(40).into(), "some words, ".repeat(20).into(), Cell::Share(1.0)];
        row.extend((0..12).map(|index| format!("{index}.125").into()));
        Table::new(columns, vec![row])
    }

    #[test]
    fn a_table_fits_any_width_and_keeps_every_number() {
        for width in 30..220 {
            let text = draw(&wide_table(), screen(width), false);
            assert!(text.lines().all(|line| escape::width(line) <= width), "at {width}:\n{text}");
            assert!((0..12).all(|index| text.contains(&format!(" {index}.125"))), "at {width}:\n{text}");
        }
    }

    #[test]
    fn a_full_table_keeps_whole_labels() {
        assert!(draw(&wide_table(), screen(40), true).contains(&"名前".repeat(40)));
    }
}
