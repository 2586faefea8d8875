//! Dates and times as the text that a CSV file would have.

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
