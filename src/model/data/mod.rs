//! Tables in memory: coded columns, selections of rows, bins, counts and folds.
//!
//! A `Table` holds a code for each cell. `Rows` is a selection of its rows, and answers what the engine asks: a
//! column's variable, counts, folds, and `Block`s of states. Nothing here knows of files; `read` makes tables of them.

pub mod bins;
mod block;
pub mod byte_search;
mod coding;
pub mod column;
mod copies;
mod counts;
mod folds;
pub mod formula;
pub mod frame;
mod markers;
pub mod number;
mod positions;
pub mod ranges;
mod rows;
mod states;
mod table;
pub mod text;
pub mod times;
mod variables;

pub use self::bins::Binning;
pub use self::block::{Block, Expected, MISSING, NEW, UNKNOWN, is_state, state_name};
pub use self::column::ColumnRole;
pub use self::copies::Copies;
pub use self::folds::Folds;
pub use self::frame::{Frame, Series};
pub use self::markers::{ColumnMarkers, DEFAULT_MARKERS, Markers};
pub use self::rows::{Rows, kish_unit};
pub use self::states::{StateFinder, TRUTHS, find_nearest_state, find_state, ordinal_values};
pub use self::table::{LineIndex, Places, Table};
pub use self::variables::{ColumnSummary, OtherBins, TableSummary};
