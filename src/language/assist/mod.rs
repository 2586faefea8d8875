//! What an editor asks about a file as it is typed. Places are byte offsets. Nothing here fits a model.

mod complete;
mod describe;
mod recover;
mod tables;

use std::ops::Range;
use std::path::Path;

use bnql_base::diagnostic::{Error, Fault, Log, Message};
use bnql_model::data::ColumnSummary;
use miette::Diagnostic;

pub(crate) use self::complete::{Completion, CompletionKind};
pub(crate) use self::describe::Home;
use self::tables::KeptTable;
use super::script::Script;
use super::syntax::on_deep_stack;
use super::syntax::token::{Token, TokenKind, quote_name, quote_string, tokenize};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Severity {
    Error,
    Warning,
}

#[derive(Debug, Clone)]
pub(crate) struct Finding {
    pub severity: Severity,
    pub place: Range<usize>,
    pub message: String,
    /// The text that was probably meant there.
    pub fix: Option<String>,
}

/// One open file.
#[derive(Default)]
pub(crate) struct Document {
    pub text: String,
    pub findings: Vec<Finding>,
    /// As much of the text as could be checked.
    script: Option<Script>,
    /// The last script whose table could be read, which still knows the columns while a declaration is half written.
    with_table: Option<Script>,
    table: KeptTable,
}

impl Document {
    /// Checks the text again. Relative paths start from the folder of `path`.
    pub fn check(&mut self, path: &Path) {
        let (log, name, mut errors) = (Log::default(), path.display().to_string(), Vec::new());
        let checked = on_deep_stack(|| {
            let sound = recover::without_broken_lines(&name, &self.text, &mut errors);
            let mut others = Vec::new();
            let script = Script::despite_errors(
                path,
                &sound.text,
                Default::default(),
                &mut |origin, schema, log| self.table.read(origin, schema, log),
                &log,
                &mut others,
            );
            errors.extend(others.into_iter().filter(|error| !sound.explains(error)));
            script
        });
        let script = checked.map_err(|error| errors.push(error)).ok();
        if let Some(earlier) = std::mem::replace(&mut self.script, script) {
            self.with_table = Some(earlier).filter(|it| it.rows().is_some()).or(self.with_table.take());
        }
        let faults = Error::gather(errors).err().map(Error::tidy);
        let faults = faults.iter().flat_map(Error::faults).map(|fault| self.of_fault(fault, &name));
        self.findings = faults.chain(log.warnings().iter().map(|warning| self.of_warning(warning, &name))).collect();
    }

    /// A fault in another file is shown at the call that leads to it.
    fn of_fault(&self, fault: &Fault, name: &str) -> Finding {
        let own = |fault: &Fault| {
            let label = fault.place().filter(|place| place.0 == name).and(fault.labels())?.next()?;
            Some(label.offset()..label.offset() + label.len())
        };
        let elsewhere = fault.place().filter(|place| place.0 != name).map(|(file, line, _)| format!("{file}:{line}: "));
        let advice = fault.advice().map_or(String::new(), |advice| format!("\n{advice}"));
        let fix = own(fault).zip(fault.advice()).and_then(|(place, advice)| {
            let meant =
                advice.strip_prefix("did you mean `")?.rsplit_once('`').filter(|it| !it.0.contains("` for `"))?.0;
            match &tokenize(self.text.get(place)?)[..] {
                [only] if only.text.starts_with('"') => Some(quote_string(meant)),
                [_] if matches!(meant, "target" | "features" | "for" | "in" | "if" | "else") => Some(meant.into()),
                [_] => Some(quote_name(meant)),
                _ => None,
            }
        });
        let place = own(fault).or_else(|| fault.trace().iter().find_map(own)).unwrap_or(0..0);
        Finding {
            severity: Severity::Error,
            place,
            message: format!("{}{fault}{advice}", elsewhere.unwrap_or_default()),
            fix,
        }
    }

    /// A warning has no place of its own, so it goes to its line, to the name that it is about, or to the table.
    fn of_warning(&self, Message { message, .. }: &Message, name: &str) -> Finding {
        let tokens = tokenize(&self.text);
        let on_line = message
            .strip_prefix(name)
            .and_then(|rest| rest.split(':').nth(1)?.parse::<usize>().ok())
            .and_then(|line| tokens.split(|token| token.kind == TokenKind::LineEnd).nth(line.checked_sub(1)?)?.first());
        let subject = message.split('`').nth(1).map(|subject| subject.split('(').next().unwrap_or(subject));
        let named =
            || tokens.iter().find(|token| token.kind != TokenKind::Comment && Some(&*unquoted(token)) == subject);
        let table = || tokens.windows(2).find(|pair| pair[0].text == "data").map(|pair| &pair[1]);
        let place = on_line.or_else(named).or_else(table).map_or(0..0, |token| token.range.clone());
        Finding { severity: Severity::Warning, place, message: message.clone(), fix: None }
    }

    /// The script that knows most about the table.
    fn for_columns(&self) -> Option<&Script> {
        let is_unread = self.script.as_ref().is_none_or(|script| script.world.domain.is_unread);
        self.with_table.as_ref().filter(|_| is_unread).or(self.script.as_ref())
    }

    fn column(&self, name: &str) -> Option<ColumnSummary> {
        self.for_columns()?.summary_of(&|column| column == name)?.columns.into_iter().find(|column| column.name == name)
    }
}

/// A name or a label without its quotes, even if the closing one has yet to be typed.
fn unquoted(token: &Token) -> String {
    match token.text.chars().next().filter(|first| matches!(first, '`' | '"')).map(String::from) {
        Some(quote) => {
            token.text[1..].strip_suffix(&quote).unwrap_or(&token.text[1..]).replace(&quote.repeat(2), &quote)
        }
        None => token.text.into(),
    }
}

/// The name of the innermost call that is still open after these tokens.
fn open_call<'a>(before: &[Token<'a>]) -> Option<&'a str> {
    let mut depth = 0;
    let open = before.iter().rposition(|token| {
        depth += i32::from(token.kind == TokenKind::Close) - i32::from(token.kind == TokenKind::Open);
        depth < 0
    })?;
    before[..open].last().filter(|name| before[open].text == "(" && name.kind == TokenKind::Word).map(|name| name.text)
}
