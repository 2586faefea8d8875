//! Numbers the distinct texts of a column. This is the only work done for every cell, so it is kept to a few instructions.

use rustc_hash::FxHashMap;

use super::read::Batch;

const SLOTS: usize = 64;

/// Gives each distinct text the next free code.
pub struct Dictionary {
    /// Recently seen texts of up to seven bytes, packed with their length into one word.
    recent: Box<[(u64, u32); SLOTS]>,
    codes: FxHashMap<Box<[u8]>, u32>,
}

impl Default for Dictionary {
    fn default() -> Self {
        Self { recent: Box::new([(u64::MAX, 0); SLOTS]), codes: FxHashMap::default() }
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
        codes.resize(batch.rows(), 0);
        for (row, (code, (rest, length))) in codes.iter_mut().zip(batch.column(column)).enumerate() {
            *code = match rest.first_chunk::<8>() {
                Some(word) if length < 8 => {
                    let key = u64::from_le_bytes(*word) & ((1 << (8 * length)) - 1) | (length as u64) << 56;
                    let slot = (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOTS.ilog2())) as usize;
                    if self.recent[slot].0 != key {
                        self.recent[slot] = (key, self.look_up(&rest[..length], row, &mut first_seen));
                    }
                    self.recent[slot].1
                }
                _ => self.look_up(&rest[..length], row, &mut first_seen),
            };
        }
    }

    #[inline(never)]
    fn look_up(&mut self, text: &[u8], row: usize, first_seen: &mut impl FnMut(&[u8], usize)) -> u32 {
        if let Some(&code) = self.codes.get(text) {
            return code;
        }
        let code = self.codes.len() as u32;
        self.codes.insert(text.into(), code);
        first_seen(text, row);
        code
    }
}
