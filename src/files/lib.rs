//! Tables from files and frames (`read`), bytes as text (`text`), and files that appear whole or not at all (`write`).

pub mod read;
pub mod text;
pub mod write;
