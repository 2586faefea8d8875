//! Opens a table, wherever it is.

use std::io;
use std::path::Path;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_model::data::{Frame, Places};

use super::Origin;
use super::cells::bytes::{self, Input};
use super::cells::{Options, Reader};
use crate::text::read_error;

pub enum Opened {
    Cells(Box<Reader>),
    Typed(Frames),
}

pub fn open(origin: &Origin, options: &Options, log: &Log) -> Result<Opened> {
    let path = match origin {
        Origin::File(path) => path,
        Origin::Memory { header, rows } => return Ok(Opened::Cells(Reader::in_memory(header, rows, options)?.into())),
        Origin::Frame(frame) => return Ok(Opened::Typed(Frames::in_memory(frame.clone()))),
    };
    let (name, is_pipe) = (path.display().to_string(), bytes::is_pipe(path));
    let failed = |error| read_error(&name, &error);
    #[cfg(feature = "parquet")]
    if path.is_dir() {
        return super::parquet::open_folder(path, options, log).map(Opened::Typed);
    }
    if is_pipe && !options.pipes.claim(path) {
        return Err(Error::new(format!("{name} is a pipe, which can be read only once, but this run needs it again"))
            .help("save the table to a file first"));
    }
    let (mut input, is_compressed) = bytes::open(path).map_err(failed)?;
    match &bytes::peek(&mut input, 4).map_err(failed)?[..] {
        [] if is_pipe => Err(Error::new(format!("{name} is a pipe with nothing in it"))
            .help("a pipe can be read only once; to read a table again, save it to a file")),
        b"PARE" if is_parquet(&mut input).map_err(failed)? => {
            Err(Error::new(format!("{name} is an encrypted Parquet file, which cannot be read"))
                .help("write it again without encryption"))
        }
        b"PAR1" if is_parquet(&mut input).map_err(failed)? => {
            open_parquet(path, input, is_compressed, &name, options, log).map(Opened::Typed)
        }
        _ => Ok(Opened::Cells(Reader::open(input, &name, is_compressed, options, log)?.into())),
    }
}

/// A text header may also start with `PAR1`, but only in Parquet does a control code follow.
fn is_parquet(input: &mut Input) -> io::Result<bool> {
    Ok(bytes::peek(input, 16)?.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()))
}

#[cfg(feature = "parquet")]
fn open_parquet(
    path: &Path,
    mut input: Input,
    is_compressed: bool,
    name: &str,
    options: &Options,
    log: &Log,
) -> Result<Frames> {
    // A Parquet file has its index at the end, so a pipe or a gzipped file is first copied to a temporary file.
    let mut copy = || tempfile::tempfile().and_then(|mut file| io::copy(&mut input, &mut file).map(|_| file));
    let file = if is_compressed || !path.is_file() { copy() } else { std::fs::File::open(path) };
    super::parquet::open(file.map_err(|error| read_error(name, &error))?, name, options, log)
}

#[cfg(not(feature = "parquet"))]
fn open_parquet(_: &Path, _: Input, _: bool, name: &str, _: &Options, _: &Log) -> Result<Frames> {
    Err(Error::new(format!("{name} is a Parquet file, which this build of bnql does not read"))
        .help("hand it over as a data frame, or turn on the crate's feature `parquet`"))
}

/// Gives the next rows, about as many as are asked for, or `None` at the end.
pub type NextFrame = Box<dyn FnMut(usize) -> Result<Option<Arc<Frame>>> + Send>;

pub struct Frames {
    pub places: Places,
    /// The format in words.
    pub format: String,
    pub names: Vec<String>,
    /// A file holds whatever was exported, identifiers and all, where a program hands over the columns that it means.
    pub is_file: bool,
    pub next: NextFrame,
}

impl Frames {
    pub fn in_memory(frame: Arc<Frame>) -> Self {
        let (names, mut frame) = (frame.names.clone(), Some(frame));
        let places = Places { name: Frame::NAME.into(), unit: "row" };
        Self { places, format: "in memory".into(), names, is_file: false, next: Box::new(move |_| Ok(frame.take())) }
    }

    /// The first frame comes even if it has no rows. Asking for `usize::MAX` rows gives the whole table.
    pub fn next(&mut self, rows: usize) -> Result<Option<Arc<Frame>>> {
        (self.next)(rows)
    }
}
