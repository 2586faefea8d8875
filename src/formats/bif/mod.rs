//! The Bayesian interchange format.
//!
//! BIF has no escapes and other readers accept few characters, so a name that they would refuse is written in a plain
//! form. The original, and the cut points of a binned variable, go into `property` lines that only this reader uses.

mod build;
mod lexer;
mod names;
mod parser;
mod write;

use std::sync::Arc;

pub use write::write;

use crate::diagnostic::{Error, Result, Source};
use crate::ir::Network;
use crate::limits;

/// A network with known tables and no target. `name` is for messages.
pub fn read(name: &str, bytes: &[u8]) -> Result<Network> {
    if bytes.len() > limits::BIF_BYTES {
        return Err(Error::new(format!("{name} passes the limit of {} bytes for a BIF file", limits::BIF_BYTES)));
    }
    let text = match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, _)) => encoding.decode(bytes).0,
        None => crate::data::decode(bytes, encoding_rs::WINDOWS_1252),
    };
    let source = Arc::new(Source::new(name, text.into_owned()));
    build::network(&source, parser::parse(&source)?)
}

#[cfg(test)]
mod tests;
