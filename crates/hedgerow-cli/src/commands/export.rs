//! `hedgerow export`.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use hedgerow::ExportFormat;

use super::ModelFile;
use crate::output;

#[derive(clap::Args)]
pub struct Export {
    #[command(flatten)]
    model: ModelFile,
    /// The format to write
    #[arg(long, value_parser = PossibleValuesParser::new(["onnx", "xgboost"]).try_map(|name| name.parse::<ExportFormat>()))]
    format: ExportFormat,
    /// Where to write it. XGBoost wants a name that ends in .json
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
}

impl Export {
    pub fn run(self) -> Result<()> {
        output::check(Some(&self.output), [self.model.path.as_path()])?;
        Ok(self.model.load()?.export(self.format, &self.output)?)
    }
}
