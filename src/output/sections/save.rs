//! `save`.

use super::{Narrator, fit_name};
use crate::output::document::Block;
use crate::results::Saved;

impl Narrator {
    pub(super) fn saved(&mut self, saved: &Saved) -> Vec<Block> {
        let what = if saved.gap.is_some() { "points" } else { saved.by.map_or("graph", fit_name) };
        let text = format!("Wrote its {what} to {}.", saved.to);
        let mut blocks = vec![Block::Heading(format!("Saved {}", saved.model)), Block::Text(text)];
        blocks.extend(saved.gap.map(|gap| Block::Text(gap.to_string())));
        blocks.extend(self.model(&saved.model, &saved.structure));
        blocks
    }
}
