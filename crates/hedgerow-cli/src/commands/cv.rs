//! `hedgerow cv`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use hedgerow::{CrossValidation, Fold, Folds, Learner};
use serde_json::{Value, json};

use super::problem::Problem;
use super::results::{Columns, Results};
use super::summary;
use crate::flags::in_flag_terms;
use crate::output::{self, aligned, rounded};
use crate::read::{Roles, Source};

#[derive(clap::Args)]
pub struct Cv {
    #[command(flatten)]
    problem: Problem,
    /// The number of folds
    #[arg(long, value_name = "COUNT", default_value_t = 5)]
    folds: usize,
    /// A column that gives each row's fold
    #[arg(long, value_name = "COLUMN", conflicts_with = "folds")]
    fold_column: Option<String>,
    /// A CSV file to write each row's fold and out-of-fold prediction to
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Columns to copy to that file, such as an id, separated by commas
    #[arg(long, value_name = "COLUMNS")]
    keep: Vec<String>,
    /// Print the scores as JSON
    #[arg(long)]
    json: bool,
}

impl Cv {
    pub fn run(self) -> Result<()> {
        let (problem, method) = (&self.problem, self.problem.method().unwrap_or_default());
        problem.params().check_for(method).map_err(in_flag_terms)?;
        ensure!(self.keep.is_empty() || self.output.is_some(), "--keep needs --output");
        output::check(self.output.as_deref(), [problem.file.as_path()])?;

        let source = Source::open(&problem.file, problem.options())?;
        let (request, params) =
            problem.request(&source, Roles { fold: self.fold_column.clone(), ..problem.roles(&source)? })?;
        let (data, mut kept) = (source.read(&request)?, source.verbatim(source.listed(&self.keep)?)?);
        let learner = Learner::new(method, problem.task(&data, None)?, params).column_names(request.roles.names());
        let found =
            learner.cross_validate(data.dataset(), data.folds.as_ref().map_or(Folds::Count(self.folds), Folds::Given));
        let found = found.map_err(|error| source.explain(error))?;

        if let Some(path) = &self.output {
            let mut numbers = vec![String::new(); data.table.rows()];
            for (at, fold) in found.folds.iter().enumerate() {
                fold.rows.iter().for_each(|&row| numbers[row] = at.to_string());
            }
            kept.push(("fold".into(), numbers));
            let columns = Columns::of_predictions(&found.folds[0].model, found.predictions.clone(), None);
            let results = Results::new(kept, columns)?;
            let lines = source.install(|| results.lines(false))?.concat();
            output::save(path, [problem.file.as_path()], &[results.header(false)?, lines].concat())?;
        }
        output::print(self.json, || as_json(&found), || self.text(&found))
    }

    fn text(&self, found: &CrossValidation) -> String {
        let (model, rows) = (&found.folds[0].model, found.folds.iter().map(|fold| fold.rows.len()).sum::<usize>());
        let how =
            self.fold_column.as_ref().map_or_else(|| summary::split(model), |column| format!("by column {column:?}"));
        let scores =
            found.summary().into_iter().map(|(name, mean, deviation)| [name.into(), rounded(mean), rounded(deviation)]);
        format!(
            "{}, with {}\n\nScores on {rows} rows in {} folds, dealt {}:\n{}",
            summary::headline(model),
            model.training().method,
            found.folds.len(),
            output::printable(&how),
            aligned([["metric", "mean", "std"].map(String::from)].into_iter().chain(scores))
        )
    }
}

fn as_json(found: &CrossValidation) -> Value {
    let summary = found.summary();
    let fold = |Fold { model, rows, scores, .. }: &Fold| json!({"rows": rows.len(), "rounds": model.rounds(), "scores": scores.iter().cloned().collect::<Value>()});
    json!({
        "task": found.folds[0].model.task(),
        "mean": summary.iter().map(|&(name, mean, _)| (name, mean)).collect::<Value>(),
        "std": summary.iter().map(|&(name, _, deviation)| (name, deviation)).collect::<Value>(),
        "folds": found.folds.iter().map(fold).collect::<Value>(),
    })
}
