//! `hedgerow inspect`.

use anyhow::Result;
use hedgerow::{Coefficient, Factor, Model};
use serde_json::json;

use super::ModelFile;
use super::summary::{self, MOST_LISTED};
use crate::output::{self, aligned, counted, rounded};

#[derive(clap::Args)]
pub struct Inspect {
    #[command(flatten)]
    model: ModelFile,
    /// Print one of its trees instead, counting from 0
    #[arg(long, value_name = "INDEX", conflicts_with = "json")]
    tree: Option<usize>,
    /// Print JSON, with the losses round by round too
    #[arg(long)]
    json: bool,
}

impl Inspect {
    pub fn run(self) -> Result<()> {
        let model = self.model.load()?;
        if let Some(index) = self.tree {
            let tree = model.tree_text(index).map_err(crate::flags::in_flag_terms)?;
            return output::print(false, Default::default, || tree.to_string());
        }
        let nodes = model.nodes();
        let trees = nodes.last().map_or(0, |node| node.tree + 1);
        let leaves = nodes.iter().filter(|node| node.split.is_none()).count();
        let depth = nodes.iter().map(|node| node.depth).max().unwrap_or(0);
        let terms = terms(&model);
        let json = || {
            let mut json = summary::json(&model);
            (json["trees"], json["leaves"], json["depth"]) = (trees.into(), leaves.into(), depth.into());
            if let Some(terms) = &terms {
                json["coefficients"] =
                    terms.iter().map(|(term, weights)| json!({"term": term, "weights": weights})).collect();
            }
            json["history"] = json!(model.training().history);
            json
        };
        let text = || {
            let params = model.training().params.iter().filter(|(_, value)| !value.is_null());
            let params = aligned(params.map(|(name, value)| [name.clone(), value.to_string()]));
            let members = match &terms {
                Some(terms) => {
                    let row = |(term, weights): &(String, Vec<f64>)| {
                        [term.clone(), weights.iter().map(|&weight| rounded(weight)).collect::<Vec<_>>().join("  ")]
                    };
                    let more = if terms.len() > MOST_LISTED {
                        format!("\n and {} more, which --json lists", terms.len() - MOST_LISTED)
                    } else {
                        String::new()
                    };
                    format!("Coefficients:\n{}{more}\n\n", aligned(terms.iter().take(MOST_LISTED).map(row)))
                }
                None if trees == 0 => String::new(),
                None => format!("{} with {leaves} leaves in all, up to {depth} deep. ", counted(trees, "tree")),
            };
            let heading = if params.is_empty() { "" } else { "Parameters:\n" };
            format!("{}\n\n{members}{heading}{params}", summary::text(&model)).trim_end().to_owned()
        };
        output::print(self.json, json, text)
    }
}

/// A linear model's terms by name, each with a weight for each raw score.
fn terms(model: &Model) -> Option<Vec<(String, Vec<f64>)>> {
    let (intercepts, coefficients) = model.coefficients()?;
    let named = coefficients.into_iter().map(|Coefficient { column, of, weights }| {
        let name = model.schema().label(column);
        match of {
            Factor::Number { .. } => (name, weights),
            Factor::Missing | Factor::Level(None) => (format!("{name} is missing"), weights),
            Factor::Level(Some(level)) => (format!("{name}={level}"), weights),
        }
    });
    Some([("(intercept)".into(), intercepts)].into_iter().chain(named).collect())
}
