//! A table that is the softmax of an intercept plus one value for each term.

#[derive(Debug, Clone, PartialEq)]
pub struct Logistic {
    /// No two have the same variables, and each parent has a main effect.
    pub terms: Vec<Term>,
    /// If present, fitting adds the interactions that the rows support.
    pub search: Option<Interactions>,
}

/// A main effect, or with several factors an interaction.
#[derive(Debug, Clone, PartialEq)]
pub struct Term {
    pub factors: Vec<Factor>,
    /// The prior's scale, unless it is learned.
    pub scale: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Factor {
    /// The variable's position among the table's parents.
    pub parent: usize,
    pub shape: Shape,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Smooth if the variable is ordered, and otherwise pooled labels.
    Free,
    Linear,
    Increasing,
    Decreasing,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Interactions {
    /// The most variables in one.
    pub max_order: usize,
    /// Pairs of parents that no added term holds both of.
    pub forbid: Vec<[usize; 2]>,
}

impl Shape {
    pub fn is_monotone(self) -> bool {
        matches!(self, Self::Increasing | Self::Decreasing)
    }

    /// The function that writes it in a model file.
    pub fn function(self) -> Option<&'static str> {
        match self {
            Self::Free => None,
            Self::Linear => Some("linear"),
            Self::Increasing => Some("increasing"),
            Self::Decreasing => Some("decreasing"),
        }
    }
}

impl Term {
    pub fn parents(&self) -> impl Iterator<Item = usize> + '_ {
        self.factors.iter().map(|factor| factor.parent)
    }

    /// As it is written in a model file, given how each parent is.
    pub fn text(&self, name: impl Fn(usize) -> String) -> String {
        let factor = |factor: &Factor| match factor.shape.function() {
            Some(function) => format!("{function}({})", name(factor.parent)),
            None => name(factor.parent),
        };
        self.factors.iter().map(factor).collect::<Vec<_>>().join(" * ")
    }
}

impl Logistic {
    /// Whether the rows set some of the prior's scales. A monotone term's size is sampled with its steps instead.
    pub fn learns_scales(&self) -> bool {
        let is_learned = |term: &Term| term.scale.is_none() && !term.factors[0].shape.is_monotone();
        self.search.is_some() || self.terms.iter().any(is_learned)
    }

    pub(super) fn is_sound(&self, parents: usize, classes: usize) -> bool {
        let is_term = |term: &Term| {
            let may_be_monotone = classes == 2 && term.factors.len() == 1;
            let is_factor =
                |factor: &Factor| factor.parent < parents && (may_be_monotone || !factor.shape.is_monotone());
            let is_scale = |scale: f64| scale.is_finite() && scale > 0.0;
            !term.factors.is_empty() && term.factors.iter().all(is_factor) && term.scale.is_none_or(is_scale)
        };
        classes > 1 && self.terms.iter().all(is_term)
    }

    /// Every number that tells it from another.
    pub(super) fn words(&self) -> impl Iterator<Item = u64> + '_ {
        let term = |term: &Term| {
            let factors = term.factors.iter().map(|factor| (factor.parent as u64) << 2 | factor.shape as u64);
            factors.chain([term.scale.map_or(u64::MAX, f64::to_bits)]).collect::<Vec<_>>()
        };
        let search = self.search.iter().flat_map(|plan| plan.forbid.iter().flatten().chain([&plan.max_order]));
        self.terms.iter().flat_map(term).chain(search.map(|&number| number as u64))
    }
}
