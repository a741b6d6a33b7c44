//! A file of delimited text, any part of which can be read at any time: in parallel, or shuffled.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use rand::Rng;
use rand::seq::SliceRandom;

use super::Options;
use super::blocks::{Block, Blocks, MAX_RECORD_BYTES};
use super::chunk::Chunk;
use super::dialect::Dialect;
use super::records::{count_lines, record_end};
use super::text_pipe::read_header;

/// A file is shuffled in about this many blocks, of a size within these bounds. Small ones mix better, and large ones are
/// quicker to read from a disk.
const BLOCKS: u64 = 1 << 12;
const BLOCK_BYTES: Range<u64> = 1 << 10..1 << 17;

/// A sample is taken in blocks of this size.
const SAMPLE_BLOCK_BYTES: u64 = 1 << 12;

/// Finding where records start would take a pass of its own, so at first any line break is taken to end one. That is
/// right unless a block then ends within quotes, which is an error. Lines have no numbers either. So work that fails is
/// done again once the file has an [`index`](Self::index).
pub struct TextFile {
    pub dialect: Dialect,
    path: PathBuf,
    /// The bytes after the header, and the number of their first line.
    body: (Range<u64>, usize),
    block_bytes: u64,
    /// Each block's bytes and first line.
    index: OnceLock<Vec<(Range<u64>, usize)>>,
}

impl TextFile {
    /// The text is some bytes of the file.
    pub fn open(path: &Path, Range { start, end }: Range<u64>, options: Options) -> Result<Self> {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(start))?;
        let (dialect, header, _) = read_header(file, options)?;
        let (body, block_bytes) = (
            (start + header.len() as u64..end, 1 + count_lines(&header)),
            (end / BLOCKS).clamp(BLOCK_BYTES.start, BLOCK_BYTES.end),
        );
        Ok(Self { dialect, path: path.into(), body, block_bytes, index: OnceLock::new() })
    }

    pub fn is_indexed(&self) -> bool {
        self.index.get().is_some()
    }

    /// Reads the file through, to find blocks of whole records and their lines.
    pub fn index(&self) -> Result<()> {
        if self.is_indexed() {
            return Ok(());
        }
        let mut file = File::open(&self.path)?;
        let mut end = file.seek(SeekFrom::Start(self.body.0.start))?;
        let locate = |block: Result<Block>| {
            let Block { text, line } = block?;
            end += text.len() as u64;
            Ok((end - text.len() as u64..end, line))
        };
        let blocks = Blocks::new(file, self.body.1, self.block_bytes as usize, self.dialect.delimiter);
        let blocks = blocks.map(locate).collect::<Result<_>>()?;
        self.index.get_or_init(|| blocks);
        Ok(())
    }

    /// Each block's bytes and first line. Without an index, they are of some size and their lines are unknown.
    fn blocks(&self, size: u64) -> (usize, impl Fn(usize) -> (Range<u64>, usize)) {
        let (Range { start, end }, index) = (self.body.0.clone(), self.index.get());
        let guess = move |at: u64| (start + at * size..end.min(start + (at + 1) * size), 0);
        let count = index.map_or(end.saturating_sub(start).div_ceil(size) as usize, Vec::len);
        (count, move |at| index.map_or_else(|| guess(at as u64), |index| index[at].clone()))
    }

    pub fn batches(&self) -> usize {
        (self.body.0.end.saturating_sub(self.body.0.start) as usize).div_ceil(self.dialect.batch_bytes())
    }

    /// One of the batches, if they are to come in the file's order.
    pub fn in_order(&self, batch: usize) -> Result<Chunk> {
        let (count, block) = self.blocks(self.dialect.batch_bytes() as u64);
        self.gather((batch * count / self.batches()..(batch + 1) * count / self.batches()).map(block))
    }

    /// The batches in a random order, each made of blocks from evenly spaced places.
    pub fn shuffled<R: Rng>(&self, random: &mut R) -> impl Iterator<Item = Result<Chunk>> + use<'_, R> {
        let (count, block) = self.blocks(self.block_bytes);
        let mut firsts: Vec<usize> = (0..self.batches().min(count)).collect();
        firsts.shuffle(random);
        let step = firsts.len();
        firsts.into_iter().map(move |first| self.gather((first..count).step_by(step).map(&block)))
    }

    /// About a batch of rows, from the first to the last.
    pub fn sample(&self) -> Result<Chunk> {
        let (count, block) = self.blocks(SAMPLE_BLOCK_BYTES);
        let taken = |&at: &usize| at % self.batches().max(1) == 0 || at + 2 >= count;
        self.gather((0..count).filter(taken).map(block))
    }

    fn gather(&self, blocks: impl Iterator<Item = (Range<u64>, usize)>) -> Result<Chunk> {
        let (mut text, mut stretches) = (Vec::with_capacity(self.dialect.batch_bytes() * 9 / 8), Vec::new());
        let file = File::open(&self.path)?;
        for (bytes, line) in blocks {
            stretches.push((text.len(), line));
            self.read(&file, bytes, &mut text)?;
            // The file's last line may have no end.
            text.push(b'\n');
        }
        Chunk::new(text, stretches)
    }

    /// Appends a block. Without an index, that is from the first line break among its bytes, or the first row, to the first
    /// line break after them.
    fn read(&self, file: &File, bytes: Range<u64>, text: &mut Vec<u8>) -> Result<()> {
        let first = text.len();
        let append = |text: &mut Vec<u8>, count: u64| file.take(count).read_to_end(text);
        let next_break = |text: &[u8], from: usize| memchr::memchr2(b'\n', b'\r', &text[from..]).map(|at| from + at);
        { file }.seek(SeekFrom::Start(bytes.start))?;
        ensure!(
            append(text, bytes.end - bytes.start)? as u64 == bytes.end - bytes.start,
            "it has shrunk while being read"
        );
        if self.is_indexed() {
            return Ok(());
        }
        let start = if bytes.start == self.body.0.start { Some(first) } else { next_break(text, first) };
        let (past, Some(start)) = (text.len(), start) else {
            text.truncate(first);
            return Ok(());
        };
        while next_break(text, past).is_none() && append(text, 512.max(text.len() - past) as u64)? > 0 {
            ensure!(text.len() - past <= MAX_RECORD_BYTES, "a line is longer than the limit of 16 MB");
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
