//! Delimited text, as columns.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, anyhow, bail, ensure};
use hedgerow::Column;
use hedgerow::table::Kind;
use rayon::prelude::*;

use super::blocks::MAX_RECORD_BYTES;
use super::dialect::Dialect;
use super::input::{Access, Bytes, as_text};
use super::pieces::{Joined, Piece};
use super::records::{OpenQuote, Records, count_lines, record_end, unquote};
use super::{Format, Options, Reading};
use crate::output::counted;

/// A whole file is parsed in parallel, in chunks of about this many bytes.
const CHUNK_BYTES: usize = 1 << 20;

/// About this many cells are found, and then converted column by column.
const RUN_CELLS: usize = 1 << 12;

pub struct Csv {
    dialect: Dialect,
    text: String,
    /// The records, in ranges that can be parsed apart.
    chunks: Vec<Range<usize>>,
    /// For each stretch of the text that was together in the file: its first byte, and the number of its first line.
    stretches: Vec<(usize, usize)>,
}

fn is_blank(text: &str, record: &[Range<usize>]) -> bool {
    record.iter().all(|cell| unquote(&text[cell.clone()]).trim_ascii().is_empty())
}

/// Some bytes of a file, read on several threads.
fn read_in_parts(path: &Path, bytes: Range<u64>) -> Result<Vec<u8>> {
    const PART: usize = 8 * CHUNK_BYTES;
    let length = (bytes.end - bytes.start) as usize;
    let mut text = bytemuck::try_zeroed_vec(length).map_err(|()| hedgerow::Error::OutOfMemory(length))?;
    text.par_chunks_mut(PART).enumerate().try_for_each(|(at, part)| -> io::Result<()> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(bytes.start + (at * PART) as u64))?;
        file.read_exact(part)
    })?;
    Ok(text)
}

impl Csv {
    pub fn open(path: &Path, mut stream: Bytes, access: Access, options: Options) -> Result<Self> {
        let mut bytes = Vec::new();
        match access {
            Access::InPlace(place) => bytes = read_in_parts(path, place)?,
            _ => _ = stream.read_to_end(&mut bytes)?,
        }
        let text = as_text(bytes)?;
        let (dialect, mut start) = Dialect::of(&text, options)?;
        let mut csv = Self { dialect, text, chunks: Vec::new(), stretches: vec![(0, 1)] };
        while start < csv.text.len() {
            let length = record_end(&csv.text.as_bytes()[start..], CHUNK_BYTES, csv.dialect.delimiter);
            let end = start + length.map_err(|OpenQuote(at)| csv.open_quote(start + at))?;
            ensure!(
                end - start <= CHUNK_BYTES + MAX_RECORD_BYTES,
                "line {} is longer than the limit of 16 MB",
                csv.line(start + CHUNK_BYTES)
            );
            csv.chunks.push(std::mem::replace(&mut start, end)..end);
        }
        Ok(csv)
    }

    /// Records from anywhere in a file, to be parsed on one thread.
    pub fn of_stretches(dialect: Dialect, text: Vec<u8>, stretches: Vec<(usize, usize)>) -> Result<Self> {
        Ok(Self { dialect, chunks: std::iter::once(0..text.len()).collect(), text: as_text(text)?, stretches })
    }

    /// The number of the line that a byte is on.
    fn line(&self, byte: usize) -> usize {
        let (first_byte, first_line) = self.stretches[self.stretches.partition_point(|&(first, _)| first <= byte) - 1];
        first_line + count_lines(&self.text.as_bytes()[first_byte..byte])
    }

    fn open_quote(&self, byte: usize) -> anyhow::Error {
        anyhow!("line {} opens a quote that is never closed", self.line(byte))
    }

    /// Visits the cells of a chunk, a run of whole records at a time. Blank lines are passed over.
    fn for_each_run(&self, chunk: &Range<usize>, mut visit: impl FnMut(&[Range<usize>])) -> Result<()> {
        let (&Dialect { delimiter, keeps_empty_rows, .. }, columns) = (&self.dialect, self.dialect.columns());
        let (mut records, mut cells, mut kept) = (Records::new(&self.text, chunk.clone(), delimiter), Vec::new(), 0);
        records.keeps_blank_lines = keeps_empty_rows && columns == 1;
        while records.read(&mut cells).map_err(|OpenQuote(at)| self.open_quote(at))? {
            if cells.len() > kept + columns && is_blank(&self.text, &cells[kept + columns..]) {
                cells.truncate(kept + columns);
            }
            let (record, is_blank) = (&cells[kept..], is_blank(&self.text, &cells[kept..]));
            if record.len() == columns && (keeps_empty_rows || !is_blank) {
                kept = cells.len();
            } else if is_blank {
                cells.truncate(kept);
            } else {
                bail!(
                    "line {} has {}, but the table's first line has {columns}; --header and --delimiter can say how the file is laid out",
                    self.line(record[0].start),
                    counted(record.len(), "cell")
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

    /// Visits the places of one column's cells.
    fn for_each_cell(&self, position: usize, mut visit: impl FnMut(Range<usize>)) -> Result<()> {
        let mut visit_run = |cells: &[Range<usize>]| {
            cells.iter().skip(position).step_by(self.dialect.columns()).cloned().for_each(&mut visit)
        };
        self.chunks.iter().try_for_each(|chunk| self.for_each_run(chunk, &mut visit_run))
    }

    /// For each wanted column, its pieces. A column is given by its position and whether it is known to be text.
    fn pieces(&self, chunks: &[Range<usize>], wanted: &[(usize, bool)]) -> Result<Vec<Vec<Piece<'_>>>> {
        let parse = |chunk: &Range<usize>| {
            let mut pieces: Vec<_> = wanted.iter().map(|&(_, is_text)| Piece::new(is_text)).collect();
            let convert = |cells: &[Range<usize>]| {
                for (piece, &(position, _)) in pieces.iter_mut().zip(wanted) {
                    let column = cells.chunks_exact(self.dialect.columns()).map(|record| record[position].clone());
                    piece.extend(&self.text, column, self.dialect.notation);
                }
            };
            self.for_each_run(chunk, convert).map(|()| pieces)
        };
        let mut by_column: Vec<Vec<Piece>> = wanted.iter().map(|_| Vec::new()).collect();
        for pieces in chunks.par_iter().map(parse).collect::<Vec<_>>() {
            by_column.iter_mut().zip(pieces?).for_each(|(column, piece)| column.push(piece));
        }
        Ok(by_column)
    }

    fn join(&self, pieces: Vec<Piece>, (position, reading): &(usize, Reading)) -> Result<Column<'static>> {
        match Piece::join(pieces) {
            Joined::Numbers(numbers) => Ok(Column::numbers(numbers)),
            Joined::Text(text) => text.interpret(reading, self.dialect.notation).map_err(|fault| {
                anyhow!("{}, column {:?} {}", self.place(fault.row), self.dialect.names[*position], fault.problem)
            }),
        }
    }
}

impl Format for Csv {
    fn names(&self) -> &[String] {
        &self.dialect.names
    }

    fn columns(&self, wanted: &[(usize, Reading)]) -> Result<Vec<Column<'static>>> {
        let is_text = |reading: &Reading| !matches!(reading, Reading::Inferred | Reading::As(Kind::Number));
        let mut guesses: Vec<_> = wanted.iter().map(|(position, reading)| (*position, is_text(reading))).collect();
        // The first chunk finds most columns of text; only a surprise after it costs a second pass.
        let mut read = &self.chunks[..self.chunks.len().min(1)];
        let pieces = loop {
            let pieces = self.pieces(read, &guesses)?;
            let mixed = |pieces: &Vec<Piece>| pieces.iter().any(|piece| matches!(piece, Piece::Mixed));
            if read.len() == self.chunks.len() && !pieces.iter().any(mixed) {
                break pieces;
            }
            guesses.iter_mut().zip(&pieces).for_each(|((_, text), pieces)| *text |= mixed(pieces));
            read = &self.chunks;
        };
        // A stream's batch stays on its thread, which would otherwise take up a later batch while it waited.
        let least = if self.chunks.len() > 1 { 1 } else { usize::MAX };
        let columns: Vec<_> = pieces
            .into_par_iter()
            .zip(wanted)
            .with_min_len(least)
            .map(|(pieces, wanted)| self.join(pieces, wanted))
            .collect();
        columns.into_iter().collect()
    }

    fn verbatim(&self, position: usize) -> Result<Vec<String>> {
        let mut cells = Vec::new();
        self.for_each_cell(position, |cell| cells.push(unquote(&self.text[cell]).into_owned()))?;
        Ok(cells)
    }

    fn place(&self, row: usize) -> String {
        let mut starts = Vec::new();
        // The records were all read once already, so this cannot fail before the row.
        let _ = self.for_each_cell(0, |cell| starts.push(cell.start));
        format!("line {}", starts.get(row).map_or(0, |&start| self.line(start)))
    }
}
