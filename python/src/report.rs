//! Running a whole source, and its results.

use bnql::results::Answer;
use bnql::{Data, Program, Sink};
use numpy::ndarray::Array3;
use numpy::{IntoPyArray, PyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::columns::{Column, frame};
use crate::job::Job;

/// What a source is called in messages and in the report.
const NAME: &str = "source";

#[pyclass(frozen, module = "bnql._core")]
pub struct Report {
    report: bnql::results::Report,
    source: String,
}

#[pyfunction]
pub fn run(
    py: Python,
    source: String,
    columns: Option<Vec<Column>>,
    tables: Vec<(String, Vec<Column>)>,
    job: Job,
) -> PyResult<Report> {
    let data = columns.map(|columns| frame(py, columns)).transpose()?.map(Data::frame);
    let tables = tables
        .into_iter()
        .map(|(name, columns)| Ok((name, Data::frame(frame(py, columns)?))))
        .collect::<PyResult<_>>()?;
    let done = job.watch(move |settings, progress| {
        let report =
            Program::compile_with(NAME, &source, data, tables)?.run_with(settings, &mut Keep, Some(progress))?;
        Ok(Report { report, source })
    })?;
    job.warn_of(&done.report.warnings)?;
    Ok(done)
}

/// Leaves every answer and row to the report.
struct Keep;

impl Sink for Keep {}

#[pymethods]
impl Report {
    fn to_json(&self, py: Python) -> String {
        py.detach(|| self.report.to_json())
    }

    /// The whole page, or one with only the result at `index`.
    #[pyo3(signature = (index = None))]
    fn to_html(&self, py: Python, index: Option<usize>) -> String {
        py.detach(|| match index {
            Some(index) => self.report.results[index].to_html(),
            None => self.report.to_html(NAME, &self.source),
        })
    }

    fn to_text(&self, index: usize) -> String {
        self.report.results[index].to_text()
    }

    /// The names of a posterior's parameters, and their draws: chain × draw × parameter.
    fn draws<'py>(&self, py: Python<'py>, index: usize) -> PyResult<(Vec<String>, Bound<'py, PyArray3<f64>>)> {
        let draws = match &self.report.results[index] {
            Answer::Posterior(posterior) | Answer::SupervisedPosterior(posterior) => posterior.draws(),
            _ => None,
        };
        let draws = draws.ok_or_else(|| PyValueError::new_err("only the posterior of a single network has draws"))?;
        let shape = (draws.chains, draws.values.len() / (draws.chains * draws.names.len()), draws.names.len());
        let values =
            Array3::from_shape_vec(shape, draws.values).map_err(|error| PyValueError::new_err(error.to_string()))?;
        Ok((draws.names, values.into_pyarray(py)))
    }
}
