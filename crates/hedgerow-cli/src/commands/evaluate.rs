//! `hedgerow evaluate`.

use anyhow::Result;

use super::test_data::TestData;
use crate::output::{self, counted, scores_json, scores_text};

#[derive(clap::Args)]
pub struct Evaluate {
    #[command(flatten)]
    test: TestData,
    /// Print the scores as JSON
    #[arg(long)]
    json: bool,
}

impl Evaluate {
    pub fn run(self) -> Result<()> {
        let (model, source, data) = self.test.read()?;
        let scores = self.test.application.predictor(&model)?.evaluate(data.dataset(), &self.test.metrics);
        let scores = scores.map_err(|error| source.explain(error))?;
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
