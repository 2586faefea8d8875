//! One Parquet column as a series.

use bnql_model::data::Series;
use bnql_model::data::number::widen;
use bnql_model::data::times::{self, Ticks};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescriptor;
use rustc_hash::FxHashMap;

use super::arrow::Period;

const MICROSECONDS: Ticks = Ticks(1_000_000);
/// From here up, floating point cannot tell a whole number from its neighbours.
const EXACT: u128 = 1 << 53;

/// What a column's stored values stand for.
#[derive(Clone, Copy, PartialEq)]
pub enum ColumnType {
    Boolean,
    Integer {
        is_signed: bool,
    },
    Decimal {
        scale: i32,
    },
    Float,
    Date,
    Time(Ticks),
    Timestamp(Ticks),
    Period(Period),
    /// A length of time, which is read in days.
    Duration(Ticks),
    /// Months, days and milliseconds, also read in days.
    Interval,
    Text,
    /// A UUID or the like, which is shown in hexadecimal.
    Bytes,
}

impl ColumnType {
    pub fn is_numeric(self) -> bool {
        matches!(self, Self::Integer { .. } | Self::Decimal { .. } | Self::Float | Self::Duration(_) | Self::Interval)
    }

    pub fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as Old;
        let ticks = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => Ticks(1000),
            TimeUnit::MICROS => MICROSECONDS,
            TimeUnit::NANOS => Ticks(1_000_000_000),
        };
        // The crate works out the older annotation wherever the newer has one.
        match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            (Some(LogicalType::Timestamp(it)), ..) => Self::Timestamp(ticks(&it.unit)),
            (Some(LogicalType::Time(it)), ..) => Self::Time(ticks(&it.unit)),
            (Some(LogicalType::Float16), ..) | (.., Type::FLOAT | Type::DOUBLE) => Self::Float,
            (_, Old::DECIMAL, _) => Self::Decimal { scale: column.type_scale() },
            (_, Old::DATE, _) => Self::Date,
            (_, Old::INTERVAL, _) => Self::Interval,
            (_, Old::TIME_MILLIS, _) => Self::Time(Ticks(1000)),
            (_, Old::TIME_MICROS, _) => Self::Time(MICROSECONDS),
            (_, Old::TIMESTAMP_MILLIS, _) => Self::Timestamp(Ticks(1000)),
            (_, Old::TIMESTAMP_MICROS, _) | (.., Type::INT96) => Self::Timestamp(MICROSECONDS),
            (_, old, Type::INT32 | Type::INT64) => {
                Self::Integer { is_signed: !matches!(old, Old::UINT_32 | Old::UINT_64) }
            }
            (.., Type::BOOLEAN) => Self::Boolean,
            (.., Type::BYTE_ARRAY) => Self::Text,
            (.., Type::FIXED_LEN_BYTE_ARRAY) => Self::Bytes,
        }
    }
}

/// A stored value, whatever its width.
enum Stored<'a> {
    Whole(i128),
    Real(f64),
    Bytes(&'a [u8]),
}

/// Collects the cells of a column, as numbers or as labels.
pub struct Gatherer {
    kind: ColumnType,
    numbers: Vec<f64>,
    /// The rows and values of whole numbers that are too long to be anything but identifiers.
    long: Vec<(usize, i128)>,
    codes: Vec<u32>,
    levels: Vec<String>,
    known: FxHashMap<Box<[u8]>, u32>,
}

impl Gatherer {
    pub fn new(kind: ColumnType) -> Self {
        Self { kind, numbers: vec![], long: vec![], codes: vec![], levels: vec![], known: FxHashMap::default() }
    }

    /// Goes on with a file that may store the column in another width or unit.
    pub fn switch(&mut self, kind: ColumnType) {
        if std::mem::replace(&mut self.kind, kind) != kind {
            self.known.clear();
        }
    }

    /// Adds the value of a partition, as its folder's name has it.
    pub fn repeat(&mut self, value: Option<&str>, rows: usize) {
        let Some(value) = value else { return self.skip(rows) };
        let number = value.parse().ok().filter(|_| self.kind.is_numeric());
        for _ in 0..rows {
            match number {
                Some(number) => self.numbers.push(number),
                None => self.push_label(Stored::Bytes(value.as_bytes())),
            }
        }
    }

    /// Adds missing cells.
    pub fn skip(&mut self, rows: usize) {
        if self.kind.is_numeric() {
            self.numbers.resize(self.numbers.len() + rows, f64::NAN);
        } else {
            self.codes.resize(self.codes.len() + rows, Series::NULL);
        }
    }

    pub fn read(&mut self, reader: &mut ColumnReader, rows: usize) -> Result<()> {
        use {ColumnReader as Of, Stored::*};
        let is_unsigned = matches!(self.kind, ColumnType::Integer { is_signed: false });
        match reader {
            Of::BoolColumnReader(it) => self.take(it, rows, |&truth| Whole(truth.into())),
            Of::Int32ColumnReader(it) if is_unsigned => self.take(it, rows, |n| Whole(n.cast_unsigned().into())),
            Of::Int32ColumnReader(it) => self.take(it, rows, |&n| Whole(n.into())),
            Of::Int64ColumnReader(it) if is_unsigned => self.take(it, rows, |n| Whole(n.cast_unsigned().into())),
            Of::Int64ColumnReader(it) => self.take(it, rows, |&n| Whole(n.into())),
            Of::Int96ColumnReader(it) => self.take(it, rows, |time| Whole(time.to_micros().into())),
            Of::FloatColumnReader(it) => self.take(it, rows, |&x| Real(widen(x))),
            Of::DoubleColumnReader(it) => self.take(it, rows, |&x| Real(x)),
            Of::ByteArrayColumnReader(it) => self.take(it, rows, |bytes| Bytes(bytes.data())),
            Of::FixedLenByteArrayColumnReader(it) => self.take(it, rows, |bytes| Bytes(bytes.data())),
        }
    }

    fn take<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        stored: fn(&T::T) -> Stored,
    ) -> Result<()> {
        let (mut present, mut values) = (Vec::new(), Vec::new());
        if reader.read_records(rows, Some(&mut present), None, &mut values)?.0 < rows {
            return Err(ParquetError::EOF("a column has fewer rows than its group".into()));
        }
        // A column that cannot be null has no levels, and a null has no value.
        present.resize(rows, 1);
        let mut values = values.iter();
        for level in present {
            match (level > 0).then(|| values.next()).flatten().map(stored) {
                Some(value) if self.kind.is_numeric() => self.push_number(value),
                Some(value) => self.push_label(value),
                None => self.skip(1),
            }
        }
        Ok(())
    }

    fn push_number(&mut self, value: Stored) {
        let number = match (value, self.kind) {
            (Stored::Real(number), _) => number,
            (Stored::Whole(ticks), ColumnType::Duration(Ticks(per_second))) => {
                ticks as f64 / (86_400 * per_second) as f64
            }
            (Stored::Bytes(bytes), ColumnType::Interval) => {
                // Databases compare intervals as if every month had 30 days.
                let parts = bytes.as_chunks().0.iter().map(|&part| f64::from(i32::from_le_bytes(part)));
                parts.zip([30.0 * 86_400e3, 86_400e3, 1.0]).map(|(count, unit)| count * unit).sum::<f64>() / 86_400e3
            }
            (Stored::Whole(digits), ColumnType::Decimal { scale }) if scale != 0 => decimal(digits, scale),
            (Stored::Whole(whole), _) => {
                self.long.extend((whole.unsigned_abs() >= EXACT).then_some((self.numbers.len(), whole)));
                // The narrow conversion is one instruction, and the wide one a long call.
                i64::try_from(whole).map_or_else(|_| whole as f64, |whole| whole as f64)
            }
            (Stored::Bytes(&[low, high]), ColumnType::Float) => half(u16::from_le_bytes([low, high])),
            (Stored::Bytes(bytes), kind) => {
                let sign = bytes.first().map_or(0, |&first| i128::from(first.cast_signed() >> 7));
                match bytes.iter().try_fold(sign, |n, &byte| Some(n.checked_mul(256)? | i128::from(byte))) {
                    Some(digits) => return self.push_number(Stored::Whole(digits)),
                    None => {
                        let scale = if let ColumnType::Decimal { scale } = kind { scale } else { 0 };
                        bytes.iter().fold(sign as f64, |n, &byte| 256.0 * n + f64::from(byte)) / 10f64.powi(scale)
                    }
                }
            }
        };
        self.numbers.push(number);
    }

    fn push_label(&mut self, value: Stored) {
        let whole = if let Stored::Whole(whole) = value { whole as i64 } else { 0 };
        let digits = whole.to_le_bytes();
        let key = if let Stored::Bytes(bytes) = value { bytes } else { &digits };
        let code = self.known.get(key).copied().unwrap_or_else(|| {
            self.levels.push(match self.kind {
                ColumnType::Boolean => (whole != 0).to_string(),
                ColumnType::Date => times::date(whole),
                ColumnType::Time(unit) => times::time(whole, unit),
                ColumnType::Timestamp(unit) => times::timestamp(whole, unit),
                ColumnType::Period(period) => period.start(whole),
                ColumnType::Text => text_of(key),
                _ => hexadecimal(key),
            });
            self.known.insert(key.into(), self.levels.len() as u32 - 1);
            self.levels.len() as u32 - 1
        });
        self.codes.push(code);
    }

    /// `levels` are those of an ordered column. The numbers of a categorical are labels.
    pub fn finish(self, levels: &[String], is_categorical: bool) -> Series {
        if !self.kind.is_numeric() {
            let places: FxHashMap<&String, u32> = levels.iter().zip(0..).collect();
            let places: Option<Vec<u32>> = self.levels.iter().map(|level| places.get(level).copied()).collect();
            let Some(places) = places.filter(|_| !levels.is_empty()) else {
                return Series::labels(self.codes, self.levels);
            };
            let place = |&code: &u32| places.get(code as usize).copied().unwrap_or(Series::NULL);
            return Series::ordered(self.codes.iter().map(place).collect(), levels.into());
        }
        if self.long.is_empty() && !is_categorical {
            return Series::numbers(self.numbers);
        }
        let mut texts: Vec<_> =
            self.numbers.iter().map(|number| (!number.is_nan()).then(|| number.to_string())).collect();
        self.long.iter().for_each(|&(row, whole)| texts[row] = Some(whole.to_string()));
        Series::strings(texts.iter().map(Option::as_deref))
    }
}

/// Bytes that are no text are shown in hexadecimal, so that different ones stay different.
pub fn text_of(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| format!("0x{}", hexadecimal(bytes)), String::from)
}

fn hexadecimal(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The number nearest to `digits` times ten to the minus `scale`, as reading its text would give.
fn decimal(digits: i128, scale: i32) -> f64 {
    if digits.unsigned_abs() < EXACT && (0..=18).contains(&scale) {
        // Both are exact, so the division rounds only once.
        return digits as i64 as f64 / 10i64.pow(scale as u32) as f64;
    }
    format!("{digits}e{}", -i64::from(scale)).parse().unwrap_or(f64::NAN)
}

/// A number of 16 bits: a sign, five of exponent and ten of fraction.
fn half(bits: u16) -> f64 {
    let (exponent, fraction) = (i32::from(bits >> 10 & 31), f64::from(bits & 1023));
    let size = match exponent {
        0 => fraction * 2f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2f64.powi(exponent - 25),
    };
    if bits >> 15 == 1 { -size } else { size }
}
