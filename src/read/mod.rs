//! Files to tables.
//!
//! `cells` turns any format of text or workbook into batches of cells. `columns` numbers each column's distinct texts,
//! so that cleaning and parsing happen once for each, and then decides what the column is. Typed `frames` skip the
//! text. `table` gathers the columns for training, and `stream` codes new rows under a fit's variables.

mod cells;
mod columns;
mod frames;
mod open;
#[cfg(feature = "parquet")]
mod parquet;
mod schema;
mod stream;
mod table;
#[cfg(test)]
pub(crate) mod tests;
mod verbatim;

pub(crate) use cells::decode;
pub(crate) use schema::{Origin, Schema};
pub(crate) use stream::Stream;
pub(crate) use verbatim::Verbatim;
