//! One sheet of an Excel workbook.

use std::cmp::Reverse;
use std::io::{self, Cursor};

use bnql_base::diagnostic::{Error, Log, Result};
use bnql_base::limits;
use bnql_base::wording::{quote, quote_some};
use bnql_model::data::number;
use calamine::{CellErrorType, Data, Dimensions, Reader, SheetType, SheetVisible, Xlsx, XlsxError};
use rustc_hash::FxHashSet;

use super::batch::{Batch, Records};
use super::options::{Names, Options};
use super::source::column_name;

pub struct Sheet {
    pub name: String,
    pub has_fractions: bool,
    cells: std::iter::Peekable<std::vec::IntoIter<Cell>>,
    width: u32,
    last_row: u32,
}

impl Sheet {
    /// Opens the sheet asked for, or else the visible one that most looks like the table.
    pub fn open(bytes: &[u8], file: &str, options: &Options, log: &Log) -> Result<Self> {
        let (wanted, expected) = (options.sheet, &options.expected);
        let damaged = |error: &dyn std::fmt::Display| {
            Error::new(format!("{file} cannot be read as an xlsx workbook: {}", quote(&error.to_string())))
                .help("save it as .xlsx or CSV; a zip archive must be unpacked first")
        };
        if expanded_size(bytes).map_err(|error| damaged(&error))? > limits::WORKBOOK_BYTES {
            let message = format!("{file} expands past the limit of {} bytes for a workbook", limits::WORKBOOK_BYTES);
            return Err(Error::limit(message).help("save the sheet as CSV"));
        }
        let mut book: Workbook = Xlsx::new(Cursor::new(bytes)).map_err(|error| damaged(&error))?;
        let sheets = book.sheets_metadata().iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
        let sheets = sheets.filter(|sheet| wanted.is_some() || sheet.visible == SheetVisible::Visible);
        let names: Vec<String> = sheets.map(|sheet| sheet.name.clone()).collect();
        let listed = quote_some(names.iter().map(String::as_str));
        let is_wanted =
            |name: &&String| wanted.is_none_or(|wanted| wanted.trim().to_lowercase() == name.trim().to_lowercase());
        let mut tops = Vec::new();
        for name in names.iter().filter(is_wanted) {
            let top = Grid::read(&mut book, name, TOP_ROWS).map_err(|error| damaged(&error))?;
            tops.extend((wanted.is_some() || !top.cells.is_empty()).then_some((name, top)));
        }
        let name = likeliest(&tops, expected).ok_or_else(|| match wanted {
            Some(wanted) => {
                Error::new(format!("{file} has no sheet {}", quote(wanted))).help(format!("it has {listed}"))
            }
            None => Error::new(format!("{file} is empty")),
        })?;
        if wanted.is_none() && names.len() > 1 {
            let remedy = "choose another with `sheet = \"…\"`";
            log.note("sheet", format!("of the sheets {listed} in {file}, {} was read; {remedy}", quote(name)));
        }
        let mut grid = Grid::read(&mut book, name, u32::MAX).map_err(|error| damaged(&error))?;
        let merged = book.merge_cells_by_sheet_name(name);
        merged.and_then(|ranges| grid.fill_merged(&ranges)).map_err(|error| damaged(&error))?;
        if grid.has_percents {
            log.note("percent-cells", format!("{file}: a cell that shows 12% is read as 12, as it is in CSV"));
        }
        let Grid { cells, has_fractions, .. } = grid;
        let width = cells.iter().map(|cell| cell.column.saturating_add(1)).max().unwrap_or(0);
        if width as usize > limits::COLUMNS {
            return Err(Error::limit(format!("{file} passes the limit of {} columns", limits::COLUMNS)));
        }
        Ok(Self { name: name.clone(), has_fractions, cells: cells.into_iter().peekable(), width, last_row: 0 })
    }
}

/// The first sheet with an expected name in its header that is no codebook; failing that, the nearest to it.
fn likeliest<'a>(tops: &[(&'a String, Grid)], expected: &Names) -> Option<&'a String> {
    let names = |cells: &[Cell]| cells.iter().map(|cell| column_name(&cell.text)).collect::<FxHashSet<_>>();
    let headers: Vec<_> = tops.iter().map(|(_, top)| names(top.likely_header())).collect();
    let rank = |sheet: usize| {
        let (own, all) = (&headers[sheet], names(&tops[sheet].1.cells));
        // A codebook lists another sheet's columns below its own header.
        let describes = |header: &FxHashSet<String>| {
            header.len() > 1
                && 2 * header.iter().filter(|name| all.contains(*name) && !own.contains(*name)).count() > header.len()
        };
        let has_expected = |names: &FxHashSet<String>| names.iter().any(|name| expected.contains(name.as_str()));
        (has_expected(own), !headers.iter().any(describes), has_expected(&all), Reverse(sheet))
    };
    (0..tops.len()).max_by_key(|&sheet| rank(sheet)).map(|sheet| tops[sheet].0)
}

impl Records for Sheet {
    fn next(&mut self, batch: &mut Batch) -> Result<Option<u64>> {
        let Some(&Cell { row, .. }) = self.cells.peek() else { return Ok(None) };
        // One blank record stands for any gap, which helps to tell titles from the header.
        if row.saturating_sub(std::mem::replace(&mut self.last_row, row)) > 1 {
            return Ok(Some(row.into()));
        }
        for column in 0..self.width {
            let cell = self.cells.next_if(|cell| (cell.row, cell.column) == (row, column));
            batch.push_cell(cell.as_ref().map_or(b"", |cell| cell.text.as_bytes()));
        }
        Ok(Some(u64::from(row) + 1))
    }
}

/// Measured by unpacking, since the sizes that an archive declares may be false. It stops just past the limit.
fn expanded_size(bytes: &[u8]) -> io::Result<u64> {
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes))?;
    let mut total = 0;
    for index in 0..archive.len() {
        let mut part = io::Read::take(archive.by_index(index)?, limits::WORKBOOK_BYTES + 1 - total);
        total += io::copy(&mut part, &mut io::sink())?;
    }
    Ok(total)
}

/// What a number format changes about the meaning of a number.
#[derive(Debug, Clone, Default, PartialEq)]
enum NumberFormat {
    #[default]
    Plain,
    Percent,
    /// A pattern of zeros and dashes, such as `00000` or `000-00-0000`.
    Code(String),
}

impl NumberFormat {
    fn parse(code: &str) -> Self {
        let (mut active, mut characters) = (String::new(), code.chars());
        while let Some(character) = characters.next() {
            match character {
                ';' => break,
                '"' => active.extend(characters.by_ref().take_while(|&c| c != '"').filter(|&c| c == '-')),
                '[' => characters.by_ref().take_while(|&c| c != ']').for_each(drop),
                '\\' => active.extend(characters.next().filter(|&c| c == '-')),
                '_' | '*' => drop(characters.next()),
                _ => active.push(character),
            }
        }
        if active.contains('%') {
            Self::Percent
        } else if active.starts_with("00")
            && active.len() < 256
            && active.bytes().all(|byte| matches!(byte, b'0' | b'-'))
        {
            Self::Code(active)
        } else {
            Self::Plain
        }
    }

    fn show(&self, value: f64) -> String {
        // Excel shows 15 digits, so a computed 0.30000000000000004 is the same label as a typed 0.3.
        let rounded = |value: f64| number::show(format!("{value:.14e}").parse().unwrap_or(value));
        let is_whole = value.fract() == 0.0;
        match self {
            Self::Percent => rounded(100.0 * value) + "%",
            Self::Code(pattern) if is_whole && (0.0..1e16).contains(&value) => {
                let width = pattern.matches('0').count();
                let padded = format!("{value:0width$}");
                let (surplus, rest) = padded.split_at(padded.len() - width);
                let mut digits = rest.chars();
                let filled = pattern.chars().filter_map(|place| if place == '0' { digits.next() } else { Some(place) });
                surplus.chars().chain(filled).collect()
            }
            _ if is_whole => number::show_in_full(value),
            _ => rounded(value),
        }
    }
}

fn written(cell: Data, format: &NumberFormat) -> String {
    match cell {
        Data::Float(value) => format.show(value),
        Data::Bool(value) => if value { "TRUE" } else { "FALSE" }.into(),
        Data::Error(CellErrorType::NA) => String::new(),
        Data::DateTime(time) if time.is_datetime() && (0.0..3e6).contains(&time.as_f64()) => {
            match time.to_ymd_hms_milli() {
                (.., hour, minute, second, _) if time.as_f64() < 1.0 => format!("{hour:02}:{minute:02}:{second:02}"),
                (year, month, day, 0, 0, 0, _) => format!("{year}-{month:02}-{day:02}"),
                (year, month, day, hour, minute, second, _) => {
                    format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
                }
            }
        }
        other => other.to_string(),
    }
}

/// More than Excel's 32,767 characters take, and few enough that a row of such cells fits a batch.
const CELL_BYTES: usize = 1 << 17;
/// The header is looked for in this many rows.
const TOP_ROWS: u32 = 100;

type Workbook<'a> = Xlsx<Cursor<&'a [u8]>>;

struct Cell {
    row: u32,
    column: u32,
    text: Box<str>,
}

/// The cells that are not empty, row by row. A stray cell far from the table then costs nothing.
#[derive(Default)]
struct Grid {
    cells: Vec<Cell>,
    /// Whether any cell is a number that is not whole.
    has_fractions: bool,
    has_percents: bool,
    bytes: u64,
}

impl Grid {
    /// Reads this many rows, from the first that has a cell.
    fn read(book: &mut Workbook, sheet: &str, rows: u32) -> Result<Self, XlsxError> {
        let (mut reader, mut grid) = (book.worksheet_cells_reader(sheet)?, Self::default());
        let codes = reader.styles().iter().map(|style| style.number_format.as_ref());
        let formats: Vec<NumberFormat> =
            codes.map(|format| format.map(|it| NumberFormat::parse(&it.format_code)).unwrap_or_default()).collect();
        while let Some((cell, style)) = reader.next_cell_with_style_id()? {
            let ((row, column), value) = (cell.get_position(), Data::from(cell.get_value().clone()));
            if grid.cells.first().is_some_and(|first| row.saturating_sub(first.row) >= rows) {
                break;
            }
            grid.has_fractions |= matches!(value, Data::Float(number) if number.fract() != 0.0);
            let format = formats.get(style).unwrap_or(&NumberFormat::Plain);
            grid.has_percents |= *format == NumberFormat::Percent && matches!(value, Data::Float(_));
            let text = written(value, format);
            if !text.is_empty() {
                grid.push(Cell { row, column, text: text.into() })?;
            }
        }
        grid.sort();
        Ok(grid)
    }

    fn push(&mut self, cell: Cell) -> Result<(), XlsxError> {
        // Many cells can share one long string, or one merged cell.
        self.bytes += (cell.text.len() + size_of::<Cell>()) as u64;
        if self.bytes > limits::WORKBOOK_BYTES || cell.text.len() > CELL_BYTES {
            return Err(XlsxError::Unexpected("its text passes the size limit"));
        }
        self.cells.push(cell);
        Ok(())
    }

    fn sort(&mut self) {
        self.cells.sort_by_key(|cell| (cell.row, cell.column));
        self.cells.dedup_by_key(|cell| (cell.row, cell.column));
    }

    fn rows(&self) -> impl Iterator<Item = &[Cell]> {
        self.cells.chunk_by(|a, b| a.row == b.row)
    }

    /// The first row that is more than half as full as the fullest of the top rows.
    fn likely_header(&self) -> &[Cell] {
        let fullest = self.rows().take(TOP_ROWS as usize).map(<[Cell]>::len).max().unwrap_or(0);
        self.rows().find(|row| 2 * row.len() > fullest).unwrap_or_default()
    }

    /// Gives every cell of a merged range the range's value. Titles, the header and notes across a row are left alone.
    fn fill_merged(&mut self, ranges: &[Dimensions]) -> Result<(), XlsxError> {
        let (Some(header), Some(last)) = (self.likely_header().first(), self.cells.last()) else { return Ok(()) };
        let (header, last_row, count) = (header.row, last.row, self.cells.len());
        let last_column = self.cells.iter().map(|cell| cell.column).max().unwrap_or(0);
        for &Dimensions { start, end } in
            ranges.iter().filter(|range| range.start.0 > header && range.start.1 <= range.end.1)
        {
            let own = &self.cells[..count];
            let Ok(at) = own.binary_search_by_key(&start, |cell| (cell.row, cell.column)) else { continue };
            let has_neighbour = [at - 1, at + 1].iter().any(|&next| own.get(next).is_some_and(|it| it.row == start.0));
            if !has_neighbour && end.1 > start.1 {
                continue;
            }
            let text = own[at].text.clone();
            for row in start.0..=end.0.min(last_row) {
                for column in start.1..=end.1.min(last_column) {
                    self.push(Cell { row, column, text: text.clone() })?;
                }
            }
        }
        self.sort();
        Ok(())
    }
}
