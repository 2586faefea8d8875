//! Numbers as people write them: decimal commas, grouped thousands, currency and percent signs.

use super::text::narrow;

/// The decimal mark that settles a text such as `1,234`, which is a number with either.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decimal {
    Point,
    Comma,
    /// A comma in text, but a point is one too, since the format stores its numbers with one.
    Either,
}

const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

/// The finite number that a cleaned text stands for.
pub fn parse(text: &str, prefer: Decimal) -> Option<f64> {
    let comma_first = prefer == Decimal::Comma || (prefer == Decimal::Either && text.contains(','));
    let [first, second] = if comma_first { [Decimal::Comma, Decimal::Point] } else { [Decimal::Point, Decimal::Comma] };
    parse_with(text, first).or_else(|| parse_with(text, second))
}

/// A number that falls in the right bin for a text that gives only a bound: `<2`, `>=40`, `90+`, `-Inf`.
pub fn parse_bound(text: &str, decimal: Decimal) -> Option<f64> {
    let unsigned = text.strip_prefix(['+', '-', '−']).unwrap_or(text);
    if ["inf", "infinity", "∞"].iter().any(|word| word.eq_ignore_ascii_case(unsigned)) {
        return Some(if text.starts_with(['-', '−']) { f64::NEG_INFINITY } else { f64::INFINITY });
    }
    let after = |signs: &[&str]| signs.iter().find_map(|sign| parse(text.strip_prefix(sign)?.trim_start(), decimal));
    // The step above a limit is wide enough for a cut between the two to be readable.
    let above = |limit: f64| limit + 1e-6 * if limit == 0.0 { 1.0 } else { limit.abs() };
    after(&["<=", ">=", "≤", "≥"])
        .or_else(|| after(&["<", "＜"]).map(f64::next_down))
        .or_else(|| after(&[">", "＞"]).map(above))
        .or_else(|| parse(text.strip_suffix('+')?.trim_end(), decimal))
}

/// Whether a label shows that its column holds codes, in which every digit counts: `V17`, `E81.1`, `052`.
pub fn is_code(text: &str) -> bool {
    let digits = text.trim_start_matches(|c: char| c.is_ascii_alphabetic());
    let whole = digits.bytes().take_while(u8::is_ascii_digit).count();
    let is_marked = if digits.len() < text.len() { whole > 0 } else { whole > 2 && text.starts_with('0') };
    is_marked && digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

/// Whether the text has only digits, signs and marks, so that another spelling of its number is the same label.
pub fn is_bare(text: &str) -> bool {
    !text.contains(CURRENCIES) && !text.ends_with(['%', ')', '-'])
}

/// The same with just this mark.
pub fn parse_with(text: &str, decimal: Decimal) -> Option<f64> {
    if !text.is_ascii() && text.chars().any(|c| narrow(c) != c) {
        return parse_with(&text.chars().map(narrow).collect::<String>(), decimal);
    }
    // Accountants write a negative amount as `(12.50)` or `12.50-`.
    match text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).or_else(|| text.strip_suffix('-')) {
        Some(amount) if amount.starts_with(['+', '-', '−']) => None,
        Some(amount) => parse_signed(amount, decimal).map(|value| 0.0 - value),
        None => parse_signed(text, decimal),
    }
}

fn parse_signed(text: &str, decimal: Decimal) -> Option<f64> {
    let text = text.trim_end_matches(CURRENCIES).trim_end_matches('%').trim_end();
    let text = text.trim_start_matches(CURRENCIES).trim_start();
    let (sign, text) = match text.strip_prefix(['-', '−']) {
        Some(rest) => (-1.0, rest),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    };
    let text = text.trim_start_matches(CURRENCIES);
    let (mark, group) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == mark) {
        return None;
    }
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let separator = whole.chars().find(|&c| c == group || matches!(c, ' ' | '\'' | '’'));
    let value: f64 = match separator {
        None if decimal == Decimal::Point => text.parse().ok()?,
        None => text.replacen(',', ".", 1).parse().ok()?,
        Some(separator) if is_grouped(whole, separator) => {
            format!("{}.{fraction}", whole.replace(separator, "")).parse().ok()?
        }
        Some(_) => return None,
    };
    // A longer run of digits is a code: floating point would merge it with its neighbours.
    let is_code = value >= (1u64 << 53) as f64 && text.bytes().all(|byte| byte.is_ascii_digit());
    // Adding zero turns -0 into 0.
    (value.is_finite() && !is_code).then_some(sign * restore(value) + 0.0)
}

/// `1,234,567`, or in the Indian manner `12,34,567`.
fn is_grouped(whole: &str, separator: char) -> bool {
    let groups: Vec<&str> = whole.split(separator).collect();
    let [first, middle @ .., last] = &groups[..] else { return false };
    let indian = separator == ',' && first.len() <= 2 && middle.iter().all(|group| group.len() == 2);
    groups.iter().all(|group| group.bytes().all(|byte| byte.is_ascii_digit()))
        && (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && last.len() == 3
        && (indian || middle.iter().all(|group| group.len() == 3))
}

/// The shortest text that reads back as the same number.
pub fn show(value: f64) -> String {
    if value == 0.0 || (1e-5..1e15).contains(&value.abs()) { format!("{value}") } else { format!("{value:e}") }
}

/// Like [`show`], but a whole number keeps all its digits, since it may be an identifier.
pub fn show_in_full(number: f64) -> String {
    if number.fract() == 0.0 && number.abs() < 1e16 { format!("{}", number + 0.0) } else { show(number) }
}

/// The number that a narrow one prints as. Its exact value would put 5.1 below a cut at 5.1.
pub fn widen(number: f32) -> f64 {
    let shortest = || zmij::Buffer::new().format_finite(number).parse().ok();
    (number.is_finite() && (number.fract() != 0.0 || number.abs() > 1e7))
        .then(shortest)
        .flatten()
        .unwrap_or(number.into())
}

/// Undoes the widening of a single-precision number, so that 5.099999904632568 is 5.1 again.
#[inline]
pub fn restore(number: f64) -> f64 {
    // Whole numbers and short binary fractions are exact in both widths, and are meant as they stand.
    let was_single = f64::from(number as f32) == number && (number * 1024.0).fract().abs() > 0.0;
    if was_single { widen(number as f32) } else { number }
}

/// Whether a label shows that the numbers beside it are codes: one that [`is_code`], `4.1a` or `4.1.2`.
pub fn is_beside_codes(text: &str) -> bool {
    let stem = text.strip_suffix(|c: char| c.is_ascii_alphabetic());
    let parts = || stem.unwrap_or(text).split('.');
    let is_outline = parts().count() > 1 + usize::from(stem.is_none())
        && parts().all(|part| (1..=3).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit()));
    is_code(text) || (is_outline && parse(text, Decimal::Point).is_none())
}
