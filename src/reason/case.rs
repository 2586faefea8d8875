//! A fit together with what is known of one case.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::finding::{Finding, Relation};
use super::logistic;
use super::rewire::{ALLOWED, rewire, witness_of};
use crate::data::{MISSING, find_state};
use crate::diagnostic::{Error, Log, Result};
use crate::fit::{Fit, Fitted, NetworkFit};
use crate::ir::{Network, Variable};

#[derive(Clone)]
pub(crate) struct Case<'a> {
    /// Rewired for the findings, unless it still has a logistic table; see [`Case::about`].
    pub(super) fit: Cow<'a, Fit>,
    pub(super) findings: &'a [Finding<'a>],
    observed: FxHashMap<String, &'a str>,
    log: &'a Log,
}

impl<'a> Case<'a> {
    pub fn new(fit: &'a Fit, findings: &'a [Finding<'a>], log: &'a Log) -> Result<Self> {
        if fit.by.is_conditional() && findings.iter().any(|finding| finding.relation == Relation::Do) {
            return Err(Error::new(
                "a supervised fit cannot answer for an intervention: its tables are not mechanisms",
            ));
        }
        let observation = |finding: &Finding<'a>| match finding.relation {
            Relation::Is | Relation::Do => (finding.variable.to_owned(), finding.state),
            Relation::IsNot => (witness_of(finding.variable), ALLOWED),
        };
        let mut case =
            Self { fit: Cow::Borrowed(fit), findings, observed: findings.iter().map(observation).collect(), log };
        if !case.is_plain() && !case.is_logistic() {
            each_network(&mut case.fit.to_mut().fitted, &mut |fit| rewire(fit, findings))?;
        }
        Ok(case)
    }

    /// The same case with only tables of cells, good for a question about these variables. `questions` is how many
    /// such questions share the effort.
    pub(super) fn about(&self, names: &[&str], questions: usize) -> Result<Cow<'_, Self>> {
        if !self.is_logistic() {
            return Ok(Cow::Borrowed(self));
        }
        let mut case = self.clone();
        each_network(&mut case.fit.to_mut().fitted, &mut |fit| {
            if let Some(error) = logistic::write_out(fit, self.findings, names, questions)? {
                self.note_sampling(error);
            }
            rewire(fit, self.findings)
        })?;
        Ok(Cow::Owned(case))
    }

    /// Whether every finding is an observation.
    pub(super) fn is_plain(&self) -> bool {
        self.findings.iter().all(|finding| finding.relation == Relation::Is)
    }

    pub(super) fn is_logistic(&self) -> bool {
        self.fit.fitted.networks().iter().any(|(_, fit)| fit.logistic().is_some())
    }

    pub(super) fn is_observed(&self, variable: &Variable) -> bool {
        self.observed.contains_key(&variable.name)
    }

    /// The variable's state, or [`MISSING`].
    pub(super) fn state(&self, variable: &Variable) -> Result<u16> {
        self.observed.get(&variable.name).map_or(Ok(MISSING), |state| Ok(find_state(variable, state)? as u16))
    }

    pub(super) fn states(&self, network: &Network) -> Result<Vec<u16>> {
        network.nodes().iter().map(|node| self.state(&node.variable)).collect()
    }

    /// Refuses a fit that has no p(x).
    pub(super) fn require_joint(&self) -> Result<()> {
        match self.fit.by.is_conditional() {
            true => Err(Error::new("a supervised fit describes only the target given the features")),
            false => Ok(()),
        }
    }

    pub(super) fn note_sampling(&self, error: f64) {
        let message = format!(
            "too many features are not given to try every completion, so a sample of them was used; the Monte Carlo \
             error of the probabilities is at most about {error:.3}"
        );
        self.log.note("sampled-completions", message);
    }

    pub(super) fn impossible(&self) -> Error {
        let evidence: Vec<String> = self.findings.iter().map(Finding::to_string).collect();
        Error::new(format!("the evidence has probability zero under the model: {}", evidence.join(", ")))
            .help("a zero in a table rules these states out together; drop or change one of them")
    }
}

/// Changes every network of a fit, and the ordinary posteriors that they hold.
fn each_network(fitted: &mut Fitted, change: &mut impl FnMut(&mut NetworkFit) -> Result<()>) -> Result<()> {
    match fitted {
        Fitted::Network(fit) => {
            let fit = Arc::make_mut(fit);
            fit.ordinary.as_mut().map_or(Ok(()), |ordinary| change(Arc::make_mut(ordinary)))?;
            change(fit)
        }
        Fitted::Mixture { members, .. } => {
            members.iter_mut().try_for_each(|member| each_network(&mut member.fitted, change))
        }
    }
}
