//! What a stream of text can show.

use anstyle::Style;

#[derive(Clone, Copy)]
pub struct Screen {
    pub width: usize,
    pub colour: bool,
    /// Whether a person is watching, rather than a file or a program.
    pub terminal: bool,
}

impl Screen {
    pub fn paint(self, style: Style, text: &str) -> String {
        if self.colour { format!("{style}{text}{style:#}") } else { text.into() }
    }
}
