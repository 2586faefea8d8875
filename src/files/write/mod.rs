//! Files that results are written to.

#[cfg(test)]
mod tests;

use std::fs::{self, File};
use std::io::Seek;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use bnql_base::diagnostic::{Error, Result};
use bnql_base::parallel::lock;
use bnql_model::data::DEFAULT_MARKERS;
use bnql_model::data::number::{self, Decimal};
use tempfile::TempPath;

/// Appends a name or a label as [`CsvFile::text`] writes it.
pub fn write_csv_cell(cell: &str, row: &mut Vec<u8>) {
    push_cell(row, cell, needs_guard(cell));
}

fn push_cell(row: &mut Vec<u8>, cell: &str, guarded: bool) {
    // Other delimiters are quoted too, or a spreadsheet that splits on them could find a formula inside the cell.
    let quoted = cell.bytes().any(|byte| matches!(byte, b',' | b'"' | b'\n' | b'\r' | b';' | b'\t' | b'|'));
    row.extend(quoted.then_some(b'"'));
    row.extend(guarded.then_some(b'\''));
    if quoted {
        row.extend_from_slice(cell.replace('"', "\"\"").as_bytes());
        row.push(b'"');
    } else {
        row.extend_from_slice(cell.as_bytes());
    }
}

/// A CSV `WholeFile` whose text cells cannot run as formulas and read back unchanged.
pub struct CsvFile {
    file: WholeFile,
    /// The row so far, with a comma after each cell.
    row: Vec<u8>,
}

impl From<WholeFile> for CsvFile {
    fn from(file: WholeFile) -> Self {
        Self { file, row: Vec::new() }
    }
}

impl CsvFile {
    pub fn create(path: &Path) -> Result<CsvFile> {
        WholeFile::create(path).map(Self::from)
    }

    /// A name or a label. One that looks like a formula or a missing marker goes behind an apostrophe.
    pub fn text(&mut self, cell: &str) {
        self.push(cell, needs_guard(cell));
    }

    /// A cell carried over from another table, in which a missing marker stays one.
    pub fn copy(&mut self, cell: &str) {
        self.push(cell, is_formula(cell));
    }

    fn push(&mut self, cell: &str, guarded: bool) {
        push_cell(&mut self.row, cell, guarded);
        self.row.push(b',');
    }

    /// The shortest text that reads back as the same number. One that is not finite is an empty cell.
    pub fn number(&mut self, cell: f64) {
        if cell.is_finite() {
            let mut buffer = zmij::Buffer::new();
            let text = buffer.format_finite(cell);
            self.row.extend_from_slice(text.strip_suffix(".0").unwrap_or(text).as_bytes());
        }
        self.row.push(b',');
    }

    pub fn count(&mut self, cell: u32) {
        match char::from_digit(cell, 10) {
            Some(digit) => self.row.extend([digit as u8, b',']),
            None => self.number(cell.into()),
        }
    }

    pub fn end_row(&mut self) -> Result<()> {
        self.row.pop();
        self.row.push(b'\n');
        let written = self.file.write(&self.row);
        self.row.clear();
        written
    }

    pub fn finish(self) -> Result<()> {
        self.file.finish()
    }
}

/// Whether a spreadsheet would run the text. Numbers and bare signs are harmless.
fn is_formula(text: &str) -> bool {
    let start = text.trim_start();
    let signed = start.starts_with(['+', '-'])
        && !start.bytes().all(|byte| matches!(byte, b'+' | b'-'))
        && !start[1..].bytes().all(|byte| byte.is_ascii_digit())
        && number::parse(start, Decimal::Point).is_none();
    signed || start.starts_with(['=', '@']) || text.starts_with(['\t', '\r'])
}

/// Whether a label must be written behind an apostrophe to stay text and to read back as itself.
pub fn needs_guard(label: &str) -> bool {
    let bare = label.trim_start_matches('\'');
    is_formula(bare) || DEFAULT_MARKERS.contains(&bare)
}

/// The label that a cell stands for: without the apostrophe, if that is a guard.
pub fn unguard(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|label| needs_guard(label)).unwrap_or(cell)
}

/// The temporary files being written. It is global because a signal handler has to reach it.
static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    lock(&UNFINISHED)
}

/// Removes the temporary files of every result that is still being written, for a Ctrl-C handler.
pub fn discard_unfinished_files() {
    for path in unfinished().drain(..) {
        // The process is about to end, and could do nothing about a failure.
        let _ = fs::remove_file(path);
    }
}

/// A file that appears whole on `finish`, or not at all.
pub struct WholeFile {
    path: PathBuf,
    file: BufWriter<File>,
    /// The temporary file and the one it will replace; `None` for a device or a pipe, which is written directly.
    swap: Option<(TempPath, PathBuf)>,
    /// Whether the temporary file is copied into the old one, whose owner or group it could not take.
    copies: bool,
}

impl WholeFile {
    /// Puts the file in place with this text.
    pub fn fill(mut self, text: &str) -> Result<()> {
        self.write(text.as_bytes())?;
        self.finish()
    }

    pub fn create(path: &Path) -> Result<WholeFile> {
        Self::open(path).map_err(|error| write_error(path, &error))
    }

    fn open(path: &Path) -> io::Result<WholeFile> {
        let whole = |file, swap| WholeFile {
            path: path.into(),
            file: BufWriter::with_capacity(1 << 16, file),
            swap,
            copies: false,
        };
        let existing = fs::metadata(path).ok();
        if let Some(stream) = existing.as_ref().and_then(standard_stream) {
            return Ok(whole(stream, None));
        }
        // A descriptor that the shell opened is written to, whatever file lies behind it.
        let is_descriptor = path.starts_with("/dev/fd") || path.starts_with("/proc/self/fd");
        if existing.as_ref().is_some_and(|existing| is_descriptor || !existing.is_file()) {
            return Ok(whole(File::options().append(true).open(path)?, None));
        }
        // A symbolic link stays, and the file behind it is replaced.
        let destination = fs::canonicalize(path).unwrap_or_else(|_| path.into());
        let folder = destination.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut unfinished = unfinished();
        // Opening it here gives the permissions of any new file, where `tempfile` would make it private.
        let temporary =
            tempfile::Builder::new().prefix(".bnql-").suffix(".part").make_in(folder, |path| File::create_new(path))?;
        let (file, temporary) = temporary.into_parts();
        let mut copies = false;
        if let Some(existing) = existing {
            if existing.permissions().readonly() {
                return Err(io::ErrorKind::PermissionDenied.into());
            }
            // Renaming asks only the folder's permission, so the file's is asked here.
            File::options().write(true).open(&destination)?;
            copies = take_owner(&file, &existing).is_err();
            file.set_permissions(existing.permissions())?;
        }
        unfinished.push(temporary.to_path_buf());
        let mut whole = whole(file, Some((temporary, destination)));
        whole.copies = copies;
        Ok(whole)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(|error| write_error(&self.path, &error))
    }

    pub fn finish(mut self) -> Result<()> {
        self.commit().map_err(|error| write_error(&self.path, &error))
    }

    fn commit(&mut self) -> io::Result<()> {
        self.file.flush()?;
        if let Some((temporary, destination)) = &mut self.swap {
            // Some file systems report a full disk only now.
            self.file.get_ref().sync_data()?;
            if self.copies {
                let mut old = File::options().write(true).truncate(true).open(destination)?;
                self.file.rewind()?;
                return io::copy(self.file.get_mut(), &mut old).and_then(|_| old.sync_data());
            }
            fs::rename(&*temporary, destination)?;
            temporary.disable_cleanup(true);
        }
        Ok(())
    }
}

impl Drop for WholeFile {
    fn drop(&mut self) {
        if let Some((temporary, _)) = self.swap.take() {
            let mut unfinished = unfinished();
            unfinished.retain(|path| *path != *temporary);
            drop(temporary);
        }
    }
}

/// Standard output or error, if that is the file. Sharing its descriptor keeps what `>>` or an earlier write put there.
#[cfg(unix)]
fn standard_stream(file: &fs::Metadata) -> Option<File> {
    use std::os::fd::AsFd;
    use std::os::unix::fs::MetadataExt;

    let streams = [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    let is_same = |other: fs::Metadata| (other.dev(), other.ino()) == (file.dev(), file.ino());
    streams.into_iter().flatten().map(File::from).find(|stream| stream.metadata().is_ok_and(is_same))
}

#[cfg(not(unix))]
fn standard_stream(_: &fs::Metadata) -> Option<File> {
    None
}

#[cfg(unix)]
fn take_owner(file: &File, of: &fs::Metadata) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};
    let own = file.metadata()?;
    if (own.uid(), own.gid()) == (of.uid(), of.gid()) { Ok(()) } else { fchown(file, Some(of.uid()), Some(of.gid())) }
}

#[cfg(not(unix))]
fn take_owner(_: &File, _: &fs::Metadata) -> io::Result<()> {
    Ok(())
}

fn write_error(path: &Path, error: &io::Error) -> Error {
    let cause = match error.kind() {
        io::ErrorKind::NotFound => "its folder does not exist".into(),
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => "the disk is full".into(),
        io::ErrorKind::IsADirectory => "it is a folder".into(),
        io::ErrorKind::PermissionDenied => "permission is denied".into(),
        _ => error.to_string(),
    };
    Error::io(format!("cannot write {}: {cause}", path.display()))
}
