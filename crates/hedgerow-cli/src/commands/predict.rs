//! `hedgerow predict`.

use anyhow::Result;
use hedgerow::Error;

use super::listing::Listing;
use super::results::Columns;

#[derive(clap::Args)]
pub struct Predict {
    #[command(flatten)]
    listing: Listing,
    /// Add bounds that hold the target for this share of rows, such as 0.9
    #[arg(long, value_name = "COVERAGE")]
    interval: Option<f64>,
}

impl Predict {
    pub fn run(self) -> Result<()> {
        let as_flag = |error| match error {
            Error::Parameter { name: "coverage", problem } => Error::Parameter { name: "interval", problem },
            error => error,
        };
        self.listing.write(
            |model| model.baseline().len(),
            |predictor, table| {
                let intervals =
                    self.interval.map(|coverage| predictor.predict_interval(table, coverage).map_err(as_flag));
                let intervals = intervals.transpose()?;
                Ok(Columns::of_predictions(predictor.model, predictor.predict(table)?, intervals))
            },
        )
    }
}
