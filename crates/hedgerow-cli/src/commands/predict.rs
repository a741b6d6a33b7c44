//! `hedgerow predict`.

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use hedgerow::{ColumnNames, Error};

use super::Application;
use super::results::Results;
use crate::output;
use crate::read::{Request, Roles};

#[derive(clap::Args)]
pub struct Predict {
    #[command(flatten)]
    application: Application,
    /// Columns to copy to the output, such as an id, separated by commas
    #[arg(long, value_name = "COLUMNS")]
    keep: Vec<String>,
    /// Add bounds that hold the target for this share of rows, such as 0.9
    #[arg(long, value_name = "COVERAGE")]
    interval: Option<f64>,
    /// Where to write the predictions [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write one JSON object a line instead of CSV
    #[arg(long)]
    json: bool,
}

impl Predict {
    pub fn run(self) -> Result<()> {
        let inputs = [self.application.model.as_path(), self.application.file.as_path()];
        output::check(self.output.as_deref(), inputs)?;

        let (model, source) = self.application.open(true)?;
        let (kept, offsets) = (source.listed(&self.keep)?, self.application.offsets(&model, &source)?);
        let ColumnNames { targets, queries, .. } = &model.training().names;
        let others: Vec<_> = kept.iter().chain(&offsets).chain(targets).chain(queries).collect();
        let features = source.features_for(&model, &others)?;
        let table = source.read(&Request { features, roles: Roles { offsets, ..Roles::default() } })?.table;

        let explain = |error| match error {
            Error::Parameter { name: "coverage", problem } => {
                source.explain(Error::Parameter { name: "interval", problem })
            }
            error => source.explain(error),
        };
        let predictor = self.application.predictor(&model)?;
        let intervals =
            self.interval.map(|coverage| predictor.predict_interval(&table, coverage)).transpose().map_err(explain)?;
        let results = Results::new(
            &source,
            &model,
            source.verbatim(kept)?,
            predictor.predict(&table).map_err(explain)?,
            intervals,
        )?;
        match &self.output {
            Some(path) => results.save(self.json, path, inputs),
            None => Ok(results.write(self.json, &mut io::stdout().lock())?),
        }
    }
}
