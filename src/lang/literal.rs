//! Option values that are read as written rather than evaluated, and the checks that all `with` clauses share.

use unicode_normalization::UnicodeNormalization;

use crate::diagnostic::{Error, Result, closest};
use crate::syntax::ast::{Expr, ExprKind, Setting, Word};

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

/// An error whose hint is the nearest choice, or else all of them.
pub(super) fn not_one_of(message: String, written: &Word, choices: &[&str]) -> Error {
    let help = match closest(&written.text, choices.iter().copied()) {
        Some(choice) => format!("did you mean `{choice}`?"),
        None if choices.is_empty() => "remove it".into(),
        None => format!("it takes {}", listed(choices.iter().copied())),
    };
    Error::new(message).at(&written.span).help(help)
}

/// Names for a message, cut short if there are many.
pub(super) fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    const SHOWN: usize = 12;
    let mut names = names.into_iter();
    let mut shown: Vec<String> = names.by_ref().take(SHOWN).map(|name| format!("`{name}`")).collect();
    let more = names.count();
    shown.extend((more > 0).then(|| format!("{more} more")));
    match shown.split_last() {
        Some((last, some)) if !some.is_empty() => format!("{} and {last}", some.join(", ")),
        _ => shown.concat(),
    }
}

/// A count with its noun: "1 row", "2 rows".
pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
