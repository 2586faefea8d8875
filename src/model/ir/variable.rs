//! A discrete variable, its kind and its states.

/// The name under which being missing is listed as a state, and can be given as evidence.
pub const MISSING_STATE: &str = "(missing)";

/// A discrete variable. Unless it is hidden, it is matched to a table's column by name.
#[derive(Debug, Clone, PartialEq)]
pub struct Variable {
    pub name: String,
    /// At least one label, all different. For a binned variable, one for each interval, and then any words.
    pub states: Vec<String>,
    pub kind: Kind,
    pub hidden: bool,
}

/// How a variable's states relate to each other. It is decided once, when the table is read, and
/// [`StateFinder`](crate::data::StateFinder) has the rule by which each kind matches a cell to a state.
#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    /// Labels with no order, even if they are numbers.
    Labels,
    /// Labels in the order of the states.
    Ordered,
    /// Intervals between these ascending cut points. Each is closed on the left, and the outer ones are open-ended.
    Binned(Vec<f64>),
}

impl Variable {
    pub fn labelled(name: impl Into<String>, states: Vec<String>) -> Self {
        Self { name: name.into(), states, kind: Kind::Labels, hidden: false }
    }

    /// Labels that have an order or not.
    pub fn with_order(self, is_ordered: bool) -> Self {
        Self { kind: if is_ordered { Kind::Ordered } else { Kind::Labels }, ..self }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.states.len()
    }

    pub fn cuts(&self) -> Option<&[f64]> {
        match &self.kind {
            Kind::Binned(cuts) => Some(cuts),
            Kind::Labels | Kind::Ordered => None,
        }
    }

    /// How many of the states are bins. Any labels come after them.
    pub fn bins(&self) -> usize {
        self.cuts().map_or(0, |cuts| cuts.len() + 1)
    }

    /// How many of the states, from the first, lie in an order.
    pub fn ordered_states(&self) -> usize {
        match self.kind {
            Kind::Labels => 0,
            Kind::Ordered => self.size(),
            Kind::Binned(_) => self.bins(),
        }
    }
}
