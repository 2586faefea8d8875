//! A file as a stream of bytes, decompressed if it is gzipped.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use bnql_base::limits;
use flate2::read::MultiGzDecoder;

pub type Input = Box<dyn Read + Send>;

/// The first bytes of the input, which stays at its start.
pub fn peek(input: &mut Input, bytes: usize) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    input.by_ref().take(bytes as u64).read_to_end(&mut head)?;
    let rest = std::mem::replace(input, Box::new(io::empty()));
    *input = Box::new(Cursor::new(head.clone()).chain(rest));
    Ok(head)
}

/// Whether what is read from the path is gone.
pub fn is_pipe(path: &Path) -> bool {
    #[cfg(unix)]
    let is_pipe = |kind: std::fs::FileType| std::os::unix::fs::FileTypeExt::is_fifo(&kind);
    #[cfg(not(unix))]
    let is_pipe = |_| false;
    path.metadata().is_ok_and(|metadata| is_pipe(metadata.file_type()))
}

/// Opens a file, and says whether it is compressed.
pub fn open(path: &Path) -> io::Result<(Input, bool)> {
    let mut input: Input = Box::new(File::open(path)?);
    if peek(&mut input, 2)? == [0x1f, 0x8b] {
        return Ok((Box::new(Limited::new(MultiGzDecoder::new(input), limits::DECOMPRESSED_BYTES)), true));
    }
    Ok((input, false))
}

/// Fails once more than `limit` bytes have come.
pub struct Limited<R> {
    inner: R,
    limit: u64,
    seen: u64,
}

impl<R> Limited<R> {
    pub fn new(inner: R, limit: u64) -> Self {
        Self { inner, limit, seen: 0 }
    }
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.seen += count as u64;
        if self.seen > self.limit {
            return Err(io::Error::other(format!("it expands past the limit of {} bytes", self.limit)));
        }
        Ok(count)
    }
}
