//! Any supported format as a header and batches of rows of one width.

mod arff;
mod batch;
pub mod bytes;
mod delimited;
mod detect;
mod header;
mod layout;
mod options;
mod reader;
mod source;
mod workbook;

pub use self::batch::Batch;
pub use self::options::Options;
pub use self::reader::Reader;
#[cfg(feature = "parquet")]
pub use self::source::column_name;
pub use self::source::{CellSource, cell_text};
