//! Batches of delimited text: from a pipe in order, and from a file in shuffled blocks.

use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use anyhow::{Result, ensure};
use rand::Rng;
use rand::seq::SliceRandom;

use super::Options;
use super::blocks::{Block, Blocks, MAX_RECORD_BYTES};
use super::csv::Csv;
use super::dialect::Dialect;
use super::input::{Bytes, as_text};
use super::records::{count_lines, record_end};
use super::stream::Recipe;

/// The text in a batch. A wide table gets more, so that its batches still have some hundreds of rows.
pub(super) const BATCH_BYTES: usize = 2 << 20;
const BYTES_A_COLUMN: usize = 2 << 10;

/// A file is read in about this many blocks, of a size within these bounds. Small ones mix better, and large ones are
/// quicker to read from a disk.
const BLOCKS: u64 = 1 << 12;
const BLOCK_BYTES: Range<u64> = 1 << 10..1 << 17;

/// A sample is taken in blocks of this size.
const SAMPLE_BLOCK_BYTES: u64 = 1 << 12;

fn batch_bytes(dialect: &Dialect) -> usize {
    (BYTES_A_COLUMN * dialect.columns()).clamp(BATCH_BYTES, 8 * BATCH_BYTES)
}

pub(super) fn recipe(dialect: &Dialect, text: Vec<u8>, stretches: Vec<(usize, usize)>) -> Recipe {
    let dialect = dialect.clone();
    Box::new(move || Ok(Box::new(Csv::of_stretches(dialect, text, stretches)?)))
}

/// Reads the header. Returns the bytes up to the body, and those of the body that were read too.
fn read_header(mut text: impl Read, options: Options) -> Result<(Dialect, Vec<u8>, Vec<u8>)> {
    let mut head = Vec::new();
    let whole_lines = loop {
        if text.by_ref().take(BATCH_BYTES as u64).read_to_end(&mut head)? < BATCH_BYTES {
            break head.len();
        }
        match memchr::memrchr2(b'\n', b'\r', &head) {
            Some(at) => break at + 1,
            None => ensure!(head.len() < MAX_RECORD_BYTES, "its first line is longer than the limit of 16 MB"),
        }
    };
    let lines = &head[..whole_lines];
    let (dialect, body) = Dialect::of(&as_text(lines.to_vec())?, options)?;
    let rest = head.split_off(body);
    Ok((dialect, head, rest))
}

/// Text that can be read only once.
pub struct Pipe {
    pub dialect: Dialect,
    blocks: Blocks<Bytes>,
}

impl Pipe {
    pub fn open(mut text: Bytes, options: Options) -> Result<Self> {
        let (dialect, header, rest) = read_header(&mut text, options)?;
        let body = Box::new(Cursor::new(rest).chain(text));
        Ok(Self {
            blocks: Blocks::new(body, 1 + count_lines(&header), batch_bytes(&dialect), dialect.delimiter),
            dialect,
        })
    }

    pub(super) fn next_recipe(&mut self) -> Option<Result<Recipe>> {
        Some(self.blocks.next()?.map(|Block { text, line }| recipe(&self.dialect, text, vec![(0, line)])))
    }
}

/// A file whose batches come in a random order, each made of blocks from evenly spaced places.
///
/// Finding where records start would take a pass of its own, so at first any line break is taken to end one. That is
/// right unless a block then ends within quotes, which is an error. See [`index`](Self::index) for the remedy.
pub struct ShuffledFile {
    pub dialect: Dialect,
    file: File,
    /// The bytes after the header, and the number of their first line.
    body: (Range<u64>, usize),
    block_bytes: u64,
    /// Each block's bytes and first line, if the file has been indexed.
    index: Option<Vec<(Range<u64>, usize)>>,
}

impl ShuffledFile {
    pub fn open(path: &Path, Range { start, end: bytes }: Range<u64>, options: Options) -> Result<Self> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(start))?;
        let (dialect, header, _) = read_header(&file, options)?;
        let body = (start + header.len() as u64..bytes, 1 + count_lines(&header));
        Ok(Self {
            dialect,
            file,
            body,
            block_bytes: (bytes / BLOCKS).clamp(BLOCK_BYTES.start, BLOCK_BYTES.end),
            index: None,
        })
    }

    /// Reads the file through, to find blocks of whole records and their lines.
    pub fn index(&mut self) -> Result<()> {
        let mut end = self.file.seek(SeekFrom::Start(self.body.0.start))?;
        let locate = |block: Result<Block>| {
            let Block { text, line } = block?;
            end += text.len() as u64;
            Ok((end - text.len() as u64..end, line))
        };
        let blocks = Blocks::new(&self.file, self.body.1, self.block_bytes as usize, self.dialect.delimiter);
        self.index = Some(blocks.map(locate).collect::<Result<_>>()?);
        Ok(())
    }

    /// Each block's bytes and first line. Without an index, they are of some size and their lines are unknown.
    fn blocks(&self, size: u64) -> (usize, impl Fn(usize) -> (Range<u64>, usize)) {
        let Range { start, end } = self.body.0;
        let guess = move |at: u64| (start + at * size..end.min(start + (at + 1) * size), 0);
        let count = self.index.as_ref().map_or((end - start).div_ceil(size) as usize, Vec::len);
        (count, move |at| self.index.as_ref().map_or_else(|| guess(at as u64), |index| index[at].clone()))
    }

    fn batches(&self) -> usize {
        ((self.body.0.end - self.body.0.start) as usize).div_ceil(batch_bytes(&self.dialect))
    }

    /// About a batch of rows, from the first to the last.
    pub(super) fn sample(&self) -> Result<Recipe> {
        let (count, block) = self.blocks(SAMPLE_BLOCK_BYTES);
        let taken = |&at: &usize| at % self.batches().max(1) == 0 || at + 2 >= count;
        self.gather((0..count).filter(taken).map(block))
    }

    pub(super) fn recipes<R: Rng>(&self, random: &mut R) -> impl Iterator<Item = Result<Recipe>> + use<'_, R> {
        let (count, block) = self.blocks(self.block_bytes);
        let mut firsts: Vec<usize> = (0..self.batches().min(count)).collect();
        firsts.shuffle(random);
        let step = firsts.len();
        firsts.into_iter().map(move |first| self.gather((first..count).step_by(step).map(&block)))
    }

    fn gather(&self, blocks: impl Iterator<Item = (Range<u64>, usize)>) -> Result<Recipe> {
        let (mut text, mut stretches) = (Vec::with_capacity(batch_bytes(&self.dialect) * 9 / 8), Vec::new());
        for (bytes, line) in blocks {
            stretches.push((text.len(), line));
            self.read(bytes, &mut text)?;
            // The file's last line may have no end.
            text.push(b'\n');
        }
        Ok(recipe(&self.dialect, text, stretches))
    }

    /// Appends a block. Without an index, that is from the first line break among its bytes, or the first row, to the first
    /// line break after them.
    fn read(&self, bytes: Range<u64>, text: &mut Vec<u8>) -> Result<()> {
        let (mut file, first) = (&self.file, text.len());
        let append = |text: &mut Vec<u8>, count: u64| Read::take(&self.file, count).read_to_end(text);
        let next_break = |text: &[u8], from: usize| memchr::memchr2(b'\n', b'\r', &text[from..]).map(|at| from + at);
        file.seek(SeekFrom::Start(bytes.start))?;
        ensure!(
            append(text, bytes.end - bytes.start)? as u64 == bytes.end - bytes.start,
            "it has shrunk while being read"
        );
        if self.index.is_some() {
            return Ok(());
        }
        let start = if bytes.start == self.body.0.start { Some(first) } else { next_break(text, first) };
        let (past, Some(start)) = (text.len(), start) else {
            text.truncate(first);
            return Ok(());
        };
        while next_break(text, past).is_none() && append(text, 512.max(text.len() - past) as u64)? > 0 {
            ensure!(text.len() - past <= 2 * MAX_RECORD_BYTES, "a line is longer than the limit of 16 MB");
        }
        text.truncate(next_break(text, past).unwrap_or(text.len()));
        text[first..start].fill(b'\n');
        ensure!(
            record_end(&text[first..], text.len() - first, self.dialect.delimiter).is_ok(),
            "a quoted cell spans lines"
        );
        Ok(())
    }
}
