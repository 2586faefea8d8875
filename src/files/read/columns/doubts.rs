//! Warnings about cells that are probably not what their author meant.

use bnql_base::wording::{quote, written_name};
use bnql_model::data::number;
use rustc_hash::FxHashSet;

use super::classify::MOST_UNBINNED;
use super::classify::Profile;
use super::labels::Value;
use crate::write::needs_guard;

/// Warns of labels that became states although they look like slips.
pub fn warn(profile: &Profile, markers_are_chosen: bool) {
    let Profile { name, values, places, log, .. } = profile;
    let written = written_name(name);
    let tell = |code, value: &Value, finding: &str, remedy: &str| {
        let (place, text) = (places.cell(value.line, name), quote(value.text));
        let confirm = format!("or confirm it with `variable {written}`");
        log.warn(code, format!("{place}: {text} {finding}, but became a state of its own; {remedy}, {confirm}"));
    };
    let as_marker = format!("list it in `variable {written} with missing = […]`");
    let words = || values.iter().filter(|value| value.number.is_none());
    let weight = |value: &Value| value.weight;
    let words_are_rare = words().map(weight).sum::<u64>() <= values.iter().map(weight).sum::<u64>() / 25;
    if let Some(value) =
        words().find(|value| !markers_are_chosen && (looks_missing(value.text) || is_placeholder(value.text, values)))
    {
        tell("possible-marker", value, "looks like a missing value", &as_marker);
    } else if let Some(value) = words().next().filter(|_| words_are_rare && !markers_are_chosen) {
        tell("stray-words", value, "is text among numbers", &format!("correct it, {as_marker}"));
    }
    let texts: FxHashSet<&str> = values.iter().map(|value| value.text).collect();
    if let Some(value) = words().find(|value| value.text.strip_suffix('.').is_some_and(|bare| texts.contains(bare))) {
        tell("similar-labels", value, "differs from another label only by a full stop", "correct it");
    }
}

/// Another spelling of a default marker, or a spreadsheet's error value.
fn looks_missing(text: &str) -> bool {
    const MARKERS: [&str; 9] = ["n/a", "n.a.", "n.a", "nan", "null", "#n/a", "<na>", "\\n", "(null)"];
    let is_marker = MARKERS.iter().any(|marker| marker.eq_ignore_ascii_case(text)) || matches!(text, "na" | "NaT");
    // A default marker is a label only where it was guarded as one.
    (is_marker && !needs_guard(text)) || (text.starts_with('#') && text.ends_with(['!', '?']))
}

/// The `.` or `.a` of Stata and SAS, Minitab's `*`, or a dash, unless other labels make a scale with it: `+`, `**`.
fn is_placeholder(text: &str, values: &[Value]) -> bool {
    let is_sign = |text: &str| text.chars().all(|c| matches!(c, '.' | '*' | '-' | '–' | '—' | '+' | '/' | '±'));
    let is_on_scale =
        || values.iter().any(|other| other.text != text && is_sign(other.text) && !other.text.contains('.'));
    match text.as_bytes() {
        b"." | b".." | b"..." | [b'.', b'a'..=b'z'] => true,
        _ => is_sign(text) && !text.contains(['+', '±']) && !is_on_scale(),
    }
}

/// Warns of a number such as -999 that lies far from the others, as other programs' codes for a missing value do.
pub fn warn_of_sentinel(profile: &Profile) {
    let is_nines = |value: &Value| {
        let mut digits = value.text.trim_end_matches(".0").trim_end_matches(".00").bytes().filter(u8::is_ascii_digit);
        value.number.is_some_and(|x| x <= -9.0 || x >= 99.0) && digits.all(|digit| digit == b'9')
    };
    let mut suspects = profile.values.iter().filter(|value| is_nines(value)).peekable();
    if suspects.peek().is_none() {
        return;
    }
    // Surveys use several such codes at once: 77, 88, 98, 997.
    let is_kin = |number: f64| {
        let text = format!("{}", number.abs());
        let repeats = |digit| text.len() > 1 && text.bytes().all(|byte| byte == digit);
        repeats(b'7')
            || repeats(b'8')
            || (text.starts_with('9') && matches!(text.trim_start_matches('9'), "6" | "7" | "8"))
    };
    let others = profile.values.iter().filter(|value| !is_nines(value)).filter_map(|value| value.number);
    let (low, high) =
        others.filter(|&x| !is_kin(x)).fold((f64::MAX, f64::MIN), |(low, high), x| (low.min(x), high.max(x)));
    let is_far = |x: f64| low < high && ((x < 0.0 && low >= 0.0) || (low - x).max(x - high) > 1.5 * (high - low));
    if let Some(value) = suspects.find(|value| value.number.is_some_and(is_far)) {
        let (place, text) = (profile.places.cell(value.line, profile.name), quote(value.text));
        let (written, marker) = (written_name(profile.name), number::show(value.number.unwrap_or_default()));
        profile.log.warn(
            "possible-marker",
            format!(
                "{place}: {text} lies far from the other numbers, like a code for a missing value, but was read as a \
                 number; list it in `variable {written} with missing = [\"{marker}\"]`, or confirm it with `missing = []`"
            ),
        );
    }
}

/// Warns of typed labels that a file would have read as numbers, and that are text only because of a few words.
pub fn warn_of_numbers_as_text(profile: &Profile) {
    let (numbers, words): (Vec<&Value>, Vec<&Value>) = profile.values.iter().partition(|value| value.number.is_some());
    let are_amounts = numbers.len() > MOST_UNBINNED && !numbers.iter().any(|value| number::is_code(value.text));
    if let Some(word) = words.first().filter(|_| are_amounts && numbers.len() >= 3 * words.len()) {
        let (place, written) = (profile.places.cell(word.line, profile.name), written_name(profile.name));
        let message = format!(
            "{place}: {} is text among numbers, so the whole column is labels with no order; convert it to numbers with \
             such cells missing, or cut it with `bin {written} into 5`, or confirm it with `variable {written}`",
            quote(word.text)
        );
        profile.log.warn("stray-words", message);
    }
}
