//! `hedgerow evaluate`.

use anyhow::{Context, Result};

use super::Application;
use crate::output::{self, counted, scores_json, scores_text};

#[derive(clap::Args)]
pub struct Evaluate {
    #[command(flatten)]
    application: Application,
    /// The column with the true values [default: the one that the model was trained on]
    #[arg(long, value_name = "COLUMN")]
    target: Option<String>,
    /// A column of row weights
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// Print the scores as JSON
    #[arg(long)]
    json: bool,
}

impl Evaluate {
    pub fn run(self) -> Result<()> {
        let (model, source) = self.application.open(false)?;
        let target = self.target.or_else(|| model.training().target.clone());
        let target = target.context("the model does not know what its target was called; name it with --target")?;
        let data = source.read(&source.request_for(&model, target, self.weight)?)?;

        let scores =
            self.application.predictor(&model)?.evaluate(data.dataset()?).map_err(|error| source.explain(error))?;
        let json = || {
            let mut json = scores_json(&scores);
            json["rows"] = data.table.rows().into();
            json
        };
        output::print(self.json, json, || {
            format!("Scores on {}:\n{}", counted(data.table.rows(), "row"), scores_text(&scores))
        })
    }
}
