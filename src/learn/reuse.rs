//! A saved fit in the place of one that would be learned.

use super::sampling::describe_trouble;
use crate::diagnostic::{Error, Result};
use crate::fit::{Fit, FitMethod, Fitted, Member};
use crate::infer::Demand;
use crate::run::Context;

/// A saved fit as it is, or the ordinary posterior that a conditional one holds.
pub(super) fn reuse(context: Context, saved: &Fit, by: FitMethod, name: &str) -> Result<Fitted> {
    let found = if by == saved.by {
        Some(saved.fitted.clone())
    } else {
        ordinary(&saved.fitted).filter(|_| by == FitMethod::Posterior)
    };
    let mut diagnostics = found.iter().flat_map(Fitted::networks).filter_map(|(_, fit)| fit.diagnostics);
    if let Some(unsettled) = diagnostics.find(|diagnostics| !diagnostics.converged) {
        let trouble = describe_trouble(unsettled, Demand::FULL, 1);
        context.log.warn("sampler", format!("{name} was saved although it may be inaccurate: {trouble}"));
    }
    if saved.fitted.networks().iter().any(|(_, fit)| fit.logistic().is_some_and(|table| table.is_approximate())) {
        let message = format!("{name} was saved with a Gaussian approximation to the posterior of its weights");
        context.log.note("gaussian-weights", message);
    }
    found.ok_or_else(|| {
        let saved = saved.by.name();
        Error::new(format!("{name} was saved as a `{saved}` fit, and cannot be fitted again by `{}`", by.name()))
            .help(format!("ask for `by {saved}`"))
    })
}

/// The ordinary posteriors of the networks, if each holds one.
fn ordinary(fitted: &Fitted) -> Option<Fitted> {
    Some(match fitted {
        Fitted::Network(fit) => Fitted::Network(fit.ordinary.clone()?),
        Fitted::Mixture { members, joint } => {
            let convert = |old: &Member| Some(Member { fitted: ordinary(&old.fitted)?, ..old.clone() });
            Fitted::Mixture { members: members.iter().map(convert).collect::<Option<_>>()?, joint: *joint }
        }
    })
}
