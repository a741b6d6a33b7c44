//! The subcommands, one file each.

mod cv;
mod evaluate;
mod explain;
mod export;
mod inspect;
mod listing;
mod predict;
mod problem;
mod report;
mod results;
mod strangers;
mod summary;
mod test_data;
mod train;

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
pub use cv::Cv;
pub use evaluate::Evaluate;
pub use explain::Explain;
pub use export::Export;
use hedgerow::{Error, Model, Params, Predictor};
pub use inspect::Inspect;
pub use predict::Predict;
pub use report::Report;
pub use train::Train;

use crate::read::{FileFlags, Options, Source};

fn load(path: &Path) -> Result<Model> {
    Model::load(path).map_err(|error| {
        if matches!(error, Error::Io { .. }) { error.into() } else { anyhow!("{}: {error}", path.display()) }
    })
}

/// A model to use.
#[derive(clap::Args)]
struct ModelFile {
    /// The model: hedgerow's, LightGBM's or XGBoost's
    #[arg(value_name = "MODEL")]
    path: PathBuf,
    /// Use only the model's first rounds
    #[arg(long, value_name = "COUNT")]
    rounds: Option<usize>,
}

impl ModelFile {
    fn load(&self) -> Result<Model> {
        let model = load(&self.path)?;
        match self.rounds {
            Some(count) => model.first_rounds(count).map_err(crate::flags::in_flag_terms),
            None => Ok(model),
        }
    }
}

/// The arguments of every command that applies a model to a file.
#[derive(clap::Args)]
struct Application {
    #[command(flatten)]
    model: ModelFile,
    /// A CSV, Excel, Parquet or LIBSVM file with the model's columns, in any order
    file: PathBuf,
    /// The column of offsets [default: the one that the model was trained with]
    #[arg(long, value_name = "COLUMN")]
    offset: Vec<String>,
    /// The number of threads [default: every core]
    #[arg(long, value_name = "COUNT", allow_negative_numbers = true)]
    n_jobs: Option<i32>,
    #[command(flatten)]
    reading: FileFlags,
}

impl Application {
    fn threads(&self) -> Result<usize> {
        let mut params = Params::default();
        params.set("n_jobs", &self.n_jobs.into()).map_err(crate::flags::in_flag_terms)?;
        Ok(params.threads())
    }

    fn options(&self, keeps_empty_rows: bool) -> Result<Options<'_>> {
        Ok(Options { keeps_empty_rows, ..self.reading.options(self.threads()?) })
    }

    fn inputs(&self) -> [&Path; 2] {
        [&self.model.path, &self.file]
    }

    fn offsets(&self, model: &Model, source: &Source) -> Result<Vec<String>> {
        let offsets =
            source.listed(if self.offset.is_empty() { &model.training().names.offsets } else { &self.offset })?;
        ensure!(
            !offsets.is_empty() || !model.takes_offset(),
            "the model was trained with an offset; name its column with --offset"
        );
        Ok(offsets)
    }

    fn predictor<'a>(&self, model: &'a Model) -> Result<Predictor<'a>> {
        Ok(Predictor { n_jobs: Some(self.threads()?), ..model.predictor() })
    }
}
