//! Blanks the lines that do not parse, so that the rest of a file can still be checked.

use std::ops::Range;

use bnql_base::diagnostic::Error;
use bnql_base::limits;
use miette::Diagnostic;

use crate::language::syntax::parse;
use crate::language::syntax::token::{TokenKind, tokenize};

pub(super) struct Sound {
    /// Every byte is where it was.
    pub text: String,
    /// The first two words of each blanked line.
    lost: Vec<[String; 2]>,
}

impl Sound {
    /// Whether an error only follows from a line's being blanked.
    pub fn explains(&self, error: &Error) -> bool {
        let message = error.faults()[0].to_string();
        self.lost.iter().any(|[keyword, name]| match &**keyword {
            "data" | "use" => true,
            "target" => message.contains("target"),
            "let" | "model" | "family" | "column" | "hidden" | "variable" => message.contains(&format!("`{name}`")),
            _ => false,
        })
    }
}

pub(super) fn without_broken_lines(name: &str, text: &str, errors: &mut Vec<Error>) -> Sound {
    let mut sound = Sound { text: text.into(), lost: Vec::new() };
    for pass in 0..limits::ERRORS {
        let Err(error) = parse(name, &sound.text) else { break };
        for fault in error.faults() {
            let Some(label) = fault.labels().and_then(|mut labels| labels.next()) else { continue };
            let own = line_at(&sound.text, label.offset());
            // A line that ends in `=` or `,` draws in the next, and is the one at fault if that is sound alone.
            let before = line_at(&sound.text, last_code_before(&sound.text, own.start));
            let is_drawn_in = before != own
                && ends_open(&sound.text[before.clone()])
                && parse(name, &sound.text[own.clone()]).is_ok();
            let line = if is_drawn_in { before } else { own };
            let written = &sound.text[line.clone()];
            if is_drawn_in {
                errors.extend(parse(name, &format!("{}{written}", " ".repeat(line.start))).err());
            } else if pass == 0 || !written.starts_with([' ', '\t', '}', ']', ')']) {
                // The body of a blanked heading is no fault of its own.
                errors.push(Error::of(fault.clone()));
            }
            let words = tokenize(written);
            sound.lost.push([0, 1].map(|at| words.get(at).map_or(String::new(), super::unquoted)));
            sound.text.replace_range(line.clone(), &" ".repeat(line.len()));
        }
    }
    sound
}

fn line_at(text: &str, offset: usize) -> Range<usize> {
    let (before, after) = text.split_at(text.floor_char_boundary(offset));
    before.rfind(['\n', '\r']).map_or(0, |at| at + 1)..before.len() + after.find(['\n', '\r']).unwrap_or(after.len())
}

fn last_code_before(text: &str, offset: usize) -> usize {
    let tokens = tokenize(&text[..offset]);
    tokens
        .iter()
        .rfind(|token| !matches!(token.kind, TokenKind::LineEnd | TokenKind::Comment))
        .map_or(offset, |token| token.range.start)
}

fn ends_open(line: &str) -> bool {
    tokenize(line)
        .iter()
        .rfind(|token| token.kind != TokenKind::Comment)
        .is_some_and(|last| !last.ends_value() && last.text != "{")
}
