//! From class probabilities to one class.

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Decision {
    MostProbable,
    /// `positive` when its probability is at least `from`, and otherwise the most probable of the rest.
    Threshold {
        positive: usize,
        from: f64,
    },
}

impl Decision {
    pub fn choose(self, probabilities: &[f64]) -> usize {
        match self {
            Self::MostProbable => most_probable(probabilities),
            Self::Threshold { positive, from } if probabilities[positive] >= from => positive,
            Self::Threshold { positive, .. } => best_except(probabilities, Some(positive)),
        }
    }
}

/// A tie goes to the first class.
pub(crate) fn most_probable(probabilities: &[f64]) -> usize {
    best_except(probabilities, None)
}

pub(super) fn best_except(probabilities: &[f64], excluded: Option<usize>) -> usize {
    let classes = (0..probabilities.len()).filter(|&class| Some(class) != excluded);
    classes.reduce(|best, class| if probabilities[class] > probabilities[best] { class } else { best }).unwrap_or(0)
}
