//! What a program can do with a fit: predict rows in memory, and turn it to bytes and back.

use crate::data::Frame;
use crate::data::coder::Coder;
use crate::diagnostic::{Error, Result};
use crate::fit::{Fit, FitMethod};
use crate::formats::saved;
use crate::predict::{self, Detail, Forecasts, Predictor, Remarks};
use crate::run::Run;

impl Fit {
    /// How it was fitted.
    pub fn by(&self) -> FitMethod {
        self.by
    }

    /// The name of the variable that it predicts.
    pub fn target(&self) -> Result<&str> {
        Ok(&predict::target(self)?.name)
    }

    /// The target's states, in the order of the probabilities.
    pub fn classes(&self) -> Result<Vec<String>> {
        Ok(Predictor::for_target(self, Detail::MEANS)?.query().states.clone())
    }

    /// The columns that it predicts from, in the order of the training table.
    pub fn features(&self) -> Vec<&str> {
        let (mut seen, target) = (rustc_hash::FxHashSet::default(), self.target().ok());
        let variables =
            self.fitted.networks().into_iter().flat_map(|(_, fit)| fit.network.nodes()).map(|node| &node.variable);
        let names = variables.filter(|variable| !variable.hidden).map(|variable| variable.name.as_str());
        names.filter(|&name| Some(name) != target && seen.insert(name)).collect()
    }

    /// Class probabilities for the rows of a frame, with central intervals that hold `interval` if that is given.
    ///
    /// Columns are matched by name. An absent column or an unseen label counts as missing, with a warning to the run.
    pub fn predict(&self, frame: &Frame, interval: Option<f64>, run: &Run) -> Result<Forecasts> {
        self.classifier(interval)?.predict(frame, run)
    }

    /// Does once what every call of [`predict`](Self::predict) would do again. Use it for many small frames.
    pub fn classifier(&self, interval: Option<f64>) -> Result<Classifier<'_>> {
        if let Some(mass) = interval.filter(|mass| !(*mass > 0.0 && *mass < 1.0)) {
            return Err(Error::new(format!("an interval must hold more than 0 and less than 1, not {mass}")));
        }
        if interval.is_some() && matches!(self.by, FitMethod::Ml | FitMethod::Cml) {
            return Err(Error::new(format!("a fit by `{}` is a point, and has no intervals", self.by.name()))
                .help("fit by `supervised` or `posterior`"));
        }
        let predictor = Predictor::for_target(self, Detail::of_new_rows(interval, None))?;
        let coder = Coder::expecting(predictor.expected(), Some(&predictor.query().name));
        Ok(Classifier { predictor, coder })
    }

    /// The contents of a `.bnm` file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        saved::write(self, &mut |more| {
            bytes.extend_from_slice(more);
            Ok(())
        })?;
        Ok(bytes)
    }

    /// Reads the contents of a `.bnm` file of any released version. `name` is for messages.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        saved::read(name, bytes)
    }
}

/// A [`Fit`] that is ready to predict.
pub struct Classifier<'a> {
    predictor: Predictor<'a>,
    coder: Coder,
}

impl Classifier<'_> {
    /// As [`Fit::predict`].
    pub fn predict(&self, frame: &Frame, run: &Run) -> Result<Forecasts> {
        run.work("predict", |context| {
            let (mut all, mut remarks) = (Forecasts::empty(self.predictor.query().size()), Remarks::default());
            context.plan(frame.rows() as u64);
            self.coder.scan(frame, context.log, &mut |block| {
                let place = |row: usize| format!("row {}", block.origins[row] + 1);
                let forecasts = self.predictor.predict(block).map_err(|failure| failure.in_table(&place))?;
                remarks.add(&forecasts, &place);
                all.append(forecasts);
                context.advance(block.weights.len() as u64);
                Ok(())
            })?;
            remarks.report(context.log);
            Ok(all)
        })
    }
}
