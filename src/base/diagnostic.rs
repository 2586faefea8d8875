//! Errors that point into a source, and the warnings and notes of a run.

use std::fmt;
use std::sync::{Arc, Mutex};

use miette::{LabeledSpan, NamedSource};
use serde::Serialize;

use crate::parallel::lock;

/// A result whose error is a list of faults in a model or its data.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A named text that spans point into.
pub type Source = NamedSource<String>;

/// A stretch of a source, in bytes.
#[derive(Clone)]
pub struct Span {
    pub source: Arc<Source>,
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn text(&self) -> &str {
        self.source.inner().get(self.start..self.end).unwrap_or_default()
    }

    /// Where it starts, counted from 1. A line ends as it does for the lexer, in `\n`, `\r\n` or `\r`.
    pub fn line_and_column(&self) -> (usize, usize) {
        let before = self.source.inner().get(..self.start).unwrap_or_default();
        let line = before.matches(['\n', '\r']).count() - before.matches("\r\n").count();
        let column = before.chars().rev().take_while(|character| !matches!(character, '\n' | '\r')).count();
        (line + 1, column + 1)
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}..{}", self.source.name(), self.start, self.end)
    }
}

/// What sort of thing went wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A source breaks the grammar.
    Syntax,
    /// A model or a query makes no sense, or cannot do what is asked of it.
    Model,
    /// A table is malformed, or its rows do not suit the model.
    Data,
    /// A saved fit or a network's file is malformed.
    Format,
    /// A file or a stream cannot be read or written.
    Io,
    /// A size passes one of the documented limits.
    Limit,
    /// A numerical method failed.
    Numerical,
    /// The run was cancelled.
    Cancelled,
}

/// One thing that is wrong: a lower-case cause, where it is, and what to do about it.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    /// None until some layer says, and then it is a fault of the model.
    kind: Option<ErrorKind>,
    message: String,
    span: Option<Span>,
    help: Option<String>,
    /// The calls that led here, innermost first.
    trace: Vec<Fault>,
}

impl Fault {
    fn new(message: String, span: Option<Span>) -> Self {
        Self { kind: None, message, span, help: None, trace: Vec::new() }
    }

    /// What sort of fault it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind.unwrap_or(ErrorKind::Model)
    }

    /// The source's name, and the line and column counted from 1, if the fault lies in a source.
    pub fn place(&self) -> Option<(&str, usize, usize)> {
        let span = self.span.as_ref()?;
        let (line, column) = span.line_and_column();
        Some((span.source.name(), line, column))
    }

    /// The calls that led to it, innermost first.
    pub fn trace(&self) -> &[Fault] {
        &self.trace
    }

    /// What to do about it.
    pub fn advice(&self) -> Option<&str> {
        self.help.as_deref()
    }
}

impl miette::Diagnostic for Fault {
    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        self.help.as_ref().map(|help| Box::new(help) as _)
    }

    fn source_code(&self) -> Option<&dyn miette::SourceCode> {
        self.span.as_ref().map(|span| &*span.source as _)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        let span = self.span.as_ref()?;
        Some(Box::new(std::iter::once(LabeledSpan::underline(span.start..span.end))))
    }

    fn related(&self) -> Option<Box<dyn Iterator<Item = &dyn miette::Diagnostic> + '_>> {
        Some(Box::new(self.trace.iter().map(|fault| fault as _)))
    }
}

/// Everything that stopped a run: one fault or several.
#[derive(Debug, Clone)]
pub struct Error {
    faults: Vec<Fault>,
}

impl Error {
    /// The faults in the order found. Each is a [`miette::Diagnostic`].
    pub fn faults(&self) -> &[Fault] {
        &self.faults
    }

    /// The kind of the first fault.
    pub fn kind(&self) -> ErrorKind {
        self.faults[0].kind()
    }

    #[doc(hidden)]
    pub fn new(message: impl Into<String>) -> Self {
        Self { faults: vec![Fault::new(message.into(), None)] }
    }

    #[doc(hidden)]
    pub fn limit(message: impl Into<String>) -> Self {
        Self::new(message).of_kind(ErrorKind::Limit)
    }

    #[doc(hidden)]
    pub fn io(message: impl Into<String>) -> Self {
        Self::new(message).of_kind(ErrorKind::Io)
    }

    /// Gives a kind to the faults that have none, so that a layer can name all its own at its boundary.
    #[doc(hidden)]
    pub fn of_kind(mut self, kind: ErrorKind) -> Self {
        for fault in &mut self.faults {
            fault.kind.get_or_insert(kind);
        }
        self
    }

    /// Gives a place to the faults that have none, so that inner layers need not know about spans.
    #[doc(hidden)]
    pub fn at(mut self, span: &Span) -> Self {
        for fault in &mut self.faults {
            fault.span.get_or_insert_with(|| span.clone());
        }
        self
    }

    #[doc(hidden)]
    pub fn of(fault: Fault) -> Self {
        Self { faults: vec![fault] }
    }

    /// Gives each fault at the first span of a pair the second.
    #[doc(hidden)]
    pub fn moved(mut self, pairs: &[(&Span, &Span)]) -> Self {
        for span in self.faults.iter_mut().filter_map(|fault| fault.span.as_mut()) {
            pairs.iter().find(|pair| pair.0.start == span.start).inspect(|pair| *span = pair.1.clone());
        }
        self
    }

    #[doc(hidden)]
    pub fn help(mut self, help: impl Into<String>) -> Self {
        if let Some(fault) = self.faults.last_mut() {
            fault.help = Some(help.into());
        }
        self
    }

    /// Adds "did you mean" when one of the candidates is close to what was written.
    #[doc(hidden)]
    pub fn suggest<'a>(self, written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        match closest(written, candidates) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    /// Records a call that led to the faults.
    #[doc(hidden)]
    pub fn called_from(mut self, message: impl Into<String>, span: &Span) -> Self {
        let call = Fault::new(message.into(), Some(span.clone()));
        for fault in &mut self.faults {
            fault.trace.push(call.clone());
        }
        self
    }

    /// Drops repeated faults and those past the limit, and puts the rest in the order of their places in the source.
    #[doc(hidden)]
    pub fn tidy(self) -> Self {
        let place = |fault: &Fault| fault.span.as_ref().map(|span| (span.source.name().to_owned(), span.start));
        let mut faults: Vec<Fault> = Vec::new();
        for fault in self.faults {
            let is_repeat = faults.iter().any(|kept| kept.message == fault.message && place(kept) == place(&fault));
            if !is_repeat && faults.len() < crate::limits::ERRORS {
                faults.push(fault);
            }
        }
        faults.sort_by_cached_key(|fault| place(fault.trace.last().unwrap_or(fault)));
        Self { faults }
    }

    /// All of `errors` as one, or `Ok` when there are none.
    #[doc(hidden)]
    pub fn gather(errors: impl IntoIterator<Item = Error>) -> Result<()> {
        let faults: Vec<Fault> = errors.into_iter().flat_map(|error| error.faults).collect();
        if faults.is_empty() { Ok(()) } else { Err(Self { faults }) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, fault) in self.faults.iter().enumerate() {
            write!(f, "{}{}", if index > 0 { "\n" } else { "" }, fault.message)?;
            if let Some(help) = &fault.help {
                write!(f, " ({help})")?;
            }
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// The candidate that `written` is most likely a misspelling of.
pub fn closest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = written.to_lowercase();
    let length = written.chars().count();
    let allowed = length.div_ceil(3).clamp(1, 4);
    candidates
        .into_iter()
        .filter(|name| length <= 200 && name.chars().count().abs_diff(length) <= allowed)
        .map(|name| (strsim::osa_distance(&written, &name.to_lowercase()), name))
        // Changing most of a word makes another word rather than mending a slip.
        .filter(|&(distance, name)| {
            distance <= allowed
                && distance < length
                && (distance < 2 || 2 * distance <= name.chars().count().min(length))
        })
        .min_by_key(|&(distance, _)| distance)
        .map(|(_, name)| name)
}

/// A warning or a note.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Message {
    /// A stable kebab-case name for the kind of message.
    pub code: &'static str,
    /// What happened and what to do, in plain words.
    pub message: String,
}

/// Collects warnings and notes in order, dropping exact repeats.
///
/// Parallel tasks each fill their own log and are [absorbed](Self::absorb) in a fixed order, so that the output does
/// not depend on the number of threads.
#[derive(Debug, Default)]
pub struct Log {
    warnings: Mutex<Vec<Message>>,
    notes: Mutex<Vec<Message>>,
}

impl Log {
    pub fn warn(&self, code: &'static str, message: impl Into<String>) {
        push_new(&self.warnings, Message { code, message: message.into() });
    }

    pub fn note(&self, code: &'static str, message: impl Into<String>) {
        push_new(&self.notes, Message { code, message: message.into() });
    }

    pub fn absorb(&self, other: &Log) {
        other.warnings().into_iter().for_each(|message| push_new(&self.warnings, message));
        other.notes().into_iter().for_each(|message| push_new(&self.notes, message));
    }

    pub fn warnings(&self) -> Vec<Message> {
        lock(&self.warnings).clone()
    }

    pub fn notes(&self) -> Vec<Message> {
        lock(&self.notes).clone()
    }
}

fn push_new(list: &Mutex<Vec<Message>>, message: Message) {
    let mut list = lock(list);
    if !list.contains(&message) {
        list.push(message);
    }
}
