//! The token pass: matches brackets, finds where statements end, and bounds nesting before anything recurses.

use std::ops::Range;

use bnql_base::limits;

use super::token::{Token, TokenKind, is_clause};

/// What is wrong with one token.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum TokenFlaw {
    Invalid,
    Unclosed,
    Unopened,
    TooDeep,
}

pub(super) struct TokenLayout {
    /// The source, byte for byte, with spaces in place of comments and of the line ends that continue a statement.
    pub text: String,
    /// For each token, whether it ends a statement.
    pub ends: Vec<bool>,
    /// The tokens of each top-level statement.
    pub statements: Vec<Range<usize>>,
    /// By token, in order.
    pub flaws: Vec<(usize, TokenFlaw)>,
}

impl TokenLayout {
    pub fn of(tokens: &[Token]) -> Self {
        let mut flaws = match_brackets(tokens);
        let (ends, statements) = split(tokens, &flaws);
        for statement in &statements {
            if let Some(index) = too_deep(tokens, statement.clone(), &ends) {
                flaws[statement.clone()].fill(None);
                flaws[index] = Some(TokenFlaw::TooDeep);
            }
        }
        let mut text = String::new();
        for (token, &ends) in tokens.iter().zip(&ends) {
            let kept = match token.kind {
                TokenKind::LineEnd if ends => "\n",
                TokenKind::LineEnd | TokenKind::Comment => continue,
                _ => token.text,
            };
            text.extend(std::iter::repeat_n(' ', token.range.start - text.len()));
            text.push_str(kept);
        }
        let flaws = flaws.into_iter().enumerate().filter_map(|(index, flaw)| Some((index, flaw?))).collect();
        Self { text, ends, statements, flaws }
    }
}

fn match_brackets(tokens: &[Token]) -> Vec<Option<TokenFlaw>> {
    let mut flaws = vec![None; tokens.len()];
    let (mut blocks, mut brackets) = (Vec::new(), Vec::<usize>::new());
    for (index, token) in tokens.iter().enumerate() {
        if matches!(token.text, "{" | "}") {
            // No block stands inside an expression, so whatever is still open here was never closed.
            brackets.clear();
        }
        flaws[index] = match token.kind {
            TokenKind::Invalid => Some(TokenFlaw::Invalid),
            TokenKind::Open => {
                if token.text == "{" { &mut blocks } else { &mut brackets }.push(index);
                Some(TokenFlaw::Unclosed)
            }
            TokenKind::Close => match if token.text == "}" { blocks.pop() } else { brackets.pop() } {
                // A bracket of the wrong shape still closes; the grammar then says which was expected.
                Some(open) => flaws[open].take().and(None),
                None => Some(TokenFlaw::Unopened),
            },
            _ => None,
        };
    }
    flaws
}

fn split(tokens: &[Token], flaws: &[Option<TokenFlaw>]) -> (Vec<bool>, Vec<Range<usize>>) {
    let mut ends = vec![false; tokens.len()];
    let mut statements = Vec::new();
    let (mut blocks, mut brackets) = (0usize, 0usize);
    let mut current: Option<Range<usize>> = None;
    let code: Vec<usize> = (0..tokens.len())
        .filter(|&index| !matches!(tokens[index].kind, TokenKind::LineEnd | TokenKind::Comment))
        .collect();
    for (position, &index) in code.iter().enumerate() {
        let token = &tokens[index];
        match (token.text, flaws[index]) {
            // An unclosed block takes the rest of the file, whose lines would otherwise each be an error.
            ("{", _) => blocks += 1,
            ("}", None) => blocks -= 1,
            ("(" | "[", None) => brackets += 1,
            (")" | "]", None) => brackets -= 1,
            _ => {}
        }
        let mut ended = token.kind == TokenKind::Semicolon && brackets == 0;
        ends[index] = ended;
        if !ended || blocks > 0 {
            current.get_or_insert(index..index).end = index + 1;
        }
        if let Some(&next) = code.get(position + 1)
            && let Some(line_end) = (index..next).find(|&between| tokens[between].kind == TokenKind::LineEnd)
        {
            let before = position.checked_sub(1).map(|position| &tokens[code[position]]);
            let resumed = matches!(tokens[next].text, "else" | "{") || blocks == 0 && is_clause(tokens[next].text);
            ends[line_end] = brackets == 0 && !resumed && !wants_more(before, token);
            ended |= ends[line_end];
        }
        if ended && blocks == 0 {
            statements.extend(current.take());
        }
    }
    statements.extend(current);
    (ends, statements)
}

/// Whether a line that ends in `last` goes on.
fn wants_more(before: Option<&Token>, last: &Token) -> bool {
    match last.text {
        // After a comma these words are labels, as in `variable direction: out, in`.
        "and" | "or" | "in" | "if" | "else" | "not" => {
            before.is_some_and(|before| !matches!(before.kind, TokenKind::Comma | TokenKind::Colon))
                && (last.text == "not" || before.is_some_and(|before| before.kind != TokenKind::Equals))
        }
        _ => matches!(
            last.kind,
            TokenKind::Comma | TokenKind::Colon | TokenKind::Equals | TokenKind::Arrow | TokenKind::Operator
        ),
    }
}

/// What one pair of brackets adds to the depth of the syntax tree.
#[derive(Default)]
struct Bracket {
    /// The depth at which it opened.
    base: usize,
    /// Operators since the last separator, each of which may add a level to the tree.
    operators: usize,
    /// The height of the tallest bracket since the last separator.
    inner: usize,
    tallest: usize,
}

/// The token at which the statement's tree may pass the nesting limit.
fn too_deep(tokens: &[Token], statement: Range<usize>, ends: &[bool]) -> Option<usize> {
    let (mut level, mut outer) = (Bracket::default(), Vec::new());
    let mut after_close = false;
    for index in statement {
        let token = &tokens[index];
        match token.kind {
            TokenKind::Open => {
                level.operators += usize::from(after_close && token.text == "[");
                let base = level.base + level.operators + 1;
                outer.push(std::mem::replace(&mut level, Bracket { base, ..Bracket::default() }));
            }
            TokenKind::Close => {
                if let Some(parent) = outer.pop() {
                    let closed = std::mem::replace(&mut level, parent);
                    level.inner = level.inner.max(closed.tallest + 1);
                }
            }
            TokenKind::Operator => level.operators += 1,
            TokenKind::Word if matches!(token.text, "if" | "in" | "and" | "or" | "not") => level.operators += 1,
            kind if ends[index] || matches!(kind, TokenKind::Comma | TokenKind::Arrow) => {
                (level.operators, level.inner) = (0, 0)
            }
            TokenKind::LineEnd | TokenKind::Comment => continue,
            _ => {}
        }
        after_close = token.kind == TokenKind::Close;
        level.tallest = level.tallest.max(level.operators + level.inner);
        if level.base + level.tallest > limits::NESTING {
            return Some(index);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::language::syntax::token::tokenize;

    fn count(text: &str) -> usize {
        TokenLayout::of(&tokenize(text)).statements.len()
    }

    #[test]
    fn statements_end_at_line_ends_and_semicolons() {
        assert_eq!(count("target y; ignore a\r\n\r\n# note\nscore m;"), 3);
        assert_eq!(count("variable way: out, in\ntarget way"), 2);
    }

    #[test]
    fn statements_continue() {
        for text in [
            "let a = f(1\n, 2\n)",
            "let a = # why\n\n 1 +\n 2",
            "let a = b and\n c",
            "let a = 1 if b\n else 2",
            "score a,\n b\n # why\n by marginal\n with orders = 3",
            "model m\n{\n a -> b\n}",
        ] {
            assert_eq!(count(text), 1, "{text}");
        }
    }

    #[test]
    fn an_unclosed_bracket_does_not_swallow_later_statements() {
        assert_eq!(count("let a = f(1\nlet b = g(2)\nlet c = 3"), 3);
    }

    #[test]
    fn every_kind_of_chain_meets_the_nesting_limit() {
        for link in ["[", "1 + ", "-", "not ", "x => ", "1 if a else ", "[0]", "if a {} else ", "if a { "] {
            let text = format!("let a = {}", link.repeat(limits::NESTING + 2));
            let layout = TokenLayout::of(&tokenize(&text));
            assert!(matches!(layout.flaws[..], [(_, TokenFlaw::TooDeep)]), "{link}");
        }
        let wide = format!("let a = [{}]", "-1 + 2, ".repeat(10_000));
        assert!(TokenLayout::of(&tokenize(&wide)).flaws.is_empty());
    }
}
