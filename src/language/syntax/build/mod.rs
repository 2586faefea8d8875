//! Turns the grammar's pairs into the syntax tree.

mod expressions;
mod statements;

use std::sync::Arc;

use bnql_base::diagnostic::{Source, Span};
use unicode_normalization::UnicodeNormalization;

use super::ast::Word;
use super::parse::Rule;

pub type Pair<'a> = pest::iterators::Pair<'a, Rule>;

/// The children of a pair, without its keywords and punctuation.
pub struct Children<'a>(pub std::iter::Peekable<std::vec::IntoIter<Pair<'a>>>);

impl<'a> Children<'a> {
    pub fn of(pair: Pair<'a>) -> Self {
        Self(pair.into_inner().filter(|part| !is_mark(part.as_rule())).collect::<Vec<_>>().into_iter().peekable())
    }

    pub fn required(&mut self) -> Pair<'a> {
        self.0.next().expect("the grammar requires this part")
    }

    pub fn optional(&mut self, rule: Rule) -> Option<Pair<'a>> {
        self.0.next_if(|part| part.as_rule() == rule)
    }
}

#[rustfmt::skip]
fn is_mark(rule: Rule) -> bool {
    use Rule::*;
    matches!(
        rule,
        end | comma | colon | equals | arrow | fat_arrow | open_round | close_round | open_square | close_square
            | open_curly | close_curly | kw_at | kw_bin | kw_by | kw_data | kw_else | kw_family | kw_for | kw_given
            | kw_hidden | kw_if | kw_ignore | kw_in | kw_into | kw_let | kw_logistic | kw_mdl | kw_model | kw_noisy
            | kw_of | kw_on | kw_ordered | kw_prior | kw_show | kw_table | kw_target | kw_to | kw_use | kw_variable
            | kw_with | kw_column | kw_filter
    )
}

pub struct TreeBuilder<'a> {
    source: &'a Arc<Source>,
    /// Where the parsed statement starts in the source.
    offset: usize,
}

impl<'a> TreeBuilder<'a> {
    pub fn new(source: &'a Arc<Source>, offset: usize) -> Self {
        Self { source, offset }
    }

    pub(super) fn words(&self, pair: Pair) -> Vec<Word> {
        Children::of(pair).0.map(|word| self.word(&word)).collect()
    }

    pub(super) fn word(&self, pair: &Pair) -> Word {
        let written = pair.as_str();
        let quote = ["\"", "`"].into_iter().find(|quote| written.starts_with(quote));
        let text = quote.map_or(written.into(), |quote| written[1..written.len() - 1].replace(&quote.repeat(2), quote));
        // A string may be a path, which the file system knows only by its exact bytes.
        let text = if pair.as_rule() == Rule::string { text } else { text.nfc().collect() };
        Word { text, quoted: quote.is_some(), span: self.span(pair) }
    }

    pub(super) fn span(&self, pair: &Pair) -> Span {
        let start = self.offset + pair.as_span().start();
        Span { source: self.source.clone(), start, end: start + pair.as_str().trim_end_matches(' ').len() }
    }
}
