//! Dense matrices that are stored column by column, and products that skip the empty half of a triangle.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayView2, ArrayViewMut2, Axis, LinalgScalar, ShapeBuilder, Slice};

use super::vector::add_scaled;

/// A triangular product is taken in strips of about this many rows. Narrower ones would skip more of the empty half,
/// but each strip reads the right-hand factor again.
const STRIP: usize = 96;
/// A matrix up to this size is factored entry by entry.
const SMALL: usize = 16;

pub type Matrix<T = f64> = Array2<T>;

/// The part of a matrix that counts.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Full,
    Lower,
    Upper,
}

pub fn zeros<T: LinalgScalar>(rows: usize, columns: usize) -> Matrix<T> {
    Array2::zeros((rows, columns).f())
}

pub fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f64) -> Matrix {
    Array2::from_shape_fn((rows, columns).f(), |(row, column)| entry(row, column))
}

/// `entries` as columns of `rows` each.
pub fn view<T>(entries: &[T], rows: usize) -> ArrayView2<'_, T> {
    ArrayView2::from_shape((rows, entries.len() / rows.max(1)).f(), entries).expect("the columns are whole")
}

/// The columns of a matrix from this module, as slices.
pub trait Columns<T> {
    fn col(&self, column: usize) -> &[T];
    fn col_mut(&mut self, column: usize) -> &mut [T];
}

impl<T> Columns<T> for Matrix<T> {
    #[inline]
    fn col(&self, column: usize) -> &[T] {
        self.column(column).to_slice().expect("a column is contiguous")
    }

    #[inline]
    fn col_mut(&mut self, column: usize) -> &mut [T] {
        self.column_mut(column).into_slice().expect("a column is contiguous")
    }
}

/// Adds `scale` × `left` × `right` to `to`. A triangular `left` must hold zeros in its other half, and if only the
/// lower part of `to` counts, the rest is left with arbitrary numbers.
pub fn add_product<T: LinalgScalar>(
    (mut to, wanted): (ArrayViewMut2<T>, Part),
    scale: T,
    (left, shape): (ArrayView2<T>, Part),
    right: ArrayView2<T>,
) {
    let (rows, depth) = left.dim();
    let strips = if (wanted, shape) == (Part::Full, Part::Full) { 1 } else { rows.div_ceil(STRIP).max(1) };
    let height = rows.div_ceil(strips).max(1).next_multiple_of(16);
    for start in (0..rows).step_by(height) {
        let end = rows.min(start + height);
        let inner = Slice::from(match shape {
            Part::Full => 0..depth,
            Part::Lower => 0..end,
            Part::Upper => start..depth,
        });
        let columns = Slice::from(0..if wanted == Part::Lower { end } else { right.ncols() });
        let (mut to, strip) = (to.slice_axis_mut(Axis(1), columns), Slice::from(start..end));
        general_mat_mul(
            scale,
            &left.slice_axis(Axis(0), strip).slice_axis_move(Axis(1), inner),
            &right.slice_axis(Axis(0), inner).slice_axis_move(Axis(1), columns),
            T::one(),
            &mut to.slice_axis_mut(Axis(0), strip),
        );
    }
}

/// The lower triangular R for which R' R inverts a symmetric matrix, of which only the lower part is read. `None`
/// unless the matrix is positive definite once `ridge` has replaced each entry of its diagonal.
pub fn inverse_cholesky(matrix: ArrayView2<f64>, ridge: &dyn Fn(f64) -> f64) -> Option<Matrix> {
    let mut root = zeros(matrix.nrows(), matrix.nrows());
    root.assign(&matrix);
    root.diag_mut().mapv_inplace(ridge);
    invert_factor(root.view_mut()).map(|()| root)
}

/// The same for a matrix that only rounding can have left singular, in which case it gets a ridge.
pub fn inverse_root(matrix: ArrayView2<f64>) -> Matrix {
    checked_inverse_root(matrix).0
}

/// With whether the ridge, if any, was negligible.
pub fn checked_inverse_root(matrix: ArrayView2<f64>) -> (Matrix, bool) {
    let diagonal = |row: usize, column: usize| f64::from(row == column) / matrix[(row, row)].max(1e-300).sqrt();
    ([0.0, 1e-6, 1e-4, 1e-2, 1.0].into_iter())
        .find_map(|ridge| Some((inverse_cholesky(matrix, &|entry| entry * (1.0 + ridge))?, ridge < 1e-3)))
        .unwrap_or_else(|| (from_fn(matrix.nrows(), matrix.nrows(), diagonal), false))
}

/// For a symmetric M and its [`inverse_root`]: ½ v' M⁻¹ v and ½ log det M.
pub fn half_form_and_log_determinant(root: &Matrix, vector: &[f64]) -> (f64, f64) {
    let mut white = vec![0.0; vector.len()];
    for (column, &value) in vector.iter().enumerate() {
        add_scaled(&mut white[column..], value, &root.col(column)[column..]);
    }
    (0.5 * white.iter().map(|z| z * z).sum::<f64>(), root.diag().iter().map(|entry| -entry.ln()).sum())
}

/// Works by halves, so that nearly all the arithmetic is in matrix products.
fn invert_factor(matrix: ArrayViewMut2<f64>) -> Option<()> {
    let size = matrix.nrows();
    if size <= SMALL {
        return invert_small_factor(matrix);
    }
    let half = (size / 2).next_multiple_of(SMALL);
    let (top, bottom) = matrix.split_at(Axis(0), half);
    let ((mut first, mut cross), (mut below, mut second)) =
        (top.split_at(Axis(1), half), bottom.split_at(Axis(1), half));
    invert_factor(first.view_mut())?;
    // The upper right block lends its room to the transpose of the factor's lower left block.
    cross.fill(0.0);
    add_product((cross.view_mut(), Part::Full), 1.0, (first.view(), Part::Lower), below.t());
    add_product((second.view_mut(), Part::Lower), -1.0, (cross.t(), Part::Full), cross.view());
    invert_factor(second.view_mut())?;
    let mut pulled = zeros(half, size - half);
    add_product((pulled.view_mut(), Part::Full), 1.0, (first.t(), Part::Upper), cross.view());
    below.fill(0.0);
    add_product((below, Part::Full), -1.0, (second.view(), Part::Lower), pulled.t());
    cross.fill(0.0);
    Some(())
}

/// Gaussian elimination, with the same row operations applied to the identity.
fn invert_small_factor(mut matrix: ArrayViewMut2<f64>) -> Option<()> {
    let (size, mut root) = (matrix.nrows(), [[0.0; SMALL]; SMALL]);
    for pivot in 0..size {
        let height = Some(matrix[(pivot, pivot)]).filter(|height| *height > 0.0 && height.is_finite())?;
        root[pivot][pivot] = 1.0;
        let own = root[pivot];
        for row in pivot + 1..size {
            let factor = matrix[(row, pivot)] / height;
            (pivot + 1..=row).for_each(|column| matrix[(row, column)] -= factor * matrix[(column, pivot)]);
            root[row].iter_mut().zip(own).for_each(|(entry, own)| *entry -= factor * own);
        }
        root[pivot] = own.map(|entry| entry / height.sqrt());
    }
    matrix.indexed_iter_mut().for_each(|((row, column), entry)| *entry = root[row][column]);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inverse_root_whitens_a_matrix_of_which_it_reads_only_the_lower_part() {
        for size in [0, 1, 16, 17, 50, 230] {
            let entry = |row: usize, column: usize| 0.9f64.powi(row.abs_diff(column) as i32);
            let lower = from_fn(size, size, |row, column| if row < column { 7.0 } else { entry(row, column) });
            let root = inverse_root(lower.view());
            let white = root.dot(&from_fn(size, size, entry)).dot(&root.t());
            assert!((white - Matrix::<f64>::eye(size)).iter().all(|error| error.abs() < 1e-10), "{size}");
        }
        assert!(inverse_cholesky(from_fn(20, 20, |_, _| 1.0).view(), &|entry| entry).is_none());
    }
}
