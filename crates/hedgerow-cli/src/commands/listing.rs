//! What the commands that write a line for each row of a file have in common.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};
use hedgerow::{ColumnNames, Model, Predictor, Table};

use super::Application;
use super::results::{Columns, Results};
use super::strangers::Strangers;
use crate::output;
use crate::read::{Batches, Request, Roles, Source};

#[derive(clap::Args)]
pub struct Listing {
    #[command(flatten)]
    application: Application,
    /// Columns to copy to the output, such as an id, separated by commas
    #[arg(long, value_name = "COLUMNS")]
    keep: Vec<String>,
    /// Where to write the results [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write one JSON object a line instead of CSV
    #[arg(long)]
    json: bool,
}

impl Listing {
    /// `width` says about how many numbers a model gives a row.
    pub fn write(
        &self,
        width: impl FnOnce(&Model) -> usize,
        work: impl for<'m> Fn(Predictor<'m>, &Table) -> hedgerow::Result<Columns<'m>> + Sync,
    ) -> Result<()> {
        let application = &self.application;
        let mut output = self.output.as_deref().map(|path| output::create(path, application.inputs())).transpose()?;
        let (model, options) = (application.model.load()?, application.options(true)?);
        let batches = Batches::open(&application.file, options, width(&model))?;

        let header = &batches.header;
        let (kept, offsets) = (header.listed(&self.keep)?, application.offsets(&model, header)?);
        let ColumnNames { targets, queries, .. } = &model.training().names;
        let others: Vec<_> = kept.iter().chain(&offsets).chain(targets).chain(queries).collect();
        let roles = Roles { offsets: offsets.clone(), ..Roles::default() };
        let request = Request { features: header.features_for(&model, &others)?, roles };

        // The batches that are under way share the threads, so that a lone one has them all.
        let (under_way, vocabulary) = (AtomicUsize::new(0), model.vocabulary());
        let results = |source: &Source| {
            if source.is_libsvm() {
                // A later line of a pipe may show that its indices are not what they seemed.
                source.features_for(&model, &others)?;
            }
            under_way.fetch_add(1, Relaxed);
            let table = source.read(&request)?.rows.table;
            let n_jobs = Some(options.threads.div_ceil(under_way.load(Relaxed)));
            let columns =
                work(Predictor { n_jobs, ..model.predictor() }, &table).map_err(|error| source.explain(error))?;
            let results = Results::new(source.verbatim(kept.clone())?, columns)?;
            let lines = source.install(|| results.lines(self.json))?;
            under_way.fetch_sub(1, Relaxed);
            anyhow::Ok((results.header(self.json)?, lines, (table.rows(), vocabulary.count_unknown(&table)?)))
        };

        // The header waits for the first rows, so that a file that fails at once prints nothing.
        let (mut unwritten, mut stdout) = (results(header)?.0, io::stdout());
        let out: &mut dyn Write = if let Some(file) = &mut output { file } else { &mut stdout };
        let mut write = |lines: Vec<Vec<u8>>| {
            let written =
                [std::mem::take(&mut unwritten)].iter().chain(&lines).try_for_each(|text| out.write_all(text));
            self.blame(written.and_then(|()| out.flush()))
        };
        let mut strangers = Strangers::default();
        batches.map(
            |source| results(&source),
            |(_, lines, (rows, unknown))| {
                strangers.add(rows, unknown);
                write(lines)
            },
        )?;
        write(Vec::new())?;
        strangers.remark(&model);
        output.map_or(Ok(()), |file| self.blame(file.commit()))
    }

    fn blame(&self, written: io::Result<()>) -> Result<()> {
        match &self.output {
            Some(path) => written.with_context(|| format!("cannot write {}", path.display())),
            None => Ok(written?),
        }
    }
}
