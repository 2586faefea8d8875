//! What is read as written rather than evaluated: labels, states and the names of options.

use bnql_base::diagnostic::{Error, Result};
use bnql_base::limits;
use rustc_hash::FxHashSet;
use unicode_normalization::UnicodeNormalization;

use super::syntax::ast::{Expr, ExprKind, Setting, Word};
use super::wording::not_one_of;

/// A label or a column's name: a word, a number or a string.
pub(super) fn label(expr: &Expr) -> Result<String> {
    match &expr.kind {
        ExprKind::Name(word) => Ok(word.text.clone()),
        ExprKind::Text(text) => Ok(text.nfc().collect()),
        ExprKind::Number(_) | ExprKind::Boolean(_) => Ok(expr.span.text().into()),
        ExprKind::Negate(number) if matches!(number.kind, ExprKind::Number(_)) => {
            Ok(format!("-{}", number.span.text()))
        }
        _ => Err(Error::new("expected a word, a number or a string").at(&expr.span).help("put it in \"quotes\"")),
    }
}

/// A list of labels, or one.
pub(super) fn labels(expr: &Expr) -> Result<Vec<String>> {
    match &expr.kind {
        ExprKind::List(items) => items.iter().map(label).collect(),
        _ => Ok(vec![label(expr)?]),
    }
}

pub(super) fn is_word(expr: &Expr, word: &str) -> bool {
    matches!(&expr.kind, ExprKind::Name(name) if !name.quoted && name.text == word)
}

/// The settings that `owner` takes, each once. The rest become errors.
pub(super) fn known_settings<'a>(
    owner: &str,
    settings: &'a [Setting],
    known: &[&str],
    errors: &mut Vec<Error>,
) -> Vec<&'a Setting> {
    let mut kept: Vec<&Setting> = Vec::new();
    for setting in settings {
        let name = &setting.name;
        if !known.contains(&&*name.text) {
            errors.push(not_one_of(format!("`{owner}` has no option `{}`", name.text), name, known));
        } else if kept.iter().any(|earlier| earlier.name.text == name.text) {
            errors.push(Error::new(format!("`{}` is set twice", name.text)).at(&name.span).help("keep one of them"));
        } else {
            kept.push(setting);
        }
    }
    kept
}

/// The labels of a declaration. Faulty ones become errors.
pub(super) fn distinct_states(states: &[Word], errors: &mut Vec<Error>) -> Vec<String> {
    if let Some(extra) = states.get(limits::STATES) {
        errors.push(Error::limit(format!("the states pass the limit of {}", limits::STATES)).at(&extra.span));
    }
    let mut seen = FxHashSet::default();
    let mut kept = Vec::new();
    for state in states.iter().take(limits::STATES) {
        let label = state.text.trim();
        // `2` and `2.0` are one label in a table, so they are one here.
        let number = label.parse::<f64>().ok().filter(|number| number.abs() < 1e15);
        if label.is_empty() {
            errors.push(Error::new("a state cannot be empty").at(&state.span).help("an empty cell is always missing"));
        } else if seen.insert(number.filter(|_| !state.quoted).map_or(label.into(), |number| number.to_string())) {
            kept.push(label.to_owned());
        } else {
            errors.push(Error::new(format!("the state `{label}` is listed twice")).at(&state.span).help("remove one"));
        }
    }
    kept
}
