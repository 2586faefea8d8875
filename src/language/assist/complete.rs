//! What may come at the cursor. The words come from the tables that the checker reads.

use std::ops::Range;

use bnql_engine::fit::FitMethod;
use bnql_engine::learn::ScoreKind;

use super::{Document, open_call, unquoted};
use crate::language::domain::Nature;
use crate::language::files::MAIN;
use crate::language::schema::DATA_OPTIONS;
use crate::language::syntax::token::{Token, TokenKind, is_clause, quote_name, quote_string, tokenize};
use crate::language::syntax::verbs::{Methods, VERBS, VerbForm};
use crate::language::syntax::{BODY_WORDS, DECLARATIONS};
use crate::language::{derive, library, options, scope};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CompletionKind {
    Keyword,
    Column,
    State,
    Family,
    Parameter,
    Value,
}

#[derive(Debug, Clone)]
pub(crate) struct Completion {
    pub kind: CompletionKind,
    pub label: String,
    /// The label as it must be written.
    pub text: String,
    pub detail: Option<String>,
}

fn plain<S: Into<String>>(kind: CompletionKind, words: impl IntoIterator<Item = S>, ending: &str) -> Vec<Completion> {
    words
        .into_iter()
        .map(Into::into)
        .map(|label: String| Completion { kind, text: format!("{label}{ending}"), label, detail: None })
        .collect()
}

impl Document {
    /// The text to replace, and what may replace it.
    pub fn completions(&self, offset: usize) -> (Range<usize>, Vec<Completion>) {
        let mut tokens = tokenize(&self.text);
        tokens.retain(|token| token.range.start < offset);
        let is_typed = |last: &mut Token| {
            last.range.end >= offset
                && matches!(
                    last.kind,
                    TokenKind::Word | TokenKind::Quoted | TokenKind::Invalid | TokenKind::Comment | TokenKind::Number
                )
        };
        let typed = tokens.pop_if(is_typed);
        if typed.as_ref().is_some_and(|token| token.kind == TokenKind::Comment) {
            return (offset..offset, Vec::new());
        }
        let mut found = self.after(&tokens);
        if typed.as_ref().is_some_and(|token| token.text.starts_with('"')) {
            found.retain(|it| it.kind == CompletionKind::State);
            found.iter_mut().for_each(|it| it.text = quote_string(&it.label));
        }
        // A quote that is not yet closed would take the rest of its line.
        (
            typed.map_or(offset..offset, |it| {
                it.range.start..if it.kind == TokenKind::Invalid { offset } else { it.range.end }
            }),
            found,
        )
    }

    fn after(&self, tokens: &[Token]) -> Vec<Completion> {
        use CompletionKind::*;
        let code: Vec<Token> = tokens.iter().filter(|token| token.kind != TokenKind::Comment).cloned().collect();
        let in_body =
            code.iter().map(|token| i32::from(token.text == "{") - i32::from(token.text == "}")).sum::<i32>() > 0;
        let line = statement(&code);
        let form =
            VERBS.iter().find(|form| !in_body && line.first().is_some_and(|first| first.text == form.first_word()));
        let (keyword, words) =
            (line.first().map(|first| first.text), line.iter().map(|token| token.text).collect::<Vec<_>>());
        let clause = words.iter().skip(1).rfind(|word| is_clause(word)).copied().filter(|_| open_call(&line).is_none());
        let fits = |all: &[FitMethod]| plain(Value, all.iter().map(|fit| fit.name()), "");
        match (&words[..], clause, form) {
            ([], ..) if in_body => [plain(Keyword, BODY_WORDS, ""), self.values(tokens)].concat(),
            ([], ..) => plain(Keyword, DECLARATIONS.into_iter().chain(VERBS.iter().map(|form| form.words)), ""),
            (["supervised" | "most"], _, Some(form)) => plain(Keyword, form.words.split(' ').skip(1), ""),
            (["let" | "model" | "family" | "column" | "data" | "use"], ..) | ([.., "on" | "to"], ..) => Vec::new(),
            (["prior"], ..) => [plain(Family, ["dirichlet", "bdeu"], ""), self.columns()].concat(),
            ([.., "(" | ",", "by", "="], ..) => {
                plain(Value, ScoreKind::ALL.map(ScoreKind::name).into_iter().chain(["equal"]), "")
            }
            ([.., "positive", "="], ..) => self.target_states(),
            ([.., "with" | ","], Some("with"), Some(form)) if is_outside_brackets(&line) => {
                plain(Parameter, options::taken_by(form.verb), " = ")
            }
            (["data", .., "with" | ","], ..) if is_outside_brackets(&line) => plain(Parameter, DATA_OPTIONS, " = "),
            ([.., "by" | ","], Some("by"), Some(VerbForm { methods, .. })) => match methods {
                Methods::Scores => plain(Value, ScoreKind::ALL.map(ScoreKind::name), ""),
                Methods::Estimates => fits(&[FitMethod::Ml, FitMethod::Cml]),
                _ => fits(&FitMethod::ALL),
            },
            ([.., _, "=" | "!="], Some("given"), Some(_)) => self.states_of(&line[line.len() - 2]),
            ([.., _, "==" | "!="], ..) => [
                self.states_of(&line[line.len() - 2])
                    .into_iter()
                    .map(|it| Completion { text: quote_string(&it.label), ..it })
                    .collect(),
                self.columns(),
            ]
            .concat(),
            (["variable" | "ordered", _, ":", ..], ..) => self.states_of(&line[1]),
            ([.., "of" | "given" | "," | "do"], Some("of" | "given"), Some(_)) => self.columns(),
            ([_, .., last], _, Some(form))
                if line[line.len() - 1].ends_value()
                    && !form.words.ends_with(last)
                    && is_outside_brackets(&line)
                    && !is_clause(last) =>
            {
                plain(Keyword, form.clauses.iter().copied().filter(|clause| !words.contains(clause)), "")
            }
            (["data", _], ..) => plain(Keyword, ["with"], ""),
            _ if matches!(keyword, Some("target" | "ignore" | "variable" | "ordered")) => self.columns(),
            _ if !in_body && matches!(keyword, Some("column" | "filter")) => {
                [self.columns(), plain(Family, derive::FUNCTIONS, "")].concat()
            }
            ([.., "(" | ","], ..) => [self.parameters(open_call(&line)), self.values(tokens)].concat(),
            _ => self.values(tokens),
        }
    }

    /// Every column of the table, and the variables that are only declared.
    fn columns(&self) -> Vec<Completion> {
        let Some(domain) = self.for_columns().map(|script| &script.world.domain) else { return Vec::new() };
        let header = domain.rows.iter().flat_map(|rows| rows.table().header()).map(String::as_str);
        let column = |name: &str| Completion {
            kind: CompletionKind::Column,
            label: name.into(),
            text: quote_name(name),
            detail: None,
        };
        header.filter(|name| domain.find(name).is_none()).chain(domain.names()).map(column).collect()
    }

    pub(super) fn states(&self, name: &str) -> Option<Vec<String>> {
        let domain = &self.for_columns()?.world.domain;
        match &domain.variables[domain.find(name)?].nature {
            Nature::Stated(variable) => Some(variable.states.clone()),
            Nature::Column { .. } | Nature::Unknown => Some(self.column(name)?.states),
        }
    }

    fn states_of(&self, variable: &Token) -> Vec<Completion> {
        as_states(self.states(&unquoted(variable)))
    }

    fn target_states(&self) -> Vec<Completion> {
        as_states(self.for_columns().and_then(|script| self.states(script.schema().target.as_ref()?)))
    }

    fn parameters(&self, callee: Option<&str>) -> Vec<Completion> {
        plain(
            CompletionKind::Parameter,
            callee.and_then(|name| self.family(name)).map_or(Vec::new(), |it| it.parameters),
            " = ",
        )
    }

    /// What an expression may start with.
    fn values(&self, before: &[Token]) -> Vec<Completion> {
        let mut found = self.columns();
        if let Some(world) = self.script.as_ref().map(|script| &script.world) {
            let own = &world.files.files[MAIN];
            found.extend(plain(CompletionKind::Value, own.values.keys().chain(own.used_models.keys()).cloned(), ""));
            found.extend(plain(CompletionKind::Family, own.families.keys().cloned(), ""));
        }
        // The names that the definition in progress has bound so far.
        let start = before.windows(2).rposition(|pair| {
            pair[0].kind == TokenKind::LineEnd
                && matches!(pair[1].text, "family" | "model" | "}")
                && pair[0].range.end == pair[1].range.start
        });
        let is_family = before[start.unwrap_or(0)..].iter().any(|token| token.text == "family");
        let binds = |three: &&[Token]| {
            three[1].kind == TokenKind::Word
                && (matches!(three[0].text, "let" | "for")
                    || three[2].text == "=>"
                    || is_family && three[2].text == "=" && matches!(three[0].text, "(" | ","))
        };
        found.extend(plain(
            CompletionKind::Value,
            before[start.unwrap_or(0)..].windows(3).filter(binds).map(|three| three[1].text),
            "",
        ));
        let family = |it: library::Family| Completion {
            kind: CompletionKind::Family,
            text: it.name.clone(),
            label: it.name,
            detail: Some(it.signature),
        };
        found.extend(library::families().into_iter().chain(library::builtins()).map(family));
        found.extend(plain(CompletionKind::Value, scope::constants().chain(["target", "features"]), ""));
        let mut seen = rustc_hash::FxHashSet::default();
        found.retain(|it| seen.insert(it.text.clone()));
        found
    }
}

fn as_states(states: Option<Vec<String>>) -> Vec<Completion> {
    let state = |label: String| {
        let is_bare = matches!(&tokenize(&label)[..], [only] if only.text == label && matches!(only.kind, TokenKind::Word | TokenKind::Number));
        Completion {
            kind: CompletionKind::State,
            text: if is_bare { label.clone() } else { quote_string(&label) },
            label,
            detail: None,
        }
    };
    states.into_iter().flatten().map(state).collect()
}

/// The tokens so far of the last statement, without its line ends.
fn statement<'a>(code: &[Token<'a>]) -> Vec<Token<'a>> {
    let ends = |at: usize| match code[at].kind {
        TokenKind::LineEnd => {
            let is_left_open = code[..at].last().is_some_and(|last| matches!(last.text, "," | "(" | "[" | "=" | "->"));
            !is_left_open && !code.get(at + 1).is_some_and(|next| is_clause(next.text))
        }
        _ => matches!(code[at].text, ";" | "{" | "}"),
    };
    let start = (0..code.len()).rfind(|&at| ends(at)).map_or(0, |at| at + 1);
    code[start..].iter().filter(|token| token.kind != TokenKind::LineEnd).cloned().collect()
}

fn is_outside_brackets(line: &[Token]) -> bool {
    let count = |kind| line.iter().filter(|token| token.kind == kind).count();
    count(TokenKind::Open) == count(TokenKind::Close)
}
