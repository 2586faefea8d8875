//! How well a sampler did.

use super::{Medium, Narrator};
use crate::output::document::{Block, Column, Table};
use crate::output::numbers::{counted, fixed, grouped};
use crate::policy::sampling::{MAX_RHAT, MIN_ESS};
use crate::results::Diagnostics;

impl Narrator {
    pub(super) fn diagnostics(&self, diagnostics: &Diagnostics) -> Block {
        let &Diagnostics { draws, chains, divergences, converged, .. } = diagnostics;
        let (ess, rhat) = (grouped(diagnostics.min_ess as u64), fixed(diagnostics.max_rhat, 3));
        let tail = diagnostics.min_tail_ess.map(|tail| grouped(tail as u64));
        let verdict = if converged { "converged" } else { "did not converge" };
        if self.medium != Medium::Page {
            let (draws, chains) = (counted(draws, "draw"), counted(chains, "chain"));
            let divergences = counted(divergences, "divergence");
            let tail = tail.map_or_else(String::new, |tail| format!(" ({tail} in the tails)"));
            let text =
                format!("The sampler {verdict}: {draws} in {chains}, ESS {ess}{tail}, R-hat {rhat}, {divergences}.");
            return if converged { Block::Aside(text) } else { Block::Caution(text) };
        }
        let (enough, small) = (format!("at least {MIN_ESS}"), format!("at most {MAX_RHAT}"));
        let rows = [
            ("draws", grouped(draws), ""),
            ("chains", grouped(chains), ""),
            ("divergences", grouped(divergences), "0"),
            ("smallest effective sample size", ess, enough.as_str()),
            ("the same in the tails, for the intervals", tail.unwrap_or("not saved".into()), enough.as_str()),
            ("largest R-hat", rhat, small.as_str()),
            ("gradients", grouped(diagnostics.gradients), ""),
        ];
        let rows = rows.map(|(name, value, wanted)| vec![name.into(), value.into(), wanted.into()]);
        let columns = vec![Column::label("measure"), Column::number("value"), Column::label("wanted")];
        let guide = "When a value misses what is wanted, the means and intervals above may be off.";
        let blocks = vec![Block::Table(Table::new(columns, rows.into())), Block::Guide(guide.into())];
        Block::Folded { title: format!("Sampler diagnostics: {verdict}"), open: !converged, blocks }
    }
}
