//! What only the Arrow schema in a Parquet file says: the unit of a duration, pandas' periods, and categoricals.

use base64::Engine;
use bnql_model::data::times::{self, Ticks};
use parquet::file::metadata::FileMetaData;
use polars_arrow_format::ipc::planus::{self, ReadAsRoot};
use polars_arrow_format::ipc::{FieldRef, MessageHeaderRef, MessageRef, TimeUnit, TypeRef};
use rustc_hash::FxHashMap;

#[derive(Clone)]
pub enum Annotation {
    Duration(Ticks),
    /// None for a frequency that has no place on the calendar here, such as business days.
    Period(Option<Period>),
    Categorical,
    /// The levels, if the schema lists them. Otherwise they are the column's dictionary.
    Ordered(Option<Vec<String>>),
}

/// How a pandas period's number gives its first moment.
#[derive(Clone, Copy, PartialEq)]
pub enum Period {
    /// Its length in months, and the month of period 0, counted from January 1970.
    Months(i64, i64),
    /// Its length in seconds, and the second of period 0.
    Seconds(i64, i64),
    Ticks(Ticks),
}

impl Period {
    /// From a frequency such as `M`, `Q-DEC` or `15min`. A period is counted in single units, whatever the multiple.
    fn of(frequency: &str) -> Option<Self> {
        const DAY: i64 = 86_400;
        let frequency = frequency.trim_start_matches(|c: char| c.is_ascii_digit());
        let (unit, anchor) = frequency.split_once('-').unwrap_or((frequency, ""));
        let place = |names: &str| names.split(' ').zip(0..).find(|(name, _)| *name == anchor).map(|(_, place)| place);
        let month = || place("JAN FEB MAR APR MAY JUN JUL AUG SEP OCT NOV DEC");
        Some(match unit {
            "Y" | "A" => Self::Months(12, month()? - 11),
            "Q" => Self::Months(3, month()? - 11),
            "M" => Self::Months(1, 0),
            "W" => Self::Seconds(7 * DAY, (place("SUN MON TUE WED THU FRI SAT")? - 10) * DAY),
            "D" => Self::Seconds(DAY, 0),
            "h" | "H" => Self::Seconds(3600, 0),
            "min" | "T" => Self::Seconds(60, 0),
            "s" | "S" => Self::Seconds(1, 0),
            "ms" | "L" => Self::Ticks(Ticks(1000)),
            "us" | "U" => Self::Ticks(Ticks(1_000_000)),
            "ns" | "N" => Self::Ticks(Ticks(1_000_000_000)),
            _ => return None,
        })
    }

    pub fn start(self, number: i64) -> String {
        let counted = |length: i64, first: i64| number.saturating_mul(length).saturating_add(first);
        match self {
            Self::Months(length, first) => {
                let month = counted(length, first);
                format!("{:04}-{:02}-01", 1970 + month.div_euclid(12), month.rem_euclid(12) + 1)
            }
            Self::Seconds(length, first) => times::timestamp(counted(length, first), Ticks(1)),
            Self::Ticks(unit) => times::timestamp(number, unit),
        }
    }
}

/// By column name. The error is the cause, for a schema that is there but cannot be read.
pub fn annotations(file: &FileMetaData) -> Result<FxHashMap<String, Annotation>, String> {
    let entry = file.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "ARROW:schema");
    let Some(encoded) = entry.and_then(|entry| entry.value.as_ref()) else { return Ok(FxHashMap::default()) };
    let bytes = base64::prelude::BASE64_STANDARD.decode(encoded).map_err(|error| error.to_string())?;
    // The message follows its length, and in all but the oldest files a marker before that.
    let message = bytes.strip_prefix(&[0xff; 4]).unwrap_or(&bytes).get(4..).unwrap_or_default();
    let read = || -> planus::Result<_> {
        let mut found = FxHashMap::default();
        if let Some(MessageHeaderRef::Schema(schema)) = MessageRef::read_as_root(message)?.header()? {
            for field in schema.fields()?.into_iter().flatten() {
                let field = field?;
                found.extend(field.name()?.map(String::from).zip(annotation(field)?));
            }
        }
        Ok(found)
    };
    read().map_err(|error| error.to_string())
}

fn annotation(field: FieldRef) -> planus::Result<Option<Annotation>> {
    let mut metadata = FxHashMap::default();
    for entry in field.custom_metadata()?.into_iter().flatten() {
        let entry = entry?;
        metadata.extend(entry.key()?.zip(entry.value()?));
    }
    if metadata.get("ARROW:extension:name") == Some(&"pandas.period") {
        // The metadata reads `{"freq": "M"}`.
        let frequency = metadata.get("ARROW:extension:metadata").and_then(|json| json.split('"').nth(3));
        return Ok(Some(Annotation::Period(frequency.and_then(Period::of))));
    }
    let listed = ["_PL_ENUM_VALUES2", "_PL_ENUM_VALUES"].iter().find_map(|key| metadata.get(key));
    Ok(match (field.dictionary()?, field.type_()?) {
        _ if listed.is_some() => Some(Annotation::Ordered(listed.and_then(|list| enum_levels(list)))),
        (_, Some(TypeRef::Duration(duration))) => Some(Annotation::Duration(Ticks(match duration.unit()? {
            TimeUnit::Second => 1,
            TimeUnit::Millisecond => 1000,
            TimeUnit::Microsecond => 1_000_000,
            TimeUnit::Nanosecond => 1_000_000_000,
        }))),
        (Some(dictionary), _) if dictionary.is_ordered()? => Some(Annotation::Ordered(None)),
        (Some(_), _) => Some(Annotation::Categorical),
        _ => None,
    })
}

/// polars writes each level of an `Enum` after its length in bytes and a semicolon.
fn enum_levels(mut list: &str) -> Option<Vec<String>> {
    let mut levels = Vec::new();
    while let Some((length, rest)) = list.split_once(';') {
        let (level, rest) = rest.split_at_checked(length.parse().ok()?)?;
        levels.push(level.to_owned());
        list = rest;
    }
    Some(levels)
}
