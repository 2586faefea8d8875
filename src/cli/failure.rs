//! Why a command failed, and how that is shown.

use std::io;
use std::process::ExitCode;

use bnql::output::numbers;
use bnql::output::terminal::Screen;
use miette::{Diagnostic, GraphicalReportHandler, GraphicalTheme, LabeledSpan, Severity, SourceCode};

use super::console;
use super::excerpt::Excerpt;

/// More faults than anyone mends in one go.
const FAULTS_SHOWN: usize = 50;
/// The columns that miette puts before a line of source or help.
const MARGIN: usize = 10;

pub enum Failure {
    /// Faults in the model or the data.
    Faults(bnql::Error),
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
            |fault: &bnql::Fault| Self::Plain { message: fault.to_string(), help: fault.advice().map(String::from) };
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

impl From<bnql::Error> for Failure {
    fn from(error: bnql::Error) -> Self {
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

fn print_faults(faults: &[bnql::Fault], screen: Screen) {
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
