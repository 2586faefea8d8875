//! Numbers that start on a cache line, so that no vector load straddles two.

use std::ops::{Deref, DerefMut};

use super::vector::Real;

const LINE_BYTES: usize = 64;

#[derive(Default)]
pub struct Aligned<T = f64> {
    /// The numbers are its tail.
    buffer: Vec<T>,
    start: usize,
}

impl<T: Real> Aligned<T> {
    pub fn zeros(length: usize) -> Self {
        let spare = LINE_BYTES / size_of::<T>();
        let mut buffer = vec![T::zero(); length + spare];
        let start = buffer.as_ptr().align_offset(LINE_BYTES).min(spare);
        buffer.truncate(start + length);
        Self { buffer, start }
    }
}

impl<T> Deref for Aligned<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.buffer[self.start..]
    }
}

impl<T> DerefMut for Aligned<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.buffer[self.start..]
    }
}
