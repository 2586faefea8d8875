//! A column in memory.

use std::ops::Range;

use serde::Serialize;

/// What a column is used as.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ColumnRole {
    /// A variable whose states are labels.
    Labels,
    /// A variable whose states are intervals.
    Bins,
    /// Says how often each row occurs.
    Count,
    /// Holds each row's sampling weight.
    Weight,
    /// Named in `ignore`.
    Ignored,
    /// Left out as an index or identifier.
    Identifier,
    /// Left out because it is empty, or holds dates or too many labels.
    Unusable,
}

impl ColumnRole {
    #[doc(hidden)]
    pub fn is_variable(self) -> bool {
        matches!(self, Self::Labels | Self::Bins)
    }
}

/// One code a row, in the narrowest type that holds them all.
#[derive(Debug, Clone)]
pub enum Codes {
    Narrow(Vec<u8>),
    Medium(Vec<u16>),
    Wide(Vec<u32>),
}

impl Default for Codes {
    fn default() -> Self {
        Self::Narrow(Vec::new())
    }
}

/// Some rows of a table.
#[derive(Clone)]
pub enum Pick<'a> {
    Run(Range<usize>),
    Listed(&'a [u32]),
}

impl Pick<'_> {
    /// Appends the picked cells to `out`, converted.
    pub fn gather<T: Copy, U>(&self, cells: &[T], out: &mut Vec<U>, convert: impl Fn(T) -> U) {
        match self {
            Pick::Run(run) => out.extend(cells[run.clone()].iter().map(|&cell| convert(cell))),
            Pick::Listed(rows) => out.extend(rows.iter().map(|&row| convert(cells[row as usize]))),
        }
    }
}

impl Codes {
    /// Appends codes that are all below `distinct`.
    pub fn extend(&mut self, codes: &[u32], distinct: usize) {
        match self {
            Self::Narrow(all) if distinct <= 1 << 8 => all.extend(codes.iter().map(|&code| code as u8)),
            Self::Medium(all) if distinct <= 1 << 16 => all.extend(codes.iter().map(|&code| code as u16)),
            Self::Wide(all) => all.extend(codes),
            Self::Narrow(all) => {
                *self = Self::Medium(all.iter().map(|&code| code.into()).collect());
                self.extend(codes, distinct);
            }
            Self::Medium(all) => {
                *self = Self::Wide(all.iter().map(|&code| code.into()).chain(codes.iter().copied()).collect())
            }
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Narrow(codes) => codes.len(),
            Self::Medium(codes) => codes.len(),
            Self::Wide(codes) => codes.len(),
        }
    }

    pub fn get(&self, row: usize) -> usize {
        match self {
            Self::Narrow(codes) => codes[row].into(),
            Self::Medium(codes) => codes[row].into(),
            Self::Wide(codes) => codes[row] as usize,
        }
    }

    /// Appends to `out` what each picked row's code means.
    pub fn translate<U: Copy>(&self, pick: &Pick, meanings: &[U], out: &mut Vec<U>) {
        match self {
            Self::Narrow(codes) => pick.gather(codes, out, |code| meanings[code as usize]),
            Self::Medium(codes) => pick.gather(codes, out, |code| meanings[code as usize]),
            Self::Wide(codes) => pick.gather(codes, out, |code| meanings[code as usize]),
        }
    }

    /// The total weight of each code, over (row, weight) pairs.
    pub fn tally(&self, distinct: usize, rows: impl Iterator<Item = (usize, u64)>) -> Vec<u64> {
        let mut tally = vec![0; distinct];
        rows.for_each(|(row, weight)| tally[self.get(row)] += weight);
        tally
    }

    /// The same for every row, each counted once unless there are weights.
    pub fn tally_all(&self, distinct: usize, weights: Option<&[u64]>) -> Vec<u64> {
        if let Some(weights) = weights {
            return self.tally(distinct, (0..self.len()).zip(weights.iter().copied()));
        }
        match self {
            // A pass for each code runs on vectors, where one pass for all would wait on each increment.
            Self::Narrow(codes) if distinct <= 16 => {
                let in_chunk = |chunk: &[u8], code: u8| chunk.iter().map(|&other| u8::from(other == code)).sum::<u8>();
                let count = |code| codes.chunks(128).map(|chunk| u64::from(in_chunk(chunk, code))).sum();
                (0..distinct as u8).map(count).collect()
            }
            _ => self.tally(distinct, (0..self.len()).map(|row| (row, 1))),
        }
    }
}

/// What a column's codes stand for.
#[derive(Debug, Clone)]
pub enum Meanings {
    /// The column's states, and each code's state unless it is missing.
    Labels { states: Vec<String>, of_code: Vec<Option<u32>> },
    /// Each code's number, or NaN if it is missing or a [word](tag_word).
    Numbers(Vec<f64>),
}

#[derive(Debug)]
pub enum Cells {
    /// With the total weight of each code.
    Coded { codes: Codes, meanings: Meanings, tally: Vec<u64> },
    /// Numbers too varied to be worth coding; NaN is missing.
    Numbers(Vec<f64>),
    /// The column is not used.
    Dropped,
}

#[derive(Debug)]
pub struct Column {
    pub name: String,
    pub role: ColumnRole,
    pub cells: Cells,
    /// The texts that were read as missing.
    pub markers: Vec<String>,
    /// The words of a numeric column that are states beside its bins.
    pub words: Vec<String>,
    /// Whether its labels are declared to have an order, or are numbers about which nothing is declared.
    pub is_ordered: bool,
}

const WORD_TAG: u64 = 0x7ffc_b100_0000_0000;

/// The NaN that stands for one of a column's `words`. As with Stata's tagged missing values, arithmetic sees a gap.
pub fn tag_word(word: usize) -> f64 {
    f64::from_bits(WORD_TAG | word as u64)
}

/// The word that a cell stands for, if any.
pub fn tagged_word(number: f64) -> Option<usize> {
    (number.to_bits() >> 32 == WORD_TAG >> 32).then_some(number.to_bits() as u32 as usize)
}

impl Column {
    pub fn is_variable(&self) -> bool {
        self.role.is_variable()
    }
}
