//! Saved fits.
#![allow(unused_variables)]
use crate::{diagnostic::Result, fit::Fit};

/// `name` is for messages.
pub(crate) fn read(name: &str, bytes: &[u8]) -> Result<Fit> {
    todo!()
}
