//! Dates and times as labels: which labels are dates, how a column's labels are ordered in time, and how typed dates
//! are written.

use bnql_base::math::sort::Order;
use chrono::{Datelike, Month, NaiveDate};
use chrono::{NaiveTime, Timelike};

use super::number::{self, Decimal};

/// Words of a date that say nothing about its order.
const FILLERS: &str = "monday tuesday wednesday thursday friday saturday sunday t z utc gmt st nd rd th of at am pm";

/// Morning and afternoon in Chinese, Japanese and Korean.
const HALVES: [(&str, &str); 6] =
    [("上午", "am"), ("下午", "pm"), ("午前", "am"), ("午後", "pm"), ("오전", "am"), ("오후", "pm")];

/// Why labels have no order, with one that shows it.
#[derive(Debug, PartialEq)]
pub(super) enum Unordered<'a> {
    DayOrMonth(&'a str),
    NoTime(&'a str),
}

/// Whether a label is like `2024-03-01`, `1/3/24 10:15`, `1 March 2024`, `2024-03` or `10:15`.
///
/// Nothing says that the label is a time, so this asks more than `order` does: the usual punctuation, and a year from
/// 1800 to 2200. Anything may follow a full date.
pub fn is_date(label: &str) -> bool {
    let is_unusual = |c: char| !c.is_ascii_alphanumeric() && !"-/.,: ".contains(c);
    let stamp = Stamp::read(label.split(is_unusual).next().unwrap_or(label));
    let fits = |layout: &str| stamp.day(layout).is_some_and(|day| (1800..=2200).contains(&day.year()));
    match stamp.fields[..] {
        [_, _, _, ..] => fits("ymd") || fits("dmy") || fits("mdy"),
        _ if stamp.clock.is_none() || label.contains(is_unusual) => false,
        // `2024-1` is as likely a term or a quarter.
        [_, DatePart::Number { digits: 1, .. }] | [_] => false,
        [_, _] => fits("ym") || fits("my"),
        // `1:2` and `1:128` are ratios, and `9:00-10:00` is a range.
        [] => {
            let has_minutes = runs(label).nth(1).is_some_and(|minutes| minutes.len() == 2 && minutes < "60");
            has_minutes && stamp.clock < Some(25.0 * 3600.0) && !label.contains(['-', '/'])
        }
    }
}

/// The days since 1970 of a date, with a fraction for its time. A date such as `03/04/2024` needs `day_first`.
pub fn days(label: &str, day_first: Option<bool>) -> Option<f64> {
    if label.len() == 10
        && let Ok(date) = label.parse::<NaiveDate>()
    {
        return Some(date.to_epoch_days().into());
    }
    let stamp = Stamp::read(label);
    let names_month = stamp.fields.iter().any(|field| matches!(field, DatePart::Month(_)));
    let seconds = stamp.seconds("ymd").or_else(|| match (stamp.seconds("dmy"), stamp.seconds("mdy"), day_first) {
        (first, second, _) if names_month || first == second => first.or(second),
        (first, _, Some(true)) => first,
        (_, second, Some(false)) => second,
        (first, second, None) => first.xor(second),
    });
    Some(seconds? / DAY as f64)
}

/// Whether the day comes before the month, if this date can only be read in one way.
pub fn shows_day_first(label: &str) -> Option<bool> {
    let stamp = Stamp::read(label);
    match (stamp.seconds("dmy"), stamp.seconds("mdy")) {
        _ if stamp.fields.iter().any(|field| matches!(field, DatePart::Month(_))) => None,
        (Some(_), Some(_)) => label.split(' ').next()?.contains('.').then_some(true),
        (first, second) => first.or(second).map(|_| first.is_some()),
    }
}

/// The year, the month and the weekday, from 1 for Monday, of so many days since 1970.
pub fn calendar(days: f64) -> Option<[f64; 3]> {
    let date = NaiveDate::from_epoch_days(days.floor() as i32)?;
    Some([date.year().into(), date.month().into(), date.weekday().number_from_monday().into()])
}

/// For each label, a number that grows with time. Labels may be numbers, dates, times or names such as `wave 2`.
///
/// One layout must fit the whole column, so that a day is never taken for a month in some rows only.
pub(super) fn order(labels: &[String]) -> Result<Vec<f64>, Unordered<'_>> {
    let stamps: Vec<Stamp> = labels.iter().map(|label| Stamp::read(label)).collect();
    let dates = |layout: &str| each(labels.len(), |index| stamps[index].seconds(layout));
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
    sorted.order_by(|a, b| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal));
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
        numbers.order_by_key(|digits| !is_year(digits));
        let numbers = numbers.iter().map(|digits| digits.parse().ok()).collect::<Option<Vec<u64>>>()?;
        (is_named && (1..=2).contains(&numbers.len()) && frame(label) == frame(&labels[0])).then_some(numbers)
    };
    each(labels.len(), key).map(|keys| ranks(&keys))
}

#[derive(Clone, Copy)]
enum DatePart {
    Number { value: u32, digits: usize },
    Month(u32),
}

/// A date as written, and a time of day.
struct Stamp {
    fields: Vec<DatePart>,
    /// Seconds after midnight, in universal time if the label gives an offset. There are none if part of the
    /// label was not understood, and `fields` then holds what came before that part.
    clock: Option<f64>,
}

impl Stamp {
    fn read(label: &str) -> Self {
        let mut label = label.to_ascii_lowercase();
        for (written, half) in [("a.m", "am"), ("a. m", "am"), ("p.m", "pm"), ("p. m", "pm")].into_iter().chain(HALVES)
        {
            if label.contains(written) {
                label = label.replace(written, &format!(" {half} "));
            }
        }
        let half = runs(&label).find_map(|run| ["am", "pm"].iter().position(|half| *half == run));
        // An hour may stand without its minutes, as in `3 pm`.
        let end = half.and_then(|half| label.find(["am", "pm"][half])).map(|at| label[..at].trim_end().len());
        if let Some(end) =
            end.filter(|&end| !label.contains(':') && label[..end].ends_with(|c: char| c.is_ascii_digit()))
        {
            label.insert_str(end, ":00");
        }
        let clock_start = label.find(':').map_or(label.len(), |colon| {
            let hour = label[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len();
            // SAS and web servers put a colon between the year and the hour.
            if hour > 0 && is_year(&label[hour..colon]) { colon + 1 } else { hour }
        });
        let (date, clock) = label.split_at(clock_start);
        let mut fields = Vec::new();
        for run in runs(date) {
            let names = |name: &str| {
                run.len() >= name.len().min(3) && name.get(..run.len()).is_some_and(|it| it.eq_ignore_ascii_case(run))
            };
            if let Ok(value) = run.parse() {
                fields.push(DatePart::Number { value, digits: run.len() });
            } else if let Some(month) = (1..=12).find(|&month| Month::try_from(month).is_ok_and(|it| names(it.name())))
            {
                fields.push(DatePart::Month(month.into()));
            } else if !FILLERS.split(' ').any(names) {
                return Self { fields, clock: None };
            }
        }
        let clock = if clock.is_empty() { (!fields.is_empty()).then_some(0.0) } else { time_of_day(clock, half) };
        Self { fields, clock }
    }

    /// The day that the first fields name under a layout such as `dmy`, if the calendar has it.
    fn day(&self, layout: &str) -> Option<NaiveDate> {
        let (mut year, mut month, mut day) = (1970, 1, 1);
        let fields = self.fields.get(..layout.len())?;
        let names_month = fields.iter().any(|field| matches!(field, DatePart::Month(_)));
        for (index, (&field, role)) in fields.iter().zip(layout.chars()).enumerate() {
            match (role, field) {
                ('y', DatePart::Number { value, digits: 4 }) => year = value,
                // A short year is read as POSIX reads it. One in first place could not be told from a day.
                ('y', DatePart::Number { value, digits: 2 }) if index == 2 || index == 1 && names_month => {
                    year = value + if value < 69 { 2000 } else { 1900 };
                }
                ('m', DatePart::Month(value) | DatePart::Number { value, .. }) => month = value,
                ('d', DatePart::Number { value, .. }) => day = value,
                _ => return None,
            }
        }
        NaiveDate::from_ymd_opt(year as i32, month, day)
    }

    /// Seconds since 1970, if the whole label fits the layout.
    fn seconds(&self, layout: &str) -> Option<f64> {
        let day = self.day(layout).filter(|_| self.fields.len() == layout.len())?;
        Some(f64::from(day.to_epoch_days()) * DAY as f64 + self.clock?)
    }
}

/// `9:05`, `09:05:30.5 pm`, `09:05:30+02:00`, in seconds. `half` is 0 for the morning and 1 for the afternoon.
fn time_of_day(text: &str, half: Option<usize>) -> Option<f64> {
    let seconds = |clock: &str| -> Option<f64> {
        let parts = clock.split(':').zip([3600.0, 60.0, 1.0]);
        parts.map(|(part, unit)| Some(part.parse::<f64>().ok()? * unit)).sum()
    };
    let (clock, rest) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != ':' && c != '.').unwrap_or(text.len()));
    let local = seconds(clock)?;
    // A clock past 12 has 24 hours, whatever stands beside it.
    let local = half.filter(|_| local < 46_800.0).map_or(local, |half| local % 43_200.0 + 43_200.0 * half as f64);
    let Some(sign) = rest.find(['+', '-']) else { return Some(local) };
    let digits: String = rest[sign + 1..].chars().filter(char::is_ascii_digit).collect();
    let (hours, minutes) = digits.split_at(digits.len().min(2));
    let offset = seconds(&format!("{hours}:0{minutes}"))?;
    Some(if rest[sign..].starts_with('+') { local - offset } else { local + offset })
}

const DAY: i64 = 86_400;

/// The ticks of a time or a timestamp in one second.
#[derive(Clone, Copy, PartialEq)]
pub struct Ticks(pub i64);

/// `2024-03-01`, from the days since 1970. A day beyond the calendar, such as a database's infinity, keeps its number.
pub fn date(days: i64) -> String {
    let date = i32::try_from(days).ok().and_then(NaiveDate::from_epoch_days);
    date.map_or_else(|| format!("day {days}"), |date| date.to_string())
}

/// `10:15:00` or `10:15:00.25`, from the ticks since midnight.
pub fn time(ticks: i64, Ticks(per_second): Ticks) -> String {
    let (seconds, fraction) = (ticks / per_second, ticks % per_second * (1_000_000_000 / per_second));
    let fraction = format!(".{fraction:09}");
    let fraction = fraction.trim_end_matches('0').trim_end_matches('.');
    format!("{:02}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

/// A time or a timestamp as a database prints it, in the form that [`time`] and [`timestamp`] give. None for other
/// text.
pub fn shortest(text: &str) -> Option<String> {
    let (day, clock) = match text.split_once([' ', 'T', 't']) {
        Some((day, clock)) => (Some(day.parse::<NaiveDate>().ok()?), clock),
        None => (None, text),
    };
    let clock = ["Z", "z", "+00", "+00:00"].iter().find_map(|zone| clock.strip_suffix(zone)).unwrap_or(clock);
    let clock = Some(clock).filter(|clock| clock.len() >= 8)?.parse::<NaiveTime>().ok()?;
    let ticks = i64::from(clock.num_seconds_from_midnight()) * 1_000_000_000 + i64::from(clock.nanosecond());
    Some(match (day, time(ticks, Ticks(1_000_000_000))) {
        (Some(day), _) if ticks == 0 => day.to_string(),
        (Some(day), clock) => format!("{day} {clock}"),
        (None, clock) => clock,
    })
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
            "2024-03-04 8:00 a.m. < 2024-03-04 12:30 p. m. < 2024-03-04 1:00 P.M.",
            "12 am < 11 a.m. < 1pm",
            "2024/3/4 上午 11:00 < 2024/3/4 下午 1:00",
            "31DEC2023:23:00:00 < 01JAN2024:09:30:00",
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
        assert_eq!(order(&labels("2023-02-28 < 2023-02-29")), Err(Unordered::NoTime("2023-02-29")));
    }

    #[test]
    fn dates_are_told_from_codes_ranges_and_ratios() {
        let dates = "2024-03-01|1/3/24 10:15|12/31/1999|1 March 2024|Sept 3, 2024|2024-03|3/2024|Mar 2024|Sep-23|10:15|\
                     9:05:30 PM|24:00|2024-03-01T10:15:00+02:00|2024-03-01 10h15 CET|01.03.2024 г.|01MAR2024|\
                     10/Oct/2000:13:55:36 -0700|Fri, 1st March 2024";
        dates.split('|').for_each(|label| assert!(is_date(label), "{label}"));
        let others = "|May|2024|2024-1|2019/20|10-19|[10, 2000)|1;2;10|10×12×20|12-3456|1234-5-6|1:2|1:64|1:128|25:30|\
                      9:00-10:00|Q1 2024|Класс 1 2020|3 2024 units|2024-13-01|99999999999-1-1|:|é:";
        others.split('|').for_each(|label| assert!(!is_date(label), "{label}"));
    }

    #[test]
    fn typed_dates_are_written_even_beyond_the_calendar() {
        assert_eq!([-1, 19_782, i32::MAX.into()].map(date), ["1969-12-31", "2024-02-29", "day 2147483647"]);
        assert_eq!(timestamp(-750, Ticks(1000)), "1969-12-31 23:59:59.25");
        assert_eq!(timestamp(i64::MIN, Ticks(1000)), "day -106751991168 16:47:04.192");
    }
}
