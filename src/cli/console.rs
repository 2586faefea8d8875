//! The standard streams: what they can show, and the messages and the progress bar on standard error.

use std::env;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::Progress;
use crate::report::terminal::Screen;
use crate::results::Message;
use anstyle::{AnsiColor, Style};
use bnql_base::escape;
use bnql_base::parallel::lock;
use indicatif::{ProgressBar, ProgressStyle};
use terminal_size::{Width, terminal_size, terminal_size_of};

/// The width of output that goes to a file or a pipe.
const DEFAULT_WIDTH: usize = 100;
const NARROWEST: usize = 30;

pub fn stdout() -> Screen {
    screen(io::stdout().is_terminal(), || terminal_size().map(|(width, _)| width))
}

pub fn stderr() -> Screen {
    screen(io::stderr().is_terminal(), || terminal_size_of(io::stderr()).map(|(width, _)| width))
}

fn screen(terminal: bool, measure: impl FnOnce() -> Option<Width>) -> Screen {
    let asked = env::var("COLUMNS").ok().and_then(|text| text.parse::<u16>().ok()).filter(|&width| width > 0);
    let width = asked.or_else(|| terminal.then(measure)?.map(|Width(width)| width));
    let no_colour = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    let dumb = env::var_os("TERM").is_some_and(|name| name == "dumb");
    Screen {
        width: width.map_or(DEFAULT_WIDTH, usize::from).max(NARROWEST),
        colour: terminal && !no_colour && !dumb,
        terminal,
    }
}

/// Standard output, which may outlast its reader.
pub struct Stdout {
    /// Whether to go on in silence once the pipe is closed, rather than fail.
    persist: bool,
    closed: bool,
}

impl Stdout {
    pub fn new(persist: bool) -> Self {
        Self { persist, closed: false }
    }
}

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if !self.closed {
            let mut out = io::stdout().lock();
            match out.write_all(bytes).and_then(|()| out.flush()) {
                Err(error) if self.persist && error.kind() == io::ErrorKind::BrokenPipe => self.closed = true,
                result => result?,
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Writes to standard error. If that fails there is nowhere left to say so.
pub fn tell(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// A message made safe, and on a terminal broken between words. In a log it stays on one line, for `grep`.
pub fn message_text(text: &str, screen: Screen, indent: usize) -> String {
    let lines = escape::message(text);
    let width = if screen.terminal { screen.width - indent } else { usize::MAX };
    lines.lines().flat_map(|line| escape::wrap(line, width)).collect::<Vec<_>>().join("\n")
}

/// Prints each warning and note of a run once.
pub struct Messages {
    quiet: bool,
    shown: Vec<Message>,
    warnings: usize,
}

impl Messages {
    pub fn new(quiet: bool) -> Self {
        Self { quiet, shown: Vec::new(), warnings: 0 }
    }

    pub fn show(&mut self, notes: &[Message], warnings: &[Message]) {
        if !self.quiet {
            self.show_new("note", AnsiColor::Cyan.on_default().bold(), notes);
        }
        self.warnings += self.show_new("warning", AnsiColor::Yellow.on_default().bold(), warnings);
    }

    /// Tells of something that is no part of the results.
    pub fn inform(&self, text: &str) {
        if !self.quiet {
            tell(&(message_text(text, stderr(), 0) + "\n"));
        }
    }

    pub fn warning_count(&self) -> usize {
        self.warnings
    }

    fn show_new(&mut self, kind: &str, style: Style, messages: &[Message]) -> usize {
        let new: Vec<Message> = messages.iter().filter(|message| !self.shown.contains(message)).cloned().collect();
        for Message { message, .. } in &new {
            let (screen, indent) = (stderr(), kind.len() + 2);
            let text = message_text(message, screen, indent).replace('\n', &format!("\n{:indent$}", ""));
            tell(&format!("{} {text}\n", screen.paint(style, &format!("{kind}:"))));
        }
        self.shown.extend_from_slice(&new);
        new.len()
    }
}

const PATIENCE: Duration = Duration::from_secs(1);
const LONG_WAIT: Duration = Duration::from_secs(3);
const REDRAW: Duration = Duration::from_millis(100);

const SPINNER: &str = "{spinner} {elapsed:>3} {wide_msg}";
const BAR: &str = "{spinner} {elapsed:>3} {bar:20} {percent:>3}% {wide_msg}";

/// Workers only add to the counters; a thread of its own does the drawing.
#[derive(Default)]
pub struct Indicator {
    planned: AtomicU64,
    done: AtomicU64,
    state: Mutex<State>,
    is_quiet: bool,
}

#[derive(Default)]
struct State {
    label: String,
    /// When the current piece of work began; none while there is no work.
    since: Option<Instant>,
    bar: Option<ProgressBar>,
    /// Early parts of the answer, which are told only if the whole of it keeps the user waiting.
    found: Vec<String>,
}

impl Indicator {
    /// An indicator that draws itself until it is dropped. Only a terminal gets the bar.
    pub fn start(is_quiet: bool) -> Arc<Self> {
        let indicator = Arc::new(Self { is_quiet, ..Self::default() });
        let watched = Arc::downgrade(&indicator);
        if !is_quiet {
            // A run can do without its bar if there is no thread to be had.
            let _ = std::thread::Builder::new().spawn(move || {
                while watched.upgrade().map(|indicator| indicator.draw()).is_some() {
                    std::thread::sleep(REDRAW);
                }
            });
        }
        indicator
    }

    /// Shows `label` while `work` runs.
    pub fn during<T>(&self, label: &str, work: impl FnOnce() -> T) -> T {
        self.query(label);
        let result = work();
        self.clear().since = None;
        result
    }

    /// Takes the bar off the screen while `print` runs.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        let _hidden = self.clear();
        print()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn clear(&self) -> MutexGuard<'_, State> {
        let mut state = self.state();
        state.bar.take().inspect(|bar| bar.finish_and_clear());
        state
    }

    fn draw(&self) {
        let mut state = self.state();
        let Some(waited) = state.since.map(|since| since.elapsed()).filter(|&waited| waited >= PATIENCE) else {
            return;
        };
        if waited >= LONG_WAIT && !state.found.is_empty() {
            state.bar.take().inspect(|bar| bar.finish_and_clear());
            tell(&state.found.drain(..).map(|text| format!("so far: {}\n", escape::clean(&text))).collect::<String>());
        }
        if !io::stderr().is_terminal() {
            return;
        }
        let (label, planned) = (state.label.clone(), self.planned.load(Relaxed));
        let bar = state.bar.get_or_insert_with(|| ProgressBar::no_length().with_elapsed(waited));
        if let Ok(style) = ProgressStyle::with_template(if planned == 0 { SPINNER } else { BAR }) {
            bar.set_style(style);
        }
        bar.set_message(label);
        bar.update(|bar| {
            bar.set_len(planned);
            bar.set_pos(self.done.load(Relaxed).min(planned));
        });
    }
}

impl Progress for Indicator {
    fn query(&self, text: &str) {
        let mut state = self.clear();
        state.label = escape::clip(&escape::clean(text), 200).into_owned();
        state.since = Some(Instant::now());
        state.found.clear();
        self.planned.store(0, Relaxed);
        self.done.store(0, Relaxed);
    }

    fn found(&self, text: &str) {
        self.state().found.extend((!self.is_quiet).then(|| text.into()));
    }

    fn plan(&self, units: u64) {
        self.planned.fetch_add(units, Relaxed);
    }

    fn advance(&self, units: u64) {
        self.done.fetch_add(units, Relaxed);
    }
}
