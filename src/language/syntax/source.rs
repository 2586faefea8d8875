//! Reads the text of a model file.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// The text of a model file in UTF-8, UTF-16 or Windows-1252, without its byte-order mark.
pub(crate) fn read_source(path: &Path) -> Result<String> {
    let name = path.display();
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes))
        .map_err(|error| Error::io(format!("cannot read {name}: {error}")))?;
    check_size(&name.to_string(), bytes.len())?;
    decode(&bytes).ok_or_else(|| {
        Error::new(format!("{name} is not a text file"))
            .help("a model file is plain text, and names its table in `data`")
    })
}

pub(super) fn check_size(name: &str, bytes: usize) -> Result<()> {
    if bytes <= limits::SOURCE_BYTES {
        return Ok(());
    }
    let message = format!("{name} passes the limit of {} MiB for a model file", limits::SOURCE_BYTES >> 20);
    Err(Error::limit(message).help("a model file names its table in `data`, and a large network in `load`"))
}

fn decode(bytes: &[u8]) -> Option<String> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| match bytes {
        [1..=255, 0, ..] => (UTF_16LE, 0),
        [0, 1..=255, ..] => (UTF_16BE, 0),
        _ if std::str::from_utf8(bytes).is_ok() => (UTF_8, 0),
        _ => (WINDOWS_1252, 0),
    });
    let text = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..])?;
    (!text.contains('\0')).then(|| text.into_owned())
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn common_encodings_give_the_same_text() {
        let text = "target größe";
        let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
        let marked = [[b"\xEF\xBB\xBF", text.as_bytes()].concat(), [b"\xFF\xFE", &little[..]].concat()];
        for bytes in marked.into_iter().chain([little, big, b"target gr\xF6\xDFe".to_vec()]) {
            assert_eq!(decode(&bytes).as_deref(), Some(text));
        }
    }

    #[test]
    fn binary_files_are_refused() {
        assert_eq!(decode(b"PK\x03\x04\x00\x00"), None);
    }
}
