//! A cell as Excel would write it to a CSV file, but for rounding and decoration.

use calamine::{CellErrorType, Data};

use crate::data::number;

/// What a number format changes about the meaning of a number.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum NumberFormat {
    #[default]
    Plain,
    Percent,
    /// A pattern of zeros and dashes, such as `00000` or `000-00-0000`.
    Code(String),
}

impl NumberFormat {
    pub fn parse(code: &str) -> Self {
        let (mut active, mut characters) = (String::new(), code.chars());
        while let Some(character) = characters.next() {
            match character {
                ';' => break,
                '"' => active.extend(characters.by_ref().take_while(|&c| c != '"').filter(|&c| c == '-')),
                '[' => characters.by_ref().take_while(|&c| c != ']').for_each(drop),
                '\\' => active.extend(characters.next().filter(|&c| c == '-')),
                '_' | '*' => drop(characters.next()),
                _ => active.push(character),
            }
        }
        if active.contains('%') {
            Self::Percent
        } else if active.starts_with("00")
            && active.len() < 256
            && active.bytes().all(|byte| matches!(byte, b'0' | b'-'))
        {
            Self::Code(active)
        } else {
            Self::Plain
        }
    }

    fn show(&self, value: f64) -> String {
        // Excel shows 15 digits, so a computed 0.30000000000000004 is the same label as a typed 0.3.
        let rounded = |value: f64| number::show(format!("{value:.14e}").parse().unwrap_or(value));
        let is_whole = value.fract() == 0.0;
        match self {
            Self::Percent => rounded(100.0 * value) + "%",
            Self::Code(pattern) if is_whole && (0.0..1e16).contains(&value) => {
                let width = pattern.matches('0').count();
                let padded = format!("{value:0width$}");
                let (surplus, rest) = padded.split_at(padded.len() - width);
                let mut digits = rest.chars();
                let filled = pattern.chars().filter_map(|place| if place == '0' { digits.next() } else { Some(place) });
                surplus.chars().chain(filled).collect()
            }
            _ if is_whole => number::show_in_full(value),
            _ => rounded(value),
        }
    }
}

pub fn cell_text(cell: Data, format: &NumberFormat) -> String {
    match cell {
        Data::Float(value) => format.show(value),
        Data::Bool(value) => if value { "TRUE" } else { "FALSE" }.into(),
        Data::Error(CellErrorType::NA) => String::new(),
        Data::DateTime(time) if time.is_datetime() && (0.0..3e6).contains(&time.as_f64()) => {
            match time.to_ymd_hms_milli() {
                (.., hour, minute, second, _) if time.as_f64() < 1.0 => format!("{hour:02}:{minute:02}:{second:02}"),
                (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
                (year, month, day, hour, minute, second, _) => {
                    format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                }
            }
        }
        other => other.to_string(),
    }
}
