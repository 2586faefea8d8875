//! Combining narrow columns, so that a pattern needs a few lookups rather than one for each feature.

/// One lookup for each pattern, into a run of consecutive slots.
pub(super) struct Column {
    pub first_slot: u32,
    pub slots: usize,
    /// Counted from `first_slot`.
    pub picks: Vec<u32>,
}

/// Merges columns for as long as it pays. Each combination that occurs becomes a new slot, numbered from `next_slot`;
/// the pairs of slots that they combine are returned with the columns that remain.
pub(super) fn merge(mut open: Vec<Column>, next_slot: u32, max_slots: usize) -> (Vec<Column>, Vec<[u32; 2]>) {
    const PARTNERS_TRIED: usize = 3;
    let (mut done, mut pairs) = (Vec::new(), Vec::new());
    // Narrowest last, as in building a Huffman code.
    open.sort_by_key(|column| std::cmp::Reverse(column.slots));
    while let Some(narrowest) = open.pop() {
        // A combination costs more than a lookup, so it must serve a few patterns.
        let limit = (narrowest.picks.len() / 3).min(max_slots).max(narrowest.slots);
        let tries = (open.len().saturating_sub(PARTNERS_TRIED)..open.len()).rev();
        let merged = tries.filter_map(|at| Some((at, combine(&narrowest, &open[at], limit)?)));
        let Some((at, (picks, combinations))) = merged.min_by_key(|(_, (_, combinations))| combinations.len()) else {
            done.push(narrowest);
            continue;
        };
        open.remove(at);
        let column = Column { first_slot: next_slot + pairs.len() as u32, slots: combinations.len(), picks };
        pairs.extend(combinations);
        open.insert(open.partition_point(|other| other.slots > column.slots), column);
    }
    (done, pairs)
}

/// The picks and the slot pairs of two columns together, unless there are more than `limit` pairs.
fn combine(a: &Column, b: &Column, limit: usize) -> Option<(Vec<u32>, Vec<[u32; 2]>)> {
    let grid = a.slots.checked_mul(b.slots).filter(|&grid| grid <= 1 << 20 && b.slots <= limit)?;
    let mut numbers = vec![0u32; grid];
    let mut pairs = Vec::new();
    let mut picks = Vec::with_capacity(a.picks.len());
    for (&left, &right) in a.picks.iter().zip(&b.picks) {
        let number = &mut numbers[left as usize * b.slots + right as usize];
        if *number == 0 {
            if pairs.len() == limit {
                return None;
            }
            pairs.push([a.first_slot + left, b.first_slot + right]);
            *number = pairs.len() as u32;
        }
        picks.push(*number - 1);
    }
    Some((picks, pairs))
}
