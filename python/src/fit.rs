//! Fitting, predicting and saving.

use std::sync::{Arc, Mutex, PoisonError};

use bnql::results::FitMethod;
use bnql::{Classifier, Data, Learner};
use numpy::PyArray1;
use numpy::ndarray::Array3;
use numpy::{IntoPyArray, PyArray3, PyReadonlyArray1};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::columns::{Column, frame};
use crate::job::{Job, raise};

self_cell::self_cell!(
    /// A fit with the classifier that borrows it.
    struct Prepared {
        owner: Arc<bnql::Fit>,
        #[not_covariant]
        dependent: Classifier,
    }
);

#[pyclass(frozen, module = "bnql._core")]
pub struct Fit {
    fit: Arc<bnql::Fit>,
    /// The last classifier without an interval, and the last with one.
    prepared: [Kept; 2],
}

type Kept = Arc<Mutex<Option<(Option<f64>, Arc<Prepared>)>>>;

/// The features, each row's class and base value, and the contributions row by feature.
type Explained<'py> = (Vec<String>, Vec<String>, Bound<'py, PyArray1<f64>>, Bound<'py, PyArray1<f64>>);

#[pyfunction]
pub fn learn(
    py: Python,
    request: (String, String, String),
    columns: Vec<Column>,
    counts: Option<PyReadonlyArray1<u64>>,
    weights: Option<PyReadonlyArray1<f64>>,
    job: Job,
) -> PyResult<Fit> {
    let (model, declarations, by) = request;
    let methods = [FitMethod::Supervised, FitMethod::Posterior, FitMethod::Cml, FitMethod::Ml];
    let unknown =
        || PyValueError::new_err(format!("`by` must be one of {:?}, not {by:?}", methods.map(FitMethod::name)));
    let by = methods.into_iter().find(|method| method.name() == by).ok_or_else(unknown)?;
    let mut table = Ok(frame(py, columns)?);
    if let Some(counts) = counts {
        table = table.and_then(|table| table.with_counts(counts.as_array().to_vec()));
    }
    if let Some(weights) = weights {
        table = table.and_then(|table| table.with_weights(weights.as_array().to_vec()));
    }
    let data = Data::frame(table.map_err(|error| raise(py, &error))?);
    job.run(move |run| Learner::new(&model, &declarations, data)?.fit(by, run)).map(Fit::new)
}

impl Fit {
    fn new(fit: bnql::Fit) -> Self {
        Self { fit: fit.into(), prepared: Default::default() }
    }
}

#[pymethods]
impl Fit {
    #[new]
    fn from_bytes(py: Python, name: &str, bytes: &[u8]) -> PyResult<Self> {
        py.detach(|| bnql::Fit::from_bytes(name, bytes)).map(Self::new).map_err(|error| raise(py, &error))
    }

    fn to_bytes(&self, py: Python) -> PyResult<Vec<u8>> {
        py.detach(|| self.fit.to_bytes()).map_err(|error| raise(py, &error))
    }

    fn __getnewargs__(&self, py: Python) -> PyResult<(&str, Vec<u8>)> {
        Ok(("a pickled classifier", self.to_bytes(py)?))
    }

    fn by(&self) -> &str {
        self.fit.by().name()
    }

    fn classes(&self, py: Python) -> PyResult<Vec<String>> {
        self.fit.classes().map_err(|error| raise(py, &error))
    }

    fn features(&self) -> Vec<&str> {
        self.fit.features()
    }

    fn columns(&self) -> Vec<&str> {
        self.fit.columns()
    }

    fn to_sql(&self, dialect: Option<String>, table: String, job: Job) -> PyResult<String> {
        let fit = self.fit.clone();
        job.run(move |run| Ok(fit.to_sql(dialect.map(|name| name.parse()).transpose()?, &table, run)?.0))
    }

    fn explain<'py>(
        &self,
        py: Python<'py>,
        columns: Vec<Column>,
        class: Option<String>,
        job: Job,
    ) -> PyResult<Explained<'py>> {
        let (frame, fit) = (frame(py, columns)?, self.fit.clone());
        let found = job.run(move |run| fit.classifier(None)?.explain(&frame, class.as_deref(), run))?;
        Ok((found.features, found.classes, found.bases.into_pyarray(py), found.contributions.into_pyarray(py)))
    }

    /// Rows × classes × either the mean, or the two ends of the interval.
    fn predict<'py>(
        &self,
        py: Python<'py>,
        columns: Vec<Column>,
        interval: Option<f64>,
        job: Job,
    ) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let (frame, fit) = (frame(py, columns)?, self.fit.clone());
        let kept = self.prepared[usize::from(interval.is_some())].clone();
        let numbers = job.run(move |run| {
            let kept = || kept.lock().unwrap_or_else(PoisonError::into_inner);
            let known = kept().clone().filter(|(mass, _)| *mass == interval).map(|(_, prepared)| Ok(prepared));
            let prepared =
                known.unwrap_or_else(|| Prepared::try_new(fit, |fit| fit.classifier(interval)).map(Arc::new))?;
            *kept() = Some((interval, prepared.clone()));
            let forecasts = prepared.with_dependent(|_, classifier| classifier.predict(&frame, run))?;
            let shape = (frame.rows(), forecasts.classes(), if interval.is_some() { 2 } else { 1 });
            Ok(Array3::from_shape_fn(shape, |(row, class, end)| {
                let summary = forecasts.summary(row, class);
                [summary.lower, summary.upper][end].unwrap_or(summary.mean)
            }))
        })?;
        Ok(numbers.into_pyarray(py))
    }
}
