//! A value with its place in the source, and its reading as the kind that is wanted there.

use std::rc::Rc;

use bnql_base::diagnostic::{Error, Result, Span};
use bnql_base::limits;
use bnql_model::ir::Shape;

use super::domain::VariableId;
use super::draft::Factors;
use super::value::{ModelValue, Value};
use super::wording::show_number;

/// A value and the expression that gave it, which is where a value of the wrong kind is reported.
#[derive(Clone)]
pub(super) struct Placed<'a> {
    pub value: Value<'a>,
    pub span: &'a Span,
}

impl<'a> Placed<'a> {
    /// A part of this value, reported at the same place.
    pub fn part(&self, value: &Value<'a>) -> Self {
        Self { value: value.clone(), span: self.span }
    }

    pub fn expected(&self, wanted: &str) -> Error {
        self.holds(wanted, &self.value)
    }

    fn holds(&self, wanted: &str, found: &Value) -> Error {
        let error = Error::new(format!("expected {wanted}, found {}", found.kind())).at(self.span);
        match found {
            Value::Text(_) if wanted.contains("variable") => error.help("a column goes in `backticks`, not in quotes"),
            Value::Variable(_) if wanted == "a list" => error.help("put it in square brackets"),
            Value::Number(_) if wanted.contains("variable") || wanted == "a list" => {
                error.help("if it is an argument, name the parameter that it is for, as in `alpha = 2`")
            }
            _ => error,
        }
    }

    pub fn number(&self) -> Result<f64> {
        if let Value::Number(number) = self.value { Ok(number) } else { Err(self.expected("a number")) }
    }

    pub fn whole(&self) -> Result<f64> {
        let number = self.number()?;
        if number.fract() == 0.0 {
            return Ok(number);
        }
        Err(Error::new(format!("expected a whole number, found {}", show_number(number))).at(self.span))
    }

    /// A whole number from `least` up to the limit `most`. `what` names it in the error.
    pub fn count(&self, what: &str, least: usize, most: usize) -> Result<usize> {
        let number = self.whole()?;
        let error = match show_number(number) {
            shown if number < least as f64 => Error::new(format!("{what} must be at least {least}, not {shown}")),
            shown if number > most as f64 => Error::limit(format!("{what} is {shown}, past the limit of {most}")),
            _ => return Ok(number as usize),
        };
        Err(error.at(self.span))
    }

    pub fn positive(&self, what: &str) -> Result<f64> {
        match self.number()? {
            number if number > 0.0 && number.is_finite() => Ok(number),
            number => {
                Err(Error::new(format!("{what} must be a positive number, not {}", show_number(number))).at(self.span))
            }
        }
    }

    pub fn pseudo_count(&self, what: &str) -> Result<f64> {
        let count = self.positive(what)?;
        let (least, most) = (1.0 / limits::PSEUDO_COUNT as f64, limits::PSEUDO_COUNT as f64);
        if (least..=most).contains(&count) {
            return Ok(count);
        }
        Err(Error::limit(format!("{what} is outside the limits of {least:e} to {most:e}")).at(self.span))
    }

    pub fn boolean(&self) -> Result<bool> {
        if let Value::Boolean(truth) = self.value { Ok(truth) } else { Err(self.expected("`true` or `false`")) }
    }

    pub fn text(&self) -> Result<&(String, usize)> {
        if let Value::Text(text) = &self.value { Ok(text) } else { Err(self.expected("a string")) }
    }

    pub fn list(&self) -> Result<&[Value<'a>]> {
        if let Value::List(items) = &self.value { Ok(&items.values) } else { Err(self.expected("a list")) }
    }

    pub fn variable(&self) -> Result<VariableId> {
        if let Value::Variable(id) = self.value { Ok(id) } else { Err(self.expected("a variable")) }
    }

    pub fn term(&self) -> Result<Factors> {
        match &self.value {
            Value::Variable(id) => Ok([(*id, Shape::Free)].into()),
            Value::Term(factors) => Ok(factors.clone()),
            _ => Err(self.expected("a variable or a term")),
        }
    }

    /// A variable, or a list of them.
    pub fn variables(&self) -> Result<Vec<VariableId>> {
        if let Value::Variable(id) = self.value {
            return Ok(vec![id]);
        }
        let variable = |leaf: &Value| match leaf {
            Value::Variable(id) => Ok(*id),
            _ => Err(self.holds("a variable or a list of variables", leaf)),
        };
        self.value.leaves().into_iter().map(variable).collect()
    }

    /// A model, or a list of them.
    pub fn models(&self) -> Result<Vec<Rc<ModelValue<'a>>>> {
        let model = |leaf: &Value<'a>| match leaf {
            Value::Model(model) => Ok(model.clone()),
            _ => Err(self.holds("a model or a list of models", leaf)),
        };
        self.value.leaves().into_iter().map(model).collect()
    }
}

/// A call's arguments in the order of the parameters. Indexing is for the required ones.
pub(super) struct Arguments<'a> {
    pub values: Vec<Option<Placed<'a>>>,
    pub span: &'a Span,
}

impl<'a> Arguments<'a> {
    pub fn optional(&self, index: usize) -> Option<&Placed<'a>> {
        self.values.get(index)?.as_ref()
    }
}

impl<'a> std::ops::Index<usize> for Arguments<'a> {
    type Output = Placed<'a>;

    fn index(&self, index: usize) -> &Placed<'a> {
        self.optional(index).expect("binding checks that required arguments are given")
    }
}
