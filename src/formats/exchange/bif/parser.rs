//! BIF text to declarations, whose names are not yet resolved.

use std::ops::Range;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result, Source};
use bnql_base::wording::quote;
use logos::{Lexer, Logos};
use rustc_hash::FxHashSet;

use super::lexer::{Lexeme, Token, list, next_block, spanning};
use crate::formats::exchange::declared::{
    Arrangement, Declaration, Declared, Name, Potential, TablePart, error_at, probability, property,
};

pub fn parse(source: &Arc<Source>) -> Result<Declared<'_>> {
    let mut parser = BifParser { source, lexer: Token::lexer(source.inner()), token: None, at: 0..0 };
    let mut file = Declared::default();
    parser.advance_between_blocks()?;
    while parser.token.is_some() {
        if parser.keyword("network")? {
            parser.network()?;
        } else if parser.keyword("variable")? {
            file.variables.push(parser.variable()?);
        } else if parser.keyword("probability")? {
            file.tables.push(parser.probability()?);
        } else {
            return Err(parser.expected("`network`, `variable` or `probability`"));
        }
    }
    rejoin(source.inner(), &mut file);
    Ok(file)
}

/// A lone name with spaces in it was parsed as several.
fn rejoin<'a>(source: &'a str, file: &mut Declared<'a>) {
    let declared: FxHashSet<&str> = file.variables.iter().map(|variable| &*variable.name.text).collect();
    for table in &mut file.tables {
        let Some(end) = table.parents.last().map(|last| last.at.end) else { continue };
        let joined = |start: usize| {
            let text = &source[start..end];
            declared.contains(text).then_some(Name { text: text.into(), at: start..end })
        };
        if let Some(child) = joined(table.child.at.start) {
            (table.child, table.parents) = (child, Vec::new());
        } else if let Some(parent) = joined(table.parents[0].at.start) {
            table.parents = vec![parent];
        }
    }
}

struct BifParser<'a> {
    source: &'a Arc<Source>,
    lexer: Lexer<'a, Token>,
    /// The next token, and its place.
    token: Option<Token>,
    at: Range<usize>,
}

impl<'a> BifParser<'a> {
    fn advance(&mut self) -> Result<()> {
        let token = self.lexer.next();
        self.at = if token.is_some() { self.lexer.span() } else { self.at.clone() };
        let unclosed = |()| error_at(self.source, &self.at, "this quote or comment is never closed");
        self.token = token.transpose().map_err(unclosed)?;
        Ok(())
    }

    /// Moves to the keyword of the next block, past any text that stands before it.
    fn advance_between_blocks(&mut self) -> Result<()> {
        self.lexer.bump(next_block(self.lexer.remainder()));
        self.advance()
    }

    /// Takes the `}` that ends a block, if it is next.
    fn end_block(&mut self) -> Result<bool> {
        if self.token == Some(Token::Mark(b'}')) { self.advance_between_blocks().map(|()| true) } else { Ok(false) }
    }

    fn text(&self, at: &Range<usize>) -> &'a str {
        &self.source.inner()[at.clone()]
    }

    fn expected(&self, wanted: &str) -> Error {
        let found = if self.token.is_some() { quote(self.text(&self.at)) } else { "the end of the file".into() };
        error_at(self.source, &self.at, format!("expected {wanted} in the BIF file, found {found}"))
    }

    fn eat(&mut self, mark: u8) -> Result<bool> {
        if self.token == Some(Token::Mark(mark)) { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark)? { Ok(()) } else { Err(self.expected(&format!("`{}`", char::from(mark)))) }
    }

    fn is_keyword(&self, word: &str) -> bool {
        self.token == Some(Token::Word) && self.text(&self.at).eq_ignore_ascii_case(word)
    }

    fn keyword(&mut self, word: &str) -> Result<bool> {
        if self.is_keyword(word) { self.advance().map(|()| true) } else { Ok(false) }
    }

    /// The tokens before the next of the marks `ends`, or before a brace or a semicolon.
    fn until(&mut self, ends: &[u8]) -> Result<Vec<Lexeme>> {
        let is_end = |token: &Token| matches!(token, Token::Mark(mark) if b"{};".contains(mark) || ends.contains(mark));
        let mut lexemes = Vec::new();
        while let Some(token) = self.token.filter(|token| !is_end(token)) {
            lexemes.push((token, self.at.clone()));
            self.advance()?;
        }
        Ok(lexemes)
    }

    /// The tokens before the `)` that closes a list. It is the last one, since a name may hold others.
    fn until_closed(&mut self) -> Result<Vec<Lexeme>> {
        let (mut lexemes, mut closed) = (self.until(b")")?, None);
        while self.token == Some(Token::Mark(b')')) {
            closed = Some((lexemes.len(), self.lexer.clone(), self.at.clone()));
            lexemes.push((Token::Mark(b')'), self.at.clone()));
            self.advance()?;
            lexemes.extend(self.until(b")")?);
        }
        let (length, lexer, at) = closed.ok_or_else(|| self.expected("`)`"))?;
        (self.lexer, self.at) = (lexer, at);
        lexemes.truncate(length);
        self.advance().map(|()| lexemes)
    }

    fn names(&self, lexemes: &[Lexeme], wanted: Option<usize>, what: &str) -> Result<Vec<Name<'a>>> {
        let absent =
            |comma| error_at(self.source, &comma, format!("expected {what} before this comma in the BIF file"));
        list(self.source.inner(), lexemes, wanted).map_err(absent)
    }

    fn name(&self, lexemes: &[Lexeme], what: &str) -> Result<Name<'a>> {
        spanning(self.source.inner(), lexemes).ok_or_else(|| self.expected(what))
    }

    /// A property is free text up to a semicolon outside quotes.
    fn property(&mut self) -> Result<Option<&'a str>> {
        if !self.is_keyword("property") {
            return Ok(None);
        }
        let (rest, mut in_quotes) = (self.lexer.remainder(), false);
        let end = rest.bytes().position(|byte| {
            in_quotes = (in_quotes != (byte == b'"')) && byte != b'\n';
            byte == b';' && !in_quotes
        });
        let end = end.ok_or_else(|| error_at(self.source, &self.at, "this property has no closing `;`"))?;
        self.lexer.bump(end + 1);
        self.advance()?;
        Ok(Some(rest[..end].trim()))
    }

    fn network(&mut self) -> Result<()> {
        self.until(b"")?;
        self.expect(b'{')?;
        while !self.end_block()? {
            self.property()?.ok_or_else(|| self.expected("`property` or `}`"))?;
        }
        Ok(())
    }

    fn variable(&mut self) -> Result<Declaration<'a>> {
        let words = self.until(b"")?;
        let mut declaration =
            Declaration { name: self.name(&words, "a name")?, states: Vec::new(), properties: Vec::new() };
        self.expect(b'{')?;
        loop {
            if let Some(text) = self.property()? {
                declaration.properties.extend(property(text));
            } else if declaration.states.is_empty() {
                declaration.states = self.states()?;
            } else if self.end_block()? {
                return Ok(declaration);
            } else if !self.eat(b';')? {
                return Err(self.expected("`property` or `}`"));
            }
        }
    }

    fn states(&mut self) -> Result<Vec<Name<'a>>> {
        if !(self.keyword("type")? && self.keyword("discrete")?) {
            return Err(self.expected("`type discrete`"));
        }
        self.expect(b'[')?;
        let at = self.at.clone();
        let size = self.text(&at).parse::<usize>().ok().filter(|&size| size > 0);
        let size = size.ok_or_else(|| self.expected("the number of states"))?;
        if size > bnql_base::limits::STATES {
            return Err(error_at(
                self.source,
                &at,
                format!("{size} states pass the limit of {}", bnql_base::limits::STATES),
            ));
        }
        self.advance()?;
        self.expect(b']')?;
        self.expect(b'{')?;
        let listed = self.until(b"")?;
        let states = self.names(&listed, Some(size), "a state")?;
        self.expect(b'}')?;
        if states.len() != size {
            return Err(error_at(
                self.source,
                &at,
                format!("{size} states are announced, but {} listed", states.len()),
            ));
        }
        Ok(states)
    }

    fn probability(&mut self) -> Result<Potential<'a>> {
        self.expect(b'(')?;
        let listed = self.until_closed()?;
        let mut family = match listed.iter().position(|(token, _)| *token == Token::Mark(b'|')) {
            Some(bar) => {
                [vec![self.name(&listed[..bar], "a variable")?], self.names(&listed[bar + 1..], None, "a parent")?]
                    .concat()
            }
            // The oldest files list the parents straight after the variable, with no bar.
            None => self.names(&listed, None, "a variable")?,
        };
        if family.is_empty() {
            return Err(self.expected("a variable"));
        }
        self.expect(b'{')?;
        let mut table = Potential { child: family.remove(0), parents: family, parts: Vec::new() };
        while !self.end_block()? {
            if self.property()?.is_none() {
                table.parts.push(self.part(table.parents.len())?);
            }
        }
        Ok(table)
    }

    fn part(&mut self, parents: usize) -> Result<TablePart<'a>> {
        let start = self.at.start;
        let arrangement = if self.keyword("table")? {
            Arrangement::ByState
        } else if self.keyword("default")? {
            Arrangement::Default
        } else if self.eat(b'(')? {
            let listed = self.until_closed()?;
            Arrangement::Row(self.names(&listed, Some(parents), "a state")?)
        } else {
            return Err(self.expected("`table`, `default`, a row such as `(yes, low)` or `}`"));
        };
        let mut values = Vec::new();
        while self.token != Some(Token::Mark(b';')) {
            let value = probability(self.text(&self.at));
            let value = value.filter(|_| self.token.is_some()).ok_or_else(|| self.expected("a probability or `;`"))?;
            values.push(value);
            self.advance()?;
            self.eat(b',')?;
        }
        let at = start..self.at.end;
        self.advance()?;
        Ok(TablePart { arrangement, values, at })
    }
}
