//! The values of expressions.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::rc::Rc;

use bnql_base::diagnostic::{Error, Result, Span};
use bnql_base::limits;
use bnql_engine::learn::{Model, Recipe};

use super::domain::VariableId;
use super::draft::{Draft, Factors};
use super::syntax::ast::{Expr, Word};

#[derive(Clone)]
pub(super) enum Value<'a> {
    Number(f64),
    Boolean(bool),
    /// With the file that holds it, from whose folder it starts if it is a path.
    Text(Rc<(String, usize)>),
    Variable(VariableId),
    /// A term of a logistic table that is more than a variable, such as `linear(x)` or `a * b`.
    Term(Factors),
    /// A word such as `supervised`.
    Constant(&'static str),
    List(Rc<Items<'a>>),
    Pair(Rc<Items<'a>>),
    Lambda(Rc<Lambda<'a>>),
    Model(Rc<ModelValue<'a>>),
}

/// How large and how deep a value is, counting shared parts each time they occur. Bounding both keeps every walk over
/// a value (comparing, flattening, dropping) short and off the end of the stack.
#[derive(Clone, Copy, Default)]
pub(super) struct Bulk {
    pub items: usize,
    depth: usize,
}

impl Bulk {
    /// The bulk of something that holds `parts`.
    pub fn around<'v, 'a: 'v>(parts: impl IntoIterator<Item = &'v Value<'a>>) -> Result<Self> {
        let mut bulk = Self::default();
        for part in parts.into_iter().map(Value::bulk) {
            bulk = Self { items: bulk.items + part.items.max(1), depth: bulk.depth.max(part.depth + 1) };
            check_length(bulk.items as f64)?;
        }
        if bulk.depth > limits::NESTING {
            return Err(Error::limit(format!("values nest past the limit of {} levels", limits::NESTING)));
        }
        Ok(bulk)
    }
}

/// Call it before allocating a list.
pub(super) fn check_length(length: f64) -> Result<()> {
    if length <= limits::LIST_ITEMS as f64 {
        return Ok(());
    }
    Err(Error::limit(format!("this list passes the limit of {} items", limits::LIST_ITEMS)))
}

pub(super) struct Items<'a> {
    pub values: Vec<Value<'a>>,
    bulk: Bulk,
}

/// A value, and whether the target's column went into it.
#[derive(Clone)]
pub(super) struct Tracked<'a> {
    pub value: Value<'a>,
    pub saw_target: bool,
    /// For a parameter that was left at its default, that default as written.
    pub default: Option<&'a str>,
}

/// What an expression sees around it: the file that holds it, and the locals in scope.
#[derive(Clone)]
pub(super) struct Environment<'a> {
    pub file: usize,
    pub locals: Vec<(&'a str, Tracked<'a>)>,
}

impl Environment<'_> {
    pub fn new(file: usize) -> Self {
        Self { file, locals: Vec::new() }
    }
}

pub(super) struct Lambda<'a> {
    pub parameters: &'a [Word],
    pub body: &'a Expr,
    pub env: Environment<'a>,
    pub bulk: Bulk,
}

#[derive(Clone)]
pub(super) struct ModelValue<'a> {
    pub name: String,
    pub saw_target: bool,
    /// The declaration or call that made it.
    pub origin: &'a Span,
    pub form: Rc<ModelForm<'a>>,
    pub bulk: Bulk,
}

pub(super) enum ModelForm<'a> {
    /// A network that a body can still add to, and what it comes to as it stands.
    Draft(Box<Draft<'a>>, OnceCell<Model>),
    Recipe(Recipe),
}

impl<'a> Value<'a> {
    pub fn list(values: Vec<Self>) -> Result<Self> {
        Ok(Self::List(Rc::new(Items { bulk: Bulk::around(&values)?, values })))
    }

    pub fn pair(first: Self, second: Self) -> Result<Self> {
        let values = vec![first, second];
        Ok(Self::Pair(Rc::new(Items { bulk: Bulk::around(&values)?, values })))
    }

    pub fn text(text: &str, file: usize) -> Self {
        Self::Text(Rc::new((text.into(), file)))
    }

    /// Infinity is kept, since a product of many sizes may overflow and still be compared.
    pub fn number(number: f64) -> Result<Self> {
        if number.is_nan() { Err(Error::new("the result is not a number")) } else { Ok(Self::Number(number)) }
    }

    /// A model that is named by whatever made it.
    pub fn model(form: ModelForm<'a>, origin: &'a Span, saw_target: bool, bulk: Bulk) -> Self {
        Self::Model(Rc::new(ModelValue { name: String::new(), saw_target, origin, form: Rc::new(form), bulk }))
    }

    pub fn draft(draft: Draft<'a>, origin: &'a Span) -> Self {
        Self::model(ModelForm::Draft(Box::new(draft), OnceCell::new()), origin, false, Bulk::default())
    }

    pub fn bulk(&self) -> Bulk {
        match self {
            Self::List(items) | Self::Pair(items) => items.bulk,
            Self::Lambda(lambda) => lambda.bulk,
            Self::Model(model) => model.bulk,
            _ => Bulk::default(),
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Number(_) => "a number",
            Self::Boolean(_) => "a boolean",
            Self::Text(_) => "a string",
            Self::Variable(_) => "a variable",
            Self::Term(_) => "a term",
            Self::Constant("equal") => "the word `equal`",
            Self::Constant(_) => "the name of a score",
            Self::List(_) => "a list",
            Self::Pair(_) => "a pair",
            Self::Lambda(_) => "a lambda",
            Self::Model(_) => "a model",
        }
    }

    pub fn equals(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Variable(a), Self::Variable(b)) => a == b,
            (Self::Term(a), Self::Term(b)) => a.len() == b.len() && a.iter().all(|factor| b.contains(factor)),
            (Self::Constant(a), Self::Constant(b)) => a == b,
            (Self::Lambda(a), Self::Lambda(b)) => Rc::ptr_eq(a, b),
            (Self::Model(a), Self::Model(b)) => Rc::ptr_eq(&a.form, &b.form),
            (Self::List(a), Self::List(b)) | (Self::Pair(a), Self::Pair(b)) => {
                a.values.len() == b.values.len() && a.values.iter().zip(&b.values).all(|(a, b)| a.equals(b))
            }
            _ => self.compare(other) == Some(Ordering::Equal),
        }
    }

    /// Numbers, strings, booleans and pairs of them have an order, each among its own kind.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.partial_cmp(b),
            (Self::Boolean(a), Self::Boolean(b)) => Some(a.cmp(b)),
            (Self::Text(a), Self::Text(b)) => Some(a.0.cmp(&b.0)),
            (Self::Pair(a), Self::Pair(b)) => {
                Some(a.values[0].compare(&b.values[0])?.then(a.values[1].compare(&b.values[1])?))
            }
            _ => None,
        }
    }

    /// The value itself, or everything in it if it is a list, however nested.
    pub fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::List(items) if items.bulk.depth > 1 => items.values.iter().flat_map(Self::leaves).collect(),
            Self::List(items) => items.values.iter().collect(),
            _ => vec![self],
        }
    }

    /// The same value, with every model in it marked as shaped by the target.
    pub fn having_seen_target(&self) -> Self {
        let within = |items: &Items<'a>| {
            Rc::new(Items { values: items.values.iter().map(Self::having_seen_target).collect(), bulk: items.bulk })
        };
        match self {
            Self::Model(model) => Self::Model(Rc::new(ModelValue { saw_target: true, ..ModelValue::clone(model) })),
            Self::List(items) => Self::List(within(items)),
            Self::Pair(items) => Self::Pair(within(items)),
            _ => self.clone(),
        }
    }
}
