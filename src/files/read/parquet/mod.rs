//! Parquet files, as typed columns.

mod column;

use std::cell::Cell;
use std::fs::File;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Once};

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::limits;
use bnql_base::wording::{quote, quote_some};
use bnql_model::data::{Frame, Places};
use parquet::column::reader::ColumnReader;
use parquet::errors::{ParquetError, Result as Decoded};
use parquet::file::reader::{FileReader, SerializedFileReader};

use self::column::{ColumnType, Gatherer};
use super::cells::{Options, column_name};
use super::open::Frames;

/// The rows decoded in one go, which bounds the memory beside the columns themselves.
const RUN: usize = 1 << 14;

struct Leaf {
    name: String,
    /// Its position among the file's columns, nested ones included.
    position: usize,
    kind: ColumnType,
    /// False for an ignored column, whose cells are never looked at.
    is_read: bool,
}

struct Parquet {
    name: String,
    file: SerializedFileReader<File>,
    leaves: Vec<Leaf>,
    next_group: usize,
    /// One for each leaf, in the current row group.
    readers: Vec<ColumnReader>,
    rows_left: usize,
}

pub fn open(file: File, name: &str, options: &Options, log: &Log) -> Result<Frames> {
    let file = contain(|| SerializedFileReader::new(file)).map_err(|error| damaged(name, &error))?;
    let leaves = leaves(&file, name, options, log);
    if leaves.is_empty() || leaves.len() > limits::COLUMNS {
        let message = format!("{name} has {} plain columns, where 1 to {} can be read", leaves.len(), limits::COLUMNS);
        return Err(Error::new(message));
    }
    let names = leaves.iter().map(|leaf| leaf.name.clone()).collect();
    let mut parquet = Parquet { name: name.into(), file, leaves, next_group: 0, readers: Vec::new(), rows_left: 0 };
    let mut is_first = true;
    let next = move |rows| {
        let frame = parquet.read(rows)?;
        Ok((std::mem::take(&mut is_first) || frame.rows() > 0).then(|| Arc::new(frame)))
    };
    let places = Places { name: name.into(), unit: "row" };
    Ok(Frames { places, format: "Parquet".into(), names, is_file: true, next: Box::new(next) })
}

fn damaged(name: &str, error: &ParquetError) -> Error {
    if error.to_string().contains("brotli") {
        return Error::new(format!("{name} is compressed with Brotli, which cannot be read"))
            .help("write it with Snappy, Zstandard, gzip or LZ4");
    }
    Error::new(format!("{name} cannot be read as a Parquet file: {}", quote(&error.to_string())))
        .help("it may be cut short, damaged or encrypted")
}

/// The columns that hold one value a row.
fn leaves(file: &SerializedFileReader<File>, name: &str, options: &Options, log: &Log) -> Vec<Leaf> {
    let schema = file.metadata().file_metadata().schema_descr();
    let (mut leaves, mut nested) = (Vec::new(), Vec::new());
    for (position, column) in schema.columns().iter().enumerate() {
        let root = schema.get_column_root(position);
        let name = Some(column_name(root.name())).filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| format!("c{}", position + 1));
        let is_read = !options.unread.contains(name.as_str());
        if !root.is_primitive() || column.max_rep_level() > 0 {
            nested.extend((nested.last() != Some(&name)).then_some(name));
        } else if name.starts_with("__index_level_") && !options.expected.contains(name.as_str()) {
            log.note("index-column", format!("column {} was left out as the index of a data frame", quote(&name)));
        } else {
            leaves.push(Leaf { name, position, kind: ColumnType::of(column), is_read });
        }
    }
    if !nested.is_empty() {
        let listed = quote_some(nested.iter().map(String::as_str));
        let remedy = "give each value that matters a column of its own";
        log.warn("nested-column", format!("{name}: left out {listed}, for holding lists, maps or records; {remedy}"));
    }
    leaves
}

impl Parquet {
    /// The next rows: as many as asked for, unless the file ends first.
    fn read(&mut self, rows: usize) -> Result<Frame> {
        // A few bytes of a file can stand for any number of equal rows.
        let groups = self.file.metadata().row_groups().iter().take_while(|_| rows > RUN);
        let claimed = groups.fold(0u64, |total, group| total.saturating_add(group.num_rows() as u64));
        if claimed.min(rows as u64).saturating_mul(8 * self.leaves.len() as u64) > limits::DECOMPRESSED_BYTES {
            let limit = limits::DECOMPRESSED_BYTES;
            return Err(Error::limit(format!("{} expands past the limit of {limit} bytes", self.name)));
        }
        let mut gatherers: Vec<Gatherer> = self.leaves.iter().map(|leaf| Gatherer::new(leaf.kind)).collect();
        contain(|| self.gather(rows, &mut gatherers)).map_err(|error| damaged(&self.name, &error))?;
        Frame::new(self.leaves.iter().zip(gatherers).map(|(leaf, gatherer)| (&leaf.name, gatherer.finish())))
    }

    fn gather(&mut self, mut wanted: usize, gatherers: &mut [Gatherer]) -> Decoded<()> {
        while wanted > 0 && (self.rows_left > 0 || self.next_group < self.file.num_row_groups()) {
            if self.rows_left == 0 {
                self.open_group()?;
                continue;
            }
            let rows = wanted.min(self.rows_left).min(RUN);
            for ((leaf, reader), gatherer) in self.leaves.iter().zip(&mut self.readers).zip(&mut *gatherers) {
                if leaf.is_read { gatherer.read(reader, rows)? } else { gatherer.skip(rows) }
            }
            (wanted, self.rows_left) = (wanted - rows, self.rows_left - rows);
        }
        Ok(())
    }

    fn open_group(&mut self) -> Decoded<()> {
        let group = self.file.get_row_group(self.next_group)?;
        self.rows_left = usize::try_from(group.metadata().num_rows())?;
        self.readers = self.leaves.iter().map(|leaf| group.get_column_reader(leaf.position)).collect::<Decoded<_>>()?;
        self.next_group += 1;
        Ok(())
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
