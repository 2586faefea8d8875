//! Parquet files, as typed columns.

mod arrow;
mod column;
mod folder;

use std::cell::Cell;
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::path::Path;
use std::sync::{Arc, Once};

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::limits;
use bnql_base::wording::{quote, quote_some};
use bnql_model::data::number;
use bnql_model::data::{Frame, Places};
use parquet::basic::LogicalType;
use parquet::column::page::Page;
use parquet::column::reader::ColumnReader;
use parquet::errors::{ParquetError, Result as Decoded};
use parquet::file::reader::{FileReader, SerializedFileReader};
use rustc_hash::{FxHashMap, FxHashSet};

use self::arrow::Annotation;
use self::column::{ColumnType, Gatherer};
use self::folder::Part;
use super::cells::{Options, column_name};
use super::open::Frames;
use crate::text::read_error;

/// The rows decoded in one go, which bounds the memory beside the columns themselves.
const RUN: usize = 1 << 14;

#[derive(Clone)]
struct Leaf {
    name: String,
    cells: Cells,
    kind: ColumnType,
    is_categorical: bool,
    /// The levels of an ordered column.
    levels: Vec<String>,
}

#[derive(Clone)]
enum Cells {
    /// At this position among the file's columns, nested ones included.
    Stored(usize),
    /// The same in every row: a partition's value, or null.
    Constant(Option<String>),
}

/// One file, being read.
struct OpenFile {
    name: String,
    file: SerializedFileReader<File>,
    leaves: Vec<Leaf>,
    next_group: usize,
    /// One for each leaf that is stored, in the current row group.
    readers: Vec<Option<ColumnReader>>,
    rows_left: usize,
}

struct Parquet {
    name: String,
    columns: Vec<Leaf>,
    /// For each column, whether its cells are looked at.
    are_read: Vec<bool>,
    rows: u64,
    current: OpenFile,
    waiting: std::vec::IntoIter<Part>,
}

pub fn open(file: File, name: &str, options: &Options, log: &Log) -> Result<Frames> {
    let file = OpenFile::new(file, name, &[], log)?;
    frames(name, file.leaves.clone(), file.rows(), (file, Vec::new()), options, log)
}

/// Every part's footer is read first, so that parts which disagree are refused before any row is.
pub fn open_folder(path: &Path, options: &Options, log: &Log) -> Result<Frames> {
    let mut parts = folder::parts(path)?;
    let first = OpenFile::of_part(&parts.remove(0), log)?;
    let (mut columns, mut rows) = (first.leaves.clone(), first.rows());
    for part in &parts {
        let file = OpenFile::of_part(part, &Log::default())?;
        merge(&mut columns, &file, &first.name)?;
        rows = rows.saturating_add(file.rows());
    }
    frames(&path.display().to_string(), columns, rows, (first, parts), options, log)
}

fn frames(
    name: &str,
    mut columns: Vec<Leaf>,
    rows: u64,
    (mut current, waiting): (OpenFile, Vec<Part>),
    options: &Options,
    log: &Log,
) -> Result<Frames> {
    columns.retain(|Leaf { name, .. }| {
        let is_index = name.starts_with("__index_level_") || name == "__null_dask_index__";
        let is_left_out = is_index && !options.expected.contains(name.as_str());
        if is_left_out {
            log.note("index-column", format!("column {} was left out as the index of a data frame", quote(name)));
        }
        !is_left_out
    });
    if columns.is_empty() || columns.len() > limits::COLUMNS {
        let message = format!("{name} has {} plain columns, where 1 to {} can be read", columns.len(), limits::COLUMNS);
        return Err(Error::new(message));
    }
    let names: Vec<String> = columns.iter().map(|leaf| leaf.name.clone()).collect();
    let are_read: Vec<bool> = names.iter().map(|name| !options.unread.contains(name.as_str())).collect();
    let format = if waiting.is_empty() { "Parquet".into() } else { format!("Parquet, in {} parts", waiting.len() + 1) };
    current.arrange(&columns, &are_read);
    let mut parquet = Parquet { name: name.into(), columns, are_read, rows, current, waiting: waiting.into_iter() };
    let mut is_first = true;
    let next = move |rows| {
        let frame = parquet.read(rows)?;
        Ok((std::mem::take(&mut is_first) || frame.rows() > 0).then(|| Arc::new(frame)))
    };
    let places = Places { name: name.into(), unit: "row" };
    Ok(Frames { places, format, names, is_file: true, next: Box::new(next) })
}

/// Takes in what a further part says of the columns. `first` names the part that it must agree with.
fn merge(columns: &mut [Leaf], file: &OpenFile, first: &str) -> Result<()> {
    let differs = |what: String| {
        Error::new(format!("{} and {first} {what}", file.name)).help("the parts of a folder must be of one table")
    };
    let mut others: FxHashMap<&str, &Leaf> = file.leaves.iter().map(|leaf| (&*leaf.name, leaf)).collect();
    let lacks = |name: &str| differs(format!("do not both have the column {}", quote(name)));
    for column in columns {
        let other = others.remove(&*column.name).ok_or_else(|| lacks(&column.name))?;
        match (&column.cells, &other.cells) {
            (_, Cells::Constant(None)) => {}
            (Cells::Constant(None), _) => *column = other.clone(),
            // A partition is numbers only if all its values are.
            (Cells::Constant(_), Cells::Constant(_)) if !other.kind.is_numeric() => column.kind = other.kind,
            (Cells::Constant(_), Cells::Constant(_)) => {}
            _ if column.kind.is_numeric() != other.kind.is_numeric() => {
                return Err(differs(format!("have numbers and labels in column {}", quote(&column.name))));
            }
            _ => add_levels(&mut column.levels, other.levels.clone()),
        }
    }
    others.into_keys().min().map_or(Ok(()), |name| Err(lacks(name)))
}

fn add_levels(levels: &mut Vec<String>, more: Vec<String>) {
    let mut known: FxHashSet<String> = levels.iter().cloned().collect();
    levels.extend(more.into_iter().filter(|level| known.insert(level.clone())));
}

fn damaged(name: &str, error: &ParquetError) -> Error {
    if error.to_string().contains("brotli") {
        return Error::new(format!("{name} is compressed with Brotli, which cannot be read"))
            .help("write it with Snappy, Zstandard, gzip or LZ4");
    }
    Error::new(format!("{name} cannot be read as a Parquet file: {}", quote(&error.to_string())))
        .help("it may be cut short, damaged or encrypted")
}

impl OpenFile {
    fn of_part(Part { path, partition }: &Part, log: &Log) -> Result<Self> {
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| read_error(&name, &error))?;
        Self::new(file, &name, partition, log)
            .map_err(|error| error.help("a folder is read as one table, and every file in it must be a sound part"))
    }

    fn new(file: File, name: &str, partition: &[(String, Option<String>)], log: &Log) -> Result<Self> {
        let file = contain(|| SerializedFileReader::new(file)).map_err(|error| damaged(name, &error))?;
        let mut leaves = contain(|| leaves(&file, name, log)).map_err(|error| damaged(name, &error))?;
        for (key, value) in partition {
            let is_number =
                |text: &String| text.parse().is_ok_and(|number: f64| number.abs() < 1e15) && !number::is_code(text);
            let kind = if value.as_ref().is_some_and(is_number) { ColumnType::Float } else { ColumnType::Text };
            let (name, cells) = (column_name(key), Cells::Constant(value.clone()));
            if leaves.iter().all(|leaf| leaf.name != name) {
                leaves.push(Leaf { name, cells, kind, is_categorical: false, levels: Vec::new() });
            }
        }
        Ok(Self { name: name.into(), file, leaves, next_group: 0, readers: Vec::new(), rows_left: 0 })
    }

    fn rows(&self) -> u64 {
        self.file.metadata().row_groups().iter().fold(0, |total, group| total.saturating_add(group.num_rows() as u64))
    }

    /// Leaves one leaf for each of the table's columns, in their order.
    fn arrange(&mut self, columns: &[Leaf], are_read: &[bool]) {
        let own: FxHashMap<&str, &Leaf> = self.leaves.iter().map(|leaf| (&*leaf.name, leaf)).collect();
        let leaf = |(column, &is_read): (&Leaf, &bool)| match own.get(&*column.name).filter(|_| is_read) {
            Some(&leaf @ Leaf { cells: Cells::Stored(_), .. }) => leaf.clone(),
            leaf => Leaf { cells: leaf.map_or(Cells::Constant(None), |leaf| leaf.cells.clone()), ..column.clone() },
        };
        self.leaves = columns.iter().zip(are_read).map(leaf).collect();
    }

    /// Reads as many of the `wanted` rows as the file still has, and counts them off.
    fn gather(&mut self, wanted: &mut usize, gatherers: &mut [Gatherer]) -> Decoded<()> {
        self.leaves.iter().zip(&mut *gatherers).for_each(|(leaf, gatherer)| gatherer.switch(leaf.kind));
        while *wanted > 0 && (self.rows_left > 0 || self.next_group < self.file.num_row_groups()) {
            if self.rows_left == 0 {
                self.open_group()?;
                continue;
            }
            let rows = self.rows_left.min(*wanted).min(RUN);
            for ((leaf, reader), gatherer) in self.leaves.iter().zip(&mut self.readers).zip(&mut *gatherers) {
                match (reader, &leaf.cells) {
                    (Some(reader), _) => gatherer.read(reader, rows)?,
                    (None, Cells::Constant(value)) => gatherer.repeat(value.as_deref(), rows),
                    (None, Cells::Stored(_)) => gatherer.skip(rows),
                }
            }
            (*wanted, self.rows_left) = (*wanted - rows, self.rows_left - rows);
        }
        Ok(())
    }

    fn open_group(&mut self) -> Decoded<()> {
        let group = self.file.get_row_group(self.next_group)?;
        self.rows_left = usize::try_from(group.metadata().num_rows())?;
        let reader = |leaf: &Leaf| match leaf.cells {
            Cells::Stored(position) => group.get_column_reader(position).map(Some),
            Cells::Constant(_) => Ok(None),
        };
        self.readers = self.leaves.iter().map(reader).collect::<Decoded<_>>()?;
        self.next_group += 1;
        Ok(())
    }
}

/// The columns that hold one value a row.
fn leaves(file: &SerializedFileReader<File>, name: &str, log: &Log) -> Decoded<Vec<Leaf>> {
    let metadata = file.metadata().file_metadata();
    let (schema, mut annotations) =
        (metadata.schema_descr(), arrow::annotations(metadata).map_err(ParquetError::General)?);
    let (mut leaves, mut nested) = (Vec::new(), Vec::new());
    for (position, column) in schema.columns().iter().enumerate() {
        let root = schema.get_column_root(position);
        let own = Some(column_name(root.name())).filter(|name| !name.is_empty());
        let own = own.unwrap_or_else(|| format!("c{}", position + 1));
        if !root.is_primitive() || column.max_rep_level() > 0 {
            nested.extend((nested.last() != Some(&own)).then_some(own));
            continue;
        }
        let is_null = matches!(column.logical_type_ref(), Some(LogicalType::Unknown));
        let cells = if is_null { Cells::Constant(None) } else { Cells::Stored(position) };
        let mut leaf =
            Leaf { name: own, cells, kind: ColumnType::of(column), is_categorical: false, levels: Vec::new() };
        match annotations.remove(root.name()) {
            Some(Annotation::Duration(unit)) => leaf.kind = ColumnType::Duration(unit),
            Some(Annotation::Period(Some(period))) => leaf.kind = ColumnType::Period(period),
            Some(Annotation::Period(None)) => {
                let message =
                    format!("{name}: left out {}, whose kind of period is not known; make it dates", quote(&leaf.name));
                log.warn("date-column", message);
                continue;
            }
            Some(Annotation::Categorical) => leaf.is_categorical = true,
            Some(Annotation::Ordered(Some(levels))) => add_levels(&mut leaf.levels, levels),
            Some(Annotation::Ordered(None)) if leaf.kind == ColumnType::Text => {
                leaf.levels = dictionary(file, position)?
            }
            Some(Annotation::Ordered(None)) | None => {}
        }
        leaves.push(leaf);
    }
    if !nested.is_empty() {
        let listed = quote_some(nested.iter().map(String::as_str));
        let remedy = "give each value that matters a column of its own";
        log.warn("nested-column", format!("{name}: left out {listed}, for holding lists, maps or records; {remedy}"));
    }
    Ok(leaves)
}

/// The texts in a column's dictionary pages, where Arrow writes a categorical's levels in their order.
fn dictionary(file: &SerializedFileReader<File>, position: usize) -> Decoded<Vec<String>> {
    let mut levels = Vec::new();
    for group in 0..file.num_row_groups() {
        let page = file.get_row_group(group)?.get_column_page_reader(position)?.get_next_page()?;
        let Some(Page::DictionaryPage { buf, .. }) = page else { continue };
        let mut rest = &buf[..];
        let next = || {
            let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
            rest.split_off(..length as usize).map(column::text_of)
        };
        add_levels(&mut levels, std::iter::from_fn(next).collect());
    }
    Ok(levels)
}

impl Parquet {
    /// The next rows: as many as asked for, unless the table ends first.
    fn read(&mut self, mut rows: usize) -> Result<Frame> {
        // A few bytes of a file can stand for any number of equal rows.
        if self.rows.min(rows as u64).saturating_mul(8 * self.columns.len() as u64) > limits::DECOMPRESSED_BYTES {
            let limit = limits::DECOMPRESSED_BYTES;
            return Err(Error::limit(format!("{} expands past the limit of {limit} bytes", self.name)));
        }
        let mut gatherers: Vec<Gatherer> = self.columns.iter().map(|leaf| Gatherer::new(leaf.kind)).collect();
        loop {
            let file = &mut self.current;
            contain(|| file.gather(&mut rows, &mut gatherers)).map_err(|error| damaged(&self.current.name, &error))?;
            let Some(part) = (rows > 0).then(|| self.waiting.next()).flatten() else { break };
            self.current = OpenFile::of_part(&part, &Log::default())?;
            self.current.arrange(&self.columns, &self.are_read);
        }
        let series = |(leaf, gatherer): (&Leaf, Gatherer)| {
            (leaf.name.clone(), gatherer.finish(&leaf.levels, leaf.is_categorical))
        };
        Frame::new(self.columns.iter().zip(gatherers).map(series))
    }
}

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Decodes, and prints nothing of a panic meanwhile. Every other panic still reaches the program's own hook.
fn contain<T>(decode: impl FnOnce() -> Decoded<T>) -> Decoded<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                report(panic);
            }
        }));
    });
    IS_DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(false);
    outcome.unwrap_or_else(|_| Err(ParquetError::General("its pages contradict each other".into())))
}
