//! A table that is a folder of Parquet files, as Spark, DuckDB and Dask write one.

use std::path::{Path, PathBuf};

use bnql_base::diagnostic::{Error, Result};
use bnql_base::math::sort::Order;
use percent_encoding::percent_decode_str;
use walkdir::WalkDir;

use crate::text::read_error;

pub struct Part {
    pub path: PathBuf,
    /// The `key=value` folders that it lies in. None is a null.
    pub partition: Vec<(String, Option<String>)>,
}

/// At least one part, in the order of their names, with `part.2` before `part.10`.
pub fn parts(folder: &Path) -> Result<Vec<Part>> {
    let name = folder.display().to_string();
    if folder.join("_delta_log").exists() {
        return Err(Error::new(format!("{name} is a Delta table, whose folder also holds rows that were deleted"))
            .help("write the table out as plain Parquet"));
    }
    // Writers keep their own records in files such as `_SUCCESS` and `.part-0.crc`.
    let is_data = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !name.starts_with(['_', '.']) || (name.contains('=') && entry.file_type().is_dir())
    };
    let mut parts = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).into_iter().filter_entry(is_data) {
        let entry = entry.map_err(|error| read_error(&name, &error.into()))?;
        if entry.file_type().is_file() {
            let within = entry.path().strip_prefix(folder).ok().and_then(Path::parent).into_iter().flatten();
            let partition = within.filter_map(|name| key_and_value(name.to_str()?)).collect();
            parts.push(Part { partition, path: entry.into_path() });
        }
    }
    parts.order_by_key(|part| (part.path.parent().map(PathBuf::from), part.path.as_os_str().len(), part.path.clone()));
    if parts.is_empty() {
        return Err(Error::new(format!("{name} is a folder with no Parquet files in it")).help("name a table"));
    }
    Ok(parts)
}

fn key_and_value(name: &str) -> Option<(String, Option<String>)> {
    let (key, value) = name.split_once('=')?;
    let decode = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let is_null = matches!(value, "" | "NULL" | "__HIVE_DEFAULT_PARTITION__");
    Some((decode(key), (!is_null).then(|| decode(value))))
}
