//! The `posterior` query.
#![allow(unused_variables)]
use super::context::Context;
use crate::{diagnostic::Result, lang::{Model, Request, Script}, results::Answer};

pub(super) fn run(context: Context, script: &Script, request: &Request, model: &Model) -> Result<Answer> {
    todo!()
}
