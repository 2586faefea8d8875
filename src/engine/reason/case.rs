//! A fit together with what is known of one case.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_model::data::{MISSING, find_state};
use bnql_model::ir::{Cpt, Network, Node, Variable};
use rustc_hash::FxHashMap;

use super::logistic;
use crate::fit::{Fit, Fitted, NetworkFit, TablePosterior};

#[derive(Clone)]
pub struct Case<'a> {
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

/// What a finding says of its variable and its state.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// It was seen to be in the state.
    Is,
    /// It was seen not to be.
    IsNot,
    /// It was put in the state.
    Do,
}

/// The state is text, since each member of an average may have bins of its own.
#[derive(Debug, Clone, Copy)]
pub struct Finding<'a> {
    pub variable: &'a str,
    pub relation: Relation,
    pub state: &'a str,
}

impl std::fmt::Display for Finding<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { variable, state, .. } = self;
        match self.relation {
            Relation::Is => write!(out, "{variable} = {state}"),
            Relation::IsNot => write!(out, "{variable} != {state}"),
            Relation::Do => write!(out, "do {variable} = {state}"),
        }
    }
}

// Interventions and ruled-out states, as changes to a network that turn them into plain observations.
//
// An intervention cuts the arcs into its variable (Pearl 2000). Ruling states out is virtual evidence (Pearl 1988): the
// variable gets a child, its witness, that is true just where its state is still allowed.

/// The state in which a witness is observed.
pub(super) const ALLOWED: &str = "allowed";

pub(super) fn node_of(network: &Network, name: &str) -> Result<usize> {
    network.find(name).ok_or_else(|| Error::new(format!("the model, or one of its members, has no variable `{name}`")))
}

/// The name of the child that shows a variable's state to be allowed. No source can spell it.
pub(super) fn witness_of(variable: &str) -> String {
    format!("\n{variable}")
}

pub(super) fn rewire(fit: &mut NetworkFit, findings: &[Finding]) -> Result<()> {
    let network = fit.network.clone();
    let mut nodes = network.nodes().to_vec();
    // By node, the table of its witness.
    let mut witnesses = BTreeMap::new();
    let mut set = |node: usize, variable: Variable, parents: Vec<usize>, table: Vec<f64>| {
        put(&mut fit.tables, node, TablePosterior::Fixed(table.clone()));
        put(&mut nodes, node, Node { variable, parents, cpt: Cpt::Known(table) });
    };
    for finding in findings.iter().filter(|finding| finding.relation != Relation::Is) {
        let node = node_of(&network, finding.variable)?;
        let variable = network.variable(node);
        let state = find_state(variable, finding.state)?;
        if finding.relation == Relation::Do {
            set(node, variable.clone(), Vec::new(), (0..variable.size()).map(|own| f64::from(own == state)).collect());
        } else {
            witnesses.entry(node).or_insert_with(|| vec![[1.0, 0.0]; variable.size()])[state] = [0.0, 1.0];
        }
    }
    for (witness, (node, table)) in (network.nodes().len()..).zip(witnesses) {
        let name = &network.variable(node).name;
        if table.iter().all(|row| row[0] == 0.0) {
            return Err(Error::new(format!("every state of `{name}` is ruled out")).help("leave at least one"));
        }
        let variable = Variable::labelled(witness_of(name), vec![ALLOWED.into(), "ruled out".into()]);
        set(witness, variable, vec![node], table.into_flattened());
    }
    fit.network = Arc::new(Network::new(nodes, network.target())?);
    Ok(())
}

/// Replaces an item, or adds it at the end.
fn put<T>(items: &mut Vec<T>, index: usize, item: T) {
    match items.get_mut(index) {
        Some(old) => *old = item,
        None => items.push(item),
    }
}
