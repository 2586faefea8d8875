//! What differs between database engines: how text and names are written, casts, and how to make a query fail.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::wording::quote;
use bnql_model::data::number;

/// The SQL of a family of engines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Dialect {
    /// PostgreSQL, DuckDB and SQLite.
    Standard,
    /// MySQL, from 8.0.17.
    Mysql,
    /// Spark SQL.
    Spark,
}

const DIGITS: &str = "0123456789";
const PLAIN_NUMBER: &str = "^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$";

impl std::str::FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "standard" => Ok(Self::Standard),
            "mysql" => Ok(Self::Mysql),
            "spark" => Ok(Self::Spark),
            _ => Err(Error::new(format!("`dialect` is `standard`, `mysql` or `spark`, not {}", quote(name)))
                .help("`standard` is for PostgreSQL, DuckDB and SQLite")),
        }
    }
}

impl Dialect {
    pub(super) fn engines(self) -> &'static str {
        match self {
            Self::Standard => "PostgreSQL, DuckDB and SQLite",
            Self::Mysql => "MySQL",
            Self::Spark => "Spark",
        }
    }

    pub(super) fn identifier(self, name: &str) -> String {
        let mark = if self == Self::Standard { "\"" } else { "`" };
        format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)))
    }

    /// What an escape means in MySQL and Spark depends on their settings, so any doubtful text is written as bytes.
    pub(super) fn string(self, text: &str) -> String {
        let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte) && !b"'\"`\\$;".contains(&byte));
        let bytes = || text.bytes().map(|byte| format!("{byte:02X}")).collect::<String>();
        match self {
            Self::Mysql if !is_plain => format!("_utf8mb4 X'{}'", bytes()),
            Self::Spark if !is_plain => format!("CAST(X'{}' AS STRING)", bytes()),
            _ => format!("'{}'", text.replace('\'', "''")),
        }
    }

    /// MySQL would otherwise take `e` for `é`. Neither it nor Spark can parse the standard form, which is as well,
    /// since they would misread that dialect's strings.
    pub(super) fn as_text(self, cell: &str) -> String {
        match self {
            Self::Standard => format!("CAST({cell} AS VARCHAR)"),
            Self::Mysql => format!("CAST({cell} AS CHAR CHARACTER SET utf8mb4) COLLATE utf8mb4_0900_bin"),
            Self::Spark => format!("CAST({cell} AS STRING)"),
        }
    }

    pub(super) fn as_double(self, value: &str) -> String {
        format!("CAST({value} AS {})", if self == Self::Standard { "DOUBLE PRECISION" } else { "DOUBLE" })
    }

    /// Whether a text is digits with at most a sign, a point and an exponent. SQLite has no regular expressions.
    pub(super) fn is_number(self, text: &str) -> String {
        if self != Self::Standard {
            return format!("{text} REGEXP '{PLAIN_NUMBER}'");
        }
        let unsigned = format!("REPLACE(REPLACE(LOWER({text}), 'e-', 'e'), 'e+', 'e')");
        let rest = ["+-", DIGITS, ".", DIGITS].iter().fold(unsigned, |rest, set| format!("LTRIM({rest}, '{set}')"));
        format!(
            "(RTRIM({rest}, '{DIGITS}') IN ('', 'e') AND RTRIM({text}, '.') <> RTRIM({text}, '.{DIGITS}') AND LOWER(LTRIM({text}, '+-.')) NOT LIKE 'e%')"
        )
    }

    /// A text without any of these characters at its ends.
    pub(super) fn trim(self, text: &str, characters: &str) -> String {
        match self {
            Self::Standard => format!("TRIM({text}, {})", self.string(characters)),
            Self::Spark => format!("BTRIM({text}, {})", self.string(characters)),
            Self::Mysql => {
                let class: String = characters.chars().map(|c| format!("\\x{{{:x}}}", u32::from(c))).collect();
                format!("REGEXP_REPLACE({text}, {}, '')", self.string(&format!("^[{class}]+|[{class}]+\\z")))
            }
        }
    }

    /// A condition that holds unless `fault` does, and then stops the query. An overflow is the one error that SQLite,
    /// DuckDB, PostgreSQL and MySQL can all be made to raise for a single row.
    pub(super) fn fail_if(self, fault: &str, message: &str) -> String {
        match self {
            Self::Spark => format!("CASE WHEN {fault} THEN RAISE_ERROR({}) ELSE 0 END = 0", self.string(message)),
            _ => format!("ABS(CASE WHEN {fault} THEN -9223372036854775807 - 1 ELSE 0 END) = 0"),
        }
    }
}

/// With an exponent, since a plain decimal is an exact number to SQL and would compare differently.
pub fn double(value: f64) -> String {
    let text = number::show(value);
    if text.contains('e') { text } else { text + "e0" }
}
