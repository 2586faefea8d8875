//! A fit together with what is known of one case.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_model::data::find_nearest_state;
use bnql_model::data::{MISSING, find_state};
use bnql_model::ir::{Cpt, Network, Node, Variable};
use bnql_model::ir::{MISSING_STATE, Role};
use rustc_hash::FxHashMap;

use super::logistic;
use crate::fit::TargetModel;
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
        let mut observed = FxHashMap::default();
        for &Finding { variable, relation, state } in findings {
            let is_missing = state == MISSING_STATE && relation == Relation::Is;
            observed.insert(indicator_of(variable), if is_missing { "yes" } else { "no" });
            match relation {
                Relation::Is | Relation::Do => observed.insert(variable.to_owned(), state),
                Relation::IsNot => observed.insert(witness_of(variable), ALLOWED),
            };
        }
        let mut case = Self { fit: Cow::Borrowed(fit), findings, observed, log };
        if findings.iter().any(|finding| finding.relation != Relation::Is) && case.has_only_cells() {
            each_network(&mut case.fit.to_mut().fitted, &mut |fit| rewire(fit, findings, |_| true))?;
        }
        Ok(case)
    }

    /// The same case with only tables of cells, good for a question about these variables. `questions` is how many
    /// such questions share the effort.
    pub(super) fn about(&self, names: &[&str], questions: usize) -> Result<Cow<'_, Self>> {
        if self.has_only_cells() {
            return Ok(Cow::Borrowed(self));
        }
        let mut case = self.clone();
        each_network(&mut case.fit.to_mut().fitted, &mut |fit| match fit.target {
            TargetModel::Cells => rewire(fit, self.findings, |_| true),
            TargetModel::Logistic(_) | TargetModel::Boosted(_) | TargetModel::Stack(_) => {
                logistic::write_out(self, fit, names, questions)
            }
        })?;
        Ok(Cow::Owned(case))
    }

    pub(super) fn has_only_cells(&self) -> bool {
        self.fit.fitted.networks().iter().all(|(_, fit)| fit.network.has_only_cells())
    }

    pub(super) fn is_observed(&self, variable: &Variable) -> bool {
        self.observed.contains_key(&variable.name)
    }

    /// The variable's state, or [`MISSING`].
    pub(super) fn state(&self, variable: &Variable) -> Result<u16> {
        let state = self.observed.get(&variable.name).map(|state| Relation::Is.state(variable, state)).transpose()?;
        Ok(state.flatten().map_or(MISSING, |state| state as u16))
    }

    pub(super) fn states(&self, network: &Network) -> Result<Vec<u16>> {
        network.nodes().iter().map(|node| self.state(&node.variable)).collect()
    }

    /// The variables of a network that the model has, and that no finding fixes.
    pub(super) fn open<'n>(&self, network: &'n Network) -> impl Iterator<Item = usize> + use<'_, 'a, 'n> {
        let is_own = |&node: &usize| !network.is_auxiliary(node) && !network.variable(node).name.starts_with('\n');
        (0..network.nodes().len()).filter(is_own).filter(|&node| !self.is_observed(network.variable(node)))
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

impl Relation {
    /// The state that a finding names, or none if it names being missing.
    pub fn state(self, variable: &Variable, written: &str) -> Result<Option<usize>> {
        let found =
            if self == Self::IsNot { find_state(variable, written) } else { find_nearest_state(variable, written) };
        found
            .map(Some)
            .or_else(|error| if written == MISSING_STATE && self != Self::Do { Ok(None) } else { Err(error) })
    }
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

/// The name under which a question sees whether a variable is missing.
pub(super) fn indicator_of(variable: &str) -> String {
    format!("\n\n{variable}")
}

/// The parts of a fit's network, to change and put back.
pub(super) struct Wiring {
    pub nodes: Vec<Node>,
    pub roles: Vec<Role>,
    pub tables: Vec<TablePosterior>,
}

impl Wiring {
    pub fn take(fit: &mut NetworkFit) -> Self {
        Self {
            nodes: fit.network.nodes().into(),
            roles: fit.network.roles().into(),
            tables: std::mem::take(&mut fit.tables),
        }
    }

    pub fn put_back(self, fit: &mut NetworkFit) -> Result<()> {
        (fit.network, fit.tables) =
            (Arc::new(Network::with_roles(self.nodes, self.roles, fit.network.target())?), self.tables);
        Ok(())
    }

    /// Adds a node with a known table.
    pub fn push(&mut self, variable: Variable, parents: Vec<usize>, table: Vec<f64>) -> usize {
        self.tables.push(TablePosterior::Fixed(table.clone()));
        self.nodes.push(Node { variable, parents, cpt: Cpt::Known(table) });
        self.roles.push(Role::Declared);
        self.nodes.len() - 1
    }

    /// Gives a node a name that no source can spell, so that another can take its own.
    pub fn hide(&mut self, node: usize) {
        let variable = &mut self.nodes[node].variable;
        (variable.name, variable.hidden) = (format!("\n\n\n{}", variable.name), true);
    }

    /// Puts a node in a state. Learned arcs are not causes, so they stay with a twin that keeps its natural state.
    fn intervene(&mut self, node: usize, state: usize) {
        let variable = Variable { hidden: false, ..self.nodes[node].variable.clone() };
        let table = (0..variable.size()).map(|own| f64::from(own == state)).collect();
        let twin = self.push(variable, Vec::new(), table);
        self.nodes.swap(node, twin);
        self.roles.swap(node, twin);
        self.tables.swap(node, twin);
        self.hide(twin);
        let mut is_read = false;
        for (other, role) in self.nodes.iter_mut().zip(&mut self.roles).filter(|(_, role)| **role != Role::Declared) {
            let of = if let Role::Group { of, .. } | Role::Missing { of } = role { Some(of) } else { None };
            other.parents.iter_mut().chain(of).filter(|it| **it == node).for_each(|it| (*it, is_read) = (twin, true));
        }
        if !is_read {
            (_, _, _) = (self.nodes.pop(), self.roles.pop(), self.tables.pop());
        }
    }
}

/// Makes the changes for the findings on the `chosen` nodes.
pub(super) fn rewire(fit: &mut NetworkFit, findings: &[Finding], chosen: impl Fn(usize) -> bool) -> Result<()> {
    let (network, mut wiring) = (fit.network.clone(), Wiring::take(fit));
    // By node, the table of its witness.
    let (mut witnesses, indicators) = (BTreeMap::new(), network.indicators());
    for finding in findings.iter().filter(|finding| finding.relation != Relation::Is) {
        let node = node_of(&network, finding.variable)?;
        let Some(state) = finding.relation.state(network.variable(node), finding.state)?.filter(|_| chosen(node))
        else {
            continue;
        };
        if finding.relation == Relation::Do {
            wiring.intervene(node, state);
            indicators[node].inspect(|&indicator| wiring.intervene(indicator, 0));
        } else {
            witnesses.entry(node).or_insert_with(|| vec![[1.0, 0.0]; network.size(node)])[state] = [0.0, 1.0];
        }
    }
    for (node, table) in witnesses {
        let name = &network.variable(node).name;
        if table.iter().all(|row| row[0] == 0.0) {
            return Err(Error::new(format!("every state of `{name}` is ruled out")).help("leave at least one"));
        }
        let variable = Variable::labelled(witness_of(name), vec![ALLOWED.into(), "ruled out".into()]);
        wiring.push(variable, vec![node], table.into_flattened());
    }
    wiring.put_back(fit)
}
