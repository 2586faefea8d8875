//! The formats in which other programs keep a network and its tables.
//!
//! Each parser gives the same declarations, from which one builder makes a checked network. On the way out, a name that
//! a format or its readers would refuse is written in a plain form. The original, and the cut points of a binned
//! variable, go into properties that only these readers use.

mod bif;
mod declared;
mod export;
mod hugin;
pub mod names;
mod table;
#[cfg(test)]
mod tests;
mod xdsl;
mod xml;
mod xmlbif;

use std::borrow::Cow;
use std::io::Read;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, ErrorKind, Log, Result, Source};
use bnql_base::limits;
use bnql_files::text;
use bnql_model::ir::Network;
use flate2::read::MultiGzDecoder;

use self::export::Export;
use self::names::Spelling;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum NetworkFormat {
    Bif,
    Hugin,
    Xdsl,
    XmlBif,
}

impl NetworkFormat {
    /// The extensions as messages list them.
    pub const EXTENSIONS: &str = ".bif, .net, .xdsl or .xmlbif";

    /// `extension` is in lower case.
    pub fn of(extension: &str) -> Option<Self> {
        match extension {
            "bif" => Some(Self::Bif),
            "net" => Some(Self::Hugin),
            "xdsl" => Some(Self::Xdsl),
            "xml" | "xmlbif" | "bifxml" => Some(Self::XmlBif),
            _ => None,
        }
    }

    /// A network with known tables and no target. The bytes may be gzipped. `name` is for messages.
    pub fn read(self, name: &str, bytes: &[u8]) -> Result<Network> {
        let read = || {
            let source = decode(name, bytes)?;
            let root;
            let declared = match self {
                Self::Bif => bif::parse(&source)?,
                Self::Hugin => hugin::parse(&source)?,
                Self::Xdsl | Self::XmlBif => {
                    root = xml::parse(&source)?;
                    match &*root.tag {
                        "smile" => xdsl::read(&root)?,
                        "bif" => xmlbif::read(&root)?,
                        _ => return Err(root.error("this XML is neither XMLBIF nor GeNIe's XDSL")),
                    }
                }
            };
            declared::network(&source, declared)
        };
        read().map_err(|error| error.of_kind(ErrorKind::Format))
    }

    /// `tables` holds each node's probabilities.
    pub fn write(self, title: &str, network: &Network, tables: &[Vec<f64>], log: &Log) -> String {
        // A network that was given whole, perhaps as BIF, goes back out under the names that it came with.
        let is_given = (0..tables.len()).all(|node| network.is_known(node));
        let spellings = match self {
            Self::Bif if is_given => (Spelling::Words, Spelling::Words),
            Self::Bif => (Spelling::Identifiers, Spelling::Integers),
            Self::Hugin => (Spelling::Code, Spelling::Text),
            Self::Xdsl => (Spelling::Code, Spelling::Code),
            Self::XmlBif => (Spelling::Text, Spelling::Text),
        };
        let export = Export::new(title, network, tables, spellings);
        if let Some(change) = export.first_change() {
            let message = format!(
                "some names are written in a form that other programs accept, such as {change}; `load` restores them"
            );
            log.note("bif-names", message);
        }
        match self {
            Self::Bif => bif::write(&export),
            Self::Hugin => hugin::write(&export),
            Self::Xdsl => xdsl::write(&export, log),
            Self::XmlBif => xmlbif::write(&export),
        }
    }
}

/// Unpacks the bytes if they are gzipped, and decodes them.
fn decode(name: &str, bytes: &[u8]) -> Result<Arc<Source>> {
    let mut bytes = Cow::Borrowed(bytes);
    if bytes.starts_with(&[0x1f, 0x8b]) {
        let mut unpacked = Vec::new();
        let read = MultiGzDecoder::new(&bytes[..]).take(limits::NETWORK_BYTES as u64 + 1).read_to_end(&mut unpacked);
        read.map_err(|_| Error::new(format!("cannot read {name}: the compressed file is damaged or cut short")))?;
        bytes = unpacked.into();
    }
    if bytes.len() > limits::NETWORK_BYTES {
        return Err(Error::limit(format!(
            "{name} passes the limit of {} bytes for a network file",
            limits::NETWORK_BYTES
        )));
    }
    let advice = "save it as UTF-8; in XML, the `encoding` of the first line must be the one that the file is in";
    let text = text::decode(&bytes, name, xml::declared_encoding(name, &bytes)?, advice)?;
    // Text that was copied from a web page is indented with no-break spaces.
    Ok(Arc::new(Source::new(name, text.replace('\u{a0}', " "))))
}
