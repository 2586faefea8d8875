//! The formulas of derived columns, to and from their saved layout.

use bnql_base::limits;
use bnql_model::data::formula::{Derived, Formula, Operation, Type};

use super::Flaw;
use super::layout::{self, Token};

const TYPES: [(Type, &str); 4] =
    [(Type::Number, "number"), (Type::Truth, "truth"), (Type::Label, "label"), (Type::Date, "date")];

#[rustfmt::skip]
const OPERATIONS: [(Operation, &str); 21] = {
    use Operation::*;
    [
        (If, "if"), (Not, "not"), (IsMissing, "is_missing"), (In, "in"), (Less, "<"), (AtMost, "<="), (Add, "+"),
        (Subtract, "-"), (Multiply, "*"), (Divide, "/"), (Remainder, "%"), (Power, "^"), (Min, "min"), (Max, "max"),
        (Log, "log"), (Exp, "exp"), (Sqrt, "sqrt"), (Abs, "abs"), (Year, "year"), (Month, "month"), (Weekday, "weekday"),
    ]
};

fn word<T: PartialEq>(table: &[(T, &str)], wanted: T) -> String {
    table.iter().find(|it| it.0 == wanted).expect("everything has a word").1.into()
}

fn meaning<T: Copy>(table: &[(T, &str)], word: &str) -> Option<T> {
    table.iter().find(|it| it.1 == word).map(|it| it.0)
}

pub(super) fn encode(derived: &Derived) -> layout::Derived {
    let token = |part: &Formula| match part {
        Formula::Number(number) => Token::Number(number.to_string()),
        Formula::Label(label) => Token::Label(label.clone()),
        Formula::Cell(name, read_as) => Token::Cell(name.clone(), word(&TYPES, *read_as)),
        Formula::Apply(operation, operands) => Token::Apply(word(&OPERATIONS, *operation), operands.len()),
    };
    layout::Derived {
        name: derived.name.clone(),
        gives: word(&TYPES, derived.gives),
        formula: derived.formula.parts().into_iter().map(token).collect(),
        day_first: derived.day_first.clone(),
    }
}

pub(super) fn decode(saved: layout::Derived) -> Result<Derived, Flaw> {
    let flaw = format!("the formula of `{}` is not valid", saved.name);
    sound(saved).ok_or(flaw)
}

fn sound(layout::Derived { name, gives, formula, day_first }: layout::Derived) -> Option<Derived> {
    /// Only these may be looked up among the labels.
    fn is_label(formula: &Formula) -> bool {
        match formula {
            Formula::Apply(Operation::If, operands) => is_label(&operands[0]) && is_label(&operands[2]),
            _ => matches!(formula, Formula::Label(_) | Formula::Cell(_, Type::Label)),
        }
    }
    let mut stack = Vec::new();
    for token in Some(formula).filter(|tokens| tokens.len() <= 2 * limits::FORMULA_PARTS)? {
        let part = match token {
            Token::Number(text) => Formula::Number(text.parse().ok().filter(|number: &f64| number.is_finite())?),
            Token::Label(label) => Formula::Label(label),
            Token::Cell(name, read_as) => Formula::Cell(name, meaning(&TYPES, &read_as)?),
            Token::Apply(word, count) => {
                let operation =
                    meaning(&OPERATIONS, &word).filter(|it| (it.operands().0..=it.operands().1).contains(&count))?;
                Formula::Apply(operation, stack.split_off(stack.len().checked_sub(count)?))
            }
        };
        stack.push(part);
    }
    let (gives, formula) = (meaning(&TYPES, &gives)?, stack.pop().filter(|_| stack.is_empty())?);
    (gives != Type::Label || is_label(&formula)).then_some(Derived { name, formula, gives, day_first })
}
