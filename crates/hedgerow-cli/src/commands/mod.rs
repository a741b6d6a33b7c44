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

use crate::read::Source;

fn load(path: &Path) -> Result<Model> {
    Model::load(path).map_err(|error| {
        if matches!(error, Error::Io { .. }) { error.into() } else { anyhow!("{}: {error}", path.display()) }
    })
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
}

impl Application {
    fn threads(&self) -> Result<usize> {
        let mut params = Params::default();
        params.set("n_jobs", &self.n_jobs.into()).map_err(crate::flags::in_flag_terms)?;
        Ok(params.threads())
    }

    fn open(&self) -> Result<(Model, Source)> {
        Ok((load(&self.model)?, Source::open(&self.file, self.threads()?)?))
    }

    fn predictor<'a>(&self, model: &'a Model) -> Result<Predictor<'a>> {
        Ok(Predictor { n_jobs: Some(self.threads()?), ..model.predictor() })
    }
}
