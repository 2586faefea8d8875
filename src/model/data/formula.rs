//! Expressions over the cells of one row, which derived columns and filters are.

use std::fmt;

/// What a formula gives, or how it reads a cell.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Number,
    Truth,
    Label,
    /// Days since 1970.
    Date,
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Number => "a number",
            Self::Truth => "true or false",
            Self::Label => "a label",
            Self::Date => "a date",
        })
    }
}

/// It reads only the table's own columns: any derived column that it uses is written out in it.
#[derive(Debug, Clone, PartialEq)]
pub enum Formula {
    /// A truth is 0 or 1.
    Number(f64),
    Label(String),
    Cell(String, Type),
    Apply(Operation, Vec<Formula>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Operation {
    /// The value, the condition and the alternative. `and` and `or` are written with it too.
    If,
    Not,
    IsMissing,
    /// Whether the first operand equals any of the others.
    In,
    Less,
    AtMost,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Power,
    Min,
    Max,
    Log,
    Exp,
    Sqrt,
    Abs,
    Year,
    Month,
    Weekday,
}

impl Operation {
    /// The fewest and the most operands.
    pub fn operands(self) -> (usize, usize) {
        use Operation::*;
        match self {
            If => (3, 3),
            In => (1, usize::MAX),
            Less | AtMost | Add | Subtract | Multiply | Divide | Remainder | Power | Min | Max => (2, 2),
            Not | IsMissing | Log | Exp | Sqrt | Abs | Year | Month | Weekday => (1, 1),
        }
    }
}

impl Formula {
    /// Every part, each after its operands.
    pub fn parts(&self) -> Vec<&Self> {
        let operands = if let Self::Apply(_, operands) = self { &operands[..] } else { &[] };
        operands.iter().flat_map(Self::parts).chain([self]).collect()
    }

    /// The columns that it reads, each once for each way of reading it.
    pub fn cells(&self) -> Vec<(&str, Type)> {
        let mut cells = Vec::new();
        for part in self.parts() {
            if let Self::Cell(name, read_as) = part
                && !cells.contains(&(name.as_str(), *read_as))
            {
                cells.push((name.as_str(), *read_as));
            }
        }
        cells
    }
}

/// A column that is worked out from others.
#[derive(Debug, Clone, PartialEq)]
pub struct Derived {
    pub name: String,
    pub formula: Formula,
    pub gives: Type,
    /// The columns of dates whose training rows showed whether the day comes before the month, and whether it does.
    pub day_first: Vec<(String, bool)>,
}
