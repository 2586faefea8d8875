//! Comparing and relating paths, some of which do not exist yet.

use std::path::{Component, Path, PathBuf};

/// The folder that holds a file.
pub fn folder(file: &Path) -> &Path {
    file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The path without links or dots, if at least its folder exists.
fn resolved(path: &Path) -> Option<PathBuf> {
    path.canonicalize().ok().or_else(|| Some(folder(path).canonicalize().ok()?.join(path.file_name()?)))
}

pub fn same_file(a: &Path, b: &Path) -> bool {
    a == b || resolved(a).is_some_and(|a| Some(a) == resolved(b))
}

/// How a model file at `source` must name `file`. Both are given from the current folder.
pub fn seen_from(source: &Path, file: &Path) -> PathBuf {
    if file.is_absolute() || same_file(folder(source), Path::new(".")) {
        return file.into();
    }
    let (Ok(start), Ok(end)) = (folder(source).canonicalize(), folder(file).canonicalize()) else { return file.into() };
    let shared = start.components().zip(end.components()).take_while(|(a, b)| a == b).count();
    let up = start.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(end.components().skip(shared)).collect::<PathBuf>().join(file.file_name().unwrap_or_default())
}
