//! Boosted tables in SQL. Thousands of nested `CASE`s would overwhelm a planner, so the tables are data.
//!
//! A row's codes are joined into one text, its key. Each different key is crossed with the list of tables, finds its
//! cell in each, and adds up the digits there.

use std::collections::BTreeMap;

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_engine::boosted::{Cut, Table};
use bnql_engine::log_odds::scorecard::{BoostedPoints, Scorecard};

use super::cells::StateTests;
use super::dialect::{Dialect, double};
use super::{TABLE, joined};

/// A value is written in four digits, as this plus a whole number of units.
const ZERO: f64 = 5000.0;

/// The common table expressions that end in `bnql_rows`, which has the rows of `from` with their `bnql_key`, and
/// `bnql_sums`, which has for each key `k` the log odds `s1`, `s2`, … of each later class against the first.
pub fn with_sums(
    card: &Scorecard,
    columns: &BTreeMap<usize, StateTests>,
    from: &str,
    dialect: Dialect,
) -> Result<String> {
    let later = 1..card.target.size();
    let (count, limit) =
        (card.boosted.iter().map(|it| it.fit.shares.len() * later.len()).sum::<usize>(), limits::SQL_VALUES);
    if count > limit {
        return Err(Error::limit(format!(
            "the boosted tables hold {count} numbers, past the limit of {limit} for SQL"
        ))
        .help("export `interacting()`, or save the fit to a .bnm file and score with `bnql predict`"));
    }
    let values = |points: &BoostedPoints, table: Table, class: usize| -> Vec<f64> {
        let against_first = |cell: &[f32]| if let [only] = cell { *only } else { cell[class] - cell[0] };
        table.values.chunks(points.fit.outputs()).map(|cell| points.factor * f64::from(against_first(cell))).collect()
    };
    let tables = || {
        card.boosted
            .iter()
            .enumerate()
            .flat_map(|(at, points)| points.fit.tables().map(move |table| (at, points, table)))
    };
    let all = tables().flat_map(|(_, points, table)| later.clone().flat_map(move |class| values(points, table, class)));
    let unit = all.fold(1e-9, |most: f64, value| most.max(value.abs())) / (ZERO - 1.0);
    let depth = card.boosted.iter().map(|points| points.fit.depth).max().unwrap_or(0);

    let (mut places, mut codes, mut lines) = (BTreeMap::new(), Vec::new(), Vec::new());
    for (at, points, table) in tables() {
        let cut = |&Cut { axis, low, high }: &Cut| {
            let place = places.entry((at, axis)).or_insert_with(|| {
                let (feature, own) = &points.axes[axis];
                codes.push(columns[feature].case(
                    &|state| own[state].into(),
                    &|state| format!("'{:03}'", own[state]),
                    "      ",
                ));
                3 * codes.len() - 2
            });
            format!("{place}, '{low:03}', '{high:03}'")
        };
        // A shallower table starts with cuts that never hold.
        let never = std::iter::repeat_n("1, '001', '000'".to_owned(), depth - table.cuts.len());
        let cuts: Vec<String> = never.chain(table.cuts.iter().map(cut)).collect();
        let digits = |class| {
            values(points, table, class)
                .iter()
                .map(|it| format!("{:04}", (ZERO + it / unit).round()))
                .collect::<String>()
        };
        let texts: Vec<String> = later.clone().map(|class| format!("'{}'", digits(class))).collect();
        lines.push(format!(
            "{}({}, {})",
            if dialect == Dialect::Mysql { "ROW" } else { "" },
            cuts.join(", "),
            texts.join(", ")
        ));
    }

    let list = |each: &dyn Fn(usize) -> String| later.clone().map(each).collect::<Vec<_>>().join(", ");
    let cut_names: String = (0..depth).map(|at| format!("at{at}, low{at}, high{at}, ")).collect();
    let bit = |at: usize| {
        format!(
            "\n      + CASE WHEN SUBSTR(k, at{at}, 3) BETWEEN low{at} AND high{at} THEN {} ELSE 0 END",
            4 << (depth - 1 - at)
        )
    };
    let (texts, start) = (list(&|class| format!("v{class}")), (0..depth).map(bit).collect::<String>());
    let whole = if dialect == Dialect::Mysql { "SIGNED" } else { "INTEGER" };
    let sums = list(&|class| {
        format!("{} * SUM(CAST(SUBSTR(v{class}, place, 4) AS {whole}) - {ZERO}) AS s{class}", double(unit))
    });
    let key = match dialect {
        Dialect::Standard => joined(codes, "\n    || "),
        Dialect::Mysql | Dialect::Spark => format!("CONCAT({})", codes.join(",\n    ")),
    };
    // Spark numbers rows only on a single machine, and keeps no order anyway.
    let number = if dialect == Dialect::Spark { "" } else { " ROW_NUMBER() OVER () AS bnql_row," };
    let lines = lines.join(",\n  ");
    Ok(format!(
        "WITH bnql_tables ({cut_names}{texts}) AS (VALUES\n  {lines}\n),\n\
         bnql_rows AS (\n  SELECT {TABLE}.*,{number}\n    {key} AS bnql_key\n{from}\n),\n\
         bnql_sums AS (\n  SELECT k, {sums}\n  FROM (\n    SELECT k, {texts}, 1{start} AS place\n    \
         FROM (SELECT DISTINCT bnql_key AS k FROM bnql_rows) bnql_keys CROSS JOIN bnql_tables\n  ) bnql_cells\n  GROUP BY k\n)\n"
    ))
}
