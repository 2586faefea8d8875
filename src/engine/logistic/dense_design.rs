//! The directions whose weights are correlated in the Gaussian, as a dense design matrix that is made a few rows at a
//! time.
//!
//! The products are in single precision. They give only covariances: the mean is found by look-ups, in double
//! precision.

use bnql_base::cancel::checkpoint;
use bnql_base::math::matrix::{Columns, Matrix, Part, add_product, view, zeros};
use bnql_base::math::vector::vectorised;

use super::design::{Design, output};
use super::policy::{DENSE_WORK, FEWEST_DENSE_CASES};
use super::sites::{Sites, rivals};
use super::table::Buffers;

const CHUNK: usize = 1024;
/// A site with less precision than this share of the mean adds nothing worth the work.
const NEGLIGIBLE: f64 = 1e-3;

pub struct DenseDesign {
    /// The terms that have directions in the dense design, each with those directions multiplied out, cell by cell.
    terms: Vec<(usize, Vec<f32>)>,
    /// The design's direction for each column.
    pub directions: Vec<usize>,
    /// Whether the outputs are correlated too. If so there is one block, output by output; if not, a block for each.
    pub is_coupled: bool,
}

impl DenseDesign {
    /// `directions` ascend.
    pub fn new(design: &Design, directions: Vec<usize>, is_coupled: bool) -> Self {
        let mut terms = Vec::new();
        for (at, term) in design.terms.iter().enumerate() {
            let place = |direction: usize| directions.partition_point(|&other| other < direction);
            let own = &directions[place(term.directions.start)..place(term.directions.end)];
            if own.is_empty() {
                continue;
            }
            let mut units = vec![0.0; term.directions.len() * own.len()];
            for (column, direction) in own.iter().enumerate() {
                units[(direction - term.directions.start) * own.len() + column] = 1.0;
            }
            let mut basis = vec![0.0; term.table.cells() * own.len()];
            term.table.expand(&units, &mut basis, own.len(), &mut Buffers::default());
            terms.push((at, basis.into_iter().map(|entry| entry as f32).collect()));
        }
        Self { terms, directions, is_coupled }
    }

    pub fn width(&self) -> usize {
        self.directions.len()
    }

    /// For each block, the design's weight at each of its places.
    pub fn blocks(&self, outputs: usize) -> Vec<Vec<usize>> {
        let of_output = |output: usize| self.directions.iter().map(move |direction| direction * outputs + output);
        match self.is_coupled {
            true => vec![(0..outputs).flat_map(of_output).collect()],
            false => (0..outputs).map(|output| of_output(output).collect()).collect(),
        }
    }

    /// The most cases of one class that the dense products read. They come shuffled, so the first are a fair sample.
    fn most_of_a_class(&self, design: &Design) -> usize {
        let classes = design.cases.classes();
        let affordable = (DENSE_WORK / ((classes - 1) * self.width().pow(2)) as f64) as usize;
        (affordable.max(FEWEST_DENSE_CASES) / classes).max(CHUNK / 8)
    }

    /// How many cases the dense products read.
    pub fn cases_read(&self, design: &Design) -> usize {
        let (cases, most) = (design.cases, self.most_of_a_class(design));
        (0..cases.classes()).map(|class| cases.of_class(class).len().min(most)).sum()
    }

    /// Runs of the cases that are read, each with the number of its class's cases that it stands for. Where products
    /// go by pairs, a run has one class.
    fn chunks(&self, design: &Design) -> Vec<(usize, Vec<(usize, f64)>)> {
        let (cases, most) = (design.cases, self.most_of_a_class(design));
        let mut chunks: Vec<(usize, Vec<(usize, f64)>)> = Vec::new();
        for (class, all) in (0..cases.classes()).map(|class| (class, cases.of_class(class))) {
            for case in all.clone().take(most) {
                let member = (case, (all.len() as f64 / most as f64).max(1.0));
                match chunks.last_mut() {
                    Some((own, chunk)) if chunk.len() < CHUNK && (*own == class || !self.by_pairs(design)) => {
                        chunk.push(member)
                    }
                    _ => chunks.push((class, vec![member])),
                }
            }
        }
        chunks
    }

    /// Whether products are taken for each class and rival. Otherwise they are taken for each output, which costs as
    /// much for a row, and nothing that grows as the square of the classes.
    fn by_pairs(&self, design: &Design) -> bool {
        self.is_coupled && design.outputs > 1
    }

    /// The sites' curvature in each block.
    pub fn curvature(&self, design: &Design, sites: &Sites) -> Vec<Matrix> {
        let (cases, classes, width) = (design.cases, design.cases.classes(), self.width());
        let mut blocks: Vec<Matrix> = self.blocks(design.outputs).iter().map(|b| zeros(b.len(), b.len())).collect();
        let by_output = (!self.by_pairs(design)).then(|| sites.curvatures_of_cases(design));
        let (precisions, each) =
            by_output.as_ref().map_or((&sites.precisions, classes - 1), |all| (all, design.outputs));
        let least = NEGLIGIBLE * bnql_base::math::mean(precisions);
        let (mut rows, mut scaled, mut gram) = (Vec::new(), Vec::new(), zeros::<f32>(width, width));
        for (class, chunk) in self.chunks(design) {
            self.fill(design, &chunk, &mut rows);
            for at in 0..each {
                checkpoint();
                scaled.clear();
                for (&(case, weight), row) in chunk.iter().zip(rows.chunks_exact(width)) {
                    let precision =
                        precisions[case * each + at] * if by_output.is_some() { 1.0 } else { cases.counts[case] };
                    if precision > least {
                        let root = (weight * precision).sqrt() as f32;
                        scaled.extend(row.iter().map(|entry| root * entry));
                    }
                }
                gram.fill(0.0);
                let scaled = view(&scaled, width);
                add_product((gram.view_mut(), Part::Lower), 1.0, (scaled, Part::Full), scaled.t());
                if by_output.is_some() {
                    add_lower(&mut blocks[at], (0, 0), 1.0, &gram);
                    continue;
                }
                let (a, b) = (class * width, (at + usize::from(at >= class)) * width);
                for (corner, sign) in [((a, a), 1.0), ((b, b), 1.0), ((a.max(b), a.min(b)), -1.0)] {
                    add_lower(&mut blocks[0], corner, sign, &gram);
                }
            }
        }
        // The squares between two outputs are symmetric, and have only their lower triangles so far.
        for high in (0..if self.is_coupled { design.outputs } else { 0 }).map(|output| output * width) {
            for low in (0..high).step_by(width) {
                for column in 1..width {
                    (0..column)
                        .for_each(|row| blocks[0][(high + row, low + column)] = blocks[0][(high + column, low + row)]);
                }
            }
        }
        blocks
    }

    /// The variance that these covariances give each site's margin. It is zero for the cases that are not read, which
    /// are in a table so large that it hardly matters.
    pub fn variances(&self, design: &Design, covariances: &[Matrix]) -> Vec<f64> {
        let (classes, width) = (design.cases.classes(), self.width());
        let mut variances = vec![0.0; design.cases.len() * (classes - 1)];
        let (mut rows, mut forms) = (Vec::new(), Vec::new());
        let class_of: Vec<usize> = design.cases.labelled().map(|(_, class)| class).collect();
        let of_block = |block: &Matrix| self.form(|row, column| block[(row, column)]);
        let of_outputs: Vec<_> = covariances.iter().filter(|_| !self.by_pairs(design)).map(of_block).collect();
        for (class, chunk) in self.chunks(design) {
            self.fill(design, &chunk, &mut rows);
            let of_pair = |rival: usize| {
                let (block, high, low) = (&covariances[0], class.max(rival) * width, class.min(rival) * width);
                self.form(|i, j| {
                    block[(high + i, high + j)] + block[(low + i, low + j)]
                        - block[(high + i, low + j)]
                        - block[(high + j, low + i)]
                })
            };
            let of_pairs: Vec<_> = rivals(class, classes).filter(|_| self.by_pairs(design)).map(of_pair).collect();
            let mut products = zeros(width, chunk.len());
            forms.clear();
            for form in of_outputs.iter().chain(&of_pairs) {
                checkpoint();
                products.fill(0.0);
                add_product((products.view_mut(), Part::Full), 1.0, (form.view(), Part::Lower), view(&rows, width));
                let of_row = |(at, row)| f64::from(single_dot(row, products.col(at))).max(0.0);
                vectorised(
                    #[inline(always)]
                    || rows.chunks(width).enumerate().for_each(|row| forms.push(of_row(row))),
                );
            }
            for (place, &(case, _)) in chunk.iter().enumerate() {
                let of = |class| output(class, classes).map_or(0.0, |at| forms[at * chunk.len() + place]);
                for (at, rival) in rivals(class_of[case], classes).enumerate() {
                    variances[case * (classes - 1) + at] = if of_pairs.is_empty() {
                        of(class_of[case]) + of(rival)
                    } else {
                        forms[at * chunk.len() + place]
                    };
                }
            }
        }
        variances
    }

    /// The lower triangular F for which x' F x is x' S x, where `entry` gives the lower triangle of a symmetric S.
    fn form(&self, entry: impl Fn(usize, usize) -> f64) -> Matrix<f32> {
        let mut form = zeros(self.width(), self.width());
        for column in 0..self.width() {
            for (row, to) in form.col_mut(column).iter_mut().enumerate().skip(column) {
                *to = (if row == column { 1.0 } else { 2.0 } * entry(row, column)) as f32;
            }
        }
        form
    }

    /// The design matrix of some cases, row by row. A case with missing cells gets the mean of its completions' rows.
    fn fill(&self, design: &Design, chunk: &[(usize, f64)], rows: &mut Vec<f32>) {
        let (cases, width) = (design.cases, self.width());
        rows.clear();
        rows.resize(chunk.len() * width, 0.0);
        let mut start = 0;
        for (at, basis) in &self.terms {
            let (cells, size) = (&design.terms[*at].cells, basis.len() / design.terms[*at].table.cells());
            let rows = rows.chunks_exact_mut(width);
            if cases.with_missing.is_empty() && size == 1 {
                rows.zip(chunk).for_each(|(row, &(case, _))| row[start] = basis[usize::from(cells[case])]);
            } else {
                for (&(case, _), row) in chunk.iter().zip(rows) {
                    for at in cases.completions(case) {
                        let (chance, entries) = (cases.chances[at] as f32, &basis[usize::from(cells[at]) * size..]);
                        row[start..][..size].iter_mut().zip(entries).for_each(|(to, entry)| *to += chance * entry);
                    }
                }
            }
            start += size;
        }
    }
}

fn add_lower(to: &mut Matrix, (top, left): (usize, usize), sign: f64, from: &Matrix<f32>) {
    for column in 0..from.ncols() {
        let (to, from) = (&mut to.col_mut(left + column)[top + column..], &from.col(column)[column..]);
        to.iter_mut().zip(from).for_each(|(to, &from)| *to += sign * f64::from(from));
    }
}

#[inline(always)]
fn single_dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a, a_tail), (b, b_tail)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut strands = [0.0f32; 16];
    for (a, b) in a.iter().zip(b) {
        (0..16).for_each(|lane| strands[lane] += a[lane] * b[lane]);
    }
    strands.iter().sum::<f32>() + a_tail.iter().zip(b_tail).map(|(a, b)| a * b).sum::<f32>()
}
