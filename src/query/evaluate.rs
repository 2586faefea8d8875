//! The `evaluate` query.
#![allow(unused_variables)]
use super::context::Context;
use crate::{diagnostic::Result, lang::Script, results::Answer};

pub(super) fn run(context: Context, script: &Script, index: usize) -> Result<Answer> {
    todo!()
}
