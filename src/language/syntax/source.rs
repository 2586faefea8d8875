//! Reads the text of a model file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_files::text::{self, Declared};

/// The text of a model file, without its byte-order mark.
pub(crate) fn read_source(path: &Path) -> Result<String> {
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::io(format!("cannot read {name}: {error}")))?;
    check_size(&name, bytes.len())?;
    let advice = "a model file is plain text, best saved as UTF-8, and names its table in `data`";
    text::decode(&bytes, &name, Declared::Nothing, advice)
}

pub(super) fn check_size(name: &str, bytes: usize) -> Result<()> {
    if bytes <= limits::SOURCE_BYTES {
        return Ok(());
    }
    let message = format!("{name} passes the limit of {} MiB for a model file", limits::SOURCE_BYTES >> 20);
    Err(Error::limit(message).help("a model file names its table in `data`, and a large network in `load`"))
}
