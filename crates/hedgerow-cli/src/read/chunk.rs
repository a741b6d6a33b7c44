//! Some whole records of delimited text, which one thread parses.

use std::ops::Range;

use anyhow::{Result, anyhow, bail};

use super::dialect::Dialect;
use super::input::as_text;
use super::pieces::{Guess, Piece};
use super::records::{OpenQuote, Records, count_lines, unquote};
use crate::output::counted;

/// About this many cells are found, and then converted column by column.
const RUN_CELLS: usize = 1 << 12;

#[derive(Clone)]
pub struct Chunk {
    text: String,
    /// For each stretch of the text that was together in the file: its first byte, and the number of its first line.
    stretches: Vec<(usize, usize)>,
}

fn is_blank(text: &str, record: &[Range<usize>]) -> bool {
    record.iter().all(|cell| unquote(&text[cell.clone()]).trim_ascii().is_empty())
}

impl Chunk {
    pub fn new(text: Vec<u8>, stretches: Vec<(usize, usize)>) -> Result<Self> {
        Ok(Self { text: as_text(text)?, stretches })
    }

    /// The number of the line that a byte is on.
    fn line(&self, byte: usize) -> usize {
        let (first_byte, first_line) = self.stretches[self.stretches.partition_point(|&(first, _)| first <= byte) - 1];
        first_line + count_lines(&self.text.as_bytes()[first_byte..byte])
    }

    /// Visits the cells a run of whole records at a time. Blank
    /// lines are passed over.
    fn for_each_run(&self, dialect: &Dialect, mut visit: impl FnMut(&[Range<usize>])) -> Result<()> {
        let (&Dialect { delimiter, keeps_empty_rows, .. }, columns) = (dialect, dialect.columns());
        let (mut records, mut cells, mut kept) =
            (Records::new(&self.text, 0..self.text.len(), delimiter), Vec::new(), 0);
        records.keeps_blank_lines = keeps_empty_rows && columns == 1;
        let open_quote = |OpenQuote(at)| anyhow!("line {} opens a quote that is never closed", self.line(at));
        while records.read(&mut cells).map_err(open_quote)? {
            if cells.len() > kept + columns && is_blank(&self.text, &cells[kept + columns..]) {
                cells.truncate(kept + columns);
            }
            let (record, is_blank) = (&cells[kept..], is_blank(&self.text, &cells[kept..]));
            if record.len() == columns && (keeps_empty_rows || !is_blank) {
                kept = cells.len();
            } else if is_blank {
                cells.truncate(kept);
            } else {
                let (line, count) = (self.line(record[0].start), counted(record.len(), "cell"));
                bail!(
                    "line {line} has {count}, but the table's first line has {columns}; check --header and --delimiter"
                );
            }
            if kept >= RUN_CELLS.max(16 * columns) {
                visit(&cells);
                cells.clear();
                kept = 0;
            }
        }
        visit(&cells);
        Ok(())
    }

    /// The places of one column's cells.
    fn cells(&self, dialect: &Dialect, position: usize) -> Result<Vec<Range<usize>>> {
        let mut own = Vec::new();
        self.for_each_run(dialect, |cells| {
            own.extend(cells.iter().skip(position).step_by(dialect.columns()).cloned())
        })?;
        Ok(own)
    }

    /// Its part of each of the columns at some positions.
    pub fn pieces(&self, dialect: &Dialect, wanted: &[(usize, Guess)]) -> Result<Vec<Piece>> {
        let rows = memchr::memchr_iter(b'\n', self.text.as_bytes()).count().min(self.text.len() / dialect.columns());
        let mut pieces: Vec<_> = wanted.iter().map(|&(_, guess)| Piece::new(guess, rows)).collect();
        self.for_each_run(dialect, |cells| {
            for (piece, &(position, _)) in pieces.iter_mut().zip(wanted) {
                let column = cells.chunks_exact(dialect.columns()).map(|record| record[position].clone());
                piece.extend(&self.text, column, dialect.notation);
            }
        })?;
        Ok(pieces)
    }

    pub fn verbatim(&self, dialect: &Dialect, position: usize) -> Result<Vec<String>> {
        Ok(self.cells(dialect, position)?.into_iter().map(|cell| unquote(&self.text[cell]).into_owned()).collect())
    }

    /// The line of a row or, if that is in a later chunk, its number there.
    pub fn line_of(&self, dialect: &Dialect, row: usize) -> Result<Result<usize, usize>> {
        let cells = self.cells(dialect, 0)?;
        Ok(cells.get(row).map(|cell| self.line(cell.start)).ok_or_else(|| row - cells.len()))
    }
}
