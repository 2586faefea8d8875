//! Tables from files and frames (`read`), and files that appear whole or not at all (`write`).

pub mod read;
pub mod write;
