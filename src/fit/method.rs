//! The ways to fit a network.

use serde::{Deserialize, Serialize};

/// A way to fit the tables of a network.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum FitMethod {
    /// Maximum joint likelihood.
    Ml,
    /// The ordinary posterior.
    Posterior,
    /// Maximum conditional likelihood.
    Cml,
    /// The supervised posterior.
    Supervised,
}

impl FitMethod {
    pub(crate) const ALL: [Self; 4] = [Self::Ml, Self::Posterior, Self::Cml, Self::Supervised];

    /// The word that follows `by`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ml => "ml",
            Self::Posterior => "posterior",
            Self::Cml => "cml",
            Self::Supervised => "supervised",
        }
    }

    /// Whether the fit describes p(y | x) alone.
    pub(crate) fn is_conditional(self) -> bool {
        matches!(self, Self::Cml | Self::Supervised)
    }
}
