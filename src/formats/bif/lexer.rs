//! The tokens of BIF. Keywords and numbers are words like any other, since states may be named like either.

use logos::{FilterResult, Lexer, Logos};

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
