//! The tokens of BIF. Keywords and numbers are words like any other, since states may be named like either.

use std::ops::Range;

use logos::{FilterResult, Lexer, Logos};

use crate::formats::exchange::declared::Name;

#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f]+")]
pub enum Token {
    #[regex(r"[{}()\[\],;|]", |lexer| lexer.slice().as_bytes()[0])]
    Mark(u8),
    #[token("\"", quoted)]
    Quoted,
    #[regex(r#"[^ \t\r\n\f{}()\[\],;|"]"#, word)]
    Word,
    /// Never emitted.
    #[token("//", line_comment)]
    #[token("/*", block_comment)]
    Comment,
}

/// The bytes of free text before the next block. If no keyword leads up to the next brace, the text is a block gone
/// wrong, and none of it is passed over.
pub fn next_block(text: &str) -> usize {
    // `table` is the position of a `probability (`, and `declaration` that of a `variable` or `network`. Each is the
    // last one that starts a line, or else the first one.
    let (mut table, mut declaration) = (None, None);
    let (mut lexer, mut previous) = (Token::lexer(text), None);
    while let Some(token) = lexer.next() {
        let is = |keyword: &str| lexer.slice().eq_ignore_ascii_case(keyword);
        let slot = match token {
            Ok(Token::Mark(b'{')) if previous == Some(Token::Mark(b')')) => return table.or(declaration).unwrap_or(0),
            Ok(Token::Mark(b'{' | b'}')) => return declaration.or(table).unwrap_or(0),
            Err(()) if is("/*") => return lexer.span().start,
            _ if is("probability") && lexer.clone().next() == Some(Ok(Token::Mark(b'('))) => Some(&mut table),
            _ if is("variable") || is("network") => Some(&mut declaration),
            _ => None,
        };
        let start = lexer.span().start;
        let starts_line = || text[..start].trim_end_matches([' ', '\t']).ends_with(['\n', '\r']);
        if let Some(slot) = slot.filter(|slot| slot.is_none() || starts_line()) {
            *slot = Some(start);
        }
        previous = token.ok();
    }
    text.len()
}

fn quoted(lexer: &mut Lexer<Token>) -> bool {
    let rest = lexer.remainder();
    rest.find(['"', '\n']).filter(|&end| rest[end..].starts_with('"')).map(|end| lexer.bump(end + 1)).is_some()
}

/// A word such as `>=7.5` or `Asy/Patch` runs to the next space, mark or comment.
fn word(lexer: &mut Lexer<Token>) {
    let rest = lexer.remainder().as_bytes();
    let ends_at = |&index: &usize| match rest[index] {
        b'/' => matches!(rest.get(index + 1), Some(b'/' | b'*')),
        b'{' | b'}' | b'(' | b')' | b'[' | b']' | b',' | b';' | b'|' | b'"' => true,
        byte => byte.is_ascii_whitespace(),
    };
    lexer.bump((0..rest.len()).find(ends_at).unwrap_or(rest.len()));
}

fn line_comment(lexer: &mut Lexer<Token>) -> FilterResult<(), ()> {
    lexer.bump(lexer.remainder().find(['\n', '\r']).unwrap_or(lexer.remainder().len()));
    FilterResult::Skip
}

fn block_comment(lexer: &mut Lexer<Token>) -> FilterResult<(), ()> {
    let Some(end) = lexer.remainder().find("*/") else { return FilterResult::Error(()) };
    lexer.bump(end + 2);
    FilterResult::Skip
}

/// A token and its place.
pub type Lexeme = (Token, Range<usize>);

const COMMA: Token = Token::Mark(b',');

/// Any tokens as one name, as in `very high` or `[1.5_4]`.
pub fn spanning<'a>(source: &'a str, lexemes: &[Lexeme]) -> Option<Name<'a>> {
    let at = lexemes.first()?.1.start..lexemes.last()?.1.end;
    let text = &source[at.clone()];
    Some(Name { text: if lexemes.len() == 1 { text.trim_matches('"') } else { text }.into(), at })
}

/// The names between commas. Without commas each word is a name, unless only one is `wanted`. Where there would be
/// more than are wanted, the comma of an interval such as `(4, 9.2]` is part of its name. The error is the place of a
/// comma with no name before it.
pub fn list<'a>(source: &'a str, lexemes: &[Lexeme], wanted: Option<usize>) -> Result<Vec<Name<'a>>, Range<usize>> {
    let lexemes = if let [rest @ .., (COMMA, _)] = lexemes { rest } else { lexemes };
    let mut commas: Vec<usize> = (0..lexemes.len()).filter(|&index| lexemes[index].0 == COMMA).collect();
    if wanted.is_some_and(|wanted| commas.len() >= wanted) {
        commas.retain(|&comma| !is_in_interval(lexemes, comma));
    }
    if lexemes.is_empty() || (commas.is_empty() && wanted != Some(1)) {
        let touch = |a: &Lexeme, b: &Lexeme| {
            (a.1.end == b.1.start || a.0 == COMMA) && a.0 != Token::Quoted && b.0 != Token::Quoted
        };
        return Ok(lexemes.chunk_by(touch).filter_map(|word| spanning(source, word)).collect());
    }
    let starts = [0].into_iter().chain(commas.iter().map(|comma| comma + 1));
    let ends = commas.iter().copied().chain([lexemes.len()]);
    let name = |(start, end): (usize, usize)| {
        spanning(source, &lexemes[start..end]).ok_or_else(|| lexemes[end.min(lexemes.len() - 1)].1.clone())
    };
    starts.zip(ends).map(name).collect()
}

fn is_in_interval(lexemes: &[Lexeme], comma: usize) -> bool {
    matches!(
        comma.checked_sub(2).and_then(|start| lexemes.get(start..comma + 3)),
        Some([(Token::Mark(b'(' | b'['), _), (Token::Word, _), _, (Token::Word, _), (Token::Mark(b')' | b']'), _)])
    )
}
