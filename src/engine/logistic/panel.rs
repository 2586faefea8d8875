//! The directions whose weights are correlated in the Gaussian, as a dense design matrix that is made a few rows at a time.
//!
//! The products are in single precision. They give only covariances: the mean is found by look-ups, in double precision.

use std::ops::Range;

use bnql_base::cancel::checkpoint;
use bnql_base::math::matrix::{Columns, Matrix, Part, add_product, view, zeros};
use bnql_base::math::vector::vectorised;
use ndarray::{ArrayViewMut2, ShapeBuilder, s};

use super::design::{Design, channel};
use super::policy::{FEWEST_PANEL_CASES, PANEL_WORK};
use super::sites::{Sites, rivals};
use super::table::Buffers;

const CHUNK: usize = 1024;
/// A site with less precision than this share of the mean adds nothing worth the work.
const NEGLIGIBLE: f64 = 1e-3;

pub struct Panel {
    /// The terms that have directions in the panel, each with those directions multiplied out, cell by cell.
    terms: Vec<(usize, Vec<f32>)>,
    /// The design's direction for each column.
    pub directions: Vec<usize>,
    /// Whether the channels are correlated too. If so there is one block, channel by channel; if not, a block for each.
    pub is_coupled: bool,
}

impl Panel {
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
    pub fn blocks(&self, channels: usize) -> Vec<Vec<usize>> {
        let of_channel = |channel: usize| self.directions.iter().map(move |direction| direction * channels + channel);
        match self.is_coupled {
            true => vec![(0..channels).flat_map(of_channel).collect()],
            false => (0..channels).map(|channel| of_channel(channel).collect()).collect(),
        }
    }

    /// The block that holds a channel, and where in it the channel starts.
    fn place(&self, channel: usize) -> (usize, usize) {
        if self.is_coupled { (0, channel * self.width()) } else { (channel, 0) }
    }

    /// The most cases of one class that the dense products read. They come shuffled, so the first are a fair sample.
    fn most_of_a_class(&self, design: &Design) -> usize {
        let classes = design.cases.classes();
        ((PANEL_WORK / ((classes - 1) * self.width().pow(2)) as f64) as usize).max(FEWEST_PANEL_CASES) / classes
    }

    /// How many cases the dense products read.
    pub fn cases_read(&self, design: &Design) -> usize {
        self.chunks(design).map(|(_, chunk, _)| chunk.len()).sum()
    }

    /// Runs of cases that have one class, each with the number of the class's cases that one of them stands for.
    fn chunks<'a>(&self, design: &Design<'a>) -> impl Iterator<Item = (usize, Range<usize>, f64)> + use<'a> {
        let (cases, most) = (design.cases, self.most_of_a_class(design).max(CHUNK / 8));
        (0..cases.classes()).flat_map(move |class| {
            let all = cases.of_class(class);
            let (end, weight) = (all.end.min(all.start + most), (all.len() as f64 / most as f64).max(1.0));
            (all.start..end).step_by(CHUNK).map(move |start| (class, start..end.min(start + CHUNK), weight))
        })
    }

    /// The sites' curvature in each block.
    pub fn curvature(&self, design: &Design, sites: &Sites) -> Vec<Matrix> {
        let (cases, classes, width) = (design.cases, design.cases.classes(), self.width());
        let mut blocks: Vec<Matrix> = self.blocks(design.channels).iter().map(|b| zeros(b.len(), b.len())).collect();
        let least = NEGLIGIBLE * bnql_base::math::mean(&sites.precisions);
        let (mut rows, mut scaled, mut gram) = (Vec::new(), Vec::new(), zeros::<f32>(width, width));
        for (class, chunk, weight) in self.chunks(design) {
            self.fill(design, chunk.clone(), &mut rows);
            for (at, rival) in rivals(class, classes).enumerate() {
                checkpoint();
                scaled.clear();
                for (case, row) in chunk.clone().zip(rows.chunks_exact(width)) {
                    let precision = sites.precisions[case * (classes - 1) + at] * cases.counts[case];
                    if precision > least {
                        let root = (weight * precision).sqrt() as f32;
                        scaled.extend(row.iter().map(|entry| root * entry));
                    }
                }
                if scaled.is_empty() {
                    continue;
                }
                let scaled = view(&scaled, width);
                gram.fill(0.0);
                add_product((gram.view_mut(), Part::Lower), 1.0, (scaled, Part::Full), scaled.t());
                let ends = [class, rival].map(|class| channel(class, classes).map(|channel| self.place(channel)));
                for (block, start) in ends.into_iter().flatten() {
                    add_lower(&mut blocks[block], (start, start), 1.0, &gram);
                }
                if let ([Some((_, a)), Some((_, b))], true) = (ends, self.is_coupled) {
                    add_lower(&mut blocks[0], (a.max(b), a.min(b)), -1.0, &gram);
                }
            }
        }
        // The squares between two channels are symmetric, and have only their lower triangles so far.
        for high in (0..if self.is_coupled { design.channels } else { 0 }).map(|channel| channel * width) {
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
        let (mut rows, mut products) = (Vec::new(), Vec::<f32>::new());
        for (class, chunk, _) in self.chunks(design) {
            self.fill(design, chunk.clone(), &mut rows);
            let matrix = view(&rows, width);
            for (at, rival) in rivals(class, classes).enumerate() {
                let ends = [class, rival].map(|class| channel(class, classes).map(|channel| self.place(channel)));
                let form = self.margin_form(covariances, ends);
                products.clear();
                products.resize(rows.len(), 0.0);
                let sink = ArrayViewMut2::from_shape((width, chunk.len()).f(), &mut products).expect("it fits");
                add_product((sink, Part::Full), 1.0, (form.view(), Part::Lower), matrix);
                vectorised(
                    #[inline(always)]
                    || {
                        for (case, (row, product)) in chunk.clone().zip(rows.chunks(width).zip(products.chunks(width)))
                        {
                            variances[case * (classes - 1) + at] = f64::from(single_dot(row, product)).max(0.0);
                        }
                    },
                );
            }
        }
        variances
    }

    /// The lower triangular F for which x' F x is the variance of the difference between two channels.
    fn margin_form(&self, covariances: &[Matrix], ends: [Option<(usize, usize)>; 2]) -> Matrix<f32> {
        let width = self.width();
        let (mut form, mut sums) = (zeros::<f32>(width, width), Vec::new());
        for column in 0..width {
            sums.clear();
            sums.resize(width - column, 0.0);
            for (block, start) in ends.into_iter().flatten() {
                bnql_base::math::vector::add(&mut sums, &covariances[block].col(start + column)[start + column..]);
            }
            if let ([Some((_, a)), Some((_, b))], true) = (ends, self.is_coupled) {
                let (high, low) = (a.max(b), a.min(b));
                let between = covariances[0].slice(s![high..high + width, low..low + width]);
                (column..)
                    .zip(&mut sums)
                    .for_each(|(row, sum)| *sum -= between[(row, column)] + between[(column, row)]);
            }
            sums[0] *= 0.5;
            form.col_mut(column)[column..].iter_mut().zip(&sums).for_each(|(to, sum)| *to = 2.0 * *sum as f32);
        }
        form
    }

    /// The design matrix of some cases, row by row. A case with holes gets the mean of its completions' rows.
    fn fill(&self, design: &Design, chunk: Range<usize>, rows: &mut Vec<f32>) {
        let (cases, width) = (design.cases, self.width());
        rows.clear();
        rows.resize(chunk.len() * width, 0.0);
        let mut start = 0;
        for (at, basis) in &self.terms {
            let (cells, size) = (&design.terms[*at].cells, basis.len() / design.terms[*at].table.cells());
            let rows = rows.chunks_exact_mut(width);
            if cases.holed.is_empty() && size == 1 {
                rows.zip(&cells[chunk.clone()]).for_each(|(row, &cell)| row[start] = basis[usize::from(cell)]);
            } else {
                for (case, row) in chunk.clone().zip(rows) {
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
