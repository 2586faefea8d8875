//! The formatter. It changes only the space between tokens and keeps the author's line breaks, so meaning is safe.

use bnql_base::diagnostic::Result;

use super::layout::TokenLayout;
use super::parse::{on_deep_stack, parse};
use super::token::{Token, TokenKind, is_clause, is_reserved, tokenize};
use super::verbs;

const INDENT: &str = "  ";

/// Lays out a model file in the standard style, keeping its comments and its meaning. `name` is for messages.
///
/// ```
/// let tidy = bnql::format("m.bn", "model m{a,b->c}   # two parents")?;
/// assert_eq!(tidy, "model m { a, b -> c }  # two parents\n");
/// # Ok::<(), bnql::Error>(())
/// ```
pub fn format(name: &str, text: &str) -> Result<String> {
    on_deep_stack(|| parse(name, text).map(drop))?;
    let tokens = tokenize(text);
    let mut ends = TokenLayout::of(&tokens).ends;
    // The last statement ends too, or the comments after it would hang from it.
    if let Some(last) = tokens.iter().rposition(|token| !matches!(token.kind, TokenKind::LineEnd | TokenKind::Comment))
    {
        ends[last] = true;
    }
    let mut printer = Printer::default();
    for (token, &ends) in tokens.iter().zip(&ends) {
        printer.print(token, ends);
    }
    let mut text = printer.text;
    text.extend((!text.is_empty()).then_some('\n'));
    Ok(text)
}

/// An open bracket.
struct Open<'a> {
    /// The indentation of the line on which it, or for a block its statement, starts.
    indent: usize,
    is_block: bool,
    /// The first word of the statement that holds it.
    keyword: Option<&'a str>,
}

#[derive(Default)]
struct Printer<'a> {
    text: String,
    open: Vec<Open<'a>>,
    /// The last token that was not a line end or a comment.
    last: Option<&'a Token<'a>>,
    /// Whether an operand is due, because `last` is a sign or the keyword of a statement or clause.
    wants_value: bool,
    after_sign: bool,
    /// The first word of the current statement, once it has one.
    keyword: Option<&'a str>,
    line_ends: usize,
    indent: usize,
    statement_indent: usize,
}

impl<'a> Printer<'a> {
    fn print(&mut self, token: &'a Token<'a>, ends: bool) {
        if token.kind == TokenKind::LineEnd {
            self.line_ends += 1;
        } else {
            self.separate(token);
            self.text.push_str(if token.kind == TokenKind::Comment { token.text.trim_end() } else { token.text });
            self.line_ends = 0;
        }
        if !matches!(token.kind, TokenKind::LineEnd | TokenKind::Comment) {
            self.advance(token);
        }
        if ends {
            self.keyword = None;
        }
    }

    fn separate(&mut self, token: &Token) {
        if self.text.is_empty() {
            return;
        }
        if self.line_ends == 0 {
            let gap = if token.kind == TokenKind::Comment { 2 } else { usize::from(self.wants_space(token)) };
            self.text.extend(std::iter::repeat_n(' ', gap));
            return;
        }
        let at_edge = token.kind == TokenKind::Close || self.text.ends_with(['{', '(', '[']);
        self.text.push_str(if self.line_ends > 1 && !at_edge { "\n\n" } else { "\n" });
        let inside = self.open.last();
        let resumes_block = token.text == "{" || token.text == "else" && self.last.is_some_and(|last| last.text == "}");
        let hangs = self.keyword.is_some() && inside.is_none_or(|open| open.is_block) && !resumes_block;
        self.indent = match inside {
            Some(open) if token.kind == TokenKind::Close => open.indent,
            _ => inside.map_or(0, |open| open.indent + 1) + usize::from(hangs),
        };
        self.text.push_str(&INDENT.repeat(self.indent));
    }

    fn wants_space(&self, token: &Token) -> bool {
        let Some(last) = self.last else { return false };
        match (last.text, token.text) {
            ("{", "}") | ("(" | "[", _) | (_, ")" | "]" | "," | ":" | ";") => false,
            _ if self.after_sign => false,
            // In a body only the space tells `show (a)` from a call of a family with that name.
            ("show", "(" | "[") if last.range.end < token.range.start => true,
            (_, "(" | "[") => self.wants_value,
            _ => true,
        }
    }

    fn advance(&mut self, token: &'a Token<'a>) {
        let starts = self.keyword.is_none();
        if starts {
            (self.keyword, self.statement_indent) = (Some(token.text), self.indent);
        }
        self.after_sign = matches!(token.text, "-" | "+") && (starts || self.wants_value);
        let is_keyword = if starts {
            self.open.is_empty() || matches!(token.text, "prior" | "table" | "bin")
        } else {
            // Straight after a value, or after the first word of a verb, a word can only be a keyword.
            !self.wants_value && (is_clause(token.text) || matches!(token.text, "at" | "into"))
                || self.last.is_some_and(|last| verbs::is_phrase(last.text, token.text))
        };
        self.wants_value =
            !token.ends_value() || token.kind == TokenKind::Word && is_keyword && !is_reserved(token.text);
        self.last = Some(token);
        if token.kind == TokenKind::Open {
            let is_block = token.text == "{";
            let indent = if is_block { self.statement_indent } else { self.indent };
            self.open.push(Open { indent, is_block, keyword: self.keyword });
            self.keyword = self.keyword.filter(|_| !is_block);
        } else if token.kind == TokenKind::Close
            && let Some(open) = self.open.pop()
        {
            self.keyword = open.keyword;
            if open.is_block {
                self.statement_indent = open.indent;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn formats(messy: &str, tidy: &str) {
        assert_eq!(format("t.bn", messy).unwrap(), tidy);
        assert_eq!(format("t.bn", tidy).unwrap(), tidy);
    }

    #[test]
    fn spaces_are_regular() {
        formats(
            "let a=[ -1,b [0]- -2*( c+1 ),f (x=>-x,k=1) ]",
            "let a = [-1, b[0] - -2 * (c + 1), f(x => -x, k = 1)]\n",
        );
        formats("bin a at -1,-0.5;score[a,b]by loo", "bin a at -1, -0.5; score [a, b] by loo\n");
        formats("supervised  posterior[m]given a=-1", "supervised posterior [m] given a = -1\n");
        formats("model m{table->prior;prior[a]:bdeu( 2 )}", "model m { table -> prior; prior [a]: bdeu(2) }\n");
        formats("most  probable[m]given do a=-1,b!=-2", "most probable [m] given do a = -1, b != -2\n");
        formats("family f( ){ }", "family f() {}\n");
    }

    #[test]
    fn blocks_and_continuations_are_indented() {
        formats(
            "model m {\n\nfor x in [\na,\nb\n] {\nif x==a {\ny->x\n}\nelse {\ny,\nz->x\n}\n}\n\n}\nscore m\nby loo",
            "model m {\n  for x in [\n    a,\n    b\n  ] {\n    if x == a {\n      y -> x\n    }\n    else {\n      y,\n        z -> x\n    }\n  }\n}\nscore m\n  by loo\n",
        );
    }

    #[test]
    fn comments_and_single_blank_lines_stay() {
        formats(
            "\u{FEFF}\r\n## doc  \r\nmodel m { # why\r\n\t# inside\r\n}\r\n\r\n\r\nlet s=\"a  # b\"#end",
            "## doc\nmodel m {  # why\n  # inside\n}\n\nlet s = \"a  # b\"  #end\n",
        );
        formats("score m\n\n  # last", "score m\n\n# last\n");
        formats(" \n", "");
    }

    #[test]
    fn a_faulty_file_is_refused() {
        assert!(format("t.bn", "model m { a -> }").is_err());
    }
}
