//! Splits a source into tokens, and quotes names and strings so that they are read back. What is malformed gets a
//! kind of token of its own.

use std::ops::Range;

use logos::Logos;

#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[ \t\u{A0}\u{FEFF}\u{3000}]+")]
pub(crate) enum TokenKind {
    #[regex(r"\r\n|\n|\r")]
    LineEnd,
    #[regex(r"#[^\r\n]*", allow_greedy = true)]
    Comment,
    #[regex(r"[\p{XID_Start}_]\p{XID_Continue}*")]
    Word,
    #[regex(r"([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][+-]?[0-9]+)?")]
    Number,
    #[token("\"", |lexer| close_quote(lexer, '"'))]
    #[token("`", |lexer| close_quote(lexer, '`'))]
    Quoted,
    #[regex(r"[(\[{]")]
    Open,
    #[regex(r"[)\]}]")]
    Close,
    #[token(",")]
    Comma,
    #[token(":")]
    Colon,
    #[token(";")]
    Semicolon,
    #[token("=")]
    Equals,
    #[token("->")]
    Arrow,
    #[regex(r"[-+*/%^<>]|[=!<>]=|=>")]
    Operator,
    /// A stray character, or a quote that runs to the end of its line.
    Invalid,
}

/// Takes the rest of a string or a quoted name, in which a doubled quote stands for itself.
fn close_quote(lexer: &mut logos::Lexer<TokenKind>, quote: char) -> bool {
    loop {
        let rest = lexer.remainder();
        let stop = rest.find([quote, '\n', '\r']).unwrap_or(rest.len());
        if !rest[stop..].starts_with(quote) {
            lexer.bump(stop);
            return false;
        }
        lexer.bump(stop + 1);
        if !lexer.remainder().starts_with(quote) {
            return true;
        }
        lexer.bump(1);
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Token<'a> {
    pub kind: TokenKind,
    pub text: &'a str,
    pub range: Range<usize>,
}

impl Token<'_> {
    /// Whether an operand can end here, so that a following `-` subtracts and a following `[` indexes.
    pub fn ends_value(&self) -> bool {
        match self.kind {
            TokenKind::Word => !is_reserved(self.text) || matches!(self.text, "true" | "false"),
            kind => matches!(kind, TokenKind::Number | TokenKind::Quoted | TokenKind::Close),
        }
    }
}

pub(crate) fn tokenize(text: &str) -> Vec<Token<'_>> {
    let token = |(kind, range): (Result<TokenKind, ()>, Range<usize>)| Token {
        kind: kind.unwrap_or(TokenKind::Invalid),
        text: &text[range.clone()],
        range,
    };
    let mut tokens: Vec<Token> = TokenKind::lexer(text).spanned().map(token).collect();
    // In `95%` with nothing to divide by, the sign is a percentage, and must not draw in the next line.
    for at in 1..tokens.len() {
        let ends = |next: &Token| {
            is_clause(next.text)
                || matches!(
                    next.kind,
                    TokenKind::LineEnd
                        | TokenKind::Comment
                        | TokenKind::Comma
                        | TokenKind::Close
                        | TokenKind::Semicolon
                )
        };
        if tokens[at].text == "%"
            && tokens[at - 1].range.end == tokens[at].range.start
            && tokens.get(at + 1).is_none_or(ends)
        {
            tokens[at].kind = TokenKind::Invalid;
        }
    }
    tokens
}

pub(crate) fn is_reserved(word: &str) -> bool {
    matches!(word, "if" | "else" | "for" | "in" | "and" | "or" | "not" | "true" | "false")
}

pub(crate) fn is_clause(word: &str) -> bool {
    matches!(word, "of" | "given" | "on" | "by" | "with" | "to")
}

/// A column's name as it must be written in a model file, in backticks where needed.
pub fn quote_name(name: &str) -> String {
    let is_word =
        matches!(&tokenize(name)[..], [only] if only.kind == TokenKind::Word && only.range == (0..name.len()));
    // A bare `target` or `features` would be ambiguous in an expression.
    if is_word && !is_reserved(name) && !matches!(name, "target" | "features") {
        name.to_owned()
    } else {
        format!("`{}`", name.replace('`', "``"))
    }
}

/// A string literal.
pub fn quote_string(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_quoted_only_where_needed() {
        for plain in ["age", "größe", "_x1", "model", "年齢"] {
            assert_eq!(quote_name(plain), plain);
        }
        for odd in ["blood pressure", "2nd", "in", "a-b", " a", "target", "a#b"] {
            assert_eq!(quote_name(odd), format!("`{odd}`"));
        }
        assert_eq!(quote_name("a`b"), "`a``b`");
    }

    #[test]
    fn a_quote_is_doubled_and_a_backslash_is_not() {
        assert_eq!(quote_string(r#"C:\a "b""#), r#""C:\a ""b""""#);
    }
}
