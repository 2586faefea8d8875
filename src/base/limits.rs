//! Every size limit, in one place. `docs/limits.md` lists them for users.

/// Depth of brackets, blocks and operators in a source file, and of elements in an XML file.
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
/// A prior's pseudo-count or a table's strength, and its inverse. Others would overflow, or vanish in rounding.
pub const PSEUDO_COUNT: u64 = 1_000_000_000_000;
/// States of one variable.
pub const STATES: usize = 10_000;
/// Cells of one conditional probability table.
pub const TABLE_CELLS: usize = 10_000_000;
/// Cells of all the tables of one network.
pub const NETWORK_CELLS: usize = 50_000_000;
/// Variables of one term of a logistic table.
pub const TERM_VARIABLES: usize = 8;
/// Cells of one such term.
pub const TERM_CELLS: usize = 65_536;
/// Distinct rows times classes, for a logistic table with more than two. A row counts once for each way to fill its
/// missing cells.
pub const LOGISTIC_SITES: usize = 50_000_000;
/// Cuts of one boosted table.
pub const TABLE_DEPTH: usize = 8;
/// Members of a stack, and its inner folds.
pub const STACK_MEMBERS: usize = 100;
pub const INNER_FOLDS: usize = 20;
/// Variables of a network whose graphs are averaged by `explore`.
pub const EXPLORED_VARIABLES: usize = 128;
/// Notes that `show` prints from the bodies of one file.
pub const SHOWN_NOTES: usize = 200;
/// Parts of the expression of a `column` or a `filter`, with the columns that it uses written out.
pub const FORMULA_PARTS: usize = 1_000;
/// Bytes of one such expression in SQL.
pub const SQL_FORMULA_BYTES: usize = 100_000;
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
/// Distinct texts of a column. At this many it is judged, so that identifiers and measurements keep no text.
pub const SPELLINGS: usize = 50_000;
/// Columns of a table.
pub const COLUMNS: usize = 200_000;
/// Rows of a table that is held in memory, before counts are multiplied out.
pub const ROWS: usize = 4_000_000_000;
/// The sum of a table's counts. Up to here, floating point counts exactly.
pub const TOTAL_COUNT: u64 = 1 << 53;
/// Folds times rows, since each fold lists its rows.
pub const FOLD_ROWS: usize = 1_000_000_000;
/// Bytes in one network file, once it is unpacked.
pub const NETWORK_BYTES: usize = 1 << 30;
/// Elements and attributes of one XML file.
pub const XML_ITEMS: usize = 5_000_000;
/// Combinations of states in one joint distribution.
pub const COMBINATIONS: usize = 100_000;
/// Rows times variables, for the prequential score of a table whose missing cells call for particles.
pub const PARTICLE_CELLS: u64 = 200_000_000;
/// Numbers that one evaluation keeps, 2 GB in all: mainly rows times classes, repeats, models, fits and sizes.
pub const HELD_OUT_CELLS: usize = 250_000_000;
/// States of a `subgroup` column.
pub const SUBGROUPS: usize = 500;
/// Lines of one table of effects.
pub const EFFECTS: usize = 200_000;
/// Interactions that `effects` lists, and the combinations of states that it lists for each.
pub const INTERACTIONS: usize = 20;
pub const INTERACTION_CELLS: usize = 1_200;
/// Points of one scorecard.
pub const POINTS: usize = 1_000_000;
/// Classes of a model saved as SQL, whose length grows with their square.
pub const SQL_CLASSES: usize = 200;
/// Numbers of boosted tables in SQL, each of which takes four bytes.
pub const SQL_VALUES: usize = 8_000_000;

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    /// `16 << 20` or `1_000`.
    fn from_source(value: &str) -> u64 {
        let (base, shift) = value.split_once(" << ").unwrap_or((value, "0"));
        base.replace('_', "").parse::<u64>().unwrap() << shift.parse::<u32>().unwrap()
    }

    /// `16 MiB`, `50 million` or `1,000`.
    fn from_page(value: &str) -> u64 {
        let (number, unit) = value.split_once(' ').unwrap_or((value, ""));
        let units = [("MiB", 1 << 20), ("GiB", 1 << 30), ("million", 10u64.pow(6)), ("billion", 10u64.pow(9))];
        match number {
            "2⁵³" => 1 << 53,
            "10¹²" => 10u64.pow(12),
            _ => {
                number.replace(',', "").parse::<u64>().unwrap()
                    * units.iter().find(|it| it.0 == unit).map_or(1, |it| it.1)
            }
        }
    }

    #[test]
    fn the_manual_gives_every_limit_with_its_value() {
        let constant = |line: &'static str| {
            let (name, rest) = line.strip_prefix("pub const ")?.split_once(':')?;
            Some((name, from_source(rest.split_once("= ")?.1.strip_suffix(';')?)))
        };
        let row = |line: &'static str| {
            let (name, rest) = line.strip_prefix("| `")?.split_once("` | ")?;
            Some((name, from_page(rest.split_once(" |")?.0)))
        };
        let source: BTreeMap<_, _> = include_str!("limits.rs").lines().filter_map(constant).collect();
        let page: BTreeMap<_, _> = include_str!("../../docs/limits.md").lines().filter_map(row).collect();
        assert!(source.contains_key("NESTING"));
        assert_eq!(page, source);
    }
}
