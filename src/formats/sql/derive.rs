//! Derived columns in SQL. As in bnql, a truth is 0 or 1, and whatever is no finite number is NULL.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use bnql_base::wording::quote;
use bnql_model::data::formula::{Derived, Formula, Operation, Type};
use bnql_model::data::number::{self, Decimal};
use bnql_model::data::{ColumnMarkers, Markers, TRUTHS};
use unicode_normalization::is_nfd;

use super::TABLE;
use super::cells::{INVISIBLE, SPACES};
use super::dialect::{Dialect, double};

pub(super) struct Deriver<'a> {
    pub markers: &'a Markers,
    pub dialect: Dialect,
}

impl Deriver<'_> {
    pub fn column(&self, derived: &Derived) -> Result<String> {
        let refuse = |why: &str| {
            Error::new(format!("SQL cannot derive the column {}: {why}", quote(&derived.name)))
                .help("work that column out in the database, and fit on a table that has it; or save to a .bnm file")
        };
        let value = self.value(&derived.formula).map_err(refuse)?;
        let value = if derived.gives == Type::Truth {
            format!("CASE {value} WHEN 1 THEN 'true' WHEN 0 THEN 'false' END")
        } else {
            value
        };
        Ok(format!("{value} AS {}", self.dialect.identifier(&derived.name)))
    }

    /// The condition that stops the query at a cell that cannot be read.
    pub fn check(&self, name: &str, read_as: Type) -> String {
        let (text, is_missing) = (self.text(name), self.is_missing(name, read_as));
        let is_sound = match read_as {
            Type::Label | Type::Date => format!("{} = {text}", self.dialect.trim(&text, INVISIBLE)),
            Type::Number => self.dialect.is_number(&text),
            Type::Truth => format!("{} IS NOT NULL", self.cell(name, read_as)),
        };
        self.dialect.fail_if(
            &format!("NOT ({is_missing} OR {is_sound})"),
            &format!("column {name} has a cell that cannot be read safely"),
        )
    }

    fn text(&self, name: &str) -> String {
        format!("TRIM({})", self.dialect.as_text(&format!("{TABLE}.{}", self.dialect.identifier(name))))
    }

    fn is_missing(&self, name: &str, read_as: Type) -> String {
        let (text, markers) = (self.text(name), ColumnMarkers::of(self.markers, name));
        let nans = ["nan", "-nan", "NaN"].into_iter().filter(|_| read_as != Type::Truth);
        let marks: Vec<String> = markers
            .texts()
            .iter()
            .map(String::as_str)
            .chain(nans)
            .chain([""])
            .map(|it| self.dialect.string(it))
            .collect();
        let numbers: Vec<String> =
            markers.texts().iter().filter_map(|it| number::parse(it, Decimal::Point)).map(double).collect();
        let by_value = match numbers.is_empty() {
            true => String::new(),
            false => format!(
                " OR CASE WHEN {} THEN {} IN ({}) ELSE 1 = 0 END",
                self.dialect.is_number(&text),
                self.dialect.as_double(&text),
                numbers.join(", ")
            ),
        };
        format!("{text} IS NULL OR {text} IN ({}){by_value}", marks.join(", "))
    }

    fn cell(&self, name: &str, read_as: Type) -> String {
        let (text, is_missing) = (self.text(name), self.is_missing(name, read_as));
        let words = |side: usize| TRUTHS.map(|pair| format!("'{}'", pair[side])).join(", ") + &format!(", '{side}.0'");
        match read_as {
            Type::Number | Type::Date => {
                // By way of its text, a number in single precision is the decimal that it prints as. One that was
                // widened has many digits, and lies within a rounding of that decimal.
                let value = self.dialect.as_double(&text);
                let scale = format!("POWER({}, 6 - FLOOR(LOG10(ABS({value}))))", self.dialect.as_double("10"));
                let short = format!("ROUND({value} * {scale}) / {scale}");
                let restored = format!("CASE WHEN ABS({short} / {value} - 1) < 6e-8 THEN {short} ELSE {value} END");
                format!(
                    "CASE WHEN {is_missing} THEN NULL WHEN LENGTH({text}) > 13 AND ABS({value}) BETWEEN 1e-9 AND 1e6 THEN {restored} ELSE {value} END"
                )
            }
            Type::Truth => format!(
                "CASE WHEN {is_missing} THEN NULL WHEN LOWER({text}) IN ({}) THEN 0 WHEN LOWER({text}) IN ({}) THEN 1 END",
                words(0),
                words(1)
            ),
            Type::Label => {
                let plain = |text: String, space: &char| {
                    format!("REPLACE({text}, {}, ' ')", self.dialect.string(&space.to_string()))
                };
                format!("CASE WHEN NOT ({is_missing}) THEN {} END", SPACES.iter().fold(text, plain))
            }
        }
    }

    /// The error is the reason why there is no such expression.
    fn value(&self, formula: &Formula) -> Result<String, &'static str> {
        let (operation, operands) = match formula {
            Formula::Cell(_, Type::Date) => return Err("it reads dates, on which databases differ"),
            Formula::Cell(name, read_as) => return Ok(self.cell(name, *read_as)),
            Formula::Number(number) => return Ok(self.dialect.as_double(&double(*number))),
            Formula::Label(label) => return Ok(self.dialect.string(label)),
            Formula::Apply(operation, operands) => (*operation, operands),
        };
        // A database prints numbers, truths and accents in its own way.
        let is_doubtful = |label: &str| {
            number::parse(label, Decimal::Point).is_some()
                || !is_nfd(label)
                || TRUTHS[0].contains(&&*label.to_lowercase())
        };
        let is_unsafe = |other: &Formula| match other {
            Formula::Label(label) => is_doubtful(label),
            other => matches!(other, Formula::Cell(_, Type::Label)),
        };
        if operation == Operation::In
            && matches!(operands[0], Formula::Cell(_, Type::Label))
            && operands[1..].iter().any(is_unsafe)
        {
            return Err(
                "it compares cells as text, with another column or with a label that a database may spell in another way",
            );
        }
        let all: Vec<String> = operands.iter().map(|operand| self.value(operand)).collect::<Result<_, _>>()?;
        let (a, b) = (&all[0], all.get(1).map_or("", String::as_str));
        let truth = |test: String| format!("CASE {test} WHEN TRUE THEN 1 WHEN FALSE THEN 0 END");
        let text = match operation {
            Operation::If => format!("CASE {b} WHEN 1 THEN {a} WHEN 0 THEN {} END", all[2]),
            Operation::Not => format!("(1 - {a})"),
            Operation::IsMissing => truth(format!("({a} IS NULL)")),
            Operation::In if b.is_empty() => truth(format!("({a} <> {a})")),
            Operation::In => truth(format!("({a} IN ({}))", all[1..].join(", "))),
            Operation::Less => truth(format!("({a} < {b})")),
            Operation::AtMost => truth(format!("({a} <= {b})")),
            Operation::Add => format!("({a} + {b})"),
            Operation::Subtract => format!("({a} - {b})"),
            Operation::Multiply => format!("({a} * {b})"),
            Operation::Divide => format!("({} / NULLIF({b}, 0))", self.dialect.as_double(a)),
            Operation::Remainder => format!("({a} - {b} * FLOOR({} / NULLIF({b}, 0)))", self.dialect.as_double(a)),
            Operation::Power if matches!(operands[1], Formula::Number(power) if power >= 0.0 && power.fract() == 0.0) =>
            {
                format!("POWER({a}, {b})")
            }
            Operation::Power => format!(
                "CASE WHEN CASE SIGN({a}) WHEN 1 THEN 1 = 1 WHEN 0 THEN {b} >= 0 ELSE {b} = FLOOR({b}) END THEN POWER({a}, {b}) END"
            ),
            Operation::Min => format!("CASE ({a} < {b}) WHEN TRUE THEN {a} WHEN FALSE THEN {b} END"),
            Operation::Max => format!("CASE ({a} < {b}) WHEN TRUE THEN {b} WHEN FALSE THEN {a} END"),
            Operation::Log => format!("CASE WHEN {a} > 0 THEN LN({a}) END"),
            Operation::Exp => format!("CASE WHEN {a} < -700 THEN 0 WHEN {a} < 709.78 THEN EXP({a}) END"),
            Operation::Sqrt => format!("CASE WHEN {a} >= 0 THEN SQRT({a}) END"),
            Operation::Abs => format!("ABS({a})"),
            Operation::Year | Operation::Month | Operation::Weekday => {
                return Err("it reads dates, on which databases differ");
            }
        };
        if text.len() > limits::SQL_FORMULA_BYTES { Err("its expression would be too long") } else { Ok(text) }
    }
}
