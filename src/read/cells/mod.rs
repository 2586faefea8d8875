//! Any supported format as a header and batches of rows of one width.

mod arff;
mod batch;
pub mod bytes;
mod delimited;
mod detect;
mod footer;
mod header;
mod layout;
mod lines;
mod options;
mod reader;
mod source;
mod subheader;
mod workbook;

pub use batch::Batch;
pub use options::Options;
pub use reader::Reader;
#[cfg(feature = "parquet")]
pub use source::column_name;
pub use source::{CellSource, decode};
