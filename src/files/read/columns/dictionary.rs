//! Numbers the distinct texts of a column. This is the only work done for every cell, so it is kept to a few
//! instructions.

use rustc_hash::FxHashMap;

use crate::read::cells::Batch;

const SLOTS: usize = 128;
/// Keeps the first bytes of a word, by their number.
const MASKS: [u64; 8] =
    [0, 0xff, 0xffff, 0xff_ffff, 0xffff_ffff, 0xff_ffff_ffff, 0xffff_ffff_ffff, 0xff_ffff_ffff_ffff];

#[derive(Default)]
struct Known {
    /// Texts of up to seven bytes, packed with their length into one word.
    short: FxHashMap<u64, u32>,
    long: FxHashMap<Box<[u8]>, u32>,
}

impl Known {
    fn len(&self) -> usize {
        self.short.len() + self.long.len()
    }
}

/// Gives each distinct text the next free code.
pub struct Dictionary {
    /// Short texts that were seen recently.
    recent: Box<[(u64, u32); SLOTS]>,
    codes: Known,
}

impl Default for Dictionary {
    fn default() -> Self {
        Self { recent: Box::new([(u64::MAX, 0); SLOTS]), codes: Known::default() }
    }
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.codes.len()
    }

    /// Replaces `codes` with those of a column of the batch. `first_seen` gets each new text and its row.
    pub fn encode(
        &mut self,
        batch: &Batch,
        column: usize,
        codes: &mut Vec<u32>,
        mut first_seen: impl FnMut(&[u8], usize),
    ) {
        let Self { recent, codes: known } = self;
        let recent = &mut **recent;
        codes.resize(batch.rows(), 0);
        for (row, (code, (rest, length))) in codes.iter_mut().zip(batch.column(column)).enumerate() {
            *code = match (rest.first_chunk::<8>(), MASKS.get(length)) {
                (Some(word), Some(mask)) => {
                    let key = u64::from_le_bytes(*word) & mask | (length as u64) << 56;
                    let slot = &mut recent[(key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize];
                    if slot.0 != key {
                        let found = known.short.get(&key).copied();
                        *slot = (key, found.unwrap_or_else(|| look_up(known, &rest[..length], row, &mut first_seen)));
                    }
                    slot.1
                }
                _ => look_up(known, &rest[..length], row, &mut first_seen),
            };
        }
    }
}

#[cold]
#[inline(never)]
fn look_up(known: &mut Known, text: &[u8], row: usize, first_seen: &mut impl FnMut(&[u8], usize)) -> u32 {
    let next = known.len() as u32;
    let code = if text.len() < MASKS.len() {
        let key = text.iter().rfold(0, |key, &byte| key << 8 | u64::from(byte)) | (text.len() as u64) << 56;
        *known.short.entry(key).or_insert(next)
    } else {
        known.long.get(text).copied().unwrap_or_else(|| *known.long.entry(text.into()).or_insert(next))
    };
    if code == next {
        first_seen(text, row);
    }
    code
}
