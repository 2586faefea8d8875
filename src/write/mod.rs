//! Files that results are written to.

mod csv;
mod guard;
#[cfg(test)]
mod tests;
mod whole;

pub(crate) use self::csv::CsvFile;
pub use self::csv::write_csv_cell;
pub(crate) use guard::{needs_guard, unguard};
pub(crate) use whole::WholeFile;
pub use whole::discard_unfinished_files;
