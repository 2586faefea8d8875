//! The order in time of a column's labels: numbers, dates with or without a time of day, or names such as `wave 2`.
//!
//! One layout must fit the whole column, so that a day is never taken for a month in some rows only.

use super::number::{self, Decimal};

/// Words of a date that say nothing about its order.
const FILLERS: &str = "monday tuesday wednesday thursday friday saturday sunday t z utc gmt st nd rd th of at am pm";

/// Why labels have no order, with one that shows it.
#[derive(Debug, PartialEq)]
pub(super) enum Unordered<'a> {
    DayOrMonth(&'a str),
    NoTime(&'a str),
}

/// For each label, a number that grows with time.
pub(super) fn order(labels: &[String]) -> Result<Vec<f64>, Unordered<'_>> {
    let stamps: Vec<Option<Stamp>> = labels.iter().map(|label| Stamp::read(label)).collect();
    let dates = |layout: &str| each(labels.len(), |index| stamps[index].as_ref()?.seconds(layout));
    let numbers = || each(labels.len(), |index| number::parse(&labels[index], Decimal::Point));
    // `10.2023` is a month, though it is also a number.
    let long_years = labels.iter().all(|label| label.len() >= 6 && label.rsplit('.').next().is_some_and(is_year));
    let attempts: [&dyn Fn() -> Result<Vec<f64>, usize>; 8] = [
        &|| if long_years { dates("my") } else { Err(0) },
        &numbers,
        &|| dates("ymd"),
        &|| dates("ym"),
        &|| dates("my"),
        &|| dates("m"),
        &|| dates(""),
        &|| numbered(labels),
    ];
    let mut furthest = match (dates("dmy"), dates("mdy")) {
        (Ok(day_first), Ok(month_first)) if ranks(&day_first) != ranks(&month_first) && !labels[0].contains('.') => {
            let differs = (0..labels.len()).find(|&index| day_first[index] != month_first[index]);
            return Err(Unordered::DayOrMonth(&labels[differs.unwrap_or(0)]));
        }
        (Ok(times), _) | (_, Ok(times)) => return Ok(times),
        (Err(a), Err(b)) => a.max(b),
    };
    for attempt in attempts {
        match attempt() {
            Ok(times) => return Ok(times),
            Err(failed) => furthest = furthest.max(failed),
        }
    }
    Err(Unordered::NoTime(&labels[furthest]))
}

/// All the values, or the index of the first that there is not.
fn each<T>(count: usize, value: impl Fn(usize) -> Option<T>) -> Result<Vec<T>, usize> {
    (0..count).map(|index| value(index).ok_or(index)).collect()
}

/// How many of the keys lie below each.
fn ranks<T: PartialOrd>(keys: &[T]) -> Vec<f64> {
    let mut sorted: Vec<&T> = keys.iter().collect();
    sorted.sort_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
    keys.iter().map(|key| sorted.partition_point(|other| *other < key) as f64).collect()
}

fn is_year(digits: &str) -> bool {
    digits.len() == 4 && digits.parse().is_ok_and(|year: u32| (1000..3000).contains(&year))
}

/// The runs of digits and of letters.
fn runs(text: &str) -> impl Iterator<Item = &str> {
    let runs = text.as_bytes().chunk_by(|a, b| {
        (a.is_ascii_digit(), a.is_ascii_alphabetic()) == (b.is_ascii_digit(), b.is_ascii_alphabetic())
    });
    runs.filter(|run| run[0].is_ascii_alphanumeric()).filter_map(|run| std::str::from_utf8(run).ok())
}

/// Labels that differ only in their numbers, such as `wave 10` or `Q3 2023`, by those numbers with any year first.
fn numbered(labels: &[String]) -> Result<Vec<f64>, usize> {
    let frame = |label: &str| label.split(|c: char| c.is_ascii_digit()).collect::<String>().to_lowercase();
    let key = |index: usize| {
        let label = &labels[index];
        let mut numbers: Vec<&str> = runs(label).filter(|run| run.as_bytes()[0].is_ascii_digit()).collect();
        // Bare numbers and marks are a date gone wrong, unless they are a season such as `2019/20`.
        let is_named = label.contains(char::is_alphabetic) || matches!(numbers[..], [year, _] if is_year(year));
        numbers.sort_by_key(|digits| !is_year(digits));
        let numbers = numbers.iter().map(|digits| digits.parse().ok()).collect::<Option<Vec<u64>>>()?;
        (is_named && (1..=2).contains(&numbers.len()) && frame(label) == frame(&labels[0])).then_some(numbers)
    };
    each(labels.len(), key).map(|keys| ranks(&keys))
}

#[derive(Clone, Copy)]
enum DatePart {
    Number { value: i64, digits: usize },
    Month(i64),
}

/// A date as written, and a time of day.
struct Stamp {
    fields: Vec<DatePart>,
    /// Seconds after midnight, in universal time if the label gives an offset.
    clock: f64,
}

impl Stamp {
    fn read(label: &str) -> Option<Self> {
        let label = label.to_ascii_lowercase();
        let hour = label.find(':').map(|colon| label[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len());
        let (date, clock) = label.split_at(hour.unwrap_or(label.len()));
        let mut fields = Vec::new();
        for run in runs(date) {
            let names = |name: &str| name == run || run.len() >= 3 && name.starts_with(run);
            if let Ok(value) = run.parse() {
                fields.push(DatePart::Number { value, digits: run.len() });
            } else if let Some(month) = MONTHS.into_iter().position(names) {
                fields.push(DatePart::Month(month as i64 + 1));
            } else if !FILLERS.split(' ').any(names) {
                return None;
            }
        }
        let clock = if clock.is_empty() { (!fields.is_empty()).then_some(0.0) } else { time_of_day(clock) };
        Some(Self { fields, clock: clock? })
    }

    /// Seconds since the year 0, if the fields fit a layout such as `dmy`.
    fn seconds(&self, layout: &str) -> Option<f64> {
        let (mut year, mut month, mut day) = (0, 1, 1);
        (self.fields.len() == layout.len()).then_some(())?;
        let names_month = self.fields.iter().any(|field| matches!(field, DatePart::Month(_)));
        for (index, (&field, role)) in self.fields.iter().zip(layout.chars()).enumerate() {
            match (role, field) {
                ('y', DatePart::Number { value, digits: 4 }) => year = value,
                // As POSIX reads them. A leading short year could not be told from a day.
                ('y', DatePart::Number { value, digits: 2 }) if index == 2 || index == 1 && names_month => {
                    year = value + if value < 69 { 2000 } else { 1900 };
                }
                ('m', DatePart::Month(value) | DatePart::Number { value: value @ 1..=12, .. }) => month = value,
                ('d', DatePart::Number { value: value @ 1..=31, .. }) => day = value,
                _ => return None,
            }
        }
        // With March as the first month, a leap day ends its year.
        let (year, month) = if month < 3 { (year - 1, month + 9) } else { (year, month - 3) };
        let days = 365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5 + day;
        Some(days as f64 * 86_400.0 + self.clock)
    }
}

/// `9:05`, `09:05:30.5 pm`, `09:05:30+02:00`, in seconds.
fn time_of_day(text: &str) -> Option<f64> {
    let seconds = |clock: &str| -> Option<f64> {
        let parts = clock.split(':').zip([3600.0, 60.0, 1.0]);
        parts.map(|(part, unit)| Some(part.parse::<f64>().ok()? * unit)).sum()
    };
    let (clock, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != ':' && c != '.').unwrap_or(text.len()));
    let local = seconds(clock)?;
    let local = match rest.trim_start() {
        half if half.starts_with("am") => local % 43_200.0,
        half if half.starts_with("pm") => local % 43_200.0 + 43_200.0,
        _ => local,
    };
    let Some(sign) = rest.find(['+', '-']) else { return Some(local) };
    let digits: String = rest[sign + 1..].chars().filter(char::is_ascii_digit).collect();
    let (hours, minutes) = digits.split_at(digits.len().min(2));
    let offset = seconds(&format!("{hours}:0{minutes}"))?;
    Some(if rest[sign..].starts_with('+') { local - offset } else { local + offset })
}

pub const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const DAY: i64 = 86_400;

/// The ticks of a time or a timestamp in one second.
#[derive(Clone, Copy)]
pub struct Ticks(pub i64);

/// `2024-03-01`, from the days since 1970. Years are counted from March, so that a leap day comes last.
pub fn date(days: i64) -> String {
    let days = days + 719_468;
    let (era, day_of_era) = (days.div_euclid(146_097), days.rem_euclid(146_097));
    let year = (day_of_era - day_of_era / 1460 + day_of_era / 36_524 - day_of_era / 146_096) / 365;
    let day_of_year = day_of_era - (365 * year + year / 4 - year / 100);
    let month = (5 * day_of_year + 2) / 153;
    let day = day_of_year - (153 * month + 2) / 5 + 1;
    format!("{:04}-{:02}-{day:02}", 400 * era + year + i64::from(month >= 10), (month + 2) % 12 + 1)
}

/// `10:15:00` or `10:15:00.25`, from the ticks since midnight.
pub fn time(ticks: i64, Ticks(per_second): Ticks) -> String {
    let (seconds, fraction) = (ticks / per_second, ticks % per_second * (1_000_000_000 / per_second));
    let fraction = format!(".{fraction:09}");
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// The date, and the time unless it is midnight.
pub fn timestamp(ticks: i64, unit: Ticks) -> String {
    match (date(ticks.div_euclid(DAY * unit.0)), ticks.rem_euclid(DAY * unit.0)) {
        (date, 0) => date,
        (date, ticks) => format!("{date} {}", time(ticks, unit)),
    }
}

#[cfg(test)]
mod tests {

    use super::*;

    fn labels(text: &str) -> Vec<String> {
        text.split(" < ").map(String::from).collect()
    }

    #[test]
    fn times_are_ordered_as_a_calendar_orders_them() {
        for text in [
            "-1.5 < 2 < 10",
            "2023-9-30 < 2023-10-1 < 2024-02-29 < 2024-03-01",
            "31/12/2023 < 1/2/2024",
            "12/31/99 < 2/1/00",
            "02.01.2024 < 01.02.2024",
            "01/11/2023 < 01/12/2023 < 01/01/2024",
            "Sun, 1st October 2023 < Sat, 2nd Dec 2023 < Mon, 1st April 2024",
            "Sep-23 < Oct-23 < Jan-24",
            "11.2023 < 1.2024",
            "2023-09 < 2023-10 < 2024-01",
            "January < Feb < March < December",
            "3/15/2024 12:30 AM < 3/15/2024 9:05 AM < 3/15/2024 12:01 PM < 3/15/2024 1:00 PM",
            "2024-01-01T01:00:00+02:00 < 2023-12-31T23:30:00Z < 2023-12-31T20:00:00.5-0500",
            "9:15 < 10:05",
            "Q4 2023 < Q1 2024",
            "2023-W9 < 2023-W10",
            "wave 2 < wave 10",
            "2019/20 < 2020/21",
        ] {
            let times = order(&labels(text)).unwrap_or_else(|fault| panic!("{text}: {fault:?}"));
            assert!(times.is_sorted_by(|a, b| a < b), "{text}: {times:?}");
        }
    }

    #[test]
    fn an_order_is_never_guessed() {
        assert_eq!(order(&labels("01/02/2024 < 02/01/2024")), Err(Unordered::DayOrMonth("01/02/2024")));
        assert_eq!(order(&labels("before < after")), Err(Unordered::NoTime("before")));
        assert_eq!(order(&labels("2024-01-05 < 2024-13-45")), Err(Unordered::NoTime("2024-13-45")));
        assert_eq!(order(&labels("2024-01-05 < soon")), Err(Unordered::NoTime("soon")));
    }
}
