//! Delimited text with a header line.

use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use csv::{ReaderBuilder, StringRecord};
use foldhash::HashMap;
use hedgerow::Column;
use hedgerow::table::Kind;
use rayon::prelude::*;

use super::blocks::{Block, count_lines, record_end};
use super::cells::Notation;
use super::text::Text;
use super::{Format, Options, Reading};

/// The text is parsed in parallel, in chunks of about this many bytes.
const CHUNK_BYTES: usize = 1 << 20;

/// What a file's first lines show of how it is written.
#[derive(Clone)]
pub struct Dialect {
    pub delimiter: u8,
    notation: Notation,
    keeps_empty_rows: bool,
    names: Arc<[String]>,
}

pub struct Csv {
    dialect: Dialect,
    text: String,
    /// Where the records start.
    body: usize,
    /// For each stretch of the text that was together in the file: its first byte, and the number of its first line.
    stretches: Vec<(usize, usize)>,
}

/// One chunk's cells of one column.
enum Piece {
    Numbers(Vec<f64>),
    Text(HashMap<String, u32>, Vec<u32>),
    /// It began as numbers and then had something else, so it must be read again as text.
    Mixed,
}

impl Piece {
    fn text() -> Self {
        Self::Text(HashMap::default(), Vec::new())
    }

    #[inline]
    fn push(&mut self, cell: &str, notation: Notation) {
        match self {
            Self::Numbers(numbers) => match notation.plain_number(cell) {
                Some(number) => numbers.push(number),
                None => *self = Self::Mixed,
            },
            Self::Text(known, codes) => codes.push(known.get(cell).copied().unwrap_or_else(|| {
                known.insert(cell.to_owned(), known.len() as u32);
                known.len() as u32 - 1
            })),
            Self::Mixed => {}
        }
    }
}

fn reader(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

fn is_blank(record: &StringRecord) -> bool {
    record.iter().all(|cell| cell.trim_ascii().is_empty())
}

const NOT_TEXT: &str = "it is neither Parquet nor text in UTF-8; save it as \"CSV UTF-8\"";

pub fn as_text(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| anyhow!(NOT_TEXT))
}

/// Reads UTF-16 with a byte-order mark as UTF-8.
pub fn decode<R: Read>(file: R) -> impl Read + use<R> {
    encoding_rs_io::DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file)
}

impl Dialect {
    /// With where the line after the header starts.
    pub fn of(text: &str, options: Options) -> Result<(Self, usize)> {
        // The delimiter is the one that gives the first lines equally many cells, and the most.
        let head = |delimiter| {
            let records = reader(text, delimiter).into_records().flatten().filter(|record| !is_blank(record));
            let lengths: Vec<usize> = records.take(5).map(|record| record.len()).collect();
            (lengths.iter().all(|&length| length > 1 && length == lengths[0]), lengths.first().copied())
        };
        let delimiter = [b'|', b'\t', b';', b','].into_iter().max_by_key(|&delimiter| head(delimiter)).unwrap_or(b',');
        let (mut records, mut header) = (reader(text, delimiter), StringRecord::new());
        while is_blank(&header) {
            ensure!(records.read_record(&mut header)?, "the file is empty");
        }
        let (names, body) =
            (header.iter().map(|name| name.trim().to_owned()).collect(), records.position().byte() as usize);
        let notation = Notation { decimal: options.decimal, has_semicolons: delimiter == b';' };
        Ok((Self { delimiter, notation, keeps_empty_rows: options.keeps_empty_rows, names }, body))
    }

    pub fn columns(&self) -> usize {
        self.names.len()
    }
}

impl Csv {
    pub fn open(file: impl Read, options: Options) -> Result<Self> {
        let mut bytes = Vec::new();
        decode(file).read_to_end(&mut bytes)?;
        let text = String::from_utf8(bytes).map_err(|_| anyhow!(NOT_TEXT))?;
        let (dialect, body) = Dialect::of(&text, options)?;
        Ok(Self { dialect, text, body, stretches: vec![(0, 1)] })
    }

    /// Records from anywhere in a file.
    pub fn of_blocks(dialect: Dialect, blocks: Vec<Block>) -> Result<Self> {
        let (mut text, mut stretches) =
            (String::with_capacity(blocks.iter().map(|block| block.text.len() + 1).sum()), Vec::new());
        for block in blocks {
            stretches.push((text.len(), block.line));
            text.extend([as_text(&block.text)?, "\n"]);
        }
        Ok(Self { dialect, text, body: 0, stretches })
    }

    /// The number of the line on which the record at some byte begins.
    fn line(&self, byte: usize) -> usize {
        let start = self.text.len() - self.text[byte..].trim_start_matches(['\r', '\n']).len();
        let (first_byte, first_line) = self.stretches[self.stretches.partition_point(|&(first, _)| first <= start) - 1];
        first_line + count_lines(&self.text.as_bytes()[first_byte..start])
    }

    /// Cuts the body between records.
    fn chunks(&self) -> Result<Vec<Range<usize>>> {
        let (mut chunks, mut start) = (Vec::new(), self.body);
        while start < self.text.len() {
            let length = record_end(&self.text.as_bytes()[start..], CHUNK_BYTES, self.dialect.delimiter)
                .map_err(|quote| anyhow!("line {} opens a quote that is never closed", self.line(start + quote)))?;
            chunks.push(start..start + length);
            start += length;
        }
        Ok(chunks)
    }

    /// Visits each record in some bytes, with its first byte. Blank lines are passed over.
    fn for_each_record(&self, bytes: Range<usize>, mut visit: impl FnMut(usize, &StringRecord)) -> Result<()> {
        let (mut records, mut record) =
            (reader(&self.text[bytes.clone()], self.dialect.delimiter), StringRecord::new());
        let mut start = bytes.start;
        while records.read_record(&mut record)? {
            if record.len() == self.dialect.names.len() && (self.dialect.keeps_empty_rows || !is_blank(&record)) {
                visit(start, &record);
            } else if !is_blank(&record) {
                bail!(
                    "line {} has {} cells, but the header has {}",
                    self.line(start),
                    record.len(),
                    self.dialect.names.len()
                );
            }
            start = bytes.start + records.position().byte() as usize;
        }
        Ok(())
    }

    /// For each wanted column, its pieces. A column is given by its position and whether it is known to be text.
    fn pieces(&self, chunks: &[Range<usize>], wanted: &[(usize, bool)]) -> Result<Vec<Vec<Piece>>> {
        let parse = |chunk: &Range<usize>| {
            let mut pieces: Vec<_> =
                wanted.iter().map(|&(_, text)| if text { Piece::text() } else { Piece::Numbers(Vec::new()) }).collect();
            let push = |_, record: &StringRecord| {
                pieces
                    .iter_mut()
                    .zip(wanted)
                    .for_each(|(piece, &(at, _))| piece.push(&record[at], self.dialect.notation))
            };
            self.for_each_record(chunk.clone(), push).map(|()| pieces)
        };
        let mut by_column: Vec<Vec<Piece>> = wanted.iter().map(|_| Vec::new()).collect();
        for pieces in chunks.par_iter().map(parse).collect::<Vec<_>>() {
            by_column.iter_mut().zip(pieces?).for_each(|(column, piece)| column.push(piece));
        }
        Ok(by_column)
    }

    fn join(&self, pieces: Vec<Piece>, (position, reading): &(usize, Reading)) -> Result<Column<'static>> {
        let (mut numbers, mut text, mut known) = (Vec::new(), Text::default(), HashMap::<String, u32>::default());
        for piece in pieces {
            match piece {
                Piece::Numbers(piece) => numbers.extend(piece),
                Piece::Text(cells, codes) => {
                    let mut renumbered = vec![0; cells.len()];
                    for (cell, code) in cells {
                        let next = known.len() as u32;
                        renumbered[code as usize] = *known.entry(cell).or_insert(next);
                    }
                    text.codes.extend(codes.into_iter().map(|code| renumbered[code as usize]));
                }
                Piece::Mixed => unreachable!("a mixed column is read again as text"),
            }
        }
        if !numbers.is_empty() {
            return Ok(Column::numbers(numbers));
        }
        text.cells.resize(known.len(), String::new());
        known.into_iter().for_each(|(cell, code)| text.cells[code as usize] = cell);
        text.interpret(reading, self.dialect.notation).map_err(|fault| {
            anyhow!("{}, column {:?} {}", self.place(fault.row), self.dialect.names[*position], fault.problem)
        })
    }
}

impl Format for Csv {
    fn names(&self) -> &[String] {
        &self.dialect.names
    }

    fn columns(&self, wanted: &[(usize, Reading)]) -> Result<Vec<Column<'static>>> {
        let chunks = self.chunks()?;
        let is_text = |reading: &Reading| !matches!(reading, Reading::Inferred | Reading::As(Kind::Number));
        let mut guesses: Vec<_> = wanted.iter().map(|(position, reading)| (*position, is_text(reading))).collect();
        // The first chunk finds most columns of text; only a surprise after it costs a second pass.
        let has_unknown_kinds = wanted.iter().any(|(_, reading)| matches!(reading, Reading::Inferred));
        let mut read = &chunks[..if has_unknown_kinds { chunks.len().min(1) } else { chunks.len() }];
        let pieces = loop {
            let pieces = self.pieces(read, &guesses)?;
            let mixed = |pieces: &Vec<Piece>| pieces.iter().any(|piece| matches!(piece, Piece::Mixed));
            if read.len() == chunks.len() && !pieces.iter().any(mixed) {
                break pieces;
            }
            guesses.iter_mut().zip(&pieces).for_each(|((_, text), pieces)| *text |= mixed(pieces));
            read = &chunks;
        };
        let columns: Vec<_> =
            pieces.into_par_iter().zip(wanted).map(|(pieces, wanted)| self.join(pieces, wanted)).collect();
        columns.into_iter().collect()
    }

    fn verbatim(&self, position: usize) -> Result<Vec<String>> {
        let mut cells = Vec::new();
        self.for_each_record(self.body..self.text.len(), |_, record| cells.push(record[position].to_owned()))?;
        Ok(cells)
    }

    fn place(&self, row: usize) -> String {
        let mut starts = Vec::new();
        // The records were all read once already, so this cannot fail before the row.
        let _ = self.for_each_record(self.body..self.text.len(), |start, _| starts.push(start));
        format!("line {}", starts.get(row).map_or(0, |&start| self.line(start)))
    }
}
