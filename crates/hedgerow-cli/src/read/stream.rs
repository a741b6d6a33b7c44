//! A file that is read a batch of rows at a time, so that it need not fit in memory.
//!
//! Files are often sorted, and a learner that takes rows as they come would end up knowing only the last. For that one,
//! where the file allows it, each batch is gathered from random places.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use anyhow::{Context, Result, bail};
use hedgerow::{Batches, Params};
use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;

use super::chunk::Chunk;
use super::csv::Csv;
use super::dialect::Dialect;
use super::input::Access;
use super::parquet::Parquet;
use super::text_file::TextFile;
use super::text_pipe::Pipe;
use super::{Data, Format, Input, Options, Request, Source};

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
    /// `None` if the rows are to come in the file's order.
    random: Option<Xoshiro256PlusPlus>,
    /// A batch that has been looked at, and not yet learned from.
    peeked: Option<Source>,
}

enum Supply {
    Pipe(Pipe),
    Text(TextFile),
    Parquet(Parquet),
}

/// Makes a batch, on whichever thread is free.
pub(super) type Recipe = Box<dyn FnOnce() -> Result<Box<dyn Format>> + Send>;

/// A batch of delimited text.
pub(super) fn recipe(dialect: &Dialect, chunk: Option<Chunk>) -> Recipe {
    let batch = Csv::of_chunks(dialect.clone(), Vec::from_iter(chunk));
    Box::new(move || Ok(Box::new(batch)))
}

pub(super) fn next_recipe(pipe: &mut Pipe) -> Option<Result<Recipe>> {
    Some(pipe.next_chunk()?.map(|chunk| recipe(&pipe.dialect, Some(chunk))))
}

pub enum Opened {
    Whole(Source),
    Stream(Box<Stream>),
}

impl Opened {
    /// Opens a file as a stream if it is large, or in any case if `always`. With a seed, it is shuffled.
    pub fn open(path: &Path, options: Options, always: bool, seed: Option<u64>) -> Result<Self> {
        let input = Input::open(path, options.flags).with_context(|| path.display().to_string())?;
        let supply = match input {
            Input::Parquet(parquet) if always || parquet.cells() > LARGE_PARQUET_CELLS => Ok(Supply::Parquet(parquet)),
            Input::Text(_, Access::InPlace(bytes)) if always || bytes.end > LARGE_TEXT => {
                TextFile::open(path, bytes, options).map(Supply::Text)
            }
            Input::Text(text, Access::Converted) if always => Pipe::open(text, options).map(Supply::Pipe),
            Input::Text(mut text, Access::Pipe) => {
                let mut head = Vec::new();
                text.by_ref().take(if always { 0 } else { LARGE_PIPE }).read_to_end(&mut head)?;
                let (is_large, text) =
                    (always || head.len() as u64 == LARGE_PIPE, Box::new(Cursor::new(head).chain(text)));
                if !is_large {
                    return Source::of(path, Input::Text(text, Access::Pipe), options).map(Self::Whole);
                }
                Pipe::open(text, options).map(Supply::Pipe)
            }
            Input::Libsvm(_) if always => bail!("{}: a LIBSVM file cannot be streamed", path.display()),
            input => return Source::of(path, input, options).map(Self::Whole),
        };
        let (supply, pool) = (
            supply.with_context(|| path.display().to_string())?,
            super::pool(options.threads.min(seed.map_or(usize::MAX, |_| MOST_PARSERS)))?,
        );
        Ok(Self::Stream(
            Stream {
                path: path.into(),
                pool,
                supply,
                random: seed.map(Xoshiro256PlusPlus::seed_from_u64),
                peeked: None,
            }
            .into(),
        ))
    }
}

impl Supply {
    fn recipes(
        &mut self,
        random: Option<&mut Xoshiro256PlusPlus>,
    ) -> Box<dyn Iterator<Item = Result<Recipe>> + Send + '_> {
        match (self, random) {
            (Self::Pipe(pipe), _) => Box::new(std::iter::from_fn(|| next_recipe(pipe))),
            (Self::Text(file), Some(random)) => {
                Box::new(file.shuffled(random).map(|chunk| Ok(recipe(&file.dialect, Some(chunk?)))))
            }
            (Self::Text(file), None) => {
                Box::new((0..file.batches()).map(|at| Ok(recipe(&file.dialect, Some(file.in_order(at)?)))))
            }
            (Self::Parquet(parquet), Some(random)) => Box::new(parquet.recipes(random)),
            (Self::Parquet(parquet), None) => Box::new(parquet.in_order().map(Ok)),
        }
    }
}

impl Stream {
    /// Whether it can be read again.
    pub fn repeats(&self) -> bool {
        !matches!(self.supply, Supply::Pipe(..))
    }

    /// The columns, with no rows.
    pub fn header(&self) -> Result<Source> {
        let recipe = match &self.supply {
            Supply::Pipe(Pipe { dialect, .. }) | Supply::Text(TextFile { dialect, .. }) => recipe(dialect, None),
            Supply::Parquet(parquet) => parquet.header(),
        };
        make(Ok(recipe), &self.path, &self.pool)
    }

    /// Does some work that reads the whole stream. See [`TextFile`] for why work that fails is worth another try.
    pub fn attempt<T>(&mut self, work: impl Fn(&mut Self) -> Result<T>) -> Result<T> {
        let outcome = work(self);
        let (Err(_), Supply::Text(file)) = (&outcome, &mut self.supply) else { return outcome };
        file.index().with_context(|| self.path.display().to_string())?;
        work(self)
    }

    /// The first rows of a pipe, or a sample of a file's.
    pub fn peek(&mut self) -> Result<&Source> {
        let recipe = match &mut self.supply {
            Supply::Text(file) => Some(file.sample().map(|chunk| recipe(&file.dialect, Some(chunk)))),
            supply => supply.recipes(self.random.as_mut()).next(),
        };
        let recipe = recipe.with_context(|| format!("{}: the table has no rows", self.path.display()))?;
        Ok(self.peeked.insert(make(recipe, &self.path, &self.pool)?))
    }

    /// The file as a whole, to say where a row is.
    pub fn into_source(self) -> Source {
        let format: Box<dyn Format> = match self.supply {
            Supply::Pipe(pipe) => Box::new(Csv::of_chunks(pipe.dialect, Vec::new())),
            Supply::Text(file) => Box::new(Csv::of_file(file)),
            Supply::Parquet(parquet) => Box::new(parquet),
        };
        Source::new(&self.path, format, self.pool)
    }

    /// Reads all the rows into a temporary file.
    pub fn spool(&mut self, request: &Request, params: &Params) -> Result<Data> {
        let mut batches = Batches::new(params);
        self.pass(request, |source, data| batches.spool(data.dataset()).map_err(|error| source.explain(error)))?;
        Ok(Data { rows: batches.finish().with_context(|| self.path.display().to_string())?, folds: None })
    }

    /// Reads the rows once. Other threads read and parse the next batches while `take` is busy with one.
    pub fn pass(&mut self, request: &Request, mut take: impl FnMut(&Source, Data) -> Result<()>) -> Result<()> {
        let mut take = |source: &Source, data: Data| if data.table.rows() > 0 { take(source, data) } else { Ok(()) };
        if let Some(source) = self.peeked.take().filter(|_| !self.repeats()) {
            take(&source, source.read(request)?)?;
        }
        let recipes = self.supply.recipes(self.random.as_mut());
        let parse = |source: Source| Ok((source.read(request)?, source));
        pipeline((&self.path, &self.pool), recipes, parse, |(data, source)| take(&source, data))
    }
}

/// Has a pool's threads `work` on the next batches, while this one is busy with what they made of an earlier one.
pub(super) fn pipeline<T: Send>(
    (path, pool): (&Path, &Arc<rayon::ThreadPool>),
    recipes: impl Iterator<Item = Result<Recipe>> + Send,
    work: impl Fn(Source) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    // Each batch has a channel of its own, and those wait in line, so the order never depends on the threads.
    let (line, waiting) = mpsc::sync_channel(pool.current_num_threads());
    let work = &|recipe| make(recipe, path, pool).and_then(&work);
    std::thread::scope(|threads| {
        threads.spawn(move || {
            pool.in_place_scope_fifo(|workers| {
                for recipe in recipes {
                    let (done, batch) = mpsc::sync_channel(1);
                    workers.spawn_fifo(move |_| _ = done.send(work(recipe)));
                    if line.send(batch).is_err() {
                        break;
                    }
                }
            });
        });
        waiting.into_iter().try_for_each(|batch| take(batch.recv()??))
    })
}

pub(super) fn make(recipe: Result<Recipe>, path: &Path, pool: &Arc<rayon::ThreadPool>) -> Result<Source> {
    let format = recipe.and_then(|recipe| recipe()).with_context(|| path.display().to_string())?;
    Ok(Source::new(path, format, Arc::clone(pool)))
}
