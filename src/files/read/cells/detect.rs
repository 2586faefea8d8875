//! Recognises a file's format by its contents, whatever its name.

use std::io::Read;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::limits;
use bnql_base::wording::quote;

use super::arff::{Arff, Attribute, is_arff};
use super::batch::Records;
use super::bytes::{self, Input, Limited};
use super::delimited::{Delimited, Lines, SPACES};
use super::layout;
use super::options::Options;
use super::source::Format;
use super::workbook::Sheet;
use crate::text::read_error;

/// A file whose format is known.
pub struct Detected {
    pub records: Box<dyn Records>,
    pub format: Format,
    /// The columns, where the format declares them apart from the rows.
    pub attributes: Option<Vec<Attribute>>,
}

pub fn detect(mut input: Input, name: &str, compressed: bool, options: &Options, log: &Log) -> Result<Detected> {
    let failed = |error| read_error(name, &error);
    let mut detected = match &bytes::peek(&mut input, 4).map_err(failed)?[..] {
        b"PK\x03\x04" => {
            let mut bytes = Vec::new();
            Limited::new(input, limits::WORKBOOK_BYTES).read_to_end(&mut bytes).map_err(failed)?;
            let sheet = Sheet::open(&bytes, name, options, log)?;
            let format = Format {
                description: format!("xlsx, sheet {}", sheet.name),
                is_grid: true,
                stores_numbers: sheet.has_fractions,
                ..Format::default()
            };
            Detected { records: Box::new(sheet), format, attributes: None }
        }
        b"\xd0\xcf\x11\xe0" => {
            let message = format!("{name} is an old .xls workbook, or one with a password");
            return Err(Error::new(message).help("save it as .xlsx without a password, or as CSV"));
        }
        _ if options.sheet.is_some() => {
            return Err(Error::new(format!("{name} is not a workbook, so it has no sheets")).help("remove `sheet`"));
        }
        _ => open_text(input, name, options)?,
    };
    if compressed {
        detected.format.description += ", gzip";
    }
    Ok(detected)
}

fn open_text(input: Input, name: &str, options: &Options) -> Result<Detected> {
    let mut lines = Lines::new(input, name, options.encoding);
    let mut sample = lines.sample(1 << 17)?;
    if memchr::memchr2_iter(b'\n', b'\r', &sample).count() < 20 {
        sample = lines.sample(1 << 22)?;
    }
    let mut format = Format::default();
    let (records, attributes): (Box<dyn Records>, _) = if is_arff(&sample) {
        (format.description, format.stores_numbers) = ("ARFF".into(), true);
        let (arff, attributes) = Arff::open(lines)?;
        (Box::new(arff), Some(attributes))
    } else {
        let announced = announced_delimiter(&sample);
        if announced.is_some() {
            lines.next()?;
        }
        let delimiter = options.delimiter.map(delimiter_byte).transpose()?.or(announced);
        let delimiter = delimiter.unwrap_or_else(|| layout::find_delimiter(&sample, &options.expected));
        format.semicolons = delimiter == b';';
        format.description = describe(delimiter);
        (Box::new(Delimited::new(lines, delimiter)), None)
    };
    Ok(Detected { records, format, attributes })
}

/// Excel's first line, `sep=;`.
fn announced_delimiter(sample: &[u8]) -> Option<u8> {
    let line = sample.split(|byte| matches!(byte, b'\n' | b'\r')).next()?;
    let (start, rest) = line.strip_prefix(b"\"").unwrap_or(line).split_at_checked(4)?;
    let (&delimiter, padding) = rest.split_first()?;
    let is_alone = padding.iter().all(|byte| *byte == delimiter || b"\" ".contains(byte));
    (start.eq_ignore_ascii_case(b"sep=") && is_alone && delimiter.is_ascii()).then_some(delimiter)
}

fn delimiter_byte(delimiter: char) -> Result<u8> {
    if delimiter.is_ascii() && !matches!(delimiter, '"' | '\n' | '\r') {
        return Ok(delimiter as u8);
    }
    Err(Error::new(format!("{} cannot be a delimiter", quote(&delimiter.to_string())))
        .help("use one ASCII character other than a quote or a line end"))
}

fn describe(delimiter: u8) -> String {
    match delimiter {
        b',' => "CSV, comma".into(),
        b';' => "CSV, semicolon".into(),
        b'|' => "CSV, pipe".into(),
        b'\t' => "TSV".into(),
        SPACES => "text, spaces".into(),
        other => format!("CSV, delimiter {}", other.escape_ascii()),
    }
}
