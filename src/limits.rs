//! Every size limit, in one place. `docs/limits.md` lists them for users.

/// Depth of brackets, blocks and operators in a source file.
pub const NESTING: usize = 100;
/// Bytes in one source file.
pub const SOURCE_BYTES: usize = 16 << 20;
/// Steps that the evaluation of one file may take.
pub const EVALUATION_STEPS: u64 = 50_000_000;
/// Depth of calls and expressions in progress, through all the families involved.
pub const EVALUATION_DEPTH: usize = 1_000;
/// Items of one list, with those of the lists and models inside it.
pub const LIST_ITEMS: usize = 1_000_000;
/// Errors reported for one model file.
pub const ERRORS: usize = 20;
/// States of one variable.
pub const STATES: usize = 10_000;
/// Cells of one conditional probability table.
pub const TABLE_CELLS: usize = 10_000_000;
/// Cells of all the tables of one network.
pub const NETWORK_CELLS: usize = 50_000_000;
/// Cells of all the factors in one exact inference.
pub const FACTOR_CELLS: usize = 100_000_000;
/// Free parameters that are sampled or optimised together.
pub const PARAMETERS: usize = 1_000_000;
/// Draws of one posterior.
pub const DRAWS: usize = 1_000_000;
/// Chains of one posterior.
pub const CHAINS: usize = 1_000;
/// Folds, repeats or row orders of one query.
pub const REPETITIONS: usize = 100_000;
/// Draws times table cells, which are held in memory.
pub const DRAW_CELLS: usize = 400_000_000;
/// State labels in a listing of a network's tables: each cell has its own and one for each parent.
pub const LISTED_LABELS: usize = 20_000_000;
/// Cells that `simulate` may return without `to`.
pub const SIMULATED_CELLS: u64 = 10_000_000;
/// Bytes that a compressed file may expand to.
pub const DECOMPRESSED_BYTES: u64 = 64 << 30;
/// Bytes that a workbook may expand to. A sheet is held in memory, unlike a text file.
pub const WORKBOOK_BYTES: u64 = 2 << 30;
/// Bytes in one row of a table.
pub const ROW_BYTES: usize = 64 << 20;
/// Columns of a table.
pub const COLUMNS: usize = 200_000;
/// Rows of a table that is held in memory, before counts are multiplied out.
pub const ROWS: usize = 4_000_000_000;
/// The sum of a table's counts. Up to here, floating point counts exactly.
pub const TOTAL_COUNT: u64 = 1 << 53;
/// Folds times rows, since each fold lists its rows.
pub const FOLD_ROWS: usize = 1_000_000_000;
/// Bytes in one BIF file.
pub const BIF_BYTES: usize = 1 << 30;
/// Rows times variables, for the prequential score of a table whose holes call for particles.
pub const PARTICLE_CELLS: u64 = 200_000_000;
/// Held-out probabilities that one cross-validation keeps: rows times classes, repeats, models, fits and sizes.
pub const HELD_OUT_CELLS: usize = 1_000_000_000;
