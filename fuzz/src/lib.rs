//! What the fuzz targets share.

use bnql::{Data, Program, Result};

/// Checks `source` in a new folder that holds only the file `name`.
pub fn compile_beside(name: &str, bytes: &[u8], source: &str, data: Option<Data>) -> Option<Program> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    std::fs::write(folder.path().join(name), bytes).expect("a temporary file");
    rendered(Program::compile(folder.path().join("model.bn"), source, data))
}

/// Any error is a fine answer, as long as it says something.
pub fn rendered<T>(result: Result<T>) -> Option<T> {
    result.inspect_err(|error| assert!(!error.to_string().is_empty())).ok()
}
