//! What the commands that write a line for each row of a file have in common.

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use hedgerow::{ColumnNames, Predictor, Table};

use super::Application;
use super::results::{Columns, Results};
use crate::output;
use crate::read::{Request, Roles};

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
    pub fn write(
        &self,
        work: impl for<'m> FnOnce(Predictor<'m>, &Table) -> hedgerow::Result<Columns<'m>>,
    ) -> Result<()> {
        let inputs = [self.application.model.as_path(), self.application.file.as_path()];
        output::check(self.output.as_deref(), inputs)?;

        let (model, source) = self.application.open(true)?;
        let (kept, offsets) = (source.listed(&self.keep)?, self.application.offsets(&model, &source)?);
        let ColumnNames { targets, queries, .. } = &model.training().names;
        let others: Vec<_> = kept.iter().chain(&offsets).chain(targets).chain(queries).collect();
        let features = source.features_for(&model, &others)?;
        let table = source.read(&Request { features, roles: Roles { offsets, ..Roles::default() } })?.table;

        let columns = work(self.application.predictor(&model)?, &table).map_err(|error| source.explain(error))?;
        let results = Results::new(&source, source.verbatim(kept)?, columns)?;
        match &self.output {
            Some(path) => results.save(self.json, path, inputs),
            None => Ok(results.write(self.json, &mut io::stdout().lock())?),
        }
    }
}
