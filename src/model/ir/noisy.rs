//! The table of a noisy-MAX node (Henrion 1989; Díez 1993). With two states it is a noisy-OR.
//!
//! Each cause, acting alone, would bring the node to some state, and the node takes the strongest of those states. So
//! its distribution function, from the absent state up, is the product of the causes' distribution functions.

/// The end of a node's states at which nothing has happened.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Absent {
    First,
    Last,
}

/// `causes[parent][state]` is the node's distribution if that cause acted alone, or `None` if it causes nothing. `leak`
/// is its distribution without any cause. The cells are laid out row by row, the last parent changing fastest.
pub fn noisy_max(causes: &[Vec<Option<&[f64]>>], leak: &[f64], absent: Absent) -> Vec<f64> {
    let size = leak.len();
    let turned = |mut row: Vec<f64>| {
        if absent == Absent::Last {
            row.reverse();
        }
        row
    };
    let mut table = turned(leak.to_vec());
    for states in causes {
        let states: Vec<Option<Vec<f64>>> = states.iter().map(|cause| cause.map(|row| turned(row.to_vec()))).collect();
        let mut wider = Vec::with_capacity(table.len() * states.len());
        for row in table.chunks(size) {
            for cause in &states {
                match cause {
                    Some(cause) => wider.extend(maximum(row, cause)),
                    None => wider.extend(row),
                }
            }
        }
        table = wider;
    }
    if absent == Absent::Last {
        table.chunks_mut(size).for_each(<[f64]>::reverse);
    }
    table
}

/// The distribution of the larger of two independent states. Nothing is subtracted, so a rare state keeps its digits
/// and an impossible one stays at exactly zero.
fn maximum(first: &[f64], second: &[f64]) -> impl Iterator<Item = f64> {
    first.iter().zip(second).scan((0.0, 0.0), |(first_below, second_below), (&p, &q)| {
        let exactly = p * q + p * *second_below + *first_below * q;
        *first_below += p;
        *second_below += q;
        Some(exactly)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_is_that_of_the_strongest_of_independent_outcomes() {
        let (a, b, leak) = ([0.2, 0.5, 0.3], [0.6, 0.1, 0.3], [0.9, 0.07, 0.03]);
        for (absent, strongest) in [(Absent::First, usize::max as fn(_, _) -> _), (Absent::Last, usize::min)] {
            let table = noisy_max(&[vec![Some(&a), None], vec![None, Some(&b)]], &leak, absent);
            let mut both = [0.0; 3];
            for outcome in 0..27 {
                let (i, j, k) = (outcome / 9, outcome / 3 % 3, outcome % 3);
                both[strongest(strongest(i, j), k)] += a[i] * b[j] * leak[k];
            }
            assert!(table[3..6].iter().zip(both).all(|(found, wanted)| (found - wanted).abs() < 1e-15), "{table:?}");
            assert_eq!(table[6..9], leak);
        }
    }

    #[test]
    fn a_rare_outcome_keeps_its_digits() {
        let table = noisy_max(&[vec![Some(&[1e-20, 1.0])]], &[0.0, 1.0], Absent::Last);
        assert_eq!(table, [1e-20, 1.0]);
    }
}
