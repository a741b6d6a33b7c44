//! `hedgerow evaluate`.

use anyhow::{Context, Result};
use hedgerow::Label;
use hedgerow::table::Kind;

use super::Application;
use crate::output::{self, counted, scores_json, scores_text};
use crate::read::{Reading, Request};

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
        let labels = model.classes().map(|classes| Reading::Text(classes.iter().map(Label::to_string).collect()));
        let features = source.features_for(&model, &[&target].into_iter().chain(&self.weight).collect::<Vec<_>>())?;
        let target = Some((target, labels.unwrap_or(Reading::As(Kind::Number))));
        let data = source.read(&Request { features, target, weight: self.weight })?;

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
