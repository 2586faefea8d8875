//! What the name under the cursor is, and where it is defined.

use std::ops::Range;
use std::path::PathBuf;

use bnql_base::diagnostic::Span;
use bnql_base::wording::plural;

use super::{Document, unquoted};
use crate::language::files::MAIN;
use crate::language::library::{self, Family, documentation_above};
use crate::language::scope::{Callee, Meaning};
use crate::language::syntax::ast::{DefinitionKind, Word};
use crate::language::syntax::token::{Token, TokenKind, tokenize};
use crate::report::numbers::listed;
use crate::report::sections::data::reading;

const STATES_SHOWN: usize = 20;

/// Where a name is defined.
pub(crate) struct Home {
    /// None for a file of the library, whose name is that of the span's source.
    pub path: Option<PathBuf>,
    pub span: Span,
}

impl Document {
    /// The name at an offset, and whether it is called.
    fn name_at(&self, offset: usize) -> Option<(Token<'_>, bool)> {
        let tokens = tokenize(&self.text);
        let is_name = |token: &Token| {
            token.kind == TokenKind::Word || token.kind == TokenKind::Quoted && token.text.starts_with('`')
        };
        let at = tokens
            .iter()
            .position(|token| is_name(token) && (token.range.start..=token.range.end).contains(&offset))?;
        Some((tokens[at].clone(), tokens.get(at + 1).is_some_and(|next| next.text == "(")))
    }

    /// The top-level definition that a name of this file means.
    pub(super) fn global(&self, name: &str, is_called: bool) -> Option<usize> {
        let world = &self.script.as_ref()?.world;
        let span = world.files.globals.first()?.definition.name.span.clone();
        let word = Word { text: name.into(), quoted: false, span };
        match (is_called, world.scope().callee(MAIN, &word), world.scope().lookup(MAIN, &word)) {
            (true, Ok(Callee::Family(id) | Callee::Lambda(id)), _) | (false, _, Ok(Some(Meaning::Global(id)))) => {
                Some(id)
            }
            _ => None,
        }
    }

    /// A family of this file, of one that it uses or of the library, or a built-in.
    pub(super) fn family(&self, name: &str) -> Option<Family> {
        let own = self
            .global(name, true)
            .zip(self.script.as_ref())
            .map(|(id, script)| &script.world.files.globals[id].definition);
        match own.filter(|definition| definition.kind == DefinitionKind::Family) {
            Some(definition) => Some(Family::of(definition)),
            None => library::families().into_iter().chain(library::builtins()).find(|family| family.name == name),
        }
    }

    pub fn definition(&self, offset: usize) -> Option<Home> {
        let ((token, is_called), world) = (self.name_at(offset)?, &self.script.as_ref()?.world);
        let files = &world.files;
        if let Some((_, local)) = world.dependencies.locals.iter().find(|(used, _)| *used == token.range.start) {
            return Some(Home { path: files.files[MAIN].path.clone(), span: local.clone() });
        }
        if let Some(id) = self.global(token.text, is_called) {
            let global = &files.globals[id];
            return Some(Home {
                path: files.files[global.file].path.clone(),
                span: global.definition.name.span.clone(),
            });
        }
        let derived = world.domain.schema.derived.iter().find(|it| it.derived.name == unquoted(&token))?;
        Some(Home { path: files.files[MAIN].path.clone(), span: derived.span.clone() })
    }

    /// The name's place, a line of source, and plain text. Labels are users' text, so none of it is markup.
    pub fn hover(&self, offset: usize) -> Option<(Range<usize>, String)> {
        let (token, is_called) = self.name_at(offset)?;
        let (name, script) = (unquoted(&token), self.script.as_ref());
        if script.is_some_and(|it| it.world.dependencies.locals.iter().any(|(used, _)| *used == token.range.start)) {
            return None;
        }
        let family =
            || self.family(&name).filter(|_| is_called).map(|it| format!("{}\n\n{}", it.signature, it.documentation));
        let value = || {
            let definition = &script?.world.files.globals[self.global(&name, is_called)?].definition;
            let rest = definition.name.span.source.inner().get(definition.name.span.start..)?;
            Some(format!("{}\n\n{}", rest.lines().next()?, documentation_above(&definition.name.span)))
        };
        let text = family().or_else(value).or_else(|| self.about_column(&name))?;
        Some((token.range, text.trim_end().into()))
    }

    fn about_column(&self, name: &str) -> Option<String> {
        let Some(column) = self.column(name) else {
            return self.states(name).map(|states| format!("{name}: {}", listed(states, STATES_SHOWN)));
        };
        if !column.role.is_variable() {
            return Some(format!("{name}: {}", reading(&column)));
        }
        let states = column.states.iter().zip(&column.counts).map(|(state, count)| format!("{state} ({count})"));
        Some(format!(
            "{name}: {}\n\n{}\n\n{}",
            reading(&column),
            listed(states, STATES_SHOWN),
            plural(column.missing, "missing cell")
        ))
    }
}
