//! NumPy arrays as typed columns.

use bnql::{Frame, Series};
use numpy::{Element, PyArray1, PyArrayMethods};
use pyo3::prelude::*;

use crate::job::raise;

/// `bnql._columns.Column`.
#[derive(FromPyObject)]
pub struct Column<'py> {
    name: String,
    kind: String,
    /// An array of `f64`, `f32` or `u32`.
    cells: Bound<'py, PyAny>,
    levels: Vec<String>,
}

impl Column<'_> {
    fn into_series(self) -> PyResult<(String, Series)> {
        let series = match self.kind.as_str() {
            "dates" => Series::dates(&self.cells()?),
            "ordered" => Series::ordered(self.cells()?, self.levels),
            "labels" => Series::labels(self.cells()?, self.levels),
            // Kept apart, so that 5.1 stays 5.1 and falls in the bin that a file's would.
            _ if self.cells.is_instance_of::<PyArray1<f32>>() => Series::singles(&self.cells()?),
            _ => Series::numbers(self.cells()?),
        };
        Ok((self.name, series))
    }

    fn cells<T: Element + Copy>(&self) -> PyResult<Vec<T>> {
        Ok(self.cells.cast::<PyArray1<T>>()?.try_readonly()?.as_array().to_vec())
    }
}

/// Copies the cells, so that the work can go on without the interpreter's lock.
pub fn frame(py: Python, columns: Vec<Column>) -> PyResult<Frame> {
    let columns = columns.into_iter().map(Column::into_series).collect::<PyResult<Vec<_>>>()?;
    Frame::new(columns).map_err(|error| raise(py, &error))
}
