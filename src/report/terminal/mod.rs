//! Results as text, written as each query finishes.

mod rows;
mod table;

use std::io::{self, BufWriter, Write};

use anstyle::{AnsiColor, Style};
use bnql_base::escape;
use bnql_files::write::write_csv_cell;

use self::rows::RowWriter;
use super::document::Block;
use super::sections::{Medium, Narrator, predict};
use crate::Sink;
use crate::queries::results::{Answer, PredictedRow, Prediction};

const HEADING: Style = Style::new().bold().underline();
const SUBHEADING: Style = Style::new().bold();
const FAINT: Style = Style::new().dimmed();
const CAUTION: Style = AnsiColor::Yellow.on_default();

pub struct Text<W> {
    out: W,
    screen: Screen,
    medium: Medium,
    narrator: Narrator,
    /// Whether the next block needs a blank line before it; none at the very start.
    gap: Option<bool>,
    /// The prediction whose rows are arriving.
    rows: Option<RowWriter>,
}

impl<W: Write> Text<W> {
    pub fn new(out: W, screen: Screen, medium: Medium) -> Self {
        Self { out, screen, medium, narrator: Narrator::new(medium), gap: None, rows: None }
    }

    pub fn write(&mut self, blocks: &[Block]) -> io::Result<()> {
        let mut text = String::new();
        for block in blocks {
            let (apart, lines) = match block {
                Block::Heading(title) => (true, self.paragraph(title, HEADING)),
                Block::Subheading(title) => (true, self.paragraph(title, SUBHEADING)),
                Block::Text(words) => (false, self.paragraph(words, Style::new())),
                Block::Aside(words) => (false, self.paragraph(words, FAINT)),
                Block::Caution(words) => (false, self.paragraph(words, CAUTION)),
                Block::Code(code) => (true, code.lines().map(|line| escape::clean(line) + "\n").collect()),
                Block::Table(table) => (true, table::draw(table, self.screen, self.medium == Medium::Full)),
                Block::Guide(_) | Block::Graph(..) | Block::Charts(_) | Block::Folded { .. } => continue,
            };
            if self.gap.is_some_and(|needed| needed || apart) {
                text.push('\n');
            }
            text += &lines;
            self.gap = Some(matches!(block, Block::Table(_) | Block::Code(_)));
        }
        self.send(&text)
    }

    fn paragraph(&self, text: &str, style: Style) -> String {
        let width = self.screen.width;
        let text = escape::clean(text);
        let fitted =
            |word| if self.medium == Medium::Full { Into::into(word) } else { escape::clip_middle(word, width) };
        let text = text.split(' ').map(fitted).collect::<Vec<_>>().join(" ");
        escape::wrap(&text, width).iter().map(|line| self.screen.paint(style, line) + "\n").collect()
    }

    fn send(&mut self, text: &str) -> io::Result<()> {
        self.out.write_all(text.as_bytes())?;
        self.out.flush()
    }

    fn csv(&mut self, header: &[String], rows: &[Vec<String>]) -> io::Result<()> {
        if self.gap.replace(true).is_some() {
            self.send("\n")?;
        }
        write(&mut self.out, header, rows)
    }
}

impl<W: Write + Send> Sink for Text<W> {
    fn answer(&mut self, answer: &Answer) -> io::Result<()> {
        if let Answer::Simulate(simulation) = answer
            && let Some(rows) = &simulation.rows
        {
            return self.csv(&simulation.columns, rows);
        }
        let blocks = self.narrator.answer(answer, &[]);
        let Some(rows) = self.rows.take() else { return self.write(&blocks) };
        self.send(&rows.footer())?;
        // The heading went out before the rows.
        self.write(&blocks[1..])
    }

    fn predicted_rows(&mut self, prediction: &Prediction, rows: &mut Vec<PredictedRow>) -> io::Result<()> {
        let mut text = String::new();
        if self.rows.is_none() && !rows.is_empty() {
            self.write(&[predict::heading(prediction)])?;
            let writer = self.rows.insert(RowWriter::new(prediction, rows, self.screen, self.medium));
            text = format!("\n{}", writer.header());
            self.gap = Some(true);
        }
        if let Some(writer) = &mut self.rows {
            rows.drain(..).for_each(|row| writer.write(&row, &mut text));
        }
        self.send(&text)
    }
}

#[derive(Clone, Copy)]
pub struct Screen {
    pub width: usize,
    pub colour: bool,
    /// Whether a person is watching, rather than a file or a program.
    pub terminal: bool,
}

impl Screen {
    pub fn paint(self, style: Style, text: &str) -> String {
        if self.colour { format!("{style}{text}{style:#}") } else { text.into() }
    }
}

/// Writes CSV as the library does to a file, except that control codes in labels are spelt out.
pub fn write(out: impl Write, header: &[String], rows: &[Vec<String>]) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let mut line = Vec::new();
    for row in std::iter::once(header).chain(rows.iter().map(Vec::as_slice)) {
        line.clear();
        for (index, cell) in row.iter().enumerate() {
            line.extend((index > 0).then_some(b','));
            write_csv_cell(&escape::clean(cell), &mut line);
        }
        line.push(b'\n');
        out.write_all(&line)?;
    }
    out.flush()
}
