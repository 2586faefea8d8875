//! A new table, read in constant memory under the variables of a fit.

pub mod coder;
pub mod matching;
mod text;

use bnql_base::diagnostic::{Error, ErrorKind, Log, Result};
use bnql_model::data::{Block, Expected, Places};
use rustc_hash::FxHashSet;

use self::coder::TypedFeed;
use self::matching::{Reading, Unseen};
use self::text::TextFeed;
use super::cells::Options;
use super::derive::Filters;
use super::open::{self, Opened};
use super::{Origin, Schema};

/// Reads a new table in constant memory, coded under a fit's variables.
pub struct Stream {
    feed: Box<dyn Feed>,
    places: Places,
    readings: Vec<Reading>,
    /// The target, if the table is there to be tested on.
    tested: Option<String>,
    carried: Vec<String>,
    /// The line of each row of the current block.
    lines: Vec<u64>,
    rows_read: usize,
}

impl Stream {
    /// Columns are matched by name; two variables may share a column with different bins. `schema` gives
    /// the target (which may be absent without a warning), `header` and `count`; the dialect is detected afresh.
    /// With `carry`, the text of the columns that are not features is kept. Without it the table is a test table,
    /// and it is an error if none of its classes is known.
    pub fn expecting(
        origin: &Origin,
        schema: &Schema,
        expected: &[Expected],
        carry: bool,
        log: &Log,
    ) -> Result<Stream> {
        Self::new(origin, &Wanted { schema, expected, carry, log }).map_err(of_data)
    }

    fn new(origin: &Origin, wanted: &Wanted) -> Result<Stream> {
        let &Wanted { schema, expected, carry, log } = wanted;
        let options = Options::for_another(
            schema,
            expected.iter().flat_map(|it| it.markers.sources([it.variable.name.as_str()])),
        )?;
        let feed: Box<dyn Feed> = match open::open(origin, &options, log)? {
            Opened::Cells(reader) => Box::new(TextFeed::new(*reader, wanted)?),
            Opened::Typed(frames) => Box::new(TypedFeed::new(frames, wanted)?),
        };
        Ok(Stream {
            places: feed.places().clone(),
            readings: expected.iter().map(Reading::new).collect(),
            tested: schema.target.clone().filter(|_| !carry),
            carried: feed.carried(),
            lines: Vec::new(),
            rows_read: 0,
            feed,
        })
    }

    pub fn carried(&self) -> &[String] {
        &self.carried
    }

    /// Refills `block`; false at the end, when it also warns of the labels never seen in training.
    pub fn next_block(&mut self, block: &mut Block, log: &Log) -> Result<bool> {
        loop {
            bnql_base::cancel::checkpoint();
            block.reset(self.readings.len(), self.carried.len());
            self.lines.clear();
            self.feed.fill(block, &mut self.lines, log).map_err(of_data)?;
            if self.lines.is_empty() {
                return self.report(log).map(|()| false).map_err(of_data);
            }
            block.origins.extend(self.rows_read..self.rows_read + self.lines.len());
            self.rows_read += self.lines.len();
            self.drop_uncounted(block);
            if !self.lines.is_empty() {
                return Ok(true);
            }
        }
    }

    fn drop_uncounted(&mut self, block: &mut Block) {
        fn keep_counted<T>(cells: &mut Vec<T>, counts: &[u64]) {
            let mut counts = counts.iter();
            cells.retain(|_| counts.next() != Some(&0));
        }
        if block.counts.contains(&0) {
            block.columns.iter_mut().for_each(|states| keep_counted(states, &block.counts));
            block.carried.iter_mut().for_each(|cells| keep_counted(cells, &block.counts));

            keep_counted(&mut block.origins, &block.counts);
            keep_counted(&mut self.lines, &block.counts);
            keep_counted(&mut block.weights, &block.counts);
            block.counts.retain(|&count| count > 0);
        }
    }

    fn report(&self, log: &Log) -> Result<()> {
        self.feed.report_skipped(log)?;
        let unseen: Vec<_> = self.feed.unseen().into_iter().map(|(at, unseen)| (&self.readings[at], unseen)).collect();
        for (Reading { variable, .. }, unseen) in &unseen {
            if self.tested.as_ref() == Some(&variable.name) {
                unseen.check_classes(&self.places.name, variable)?;
            }
        }
        matching::warn_of_unseen(&self.places.name, unseen, log);
        Ok(())
    }

    /// "file.csv, line 12", for a row of the current block.
    pub fn place(&self, row_in_block: usize) -> String {
        self.lines.get(row_in_block).map_or_else(|| self.places.name.clone(), |&line| self.places.row(line))
    }
}

fn of_data(error: Error) -> Error {
    error.of_kind(ErrorKind::Data)
}

pub trait Feed: Send {
    fn places(&self) -> &Places;

    /// The names of the carried columns.
    fn carried(&self) -> Vec<String>;

    /// Gives a reset block its states, weights and carried cells, and lists the rows' lines. None is left at the end.
    fn fill(&mut self, block: &mut Block, lines: &mut Vec<u64>, log: &Log) -> Result<()>;

    /// For each variable that has a column, its position and the cells that matched no state.
    fn unseen(&self) -> Vec<(usize, &Unseen)>;

    /// Tells of the rows that were not taken as cases.
    fn report_skipped(&self, log: &Log) -> Result<()>;
}

/// The arguments of `Stream::expecting`.
pub struct Wanted<'a> {
    pub schema: &'a Schema,
    pub expected: &'a [Expected<'a>],
    pub carry: bool,
    pub log: &'a Log,
}

impl Wanted<'_> {
    /// A test table is filtered as the training table is, but a prediction answers every row.
    pub fn filters(&self, places: &Places, names: &[String]) -> Result<Filters> {
        if self.carry { Ok(Filters::default()) } else { Filters::new(self.schema, places, names) }
    }

    /// Which of `width` columns to carry, given the (variable, column) pairs that were matched.
    pub fn carried(&self, width: usize, matched: impl Iterator<Item = (usize, usize)>) -> Vec<usize> {
        let features = matched
            .filter(|&(variable, _)| Some(&self.expected[variable].variable.name) != self.schema.target.as_ref());
        let features: FxHashSet<usize> = features.map(|(_, column)| column).collect();
        (0..width).filter(|column| self.carry && !features.contains(column)).collect()
    }
}
