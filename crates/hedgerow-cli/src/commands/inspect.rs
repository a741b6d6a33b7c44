//! `hedgerow inspect`.

use std::path::PathBuf;

use anyhow::Result;

use super::summary;
use crate::output::{self, aligned, counted};

#[derive(clap::Args)]
pub struct Inspect {
    /// The model
    model: PathBuf,
    /// Print JSON, with the losses round by round too
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let model = super::load(&self.model)?;
        let nodes = model.nodes();
        let trees = nodes.last().map_or(0, |node| node.tree + 1);
        let leaves = nodes.iter().filter(|node| node.split.is_none()).count();
        let depth = nodes.iter().map(|node| node.depth).max().unwrap_or(0);
        let json = || {
            let mut json = summary::json(&model);
            (json["trees"], json["leaves"], json["depth"]) = (trees.into(), leaves.into(), depth.into());
            json["history"] = serde_json::json!(model.training().history);
            json
        };
        let text = || {
            let params = model.training().params.iter().filter(|(_, value)| !value.is_null());
            let params = aligned(params.map(|(name, value)| [name.clone(), value.to_string()]));
            let size = format!("{} with {leaves} leaves in all, up to {depth} deep", counted(trees, "tree"));
            format!("{}\n\n{size}. Parameters:\n{params}", summary::text(&model))
        };
        output::print(self.json, json, text)
    }
}
