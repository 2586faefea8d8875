//! Which coordinates the metric treats as correlated.

use crate::compile::coordinates::Coordinates;
use crate::compile::likelihood::{Likelihood, LikelihoodKind};

/// No block of a metric is larger, so its memory is at most linear in the dimension.
const LARGEST_BLOCK: usize = 4000;
/// Labels share a block until it is this large.
const LABEL_BLOCK: usize = 16;

/// Whether the metric has a block for each class, and not one for them all.
pub(super) fn is_by_class(likelihood: &Likelihood, coordinates: &Coordinates) -> bool {
    let shared = coordinates.row_ends.last().copied().unwrap_or(0);
    let classes = likelihood.softmax.as_ref().map_or(1, |softmax| softmax.classes);
    // Blocks by class miss that only the prior holds the classes' common shift. That costs the more steps, the more
    // rows and the fewer classes there are; one dense block costs more for each step.
    let dense_pays = classes <= 4 || 0.12 * (shared * shared) as f64 <= 8.0 * (likelihood.cost() + coordinates.cost());
    let is_dense = shared <= 300 || (shared <= LARGEST_BLOCK && dense_pays);
    likelihood.kind == LikelihoodKind::Conditional && !is_dense
}

/// Cuts the coordinates into the blocks of the metric.
pub(super) fn block_ends(likelihood: &Likelihood, coordinates: &Coordinates) -> Vec<usize> {
    let shared = coordinates.row_ends.last().copied().unwrap_or(0);
    let mut ends = Vec::new();
    match likelihood.kind {
        _ if is_by_class(likelihood, coordinates) => {
            pack(&mut ends, &coordinates.row_ends, &coordinates.class_ends, 1000)
        }
        LikelihoodKind::Conditional => ends.push(shared),
        // Rows are independent here, apart from what their missing cells share.
        _ => pack(&mut ends, &coordinates.row_ends, &[shared], 16),
    }
    pack(&mut ends, &coordinates.label_ends, &[coordinates.dim()], LABEL_BLOCK);
    ends
}

/// Adds blocks of whole parts, each of at most `most` coordinates unless one part has more. A block ends at each of `cuts`.
fn pack(ends: &mut Vec<usize>, part_ends: &[usize], cuts: &[usize], most: usize) {
    let mut last_part = 0;
    for &end in part_ends {
        let start = ends.last().copied().unwrap_or(0);
        if end - start > most && last_part > start {
            ends.push(last_part);
        }
        while let Some(cut) = ends.last().or(Some(&0)).map(|start| start + LARGEST_BLOCK).filter(|&cut| cut < end) {
            ends.push(cut);
        }
        ends.extend(cuts.binary_search(&end).ok().map(|_| end));
        last_part = end;
    }
}
