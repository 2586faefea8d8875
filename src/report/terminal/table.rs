//! Tables as lines of text.

use anstyle::{AnsiColor, Style};
use bnql_base::escape;

use super::{CAUTION, FAINT, Screen};
use crate::report::chart::{Axis, range};
use crate::report::document::{Cell, Interval, Kind, Table, Tone};
use crate::report::numbers::{counted, grouped};

const BEST: Style = AnsiColor::Green.on_default().bold();
const PLOT: Style = AnsiColor::Cyan.on_default();

/// With `full`, nothing is cut or left out, and lines may be wider than the screen.
pub fn draw(table: &Table, screen: Screen, full: bool) -> String {
    let panels = panels(table, screen.width, full);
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

pub const INDENT: usize = 2;
pub const GAP: usize = 2;

const WIDEST_PLOT: usize = 21;
const NARROWEST_PLOT: usize = 11;
/// Labels are cut to the first width to make room for a plot, and to the second to avoid splitting the table.
const ROOMY_LABEL: usize = 36;
const TIGHT_LABEL: usize = 16;
/// The labels that name a row are cut even to this, if nothing else will do.
const NARROWEST_LABEL: usize = 4;

/// A column that is shown, and its width. A first column of width 0 hangs: each of its cells gets a line of its own.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    pub column: usize,
    pub width: usize,
}

/// With `full`, nothing is cut or left out, and lines may be wider than the screen.
pub(super) fn panels(table: &Table, width: usize, full: bool) -> Vec<Vec<Slot>> {
    let natural = |column: usize| if column == 0 && table.headed { 0 } else { natural_width(table, column) };
    let slots = (0..table.columns.len()).map(|column| Slot { column, width: natural(column) }).collect();
    if full { vec![wrapped(table, slots, width)] } else { fit(table, slots, width) }
}

fn natural_width(table: &Table, column: usize) -> usize {
    let cells = table.rows.iter().map(|row| match &row[column] {
        Cell::Text(text, _) => escape::width(&escape::clean(text)),
        Cell::Tally { count, .. } => grouped(count).len(),
        Cell::Interval(..) | Cell::Spark(_) => WIDEST_PLOT,
        Cell::Share(_) => NARROWEST_PLOT,
    });
    cells.fold(escape::width(&escape::clean(&table.columns[column].title)), usize::max)
}

fn total(slots: &[Slot]) -> usize {
    INDENT + slots.iter().map(|slot| slot.width + GAP).sum::<usize>().saturating_sub(GAP)
}

/// Narrows the widest of the chosen columns, to no less than `floor`, and says whether the slots then fit.
fn squeeze(slots: &mut [Slot], width: usize, floor: usize, chosen: impl Fn(usize) -> bool) -> bool {
    slots.iter_mut().filter(|slot| chosen(slot.column)).for_each(|slot| slot.width = slot.width.min(width));
    while total(slots) > width {
        match slots.iter_mut().filter(|slot| chosen(slot.column) && slot.width > floor).max_by_key(|slot| slot.width) {
            Some(widest) => widest.width -= 1,
            None => return false,
        }
    }
    true
}

fn wrapped(table: &Table, mut slots: Vec<Slot>, width: usize) -> Vec<Slot> {
    let is_prose = |column: usize| matches!(table.columns[column].kind, Kind::Prose);
    let longest_word = |slot: &Slot| {
        let words = table.rows.iter().flat_map(|row| match &row[slot.column] {
            Cell::Text(text, _) => text.split(' '),
            _ => "".split(' '),
        });
        words.map(|word| escape::width(&escape::clean(word))).max().unwrap_or(0)
    };
    let floor = slots.iter().filter(|slot| is_prose(slot.column)).map(longest_word).fold(ROOMY_LABEL, usize::max);
    squeeze(&mut slots, width.max(floor), floor, is_prose);
    slots
}

/// Gives up the least telling things first, and in the end splits the columns into panels.
fn fit(table: &Table, mut natural: Vec<Slot>, width: usize) -> Vec<Vec<Slot>> {
    let is_plot = |column: usize| matches!(table.columns[column].kind, Kind::Plot(_));
    let is_text = |column: usize| matches!(table.columns[column].kind, Kind::Label | Kind::Prose);
    let can_hang = table.grouped > 0 && natural.first().is_some_and(|first| first.width > NARROWEST_PLOT);
    if can_hang && !squeeze(&mut natural.clone(), width, NARROWEST_PLOT, is_plot) {
        natural[0].width = 0;
    }
    let mut slots = natural.clone();
    if squeeze(&mut slots, width, NARROWEST_PLOT, is_plot) || squeeze(&mut slots, width, ROOMY_LABEL, is_text) {
        return vec![slots];
    }
    let without_plots = || natural.iter().copied().filter(|slot| !is_plot(slot.column));
    let needed = || without_plots().filter(|slot| !table.columns[slot.column].optional);
    for mut slots in [without_plots().collect::<Vec<_>>(), needed().collect()] {
        if squeeze(&mut slots, width, TIGHT_LABEL, is_text) {
            return vec![slots];
        }
    }
    let (mut keys, mut rest): (Vec<Slot>, Vec<Slot>) = needed().partition(|slot| slot.column < table.keys);
    rest.iter_mut().for_each(|slot| slot.width = slot.width.min(width / 2));
    let widest = rest.iter().map(|slot| slot.width + GAP).max().unwrap_or(0);
    squeeze(&mut keys, (width - widest).min(width * 3 / 5), NARROWEST_LABEL, is_text);
    let mut panels = vec![keys.clone()];
    for slot in rest {
        match panels.last_mut() {
            Some(panel) if panel.len() == keys.len() || total(panel) + GAP + slot.width <= width => panel.push(slot),
            _ => panels.push([&keys[..], &[slot]].concat()),
        }
    }
    panels
}

/// The two ends of an axis, above its bars.
pub(super) fn scale(axis: &Axis, width: usize) -> String {
    let (low, high) = (&axis.ticks[0].1, &axis.ticks[axis.ticks.len() - 1].1);
    width
        .checked_sub(low.len() + high.len() + 1)
        .map_or_else(String::new, |gap| format!("{low} {}{high}", " ".repeat(gap)))
}

/// A curve from its lowest point to its highest, in `width` characters.
pub(super) fn spark(heights: &[f64], width: usize) -> String {
    const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let (low, high) = range(heights.iter().copied());
    let mark = |index: usize| {
        let height = heights[index * (heights.len() - 1) / (width - 1).max(1)];
        LEVELS[(((height - low) / (high - low) * 7.0).round() as usize).min(7)]
    };
    (0..width).map(mark).collect()
}

pub(super) fn bar(interval: &Interval, axis: &Axis, width: usize) -> String {
    let place = |position: f64| (position * (width - 1) as f64).round() as usize;
    let [lower, mean, upper] = [interval.lower, interval.mean, interval.upper].map(|value| place(axis.position(value)));
    let zero = axis.zero().map(place);
    let mark = |index: usize| match ((lower..=upper).contains(&index), zero == Some(index)) {
        _ if index == mean => '●',
        // Rounding must not make an interval seem to reach zero.
        (true, true) if interval.lower <= 0.0 && interval.upper >= 0.0 => '┼',
        (_, true) => '┊',
        (true, false) => '─',
        (false, false) => ' ',
    };
    (0..width).map(mark).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::chart::Axis;
    use crate::report::document::Column;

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

    #[test]
    fn a_bar_crosses_zero_only_if_its_interval_does() {
        let axis = Axis::at([-5.0, 0.0, 5.0]);
        assert_eq!(bar(&Interval { lower: -1.0, mean: 2.0, upper: 4.0 }, &axis, 11), "    ─┼─●── ");
        assert_eq!(bar(&Interval { lower: 0.1, mean: 2.0, upper: 4.0 }, &axis, 11), "     ┊─●── ");
    }
}
