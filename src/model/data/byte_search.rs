//! Searches eight bytes at a time, in an ordinary register.

/// A bit for each of the eight bytes that equals `wanted`, the first byte lowest.
#[inline]
pub fn matches(bytes: [u8; 8], wanted: u8) -> u8 {
    const LOW: u64 = u64::from_ne_bytes([0x7f; 8]);
    let difference = u64::from_le_bytes(bytes) ^ u64::from_ne_bytes([wanted; 8]);
    let top_bits = !(((difference & LOW) + LOW) | difference | LOW);
    // The product gathers the eight top bits in the highest byte.
    (top_bits.wrapping_mul(0x0002_0408_1020_4081) >> 56) as u8
}

/// For each byte, where its set bits are, and how many it has.
pub static SET_BITS: [([u32; 8], usize); 256] = {
    let mut table = [([0; 8], 0); 256];
    let mut index = 0;
    while index < 256 * 8 {
        let (byte, bit) = (index / 8, index % 8);
        if byte >> bit & 1 == 1 {
            table[byte].0[table[byte].1] = bit as u32;
            table[byte].1 += 1;
        }
        index += 1;
    }
    table
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_of_matches_is_found() {
        for (wanted, other) in [(b',', b'-'), (0, 1), (0, 0x80), (0xff, 0x7f)] {
            for pattern in 0..=255u8 {
                let bytes = std::array::from_fn(|bit| if pattern >> bit & 1 == 1 { wanted } else { other });
                let (places, count) = SET_BITS[usize::from(matches(bytes, wanted))];
                assert!(places[..count].iter().copied().eq((0..8).filter(|bit| pattern >> bit & 1 == 1)));
            }
        }
    }
}
