//! The parameters of what can be called, and which argument goes with which.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::wording::plural;

use super::syntax::ast::{Call, Expr};
use super::wording::not_one_of;

/// How a built-in is called.
pub(super) struct Signature {
    pub name: &'static str,
    /// None at all means any number of positional arguments.
    pub parameters: &'static [&'static str],
    /// How many of the first parameters must be given.
    pub required: usize,
    /// Whether the result is a new model, to be named after the call.
    pub makes_model: bool,
    /// What it gives, in a sentence.
    pub summary: &'static str,
}

/// The argument for each of the parameters `names`.
pub(super) fn bind<'c>(
    call: &'c Call,
    names: &[&str],
    required: impl Fn(usize) -> bool,
) -> Result<Vec<Option<&'c Expr>>> {
    let callee = &call.name.text;
    let form = || format!("it is called as `{callee}({})`", names.join(", "));
    let mut bound = vec![None; names.len()];
    let mut named = false;
    for (position, (label, value)) in call.arguments.iter().enumerate() {
        let index = match label {
            Some(label) => names
                .iter()
                .position(|name| *name == label.text)
                .ok_or_else(|| not_one_of(format!("`{callee}` has no parameter `{}`", label.text), label, names))?,
            None if named => {
                let error = Error::new("an argument without a name follows a named one");
                return Err(error.at(&value.span).help("name it too; several variables go in a list, as in `[a, b]`"));
            }
            None if position >= names.len() => {
                let error = Error::new(format!("`{callee}` takes at most {}", plural(names.len() as u64, "argument")));
                return Err(error.at(&value.span).help(form()));
            }
            None => position,
        };
        named |= label.is_some();
        if bound[index].replace(value).is_some() {
            return Err(Error::new(format!("`{}` is given twice", names[index])).at(&value.span).help(form()));
        }
    }
    match (0..names.len()).find(|&index| bound[index].is_none() && required(index)) {
        Some(index) => Err(Error::new(format!("`{callee}` needs `{}`", names[index])).at(&call.span).help(form())),
        None => Ok(bound),
    }
}

/// The arguments of a call whose parameters have no names.
pub(super) fn positional(call: &Call) -> Result<Vec<Option<&Expr>>> {
    match call.arguments.iter().find_map(|(label, _)| label.as_ref()) {
        Some(label) => Err(not_one_of(format!("`{}` takes no named arguments", call.name.text), label, &[])),
        None => Ok(call.arguments.iter().map(|(_, value)| Some(value)).collect()),
    }
}
