//! Tables in memory: coded columns, selections of rows, bins, counts and folds.
//!
//! A `Table` holds a code for each cell. `Rows` is a selection of its rows, and answers what the engine asks: a
//! column's variable, counts, folds, and `Block`s of states. Nothing here knows of files; `read` makes tables of them.

pub(crate) mod bins;
mod block;
pub(crate) mod byte_search;
mod cache;
pub(crate) mod calendar;
pub(crate) mod coder;
mod coding;
pub(crate) mod column;
mod counts;
mod folds;
pub(crate) mod frame;
mod groups;
mod markers;
pub(crate) mod matching;
mod mdl;
pub(crate) mod number;
mod periods;
mod places;
mod rows;
mod split;
mod states;
mod summary;
mod table;
#[cfg(test)]
mod tests;
pub(crate) mod text;
mod times;
pub(crate) mod unseen;
mod variables;

pub(crate) use bins::Binning;
pub(crate) use block::{Block, MISSING};
pub use column::ColumnRole;
pub(crate) use folds::Folds;
pub use frame::{Frame, Series};
pub(crate) use markers::{ColumnMarkers, DEFAULT_MARKERS, Markers};
pub(crate) use matching::Expected;
pub(crate) use places::{LineIndex, Places};
pub(crate) use rows::Rows;
pub(crate) use states::{StateFinder, find_state};
pub use summary::{ColumnSummary, TableSummary};
pub(crate) use table::Table;
