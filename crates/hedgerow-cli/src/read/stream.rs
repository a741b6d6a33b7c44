//! A file that is read a batch of rows at a time, so that it need not fit in memory.
//!
//! Files are often sorted, and a learner that takes rows in order would end up knowing only the last. So where the
//! file allows it, each batch is gathered from random places.

use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, bail};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::SliceRandom;

use super::blocks::{Block, Blocks, count_lines};
use super::csv::{Csv, Dialect, decode};
use super::parquet::Parquet;
use super::{Data, Format, Input, Options, Request, Source};

/// The text in a batch. A wide table gets more, so that its batches still have some hundreds of rows.
const BATCH_BYTES: usize = 2 << 20;
const BYTES_A_COLUMN: usize = 2 << 10;

/// A file is shuffled in about this many blocks, of a size within these bounds.
const BLOCKS: u64 = 1 << 15;
const BLOCK_BYTES: Range<u64> = 1 << 10..1 << 18;

/// More threads than this parse faster than one can learn, and each holds a batch.
const MOST_PARSERS: usize = 4;

/// The sizes past which input is streamed unless the user says otherwise. Standard input must be held while it is
/// measured, and Parquet can be shuffled only coarsely.
const LARGE_PIPE: u64 = 16 << 20;
const LARGE_TEXT: u64 = 128 << 20;
const LARGE_PARQUET_CELLS: u64 = 128 << 20;

pub struct Stream {
    path: PathBuf,
    pool: Arc<rayon::ThreadPool>,
    supply: Supply,
    random: Xoshiro256PlusPlus,
    /// A batch that has been looked at, and not yet learned from.
    peeked: Option<Source>,
}

enum Supply {
    /// Text that can be read only once, in order.
    Pipe(Dialect, Blocks<Box<dyn Read + Send>>),
    /// Text, with each block's bytes and first line.
    Text(Dialect, File, Vec<(Range<u64>, usize)>),
    Parquet(Parquet),
}

/// Makes a batch, on whichever thread is free.
pub(super) type Recipe = Box<dyn FnOnce() -> Result<Box<dyn Format>> + Send>;

pub enum Opened {
    Whole(Source),
    Stream(Box<Stream>),
}

impl Opened {
    /// Opens a file as a stream if it is large, or in any case if `always`.
    pub fn open(path: &Path, options: Options, always: bool, seed: u64) -> Result<Self> {
        let input = Input::open(path).with_context(|| path.display().to_string())?;
        let supply = match input {
            Input::Parquet(parquet) if always || parquet.cells() > LARGE_PARQUET_CELLS => Ok(Supply::Parquet(parquet)),
            Input::Text(_, Some(bytes)) if always || bytes > LARGE_TEXT => Supply::of_file(path, bytes, options),
            Input::Text(mut text, None) => {
                let mut head = Vec::new();
                text.by_ref().take(if always { 0 } else { LARGE_PIPE }).read_to_end(&mut head)?;
                let (is_large, text) =
                    (always || head.len() as u64 == LARGE_PIPE, Box::new(Cursor::new(head).chain(text)));
                if !is_large {
                    return Source::of(path, Input::Text(text, None), options).map(Self::Whole);
                }
                Supply::of_pipe(text, options)
            }
            input => return Source::of(path, input, options).map(Self::Whole),
        };
        let (supply, pool) =
            (supply.with_context(|| path.display().to_string())?, super::pool(options.threads.min(MOST_PARSERS))?);
        Ok(Self::Stream(
            Stream { path: path.into(), pool, supply, random: Xoshiro256PlusPlus::seed_from_u64(seed), peeked: None }
                .into(),
        ))
    }
}

fn batch_bytes(dialect: &Dialect) -> usize {
    BATCH_BYTES.max(BYTES_A_COLUMN * dialect.columns()).min(8 * BATCH_BYTES)
}

/// Reads the header. Returns the bytes up to the body, and the text from there on.
fn read_header(mut text: impl Read, options: Options) -> Result<(Dialect, Vec<u8>, impl Read)> {
    let mut head = Vec::new();
    text.by_ref().take(BATCH_BYTES as u64).read_to_end(&mut head)?;
    let whole_lines = if head.len() < BATCH_BYTES {
        Some(head.len())
    } else {
        memchr::memrchr2(b'\n', b'\r', &head).map(|at| at + 1)
    };
    let lines = &head[..whole_lines.context("its first line is longer than the limit of 2 MB")?];
    let (dialect, body) = Dialect::of(super::csv::as_text(lines)?, options)?;
    // The parser leaves the second half of a Windows line end.
    let rest = head.split_off(body + usize::from(head[..body].ends_with(b"\r") && head[body..].starts_with(b"\n")));
    Ok((dialect, head, Cursor::new(rest).chain(text)))
}

impl Supply {
    fn of_pipe(text: Box<dyn Read + Send>, options: Options) -> Result<Self> {
        let (dialect, header, body) = read_header(decode(text), options)?;
        let blocks =
            Blocks::new(Box::new(body) as _, 1 + count_lines(&header), batch_bytes(&dialect), dialect.delimiter);
        Ok(Self::Pipe(dialect, blocks))
    }

    /// Reads the file once, quickly, to find where its blocks begin.
    fn of_file(path: &Path, bytes: u64, options: Options) -> Result<Self> {
        let (mut file, mut mark) = (File::open(path)?, Vec::new());
        file.by_ref().take(3).read_to_end(&mut mark)?;
        let start = match mark[..] {
            [0xef, 0xbb, 0xbf] => 3,
            [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
                bail!("a file in UTF-16 cannot be streamed; save it as \"CSV UTF-8\"")
            }
            _ => 0,
        };
        file.seek(SeekFrom::Start(start))?;
        let (dialect, header, body) = read_header(&file, options)?;
        let (block_bytes, mut end) =
            ((bytes / BLOCKS).clamp(BLOCK_BYTES.start, BLOCK_BYTES.end), start + header.len() as u64);
        let locate = |block: Result<Block>| {
            let Block { text, line } = block?;
            end += text.len() as u64;
            Ok((end - text.len() as u64..end, line))
        };
        let index = Blocks::new(body, 1 + count_lines(&header), block_bytes as usize, dialect.delimiter);
        let index = index.map(locate).collect::<Result<_>>()?;
        Ok(Self::Text(dialect, file, index))
    }

    fn recipes(&mut self, random: &mut Xoshiro256PlusPlus) -> Box<dyn Iterator<Item = Result<Recipe>> + Send + '_> {
        let recipe = |dialect: &Dialect, blocks: Vec<Block>| -> Recipe {
            let dialect = dialect.clone();
            Box::new(move || Ok(Box::new(Csv::of_blocks(dialect, blocks)?)))
        };
        match self {
            Self::Pipe(dialect, blocks) => Box::new(blocks.map(move |block| Ok(recipe(dialect, vec![block?])))),
            Self::Text(dialect, file, index) => {
                index.shuffle(random);
                let bytes: u64 = index.iter().map(|(bytes, _)| bytes.end - bytes.start).sum();
                let batches =
                    index.chunks(index.len().div_ceil((bytes as usize).div_ceil(batch_bytes(dialect)).max(1)).max(1));
                let mut read = move |(bytes, line): &(Range<u64>, usize)| {
                    let mut text = vec![0; (bytes.end - bytes.start) as usize];
                    file.seek(SeekFrom::Start(bytes.start))?;
                    file.read_exact(&mut text)?;
                    Ok(Block { text, line: *line })
                };
                Box::new(
                    batches
                        .map(move |blocks| Ok(recipe(dialect, blocks.iter().map(&mut read).collect::<Result<_>>()?))),
                )
            }
            Self::Parquet(parquet) => Box::new(parquet.recipes(random)),
        }
    }
}

impl Stream {
    /// Whether it can be read again.
    pub fn repeats(&self) -> bool {
        !matches!(self.supply, Supply::Pipe(..))
    }

    /// The first rows of a pipe, or a sample of a file's.
    pub fn peek(&mut self) -> Result<&Source> {
        let recipe = self.supply.recipes(&mut self.random).next();
        let recipe = recipe.with_context(|| format!("{}: the table has no rows", self.path.display()))?;
        Ok(self.peeked.insert(make(recipe, &self.path, &self.pool)?))
    }

    /// Reads the rows once. Other threads read and parse the next batches while `take` is busy with one.
    pub fn pass(&mut self, request: &Request, mut take: impl FnMut(&Source, Data) -> Result<()>) -> Result<()> {
        let mut take = |source: &Source, data: Data| if data.table.rows() > 0 { take(source, data) } else { Ok(()) };
        if let Some(source) = self.peeked.take().filter(|_| !self.repeats()) {
            take(&source, source.read(request)?)?;
        }
        // Each batch has a channel of its own, and those wait in line, so the order never depends on the threads.
        let (line, waiting) = mpsc::sync_channel(self.pool.current_num_threads());
        let (path, pool, recipes) = (&self.path, &self.pool, self.supply.recipes(&mut self.random));
        let parse = |recipe| make(recipe, path, pool).and_then(|source| Ok((source.read(request)?, source)));
        std::thread::scope(|threads| {
            threads.spawn(move || {
                pool.in_place_scope_fifo(|parsers| {
                    for recipe in recipes {
                        let (done, batch) = mpsc::sync_channel(1);
                        parsers.spawn_fifo(move |_| _ = done.send(parse(recipe)));
                        if line.send(batch).is_err() {
                            break;
                        }
                    }
                });
            });
            waiting.into_iter().try_for_each(|batch| batch.recv()?.and_then(|(data, source)| take(&source, data)))
        })
    }
}

fn make(recipe: Result<Recipe>, path: &Path, pool: &Arc<rayon::ThreadPool>) -> Result<Source> {
    let format = recipe.and_then(|recipe| recipe()).with_context(|| path.display().to_string())?;
    Ok(Source { path: path.into(), format, pool: Arc::clone(pool) })
}
