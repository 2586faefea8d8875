//! The NET language of Hugin, which SamIam and bnlearn also use.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, Result, Source};
use bnql_base::limits;
use bnql_base::wording::quote;
use logos::{Lexer, Logos};

use super::declared::{
    Arrangement, Declaration, Declared, Name, Potential, TablePart, error_at, probability, too_many, unsupported,
};
use super::export::Export;

#[derive(Logos, Debug, Clone, Copy, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f,]+")]
#[logos(skip(r"%[^\r\n]*", allow_greedy = true))]
enum Token {
    #[regex(r"[{}()|=;]", |lexer| lexer.slice().as_bytes()[0])]
    Mark(u8),
    #[regex(r#""([^"\\]|\\[\s\S])*""#)]
    Quoted,
    #[regex(r#"[^ \t\r\n\f,{}()|=;%"]+"#)]
    Word,
}

pub fn parse(source: &Arc<Source>) -> Result<Declared<'_>> {
    let mut parser = NetParser { source, lexer: Token::lexer(source.inner()), next: None, at: 0..0 };
    let mut declared = Declared::default();
    parser.advance()?;
    // A class that has no instances of others is an ordinary network, with its attributes among its nodes.
    let is_class = parser.keyword("class")?;
    if is_class {
        parser.word("the name of the class")?;
        parser.expect(b'{')?;
    }
    while parser.next.is_some_and(|next| next != Token::Mark(b'}')) {
        let first = parser.word("`net`, `node` or `potential`")?;
        match &*first.text {
            _ if is_class && parser.eat(b'=')? => parser.value(|_| Ok(()))?,
            "net" => parser.attributes(|parser, _| parser.value(|_| Ok(())))?,
            "potential" => declared.tables.push(parser.potential()?),
            _ => declared.variables.push(parser.node(first)?),
        }
    }
    if is_class {
        parser.expect(b'}')?;
    }
    if parser.next.is_some() { Err(parser.expected("the end of the network")) } else { Ok(declared) }
}

struct NetParser<'a> {
    source: &'a Arc<Source>,
    lexer: Lexer<'a, Token>,
    /// The next token, and its place.
    next: Option<Token>,
    at: Range<usize>,
}

impl<'a> NetParser<'a> {
    fn advance(&mut self) -> Result<()> {
        let next = self.lexer.next();
        if next.is_some() {
            self.at = self.lexer.span();
        }
        self.next = next.transpose().map_err(|()| error_at(self.source, &self.at, "this quote is never closed"))?;
        Ok(())
    }

    /// Without any quotes.
    fn text(&self, at: &Range<usize>) -> &'a str {
        let token = &self.source.inner()[at.clone()];
        token.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(token)
    }

    fn expected(&self, wanted: &str) -> Error {
        let found = if self.next.is_some() { quote(self.text(&self.at)) } else { "the end of the file".into() };
        error_at(self.source, &self.at, format!("expected {wanted} in the Hugin file, found {found}"))
    }

    fn eat(&mut self, mark: u8) -> Result<bool> {
        if self.next == Some(Token::Mark(mark)) { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn expect(&mut self, mark: u8) -> Result<()> {
        if self.eat(mark)? { Ok(()) } else { Err(self.expected(&format!("`{}`", char::from(mark)))) }
    }

    fn keyword(&mut self, word: &str) -> Result<bool> {
        let is_next = self.next == Some(Token::Word) && self.text(&self.at) == word;
        if is_next { self.advance().map(|()| true) } else { Ok(false) }
    }

    fn word(&mut self, what: &str) -> Result<Name<'a>> {
        let Some(Token::Word | Token::Quoted) = self.next else { return Err(self.expected(what)) };
        let name = Name { text: unescape(self.text(&self.at)), at: self.at.clone() };
        self.advance().map(|()| name)
    }

    /// `{ key = value; … }`. `read` takes each key, and must consume its value.
    fn attributes(&mut self, mut read: impl FnMut(&mut Self, Name<'a>) -> Result<()>) -> Result<()> {
        self.expect(b'{')?;
        while !self.eat(b'}')? {
            let key = self.word("an attribute or `}`")?;
            self.expect(b'=')?;
            read(self, key)?;
        }
        Ok(())
    }

    /// Hands over the words and strings of a value, and consumes its semicolon.
    fn value(&mut self, mut take: impl FnMut(Name<'a>) -> Result<()>) -> Result<()> {
        let mut depth = 0usize;
        loop {
            match self.next {
                Some(Token::Word | Token::Quoted) => {
                    take(self.word("a value")?)?;
                    continue;
                }
                Some(Token::Mark(b'(')) => depth += 1,
                Some(Token::Mark(b')')) if depth > 0 => depth -= 1,
                // The expressions that generate a table may compare.
                Some(Token::Mark(b'=' | b'|')) if depth > 0 => {}
                _ => return self.expect(if depth > 0 { b')' } else { b';' }),
            }
            self.advance()?;
        }
    }

    /// A value's items, of which there may be `most`.
    fn list<T>(&mut self, most: usize, read: impl Fn(Name<'a>) -> Result<T>) -> Result<Vec<T>> {
        let (mut items, source) = (Vec::new(), self.source);
        self.value(|item| {
            if items.len() == most {
                return Err(too_many(source, &item.at, most, "items"));
            }
            read(item).map(|item| items.push(item))
        })?;
        Ok(items)
    }

    /// From the word after `first` on.
    fn node(&mut self, first: Name<'a>) -> Result<Declaration<'a>> {
        let is_prefix = matches!(&*first.text, "discrete" | "continuous" | "temporal");
        let class = if is_prefix { self.word("`node`")? } else { first.clone() };
        let kind = match (&*first.text, &*class.text) {
            ("continuous", _) => Some("a continuous"),
            ("temporal", _) => Some("a temporal"),
            (_, "decision") => Some("a decision"),
            (_, "utility") => Some("a utility"),
            (_, "function") => Some("a function"),
            (_, "instance") => Some("an instance"),
            (_, "node") => None,
            (_, other) => {
                let message =
                    format!("expected `net`, `node` or `potential` in the Hugin file, found {}", quote(other));
                return Err(error_at(self.source, &class.at, message));
            }
        };
        let name = self.word("the node's name")?;
        if let Some(kind) = kind {
            return Err(unsupported(self.source, &name, kind));
        }
        let (mut states, mut values, mut properties) = (Vec::new(), Vec::new(), Vec::new());
        self.attributes(|parser, key| match parser.text(&key.at) {
            "states" => parser.list(limits::STATES, Ok).map(|list| states = list),
            "state_values" => parser.list(limits::STATES + 1, Ok).map(|list| values = list),
            key => {
                let mut first = None;
                parser.value(|item| {
                    first.get_or_insert(item.at);
                    Ok(())
                })?;
                properties.extend(first.map(|at| (key, parser.text(&at))));
                Ok(())
            }
        })?;
        let subtype = properties.iter().find(|(key, _)| *key == "subtype").map_or("", |(_, value)| value);
        label_states(&mut states, subtype, &values);
        Ok(Declaration { name, states, properties })
    }

    fn potential(&mut self) -> Result<Potential<'a>> {
        self.expect(b'(')?;
        let (child, mut parents) = (self.word("a node's name")?, Vec::new());
        if self.eat(b'|')? {
            while self.next != Some(Token::Mark(b')')) {
                parents.push(self.word("a parent or `)`")?);
            }
        }
        self.expect(b')')?;
        let (mut data, mut expressions, source) = (None, None, self.source);
        let number = |item: Name| {
            let fault = || error_at(source, &item.at, format!("{} is not a probability", quote(&item.text)));
            probability(&item.text).ok_or_else(fault)
        };
        self.attributes(|parser, key| match &*key.text {
            "data" => parser.list(limits::TABLE_CELLS, number).map(|values| data = Some((values, key.at))),
            "model_data" => parser.value(|_| {
                expressions = Some(key.at.clone());
                Ok(())
            }),
            _ => parser.value(|_| Ok(())),
        })?;
        let (values, at) = match (data, expressions) {
            (Some((values, at)), _) if values.is_empty() => return Err(error_at(source, &at, "this table is empty")),
            (Some(data), _) => data,
            (None, Some(at)) => {
                let message = format!("the table of {} is given only by expressions", quote(&child.text));
                return Err(error_at(source, &at, message).help("in Hugin, generate the table, and save it again"));
            }
            (None, None) => (Vec::new(), child.at.clone()),
        };
        Ok(Potential { child, parents, parts: vec![TablePart { arrangement: Arrangement::Weights, values, at }] })
    }
}

/// A backslash stands before a quote or another backslash. Elsewhere it is itself.
fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    text.split(r"\\").map(|part| part.replace("\\\"", "\"")).collect::<Vec<_>>().join("\\").into()
}

/// Hugin leaves a label empty where the node's subtype says what the state is.
fn label_states(states: &mut [Name], subtype: &str, values: &[Name]) {
    let size = states.len();
    for (index, state) in states.iter_mut().enumerate().filter(|(_, state)| state.text.trim().is_empty()) {
        let label = match subtype {
            "boolean" if size == 2 => (index == 1).to_string(),
            "number" if values.len() == size => values[index].text.to_string(),
            "interval" if values.len() == size + 1 => format!("{} - {}", values[index].text, values[index + 1].text),
            _ => index.to_string(),
        };
        state.text = label.into();
    }
}

pub fn write(export: &Export) -> String {
    let mut text = format!("net\n{{\n  name = \"{}\";\n  node_size = (110 50);\n}}\n", export.title);
    let positions = export.positions();
    // Hugin measures heights from the bottom of the page.
    let height = positions.iter().map(|&(_, top)| top).max().unwrap_or(0);
    for (node, (left, top)) in export.nodes().zip(positions) {
        let states: Vec<String> = export.states[node].iter().map(|state| format!("\"{state}\"")).collect();
        text += &format!("\nnode {}\n{{\n  states = ({});\n", export.names[node], states.join(" "));
        text += &format!("  position = ({left} {});\n", height - top);
        text.extend(export.properties(node).into_iter().map(|(key, value)| format!("  {key} = \"{value}\";\n")));
        text += "}\n";
    }
    for node in export.nodes() {
        let parents = export.parents(node);
        let bar = if parents.is_empty() { "" } else { " | " };
        text += &format!("\npotential ({}{bar}{})\n{{\n  data =", export.names[node], parents.join(" "));
        let sizes: Vec<usize> =
            export.network.parents(node).iter().map(|&parent| export.network.size(parent)).collect();
        for (row, cells) in export.rows(node, " ").enumerate() {
            // A bracket opens for each of the last parents that is at its first state, and closes at its last.
            let states = export.network.row_states(node, row);
            let opened = 1 + states.iter().rev().take_while(|&&state| state == 0).count();
            let closed = 1 + states.iter().zip(&sizes).rev().take_while(|&(&state, &size)| state + 1 == size).count();
            let indent = parents.len() + 5 - opened;
            text += &format!("\n{:indent$}{}{cells}{}", "", "(".repeat(opened), ")".repeat(closed));
        }
        text += ";\n}\n";
    }
    text
}
