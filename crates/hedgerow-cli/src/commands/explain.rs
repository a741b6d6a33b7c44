//! `hedgerow explain`.

use anyhow::Result;

use super::listing::Listing;
use super::results::Columns;

#[derive(clap::Args)]
pub struct Explain {
    #[command(flatten)]
    listing: Listing,
}

impl Explain {
    pub fn run(self) -> Result<()> {
        self.listing.write(
            |model| model.baseline().len() * model.schema().fields().len(),
            |predictor, table| Columns::of_shap_values(predictor.model, predictor.shap_values(table)?),
        )
    }
}
