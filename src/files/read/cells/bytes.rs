//! A file as bytes in an ASCII-compatible encoding: decompressed, and converted from UTF-16.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use bnql_base::diagnostic::Error;
use bnql_base::limits;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

pub type Input = Box<dyn Read + Send>;

pub fn read_error(name: &str, error: &io::Error) -> Error {
    Error::io(match error.kind() {
        io::ErrorKind::NotFound => format!("cannot read {name}: there is no such file"),
        io::ErrorKind::IsADirectory => format!("cannot read {name}: it is a folder"),
        io::ErrorKind::UnexpectedEof => format!("cannot read {name}: the compressed file is cut short"),
        _ => format!("cannot read {name}: {error}"),
    })
}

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

/// Converts the input to UTF-8 if its encoding is declared or evident, and returns that encoding.
pub fn transcode(
    mut input: Input,
    declared: Option<&'static Encoding>,
) -> io::Result<(Input, Option<&'static Encoding>)> {
    let head = peek(&mut input, 1024)?;
    let mark = Encoding::for_bom(&head);
    input.read_exact(&mut [0; 3][..mark.map_or(0, |(_, length)| length)])?;
    let encoding = mark.map(|(encoding, _)| encoding).or(declared).or_else(|| unmarked_utf16(&head));
    if encoding.is_some_and(|encoding| encoding != UTF_8) {
        input = Box::new(DecodeReaderBytesBuilder::new().encoding(encoding).build(input));
    }
    Ok((input, encoding))
}

/// Delimiters and digits have a zero byte in UTF-16, always on the same side.
fn unmarked_utf16(head: &[u8]) -> Option<&'static Encoding> {
    let zeros = |side: usize| head.iter().skip(side).step_by(2).filter(|&&byte| byte == 0).count();
    let leans = |side: usize| zeros(side) > head.len() / 16 && zeros(side) > 8 * zeros(1 - side);
    [UTF_16BE, UTF_16LE].into_iter().enumerate().find(|&(side, _)| leans(side)).map(|(_, encoding)| encoding)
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
