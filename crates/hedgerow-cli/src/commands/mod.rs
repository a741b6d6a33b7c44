//! The subcommands, one file each.

mod evaluate;
mod inspect;
mod predict;
mod summary;
mod train;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
pub use evaluate::Evaluate;
use hedgerow::{Error, Model, Params, Predictor};
pub use inspect::Inspect;
pub use predict::Predict;
pub use train::Train;

use crate::read::{Decimal, Options, Source};

fn load(path: &Path) -> Result<Model> {
    Model::load(path).map_err(|error| {
        if matches!(error, Error::Io { .. }) { error.into() } else { anyhow!("{}: {error}", path.display()) }
    })
}

/// How to read a CSV file.
#[derive(clap::Args)]
struct CsvFlags {
    /// The decimal mark of a CSV file's numbers [default: what each column shows]
    #[arg(long, value_name = "MARK")]
    decimal: Option<Decimal>,
}

impl CsvFlags {
    fn options(&self, threads: usize) -> Options {
        Options { threads, decimal: self.decimal, keeps_empty_rows: false }
    }
}

/// The arguments of every command that applies a model to a file.
#[derive(clap::Args)]
struct Application {
    /// The model
    model: PathBuf,
    /// A CSV or Parquet file with the model's columns, in any order
    file: PathBuf,
    /// The number of threads [default: every core]
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true)]
    n_jobs: Option<i32>,
    #[command(flatten)]
    csv: CsvFlags,
}

impl Application {
    fn threads(&self) -> Result<usize> {
        let mut params = Params::default();
        params.set("n_jobs", &self.n_jobs.into()).map_err(crate::flags::in_flag_terms)?;
        Ok(params.threads())
    }

    fn open(&self, keeps_empty_rows: bool) -> Result<(Model, Source)> {
        let options = Options { keeps_empty_rows, ..self.csv.options(self.threads()?) };
        Ok((load(&self.model)?, Source::open(&self.file, options)?))
    }

    fn predictor<'a>(&self, model: &'a Model) -> Result<Predictor<'a>> {
        Ok(Predictor { n_jobs: Some(self.threads()?), ..model.predictor() })
    }
}
