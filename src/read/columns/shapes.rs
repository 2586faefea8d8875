//! Recognises dates, and names that suggest an identifier.

use crate::data::calendar::MONTHS;

/// `id`, `PassengerId`, `row_number` and the like.
pub fn is_identifier_name(name: &str) -> bool {
    const ALONE: [&str; 11] = ["", "#", "no", "nr", "index", "row", "case", "record", "patient", "subject", "obs"];
    let lower = name.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let stem = words.concat();
    let stem = ["number", "num", "no", "id", "names"].iter().find_map(|end| stem.strip_suffix(end)).unwrap_or(&stem);
    words.iter().any(|word| matches!(*word, "id" | "uuid" | "key" | "identifier"))
        || name.ends_with("Id")
        || (name.ends_with("ID") && name.contains(char::is_lowercase))
        || ALONE.contains(&stem)
}

/// `2024-03-01`, `1/3/24 10:15`, `1 March 2024`, `2024-03`, `10:15` and the like.
pub fn is_date(text: &str) -> bool {
    let parts: Vec<&str> =
        text.split(['-', '/', '.', ' ', ',', ':', 'T']).filter(|part| !part.is_empty()).take(4).collect();
    let within = |part: &str, low: u32, high: u32| part.parse().is_ok_and(|number| (low..=high).contains(&number));
    let is_month = |part: &str| part.len() >= 3 && MONTHS.iter().any(|month| month.starts_with(&part.to_lowercase()));
    let is_year = |part: &str| within(part, 1800, 2200);
    let is_short_year = |part: &str| part.len() == 2 && within(part, 0, 99);
    let day_and_month = |a: &str, b: &str| within(a, 1, 31) && (within(b, 1, 12) || is_month(b));
    match parts[..] {
        [a, b] | [a, b, _] if text.contains(':') && !text.contains(['-', '/']) => {
            within(a, 0, 24) && b.len() == 2 && within(b, 0, 59)
        }
        [a, b] => (is_year(a) && b.len() == 2 && within(b, 1, 12)) || ((is_month(a) || within(a, 1, 12)) && is_year(b)),
        [a, b, c, ..] => {
            (is_year(a) && day_and_month(c, b))
                || ((is_year(c) || is_short_year(c)) && (day_and_month(a, b) || day_and_month(b, a)))
        }
        _ => false,
    }
}
