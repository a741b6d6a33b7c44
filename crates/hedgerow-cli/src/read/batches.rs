//! A file's rows from first to last, a batch at a time, in memory that does not grow with the file.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::blocks::{Block, Blocks};
use super::dialect::BATCH_BYTES;
use super::input::{Bytes, as_text};
use super::libsvm::Libsvm;
use super::stream::{Recipe, make, next_recipe, pipeline, recipe};
use super::text_pipe::Pipe;
use super::{Input, Options, Source};

/// A row of a sparse file may be far shorter than what is written for it, so its batches hold about this many results.
const RESULTS_A_BATCH: usize = 1 << 20;
const BYTES_A_SPARSE_ROW: usize = 128;

type Recipes = Box<dyn Iterator<Item = Result<Recipe>> + Send>;

pub struct Batches {
    path: PathBuf,
    pool: Arc<rayon::ThreadPool>,
    /// The columns, with no rows.
    pub header: Source,
    recipes: Recipes,
}

impl Batches {
    /// Each row will have about so many results.
    pub fn open(path: &Path, options: Options, results: usize) -> Result<Self> {
        let pool = super::pool(options.threads)?;
        let start = || -> Result<(Recipe, Recipes)> {
            Ok(match Input::open(path, options.flags)? {
                Input::Parquet(parquet) => (parquet.header(), Box::new(parquet.in_order().map(Ok))),
                Input::Text(text, _) => {
                    let mut pipe = Pipe::open(text, options)?;
                    (recipe(&pipe.dialect, None), Box::new(std::iter::from_fn(move || next_recipe(&mut pipe))))
                }
                Input::Libsvm(text) => {
                    let bytes = (BYTES_A_SPARSE_ROW * RESULTS_A_BATCH / results.max(1)).min(BATCH_BYTES);
                    sparse(text, bytes, (path, options), &pool)?
                }
            })
        };
        let (header, recipes) = start().with_context(|| path.display().to_string())?;
        Ok(Self { header: make(Ok(header), path, &pool)?, path: path.into(), pool, recipes })
    }

    /// Works on several batches at once, and has `take` take the results in order.
    pub fn map<T: Send>(
        self,
        work: impl Fn(Source) -> Result<T> + Sync,
        take: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        pipeline((&self.path, &self.pool), self.recipes, work, take)
    }
}

/// A LIBSVM file has no header, so it is read once just for its columns. For a pipe, the first batch must do.
fn sparse(
    text: Bytes,
    bytes: usize,
    (path, options): (&Path, Options),
    pool: &Arc<rayon::ThreadPool>,
) -> Result<(Recipe, Recipes)> {
    let blocks = |text: Bytes, bytes| Blocks::new(text, 1, bytes, 0);
    let parse = |Block { text, line }, known: &[String]| Libsvm::new(&as_text(text)?, line, known);
    let (mut own, mut names) = (blocks(text, bytes).peekable(), BTreeSet::new());
    if path != "-"
        && path.is_file()
        && let Input::Libsvm(again) = Input::open(path, options.flags)?
    {
        let mut all = blocks(again, BATCH_BYTES * pool.current_num_threads());
        pool.install(|| all.try_for_each(|block| parse(block?, &[]).map(|batch| names.extend(batch.into_names()))))?;
    } else if let Some(Ok(Block { text, line })) = own.peek() {
        names.extend(pool.install(|| parse(Block { text: text.clone(), line: *line }, &[]))?.into_names());
    }
    let known: Arc<[String]> = names.into_iter().collect();
    let recipe = move |block: Block| -> Recipe {
        let known = Arc::clone(&known);
        Box::new(move || Ok(Box::new(parse(block, &known)?)))
    };
    Ok((recipe(Block { text: Vec::new(), line: 1 }), Box::new(own.map(move |block| block.map(&recipe)))))
}
