//! Numbers as people read them.

use std::fmt::Display;

/// A whole number with its thousands marked: `12,345`.
pub fn grouped(count: impl Display) -> String {
    let digits = count.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// `1 row`, `2,000 rows`.
pub fn counted(count: impl Display, noun: &str) -> String {
    let count = grouped(count);
    match noun {
        _ if count == "1" => format!("1 {noun}"),
        _ if noun.ends_with('s') => format!("{count} {noun}es"),
        _ if noun.ends_with("ry") => format!("{count} {}ies", &noun[..noun.len() - 1]),
        _ => format!("{count} {noun}s"),
    }
}

/// A number with fixed decimals, and no minus sign on a zero.
pub fn fixed(value: f64, decimals: usize) -> String {
    if !value.is_finite() {
        return if value.is_nan() { "undefined".into() } else { format!("{}∞", if value < 0.0 { "-" } else { "" }) };
    }
    let text = format!("{value:.decimals$}");
    match text.strip_prefix('-') {
        Some(digits) if digits.bytes().all(|byte| matches!(byte, b'0' | b'.')) => digits.into(),
        _ => text,
    }
}

/// Like [`fixed`], with a plus sign where it is positive.
pub fn signed(value: f64, decimals: usize) -> String {
    let text = fixed(value, decimals);
    if value > 0.0 { format!("+{text}") } else { text }
}

/// A probability to three decimals. One too small for that is written as a power of ten, so that it never reads as 0.
pub fn probability(value: f64) -> String {
    if value > 0.0 && value < 0.0005 { format!("{value:.0e}") } else { fixed(value, 3) }
}

/// A standard error, rounded up if it would otherwise read as 0.
pub fn error(value: f64, decimals: usize) -> String {
    let smallest = 10f64.powi(-(decimals as i32));
    fixed(if value > 0.0 { value.max(smallest) } else { value }, decimals)
}

/// Three decimals, or as many more as give the smallest of the values above 0 three digits.
pub fn decimals_for(values: impl IntoIterator<Item = f64>) -> usize {
    let smallest = values.into_iter().filter(|&value| value > 0.0).fold(1.0, f64::min);
    (2.0 - smallest.log10().floor()).clamp(3.0, 9.0) as usize
}

/// A number under 1 to three digits, without zeros at its end: `0.25`, `0.0476`.
pub fn significant(value: f64) -> String {
    trimmed(&fixed(value, decimals_for([value])))
}

/// Drops the zeros that end a number's decimals.
pub fn trimmed(number: &str) -> String {
    let has_decimals = number.contains('.') && !number.contains('e');
    if has_decimals { number.trim_end_matches('0').trim_end_matches('.') } else { number }.replace(".0e", "e")
}

/// An odds ratio, from its logarithm, to two or three digits.
pub fn ratio(log_odds: f64) -> String {
    match log_odds.exp() {
        ratio if !ratio.is_normal() => format!("e^{log_odds:.0}"),
        ratio if !(0.001..9999.5).contains(&ratio) => format!("{ratio:.1e}"),
        ratio if ratio < 0.0995 => fixed(ratio, decimals_for([ratio]) - 1),
        ratio => fixed(ratio, usize::from(ratio < 9.995) + usize::from(ratio < 99.95)),
    }
}

/// `0.112 ± 0.021`, or the value alone where there is no error to give.
pub fn with_error(value: f64, standard_error: f64, decimals: usize) -> String {
    if standard_error < 1e-14 {
        return fixed(value, decimals);
    }
    format!("{} ± {}", fixed(value, decimals), error(standard_error, decimals))
}

/// A share as a percentage, with only the decimals that it needs: `90%`, `97.5%`.
pub fn percent(share: f64) -> String {
    format!("{}%", (share * 1e8).round() / 1e6)
}

/// A share of some rows, which reads as `0%` or `100%` only if it is.
pub fn share(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole.max(1) as f64 {
        percent if percent > 0.0 && percent < 1.0 => "<1%".into(),
        percent if percent > 99.0 && part < whole => ">99%".into(),
        percent => format!("{percent:.0}%"),
    }
}

/// The first `most` items with commas between, and how many more there are.
pub fn listed(items: impl IntoIterator<Item: AsRef<str>>, most: usize) -> String {
    let mut items = items.into_iter();
    let first: Vec<String> = items.by_ref().take(most).map(|item| item.as_ref().into()).collect();
    match items.count() {
        0 => first.join(", "),
        rest => format!("{} and {} more", first.join(", "), grouped(rest)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_turns_something_into_nothing() {
        assert_eq!([probability(0.00002), probability(0.0), probability(0.25)], ["2e-5", "0.000", "0.250"]);
        assert_eq!([error(0.0001, 2), error(0.0, 2), fixed(-0.0001, 2)], ["0.01", "0.00", "0.00"]);
        assert_eq!([share(1, 1000), share(999, 1000), share(0, 0), share(5, 5)], ["<1%", ">99%", "0%", "100%"]);
    }

    #[test]
    fn small_and_large_numbers_keep_their_digits() {
        assert_eq!([decimals_for([0.4, 0.7]), decimals_for([0.0, 0.000_043_9, 0.7])], [3, 7]);
        assert_eq!([significant(0.25), significant(1.0 / 21.0)], ["0.25", "0.0476"]);
        let ratios = [0.0042, 0.5, 2.345_1, 23.4, 2345.0, 3e7].map(|odds: f64| ratio(odds.ln()));
        assert_eq!(ratios, ["0.0042", "0.50", "2.35", "23.4", "2345", "3.0e7"]);
    }

    #[test]
    fn counts_read_as_english() {
        assert_eq!([counted(1, "row"), counted(1_234_567, "class")], ["1 row", "1,234,567 classes"]);
        assert_eq!([counted(2, "query"), listed(["a", "b", "c"], 2)], ["2 queries", "a, b and 1 more"]);
        assert_eq!([percent(0.9), percent(0.975)], ["90%", "97.5%"]);
    }
}
