//! A network under construction, and the rules for which of two statements wins.

use std::rc::Rc;
use std::sync::Arc;

use bnql_base::diagnostic::Span;
use bnql_model::data::Binning;
use bnql_model::ir::{Cpt, Factor, Logistic, Shape, Term, Variable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::domain::VariableId;
use super::syntax::ast::{Expr, WrittenRow};

/// Choices by key. A body's own statement beats a called one, and otherwise the later wins.
#[derive(Clone)]
pub(super) struct Choices<K, T>(FxHashMap<K, (T, bool)>);

impl<K, T> Default for Choices<K, T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<K: Copy + Eq + std::hash::Hash, T: Clone> Choices<K, T> {
    pub fn set(&mut self, key: K, value: T) {
        self.0.insert(key, (value, true));
    }

    /// Takes on the choices of a called network.
    pub fn inherit(&mut self, called: &Self) {
        for (&key, (value, _)) in &called.0 {
            if self.own(key).is_none() {
                self.0.insert(key, (value.clone(), false));
            }
        }
    }

    pub fn get(&self, key: K) -> Option<&T> {
        self.0.get(&key).map(|(value, _)| value)
    }

    pub fn own(&self, key: K) -> Option<&T> {
        self.0.get(&key).filter(|(_, own)| *own).map(|(value, _)| value)
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.values().map(|(value, _)| value)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}

pub(super) struct GivenTable<'a> {
    pub parents: Vec<VariableId>,
    pub cells: TableCells<'a>,
    pub span: &'a Span,
}

pub(super) enum TableCells<'a> {
    /// Each row with the values of its cells. Labels are matched once the model's bins are settled.
    Written {
        rows: Vec<(&'a WrittenRow, Vec<f64>)>,
        strength: Option<f64>,
    },
    Noisy {
        /// For each row: its cause's position among the parents (none for the leak), the row, and its cells' values.
        rows: Vec<(Option<usize>, &'a WrittenRow, Vec<f64>)>,
        absent: &'a Expr,
        strength: Option<f64>,
    },
    Loaded(Cpt),
}

#[derive(Clone, Default)]
pub(super) struct Draft<'a> {
    /// (parent, child, the statement), in the order written and without repeats.
    pub arcs: Vec<(VariableId, VariableId, &'a Span)>,
    has_arc: FxHashSet<(VariableId, VariableId)>,
    /// The key `None` is the prior for all variables.
    pub priors: Choices<Option<VariableId>, Cpt>,
    pub tables: Choices<VariableId, Rc<GivenTable<'a>>>,
    /// The target's table, if it is a logistic one.
    pub logistic: Option<LogisticDraft<'a>>,
    pub bins: Choices<VariableId, Rc<Binning>>,
    /// Variables whose states come from another file: a loaded network, or a used one.
    pub loaded: Choices<VariableId, Arc<Variable>>,
    /// The variables that statements name, in order and without repeats.
    pub mentioned: Vec<VariableId>,
    is_mentioned: FxHashSet<VariableId>,
    /// For each arc statement and table that a call brought in, by address, that call.
    calls: FxHashMap<*const Span, &'a Span>,
}

impl<'a> Draft<'a> {
    pub fn mention(&mut self, variables: &[VariableId]) {
        self.mentioned.extend(variables.iter().filter(|&&variable| self.is_mentioned.insert(variable)));
    }

    pub fn add_arc(&mut self, parent: VariableId, child: VariableId, span: &'a Span) {
        if self.has_arc.insert((parent, child)) {
            self.arcs.push((parent, child, span));
        }
    }

    /// Adds a called network. Bins are merged by the evaluator, which needs them while the body still runs.
    pub fn include(&mut self, called: &Self, call: &'a Span) {
        let tables = called.tables.values().map(|table| table.span);
        let statements = called.arcs.iter().map(|arc| arc.2).chain(tables);
        self.calls.extend(statements.map(|statement| (std::ptr::from_ref(statement), call)));
        self.mention(&called.mentioned);
        called.arcs.iter().for_each(|&(parent, child, span)| self.add_arc(parent, child, span));
        self.priors.inherit(&called.priors);
        self.tables.inherit(&called.tables);
        self.loaded.inherit(&called.loaded);
        if let Some(terms) = &called.logistic {
            self.calls.insert(std::ptr::from_ref(terms.span), call);
            self.logistic.get_or_insert_with(|| LogisticDraft::new(terms.span)).inherit(terms);
        }
    }

    pub fn call_behind(&self, statement: &Span) -> Option<&'a Span> {
        self.calls.get(&std::ptr::from_ref(statement)).copied()
    }

    /// Roughly the work of copying it.
    pub fn size(&self) -> usize {
        self.arcs.len() + self.mentioned.len() + self.bins.len() + self.logistic.as_ref().map_or(0, LogisticDraft::len)
    }
}

/// The factors of a term, each of another variable.
pub(super) type Factors = std::rc::Rc<[(VariableId, Shape)]>;

/// Where a term came from. Of two terms in the same variables, the higher rank wins, and in a tie the later term.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Rank {
    /// A main effect that an interaction brought.
    Implied,
    Called,
    Own,
}

#[derive(Clone)]
struct DraftTerm {
    factors: Factors,
    scale: Option<f64>,
    rank: Rank,
}

#[derive(Clone)]
pub(super) struct LogisticDraft<'a> {
    /// The first statement.
    pub span: &'a Span,
    terms: Vec<DraftTerm>,
    /// Each term's place, by its sorted variables.
    places: FxHashMap<Vec<VariableId>, usize>,
}

impl<'a> LogisticDraft<'a> {
    pub fn new(span: &'a Span) -> Self {
        Self { span, terms: Vec::new(), places: FxHashMap::default() }
    }

    pub fn add(&mut self, factors: Factors, scale: Option<f64>) {
        for &factor in factors.iter().filter(|_| factors.len() > 1) {
            self.place(DraftTerm { factors: [factor].into(), scale, rank: Rank::Implied });
        }
        self.place(DraftTerm { factors, scale, rank: Rank::Own });
    }

    /// Takes on the terms of a called network.
    pub fn inherit(&mut self, called: &Self) {
        for term in &called.terms {
            self.place(DraftTerm {
                rank: if term.rank == Rank::Own { Rank::Called } else { term.rank },
                ..term.clone()
            });
        }
    }

    fn place(&mut self, term: DraftTerm) {
        let mut variables: Vec<VariableId> = term.factors.iter().map(|factor| factor.0).collect();
        variables.sort_unstable();
        let place = *self.places.entry(variables).or_insert(self.terms.len());
        match self.terms.get_mut(place) {
            None => self.terms.push(term),
            Some(known) if term.rank > Rank::Implied && term.rank >= known.rank => *known = term,
            Some(_) => {}
        }
    }

    pub fn len(&self) -> usize {
        self.terms.len()
    }

    /// The variables of the terms, in the order written.
    pub fn parents(&self) -> Vec<VariableId> {
        self.terms.iter().filter(|term| term.factors.len() == 1).map(|term| term.factors[0].0).collect()
    }

    pub fn table(&self) -> Logistic {
        let position: FxHashMap<VariableId, usize> = self.parents().into_iter().zip(0..).collect();
        let term = |term: &DraftTerm| Term {
            factors: term.factors.iter().map(|&(id, shape)| Factor { parent: position[&id], shape }).collect(),
            scale: term.scale,
        };
        Logistic { terms: self.terms.iter().map(term).collect(), search: None }
    }
}
