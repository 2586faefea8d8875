//! Choices, lists and numbers as messages give them.

use bnql_base::diagnostic::{Error, closest};

use super::syntax::ast::Word;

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

/// A number in a name or a message, without the noise in its last digits.
pub(crate) fn show_number(number: f64) -> String {
    let rounded: f64 = format!("{number:.9e}").parse().unwrap_or(number);
    if rounded == 0.0 || (1e-6..1e16).contains(&rounded.abs()) {
        (rounded + 0.0).to_string()
    } else {
        format!("{rounded:e}")
    }
}
