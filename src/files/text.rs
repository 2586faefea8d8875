//! Bytes to text, for tables, model files and network files.
//!
//! A byte-order mark decides the encoding, then a declaration, then `chardetng`. `encoding_rs` decodes, and a byte that
//! it rejects is an error.

use std::io::{self, Read};

use bnql_base::diagnostic::{Error, Result};
use bnql_base::wording::quote;
use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
pub use encoding_rs::Encoding;
use encoding_rs::{DecoderResult, UTF_8, WINDOWS_1252};

/// The detector sees this many bytes, from the first that is not ASCII.
const WINDOW: usize = 1 << 14;
/// A Western domain makes the detector keep to Windows-1252 unless the text is clearly in another script.
const DOMAIN: &[u8] = b"fr";

/// What is said about the encoding of some bytes.
#[derive(Clone, Copy)]
pub enum Declared {
    Nothing,
    As(&'static Encoding),
    /// The encoding is that of a related file, so text that the detector finds to be UTF-8 is read as that.
    AsOrUtf8(&'static Encoding),
}

/// The encoding that a web browser knows by this name.
pub fn encoding_named(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::new(format!("unknown encoding {}", quote(label)))
            .help("some known ones are utf-8, utf-16le, latin1, windows-1250, windows-1251, macintosh and shift_jis")
    })
}

/// The text of a whole file, without its byte-order mark. `advice` is the help for bytes that are not text.
pub fn decode(bytes: &[u8], name: &str, declared: Declared, advice: &'static str) -> Result<String> {
    let (mut decoder, mut text) = (Decoder::new(bytes, name, declared, advice), Vec::new());
    decoder.append(&mut text, bytes.len() + 1, 0)?;
    Ok(String::from_utf8(text).expect("the decoder writes whole characters"))
}

/// Turns a stream into UTF-8, a piece at a time.
pub(crate) struct Decoder<R> {
    input: R,
    pub name: String,
    declared: Declared,
    advice: &'static str,
    /// There is none while all has been ASCII, which needs no decoding and gives the detector no evidence.
    chosen: Option<encoding_rs::Decoder>,
    started: bool,
    pub ended: bool,
}

impl<R: Read> Decoder<R> {
    pub fn new(input: R, name: &str, declared: Declared, advice: &'static str) -> Self {
        Self { input, name: name.into(), declared, advice, chosen: None, started: false, ended: false }
    }

    /// The encoding of what has been read so far.
    pub fn encoding(&self) -> &'static Encoding {
        self.chosen.as_ref().map_or(UTF_8, encoding_rs::Decoder::encoding)
    }

    /// Adds about `wanted` bytes of the input to `text`, above which the file has `lines_above` lines.
    pub fn append(&mut self, text: &mut Vec<u8>, wanted: usize, lines_above: u64) -> Result<()> {
        let (start, is_first) = (text.len(), !std::mem::replace(&mut self.started, true));
        self.read(text, wanted)?;
        if is_first {
            self.chosen = match (Encoding::for_bom(&text[start..]), self.declared) {
                (Some((marked, _)), _) => Some(marked.new_decoder_with_bom_removal()),
                (_, Declared::As(encoding)) => Some(encoding.new_decoder_without_bom_handling()),
                _ => None,
            };
        }
        if self.chosen.is_none() && !text[start..].is_ascii() {
            self.read(text, WINDOW)?;
            self.chosen = Some(self.detect(&text[start..]).new_decoder_without_bom_handling());
        }
        let mut outcome = DecoderResult::InputEmpty;
        if let Some(decoder) = &mut self.chosen {
            let room = decoder.max_utf8_buffer_length_without_replacement(text.len() - start);
            let mut piece = String::with_capacity(room.expect("a piece is far smaller than the address space"));
            (outcome, _) = decoder.decode_to_string_without_replacement(&text[start..], &mut piece, self.ended);
            text.truncate(start);
            text.extend_from_slice(piece.as_bytes());
        }
        let cause = if is_first && text.iter().take(1024).any(|&byte| byte == 0) {
            " is not a text file, or is UTF-16 without a byte-order mark: it holds NUL bytes".into()
        } else if outcome != DecoderResult::InputEmpty {
            let ends = |end| memchr::memchr_iter(end, text).count() as u64;
            let line = lines_above + ends(b'\n').max(ends(b'\r')) + 1;
            format!(", line {line}: the text is not valid {}", self.encoding().name())
        } else {
            return Ok(());
        };
        Err(Error::new(format!("{}{cause}", self.name)).help(self.advice))
    }

    fn read(&mut self, bytes: &mut Vec<u8>, wanted: usize) -> Result<()> {
        if !self.ended {
            let count = self.input.by_ref().take(wanted as u64).read_to_end(bytes);
            self.ended = count.map_err(|error| read_error(&self.name, &error))? < wanted;
        }
        Ok(())
    }

    fn detect(&self, bytes: &[u8]) -> &'static Encoding {
        let end = bytes.len().min(Encoding::ascii_valid_up_to(bytes) + WINDOW);
        let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
        detector.feed(&bytes[..end], self.ended && end == bytes.len());
        match (detector.guess(Some(DOMAIN), Utf8Detection::Allow), self.declared) {
            (guess, _) if guess == UTF_8 => guess,
            (_, Declared::AsOrUtf8(declared)) => declared,
            (guess, _) if guess.is_single_byte() => guess,
            // The detector takes `µg/l` for Big5, and a column of `20°` for Shift_JIS.
            _ => WINDOWS_1252,
        }
    }
}

pub(crate) fn read_error(name: &str, error: &io::Error) -> Error {
    Error::io(match error.kind() {
        io::ErrorKind::NotFound => format!("cannot read {name}: there is no such file"),
        io::ErrorKind::IsADirectory => format!("cannot read {name}: it is a folder"),
        io::ErrorKind::UnexpectedEof => format!("cannot read {name}: the compressed file is cut short"),
        _ => format!("cannot read {name}: {error}"),
    })
}
