//! Work shared between queries.

/// Not to be shared between parallel tasks: give each fold a fresh one, which also frees its draws afterwards.
#[derive(Default)]
pub(crate) struct Cache {}
