//! Parses a source one statement at a time, so that one run reports several errors.

use std::ops::Range;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, ErrorKind, Result, Source, Span};
use bnql_base::limits;
use bnql_base::math::sort::Order;
use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};

use super::ast::Statement;
use super::build::TreeBuilder;
use super::explain;
use super::layout::{TokenFlaw, TokenLayout};
use super::source::check_size;
use super::token::{Token, TokenKind, tokenize};

/// The statements of a source. It recurses, so call it [on a deep stack](super::on_deep_stack).
pub(crate) fn parse(name: &str, text: &str) -> Result<Vec<Statement>> {
    check_size(name, text.len())?;
    let source = Arc::new(Source::new(name, text.to_owned()));
    let tokens = tokenize(text);
    let mut reader = StatementReader { layout: TokenLayout::of(&tokens), tokens, source, errors: Vec::new() };
    let mut statements = Vec::new();
    for statement in std::mem::take(&mut reader.layout.statements) {
        if reader.errors.len() >= limits::ERRORS {
            break;
        }
        statements.extend(reader.statement(statement));
    }
    Error::gather(reader.errors).map_err(|error| error.tidy().of_kind(ErrorKind::Syntax)).map(|()| statements)
}

struct StatementReader<'a> {
    tokens: Vec<Token<'a>>,
    layout: TokenLayout,
    source: Arc<Source>,
    errors: Vec<Error>,
}

impl StatementReader<'_> {
    /// After a fault inside a block, the line that holds it is blanked and the statement is parsed again.
    fn statement(&mut self, statement: Range<usize>) -> Option<Statement> {
        let flaws = &self.layout.flaws;
        let first = flaws.partition_point(|&(index, _)| index < statement.start);
        let mut flaws: Vec<(usize, TokenFlaw)> =
            flaws[first..].iter().copied().take_while(|(index, _)| statement.contains(index)).collect();
        // A quote that is never closed hides the brackets after it, so it is the cause to report.
        flaws.order_by_key(|&(_, flaw)| flaw != TokenFlaw::Invalid);
        let bytes = self.bytes(&statement);
        while self.errors.len() < limits::ERRORS {
            let faulty = if let Some(&(index, flaw)) = flaws.first() {
                self.report(explain::flaw(flaw, &self.tokens[index]), index);
                if flaw == TokenFlaw::TooDeep || flaws.iter().any(|&(index, _)| self.tokens[index].text == "{") {
                    return None;
                }
                index
            } else {
                let error = match Grammar::parse(Rule::top_level, &self.layout.text[bytes.clone()]) {
                    Ok(mut pairs) => {
                        let built = TreeBuilder::new(&self.source, bytes.start).statement(pairs.next()?);
                        return built.map_err(|error| self.errors.push(error)).ok();
                    }
                    Err(error) => error,
                };
                let (InputLocation::Pos(offset) | InputLocation::Span((offset, _))) = error.location;
                let expected = match &error.variant {
                    ErrorVariant::ParsingError { positives, .. } => &positives[..],
                    ErrorVariant::CustomError { .. } => &[],
                };
                self.unexpected(&statement, bytes.start + offset, expected)
            };
            let line = self.inner_statement(&statement, faulty)?;
            flaws.retain(|(index, _)| !line.contains(index));
            let blank = self.bytes(&line);
            self.layout.text.replace_range(blank.clone(), &" ".repeat(blank.len()));
        }
        None
    }

    /// Reports what stands at `offset`, and returns a token of the statement at fault.
    fn unexpected(&mut self, statement: &Range<usize>, offset: usize, expected: &[Rule]) -> usize {
        let is_code = |&index: &usize| !matches!(self.tokens[index].kind, TokenKind::Comment | TokenKind::LineEnd);
        let (before, after): (Vec<usize>, Vec<usize>) = statement
            .clone()
            .filter(|index| is_code(index) || self.layout.ends[*index])
            .partition(|&index| self.tokens[index].range.end <= offset);
        let found = after.first().copied().filter(|&index| self.tokens[index].kind != TokenKind::LineEnd);
        let last = before.last().copied().unwrap_or(statement.start);
        let tokens = |indices: &[usize]| indices.iter().map(|&index| &self.tokens[index]).collect::<Vec<_>>();
        let rest = if found.is_some() { tokens(&after) } else { Vec::new() };
        self.report(explain::unexpected(&tokens(&before), &rest, expected), found.unwrap_or(last));
        found.filter(|&index| !self.layout.ends[index] && self.tokens[index].text != "}").unwrap_or(last)
    }

    /// The innermost statement within a block that holds a token, with any blocks of its own.
    fn inner_statement(&self, statement: &Range<usize>, token: usize) -> Option<Range<usize>> {
        let bound = |indices: &mut dyn Iterator<Item = usize>, inward: &str, outward: &str| {
            let mut depth = 0usize;
            for index in indices {
                let text = self.tokens[index].text;
                if depth == 0 && (self.layout.ends[index] || text == outward) {
                    return Some(index);
                }
                depth = depth + usize::from(text == inward) - usize::from(text == outward);
            }
            None
        };
        let start = bound(&mut (statement.start..token).rev(), "}", "{")? + 1;
        let end = bound(&mut (token..statement.end), "{", "}")?;
        (start < end).then_some(start..end)
    }

    fn bytes(&self, tokens: &Range<usize>) -> Range<usize> {
        let end = self.tokens[tokens.end - 1].range.end.min(self.layout.text.len());
        self.tokens[tokens.start].range.start..end
    }

    fn report(&mut self, error: Error, token: usize) {
        let Range { start, end } = self.tokens[token].range;
        self.errors.push(error.at(&Span { source: self.source.clone(), start, end }));
    }
}

#[derive(pest_derive::Parser)]
#[grammar = "../grammar/bn.pest"]
struct Grammar;

/// Enough for the parser and the evaluator at their limits, even in an unoptimised build.
const STACK_BYTES: usize = 64 << 20;

/// Runs recursive work on a stack of known size, since the caller's thread may have a small one.
pub(crate) fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let thread = thread.map_err(|error| Error::new(format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}
