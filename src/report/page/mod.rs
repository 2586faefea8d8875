//! The report: one web page with its figures inline, no scripts, and nothing to fetch.

mod chart;
mod table;

use std::io;

use bnql_base::escape::{self, markup};

use super::document::Block;
use super::numbers::counted;
use super::sections::predict::ROWS_SHOWN;
use super::sections::{Medium, Narrator, data, overview};
use crate::Sink;
use crate::queries::results::{Answer, Message, PredictedRow, Prediction, Report};

const STYLE: &str = include_str!("style.css");
/// Even if a label did get through as markup, the browser would run and fetch nothing.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
/// A longer source is folded away.
const SOURCE_LINES_OPEN: usize = 60;

/// Keeps the first rows of each prediction for the page, before another sink takes them.
#[derive(Default)]
pub struct Preview {
    /// One list for each answer.
    rows: Vec<Vec<PredictedRow>>,
    current: Vec<PredictedRow>,
}

impl Sink for Preview {
    fn answer(&mut self, _: &Answer) -> io::Result<()> {
        self.rows.push(std::mem::take(&mut self.current));
        Ok(())
    }

    fn predicted_rows(&mut self, _: &Prediction, rows: &mut Vec<PredictedRow>) -> io::Result<()> {
        self.current.extend(rows.iter().take(ROWS_SHOWN - self.current.len()).cloned());
        Ok(())
    }
}

/// `name` and `source` are the model file's.
pub fn write(report: &Report, preview: &Preview, name: &str, source: &str) -> String {
    let mut narrator = Narrator::for_page(&report.results);
    let sections: Vec<Vec<Block>> =
        report.results.iter().zip(&preview.rows).map(|(it, rows)| narrator.answer(it, rows)).collect();
    let target = report.data.as_ref().and_then(|table| table.target.as_ref());
    let title = markup(&target.map_or_else(|| format!("Results of {name}"), |target| format!("Predicting {target}")));

    let mut page = format!("{}<header>\n<h1>{title}</h1>\n", head(&title));
    page += &format!("<div class=\"overview\">\n{}</div>\n", blocks(&overview::blocks(report)));
    page += &messages(&report.warnings, "warning");
    if let Some(table) = &report.data {
        page += &blocks(&data::summary(table));
        page += &folded("How each column was read", false, &blocks(&[data::columns(table, Medium::Page)]));
    }
    let notes = without_repeats(&report.notes);
    if !notes.is_empty() {
        page += &folded(&counted(notes.len(), "note"), false, &messages(&notes, "note"));
    }
    page += &contents(&sections);
    page += "</header>\n<main>\n";
    for (section, number) in sections.iter().zip(1..) {
        page += &format!("<section id=\"result-{number}\">\n{}</section>\n", blocks(section));
    }
    let open = source.lines().count() <= SOURCE_LINES_OPEN;
    let source = folded(&format!("Source: {name}"), open, &code(source));
    let (version, seed) = (env!("CARGO_PKG_VERSION"), report.seed);
    page + &format!(
        "</main>\n<footer>\n{source}<p class=\"aside\">Made by bnql {version} with seed {seed}.</p>\n</footer>\n</body>\n</html>\n"
    )
}

/// A page for one answer, with nothing around it.
pub fn write_one(answer: &Answer, preview: &Preview) -> String {
    let section = Narrator::for_page(std::slice::from_ref(answer)).answer(answer, &preview.rows[0]);
    format!("{}<main>\n<section>\n{}</section>\n</main>\n</body>\n</html>\n", head("bnql"), blocks(&section))
}

/// `title` is markup already.
fn head(title: &str) -> String {
    format!(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <link rel=\"icon\" href=\"data:,\">\n<title>{title}</title>\n<style>\n{STYLE}</style>\n</head>\n<body>\n"
    )
}

/// Every logistic model has the same thing said of its weights, which a reader needs once.
fn without_repeats(notes: &[Message]) -> Vec<Message> {
    let is_common = |note: &Message| note.code == "gaussian-weights";
    let (Some(first), count @ 2..) =
        (notes.iter().position(is_common), notes.iter().filter(|it| is_common(it)).count())
    else {
        return notes.into();
    };
    let mut kept: Vec<Message> =
        notes.iter().enumerate().filter(|&(at, it)| at == first || !is_common(it)).map(|it| it.1.clone()).collect();
    kept[first].message += &format!(". The same holds for {}", counted(count - 1, "other fit"));
    kept
}

fn messages(messages: &[Message], kind: &str) -> String {
    let item = |message: &Message| {
        let text = prose(&escape::message(&message.message).replace('\n', " "));
        format!("<p class=\"{kind}\"><b>{kind}:</b> {text}</p>\n")
    };
    messages.iter().map(item).collect()
}

fn contents(sections: &[Vec<Block>]) -> String {
    let link = |(section, number): (&Vec<Block>, usize)| match section.first() {
        Some(Block::Heading(title)) => format!("<li><a href=\"#result-{number}\">{}</a></li>\n", markup(title)),
        _ => String::new(),
    };
    let links: String = sections.iter().zip(1..).map(link).collect();
    if sections.len() > 1 { format!("<nav><ol>\n{links}</ol></nav>\n") } else { String::new() }
}

fn blocks(blocks: &[Block]) -> String {
    let html = |block: &Block| match block {
        Block::Heading(text) => format!("<h2>{}</h2>\n", markup(text)),
        Block::Subheading(text) => format!("<h3>{}</h3>\n", markup(text)),
        Block::Text(text) => format!("<p>{}</p>\n", prose(text)),
        Block::Aside(text) => format!("<p class=\"aside\">{}</p>\n", prose(text)),
        Block::Caution(text) => format!("<p class=\"warning\">{}</p>\n", prose(text)),
        Block::Guide(text) => format!("<p class=\"guide\">{}</p>\n", prose(text)),
        Block::Code(text) => code(text),
        Block::Table(table) => table::write(table),
        Block::Graph(graph, marks) => {
            format!("<div class=\"graph\" tabindex=\"0\">{}</div>\n", crate::formats::svg::element(graph, marks))
        }
        Block::Charts(charts) => {
            format!("<div class=\"charts\">{}</div>\n", charts.iter().map(chart::write).collect::<String>())
        }
        Block::Folded { title, open, blocks } => {
            // Paper cannot be unfolded, so it gets the graph again.
            let graphs = blocks.iter().filter(|block| !open && matches!(block, Block::Graph(..)));
            let printed: String = graphs.map(|graph| self::blocks(std::slice::from_ref(graph))).collect();
            let printed =
                if printed.is_empty() { printed } else { format!("<div class=\"on-paper\">{printed}</div>\n") };
            folded(title, *open, &self::blocks(blocks)) + &printed
        }
    };
    blocks.iter().map(html).collect()
}

/// Text in which `this` is set as code.
fn prose(text: &str) -> String {
    let text = markup(text);
    let parts: Vec<&str> = text.split('`').collect();
    if parts.len().is_multiple_of(2) {
        return text;
    }
    let set =
        |(index, part): (usize, &&str)| if index % 2 == 1 { format!("<code>{part}</code>") } else { part.to_string() };
    parts.iter().enumerate().map(set).collect()
}

fn code(text: &str) -> String {
    let lines: Vec<String> = text.lines().map(|line| markup(&line.replace('\t', "  "))).collect();
    format!("<pre>{}</pre>\n", lines.join("\n"))
}

fn folded(title: &str, open: bool, inside: &str) -> String {
    format!("<details{}><summary>{}</summary>\n{inside}</details>\n", if open { " open" } else { "" }, markup(title))
}
