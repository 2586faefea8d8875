//! New rows whose columns are typed.

use std::sync::Arc;

use super::feed::{Feed, Wanted};
use crate::data::coder::{Binding, Coder};
use crate::data::unseen::Unseen;
use crate::data::{Block, Frame, Places};
use crate::diagnostic::Result;
use crate::read::columns::Counter;
use crate::read::frames::Frames;

pub struct TypedFeed {
    frames: Frames,
    /// The frame in hand, and how many of its rows have been fed.
    current: Option<(Arc<Frame>, usize)>,
    coder: Coder,
    bindings: Vec<Binding>,
    counter: Option<Counter>,
    carried: Vec<usize>,
    rows_read: u64,
}

impl TypedFeed {
    pub fn new(frames: Frames, wanted: &Wanted) -> Result<Self> {
        let &Wanted { schema, expected, log, .. } = wanted;
        let coder = Coder::expecting(expected, schema.target.as_deref());
        let bindings = coder.bind(&frames.places.name, &frames.names, log)?;
        let carried = wanted.carried(frames.names.len(), bindings.iter().map(|it| (it.variable, it.column)));
        let counter = Counter::find(&frames.names, schema);
        Ok(Self { frames, current: None, coder, bindings, counter, carried, rows_read: 0 })
    }
}

impl Feed for TypedFeed {
    fn places(&self) -> &Places {
        &self.frames.places
    }

    fn carried(&self) -> Vec<String> {
        self.carried.iter().map(|&column| self.frames.names[column].clone()).collect()
    }

    fn fill(&mut self, block: &mut Block, lines: &mut Vec<u64>) -> Result<()> {
        let length = Block::rows_for(block.columns.len());
        if self.current.as_ref().is_none_or(|(frame, fed)| *fed == frame.rows()) {
            self.current = self.frames.next(length)?.map(|frame| (frame, 0));
        }
        let Some((frame, fed)) = &mut self.current else { return Ok(()) };
        let run = *fed..frame.rows().min(*fed + length);
        lines.extend((self.rows_read + 1..).take(run.len()));
        match &mut self.counter {
            Some(counter) => {
                counter.read_typed(frame, run.clone(), self.rows_read + 1, &self.frames.places, &mut block.weights)?
            }
            None => block.weights.resize(run.len(), 1),
        }
        self.coder.code(&mut self.bindings, frame, run.clone(), block);
        for (&column, cells) in self.carried.iter().zip(&mut block.carried) {
            *cells = run.clone().map(|row| frame.columns[column].text(row)).collect();
        }
        (*fed, self.rows_read) = (run.end, self.rows_read + run.len() as u64);
        Ok(())
    }

    fn unseen(&self) -> Vec<(usize, &Unseen)> {
        self.bindings.iter().map(|binding| (binding.variable, &binding.unseen)).collect()
    }
}
