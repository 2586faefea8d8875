//! The weights of a mixture's networks in one row.

use std::ops::Range;

use crate::fit::{FitMethod, Fitted, NetworkFit};

/// The shape of a fit. Its networks are numbered from left to right.
pub enum Blend {
    Network(usize),
    Mixture { parts: Vec<(f64, Blend)>, joint: bool },
}

/// A network's place in a fit.
pub struct Placement<'a> {
    pub fit: &'a NetworkFit,
    /// The largest share that it normally takes of a row.
    pub most_share: f64,
    /// Whether its share depends on its p(x).
    pub weighed: bool,
}

impl Blend {
    pub fn of(fitted: &Fitted, by: FitMethod) -> (Self, Vec<Placement<'_>>) {
        let mut leaves = Vec::new();
        (Self::grow(fitted, by, 1.0, false, &mut leaves), leaves)
    }

    fn grow<'a>(
        fitted: &'a Fitted,
        by: FitMethod,
        most_share: f64,
        weighed: bool,
        leaves: &mut Vec<Placement<'a>>,
    ) -> Self {
        match fitted {
            Fitted::Network(fit) => {
                leaves.push(Placement { fit, most_share, weighed });
                Self::Network(leaves.len() - 1)
            }
            &Fitted::Mixture { ref members, joint } => {
                let joint = joint && !by.is_conditional();
                let parts = members.iter().map(|member| {
                    let share = if joint { most_share } else { most_share * member.weight };
                    (member.weight, Self::grow(&member.fitted, by, share, weighed || joint, leaves))
                });
                Self::Mixture { parts: parts.collect(), joint }
            }
        }
    }

    /// Sets the shares of its networks, which sum to 1, and returns log p(x). A network for which the row is
    /// impossible gets none; if it is for all, the result is −∞. `stack` is scratch space.
    pub fn weigh(&self, log_evidence: &impl Fn(usize) -> f64, shares: &mut [f64], stack: &mut Vec<f64>) -> f64 {
        let (parts, joint) = match self {
            &Self::Network(index) => {
                shares[index] = 1.0;
                return log_evidence(index);
            }
            Self::Mixture { parts, joint } => (parts, *joint),
        };
        let start = stack.len();
        for (_, part) in parts {
            let evidence = part.weigh(log_evidence, shares, stack);
            stack.push(evidence);
        }
        let own = &mut stack[start..];
        let top = own.iter().copied().fold(f64::MIN, f64::max);
        let mut evidence = 0.0;
        for (slot, (weight, _)) in own.iter_mut().zip(parts) {
            let scaled = weight * (*slot - top).exp();
            evidence += scaled;
            *slot = if joint || *slot == f64::NEG_INFINITY { scaled } else { *weight };
        }
        super::lanes::normalise(own);
        for (weight, (_, part)) in own.iter().zip(parts) {
            shares[part.networks()].iter_mut().for_each(|share| *share *= weight);
        }
        stack.truncate(start);
        top + evidence.ln()
    }

    fn networks(&self) -> Range<usize> {
        match self {
            &Self::Network(index) => index..index + 1,
            Self::Mixture { parts, .. } => parts[0].1.networks().start..parts[parts.len() - 1].1.networks().end,
        }
    }
}
