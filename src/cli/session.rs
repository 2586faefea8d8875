//! A checked program, and the means to run it and tell the user about it.

use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use crate::report::json::Json;
use crate::report::numbers::counted;
use crate::report::page::Preview;
use crate::report::sections::Medium;
use crate::report::terminal::Text;
use crate::results::{Answer, Message, PredictedRow, Prediction, Report};
use crate::{Program, Settings, Sink};

use super::args::Manner;
use super::console::{self, Indicator, Messages, Stdout};
use super::failure::Failure;

pub struct Session<'a> {
    pub program: Program,
    pub messages: Messages,
    /// The first rows of each prediction so far.
    pub preview: Preview,
    manner: &'a Manner,
    indicator: Arc<Indicator>,
}

/// Where the results go.
pub enum Output {
    Text(Box<Text<Stdout>>),
    Json(Stdout),
    /// The program writes to standard output itself.
    Silent,
}

impl<'a> Session<'a> {
    /// `label` shows while the program is made.
    pub fn open(
        manner: &'a Manner,
        label: &str,
        make: impl FnOnce() -> crate::Result<Program>,
    ) -> Result<Self, Failure> {
        let indicator = Indicator::start(manner.quiet);
        let program = indicator.during(label, make)?;
        let mut messages = Messages::new(manner.quiet);
        messages.show(&program.notes(), &program.warnings());
        Ok(Self { program, messages, preview: Preview::default(), manner, indicator })
    }

    pub fn medium(&self) -> Medium {
        if self.manner.full { Medium::Full } else { Medium::Brief }
    }

    pub fn text(&self, out: Stdout) -> Box<Text<Stdout>> {
        Box::new(Text::new(out, console::stdout(), self.medium()))
    }

    /// Runs the queries, and prints their results and then their messages.
    pub fn run(&mut self, settings: &Settings, output: Output) -> Result<Report, Failure> {
        let report = match output {
            Output::Text(mut text) => self.relay(settings, &mut *text, console::stdout().terminal)?,
            Output::Silent => self.relay(settings, &mut Discard, false)?,
            Output::Json(out) => {
                let mut json = Json::default();
                let mut report = self.relay(settings, &mut json, false)?;
                let mut out = BufWriter::with_capacity(1 << 16, out);
                json.finish(&mut report, &mut out)?;
                out.flush()?;
                report
            }
        };
        self.messages.show(&report.notes, &report.warnings);
        Ok(report)
    }

    fn relay(&mut self, settings: &Settings, sink: &mut dyn Sink, shares_screen: bool) -> Result<Report, Failure> {
        let Self { program, preview, indicator, messages, .. } = self;
        let mut relay = Relay { preview, sink, messages, indicator, shares_screen, error: None };
        let result = indicator.during("", || program.run_with(settings, &mut relay, Some(indicator.clone())));
        // The fault is then the output's, and not that of the query which happened to be running.
        if let Some(error) = relay.error {
            return Err(error.into());
        }
        Ok(result?)
    }

    pub fn judge(&self) -> Result<(), Failure> {
        match self.messages.warning_count() {
            count @ 1.. if self.manner.strict => {
                Err(Failure::new(format!("{}, which --strict does not allow", counted(count, "warning"))))
            }
            _ => Ok(()),
        }
    }
}

struct Discard;

impl Sink for Discard {}

/// Hands each result to the page and then to the output, and remembers why the output failed.
struct Relay<'a> {
    preview: &'a mut Preview,
    sink: &'a mut dyn Sink,
    messages: &'a mut Messages,
    indicator: &'a Indicator,
    /// Whether the output goes to the same screen as the bar.
    shares_screen: bool,
    error: Option<io::Error>,
}

impl Relay<'_> {
    fn pass(&mut self, mut deliver: impl FnMut(&mut dyn Sink) -> io::Result<()>) -> io::Result<()> {
        deliver(self.preview)?;
        let result = if self.shares_screen { self.indicator.aside(|| deliver(self.sink)) } else { deliver(self.sink) };
        result.map_err(|error| self.error.insert(error).kind().into())
    }
}

impl Sink for Relay<'_> {
    fn answer(&mut self, answer: &Answer) -> io::Result<()> {
        self.pass(|sink| sink.answer(answer))
    }

    fn warnings(&mut self, warnings: &[Message]) {
        self.indicator.aside(|| self.messages.show(&[], warnings));
    }

    fn predicted_rows(&mut self, prediction: &Prediction, rows: &mut Vec<PredictedRow>) -> io::Result<()> {
        self.pass(|sink| sink.predicted_rows(prediction, rows))
    }
}

/// Call it before any other thread starts. Where it fails, a signal still stops the run.
#[cfg(unix)]
pub fn watch() {
    use nix::sys::signal::{SigHandler, SigSet, Signal, raise, signal};

    // `nohup` and background jobs start with some signals ignored, and those must stay so.
    let is_heeded = |&kind: &Signal| {
        // SAFETY: no handler is installed, only the default action and "ignore", and no other thread runs yet.
        unsafe {
            let before = signal(kind, SigHandler::SigDfl);
            !(matches!(before, Ok(SigHandler::SigIgn)) && signal(kind, SigHandler::SigIgn).is_ok())
        }
    };
    let signals: SigSet = [Signal::SIGTERM, Signal::SIGHUP].into_iter().filter(is_heeded).collect();
    let wait = move || {
        let Ok(kind) = signals.wait() else { return };
        bnql_files::write::discard_unfinished_files();
        // Dying of the signal itself gives the status that the sender expects.
        let _ = signals.thread_unblock().and_then(|()| raise(kind));
    };
    if signals.thread_block().is_ok() && std::thread::Builder::new().spawn(wait).is_err() {
        let _ = signals.thread_unblock();
    }
    watch_ctrl_c();
}

#[cfg(not(unix))]
pub fn watch() {
    watch_ctrl_c();
}

fn watch_ctrl_c() {
    /// The status that shells give a command stopped by Ctrl-C.
    const INTERRUPTED: i32 = 130;
    let _ = ctrlc::set_handler(|| {
        bnql_files::write::discard_unfinished_files();
        std::process::exit(INTERRUPTED);
    });
}
