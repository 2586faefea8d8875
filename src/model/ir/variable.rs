//! A discrete variable and its states.

/// A discrete variable. Unless it is hidden, it is matched to a table's column by name.
#[derive(Debug, Clone, PartialEq)]
pub struct Variable {
    pub name: String,
    /// At least one label, all different. For a binned variable, one for each interval, and then any words.
    pub states: Vec<String>,
    /// For a binned variable, the ascending cut points: one fewer than the bins.
    pub cuts: Option<Vec<f64>>,
    pub hidden: bool,
}

impl Variable {
    pub fn labelled(name: impl Into<String>, states: Vec<String>) -> Self {
        Self { name: name.into(), states, cuts: None, hidden: false }
    }

    pub fn size(&self) -> usize {
        self.states.len()
    }

    /// How many of the states are bins. Any labels come after them.
    pub fn bins(&self) -> usize {
        self.cuts.as_ref().map_or(0, |cuts| cuts.len() + 1)
    }
}
