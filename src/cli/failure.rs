//! Why a command failed, and how that is shown.

use std::io;
use std::process::ExitCode;

use crate::report::numbers;
use crate::report::terminal::Screen;
use bnql_base::escape;
use miette::{
    Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, MietteError, MietteSpanContents, Severity,
    SourceCode, SourceSpan, SpanContents,
};

use super::console;

/// More faults than anyone mends in one go.
const FAULTS_SHOWN: usize = 50;
/// The columns that miette puts before a line of source or help.
const MARGIN: usize = 10;

pub enum Failure {
    /// Faults in the model or the data.
    Faults(crate::Error),
    /// A fault that has no place in a source.
    Plain {
        message: String,
        help: Option<String>,
    },
    Several(Vec<Failure>),
    /// Whoever read the output has seen enough, as `head` does.
    ClosedPipe,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self::Plain { message: message.into(), help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        match self {
            Self::Plain { message, .. } => Self::Plain { message, help: Some(help.into()) },
            other => other,
        }
    }

    /// Drops the places in a source that the user did not write.
    pub fn without_source(self) -> Self {
        let Self::Faults(error) = self else { return self };
        let plain =
            |fault: &crate::Fault| Self::Plain { message: fault.to_string(), help: fault.advice().map(String::from) };
        Self::Several(error.faults().iter().map(plain).collect())
    }

    /// Prints the failure and gives the exit status.
    pub fn report(self) -> ExitCode {
        let screen = console::stderr();
        match self {
            Self::ClosedPipe => return ExitCode::SUCCESS,
            Self::Plain { message, help } => Shown::new(&message, help.as_deref(), screen).print(screen),
            Self::Several(failures) => failures.into_iter().for_each(|failure| _ = failure.report()),
            Self::Faults(error) => print_faults(error.faults(), screen),
        }
        ExitCode::FAILURE
    }
}

impl From<crate::Error> for Failure {
    fn from(error: crate::Error) -> Self {
        Self::Faults(error)
    }
}

/// An error from writing to standard output.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Self::ClosedPipe,
            _ => Self::new(format!("cannot write the results: {error}")),
        }
    }
}

fn print_faults(faults: &[crate::Fault], screen: Screen) {
    for (index, fault) in faults.iter().take(FAULTS_SHOWN).enumerate() {
        if index > 0 {
            console::tell("\n");
        }
        Shown::of(fault, screen).print(screen);
        for call in fault.related().into_iter().flatten() {
            Shown { severity: Severity::Advice, ..Shown::of(call, screen) }.print(screen);
        }
    }
    if faults.len() > FAULTS_SHOWN {
        console::tell(&format!("\n  and {}\n", numbers::counted(faults.len() - FAULTS_SHOWN, "more error")));
    }
}

/// A copy of a diagnostic that is safe for a terminal: it holds no control codes, and is never very long.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Shown {
    message: String,
    help: Option<String>,
    severity: Severity,
    excerpt: Option<Excerpt>,
}

impl Shown {
    fn new(message: &str, help: Option<&str>, screen: Screen) -> Self {
        let text = |text| console::message_text(text, screen, MARGIN);
        Self { message: text(message), help: help.map(text), severity: Severity::Error, excerpt: None }
    }

    fn of(fault: &dyn Diagnostic, screen: Screen) -> Self {
        let help = fault.help().map(|help| help.to_string());
        let excerpt = Excerpt::of(fault, screen.width - MARGIN);
        Self { excerpt, ..Self::new(&fault.to_string(), help.as_deref(), screen) }
    }

    fn print(&self, screen: Screen) {
        let theme = if screen.colour { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
        // miette would break lines at slashes and hyphens, inside file names.
        let handler = GraphicalReportHandler::new_themed(theme).with_wrap_lines(false).with_links(false);
        let mut text = String::new();
        if handler.render_report(&mut text, self).is_err() {
            text = format!("error: {self}\n");
        }
        console::tell(&text);
    }
}

impl Diagnostic for Shown {
    fn severity(&self) -> Option<Severity> {
        Some(self.severity)
    }

    fn help(&self) -> Option<Box<dyn std::fmt::Display + '_>> {
        self.help.as_ref().map(|help| Box::new(help) as _)
    }

    fn source_code(&self) -> Option<&dyn SourceCode> {
        self.excerpt.as_ref().map(|excerpt| excerpt as _)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        Some(Box::new(std::iter::once(LabeledSpan::underline(self.excerpt.as_ref()?.marked))))
    }
}

/// The line on which a fault starts, cut down to the part around the fault.
#[derive(Debug)]
struct Excerpt {
    file: String,
    /// Counted from 0, like `column`.
    line: usize,
    column: usize,
    text: String,
    marked: SourceSpan,
}

impl Excerpt {
    pub fn of(fault: &dyn Diagnostic, width: usize) -> Option<Self> {
        let label = fault.labels()?.next()?;
        let whole = fault.source_code()?.read_span(&(0, 0).into(), 0, usize::MAX).ok()?;
        let source = std::str::from_utf8(whole.data()).ok()?;
        Some(Self::cut(whole.name().unwrap_or_default(), source, label.offset(), label.len(), width))
    }

    fn cut(file: &str, source: &str, offset: usize, length: usize, width: usize) -> Self {
        let (earlier, rest) = source.split_at(source.floor_char_boundary(offset));
        let before = earlier.rsplit(['\n', '\r']).next().unwrap_or_default();
        let rest = rest.split(['\n', '\r']).next().unwrap_or_default();
        let (marked, after) = rest.split_at(rest.floor_char_boundary(length));
        let safe = |part: &str| escape::clean(&part.replace('\t', " ")).into_owned();
        let (start, marked, after) = (safe(before), safe(marked), safe(after));

        let spare = width.saturating_sub(escape::width(&marked) + escape::width(&after));
        let start = escape::clip_start(&start, spare.max(width / 3));
        let marked = escape::clip(&marked, width - escape::width(&start) - usize::from(!after.is_empty()));
        let after = escape::clip(&after, width - escape::width(&start) - escape::width(&marked));
        // At the end of a line, a space gives the mark something to point at.
        let marked = if marked.is_empty() && after.is_empty() { " ".into() } else { marked };
        Self {
            file: escape::clean(file).into_owned(),
            line: earlier.matches('\n').count() + earlier.matches('\r').count() - earlier.matches("\r\n").count(),
            column: before.chars().count(),
            text: format!("{start}{marked}{after}"),
            marked: (start.len(), marked.len()).into(),
        }
    }
}

impl SourceCode for Excerpt {
    fn read_span<'a>(
        &'a self,
        _: &SourceSpan,
        lines_before: usize,
        _: usize,
    ) -> Result<Box<dyn SpanContents<'a> + 'a>, MietteError> {
        // miette asks without context for the place that it names, and with context for the text that it shows.
        let column = if lines_before == 0 { self.column } else { 0 };
        let (text, span) = (self.text.as_bytes(), (0, self.text.len()).into());
        Ok(Box::new(MietteSpanContents::new_named(self.file.clone(), text, span, self.line, column, 1)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(excerpt: &Excerpt) -> &str {
        &excerpt.text[excerpt.marked.offset()..][..excerpt.marked.len()]
    }

    #[test]
    fn a_long_line_is_cut_around_the_fault_and_keeps_its_place() {
        let source = format!("one\r\ntwo\n{}fault{}", "é".repeat(50_000), "b".repeat(50_000));
        let excerpt = Excerpt::cut("a.bn", &source, source.find("fault").unwrap(), 5, 60);
        assert_eq!((excerpt.line, excerpt.column, marked(&excerpt)), (2, 50_000, "fault"));
        assert_eq!(escape::width(&excerpt.text), 60);
    }

    #[test]
    fn every_span_gives_a_safe_excerpt_that_fits() {
        let source = "a\t\u{1b}[31m 日本語の長い名前の列がここにあります\n\nlast";
        for offset in 0..source.len() + 3 {
            for length in [0, 1, 7, 500] {
                let excerpt = Excerpt::cut("a.bn", source, offset, length, 20);
                assert!(escape::width(&excerpt.text) <= 21 && !excerpt.text.contains(char::is_control), "{excerpt:?}");
                assert!(excerpt.text.contains(marked(&excerpt)));
            }
        }
    }
}
