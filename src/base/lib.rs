//! What every other part uses: errors, limits, cancelling, random streams and arithmetic.

pub mod cancel;
pub mod diagnostic;
pub mod escape;
pub mod limits;
pub mod math;
pub mod parallel;
pub mod random;
pub mod wording;
