//! A model that is the average of several, each of which has left out one fold of the rows.
//!
//! Such a model is still one sum of trees. Each round has the first fold's trees, then the second's and so on, with their
//! values divided by the number of folds.

use super::job::Job;
use crate::model::Members;
use crate::tree::Tree;
use crate::{Model, Result};

/// One fold's own model.
pub fn member(model: &Model, fold: usize, folds: usize) -> Model {
    let (features, rounds) = model.parts.members.as_trees().unwrap_or_default();
    let own = |trees: &Vec<Tree>| {
        let count = trees.len() / folds;
        trees[fold * count..][..count].iter().map(|tree| tree.clone().scaled(folds as f64)).collect()
    };
    let members = Members::Trees { features: features.to_vec(), rounds: rounds.iter().map(own).collect() };
    Model::new(model.parts.with_members(members), Vec::new())
}

/// Each row's predictions by the fold that left it out.
pub fn out_of_fold(model: &Model, job: Job) -> Result<Vec<f64>> {
    let by_fold = job.team.try_map(job.folds.iter().enumerate(), |(fold, [_, held]), _| {
        let team = job.team.share(job.folds.len());
        Ok(member(model, fold, job.folds.len()).predict_rows(held.table, &held.labelled.rows, &team)?.values)
    })?;
    Ok(in_order(&by_fold, job))
}

/// Puts the folds' predictions for their own rows in the order of all the rows.
pub fn in_order(by_fold: &[Vec<f64>], job: Job) -> Vec<f64> {
    let (all, width) = (&job.training.labelled.rows, job.loss.link.width(job.loss.outputs));
    let mut values = vec![0.0; all.len() * width];
    for ([_, held], own) in job.folds.iter().zip(by_fold) {
        let positions = (0..held.labelled.len()).filter_map(|at| all.position(held.labelled.rows.row(at)));
        positions.zip(own.chunks(width)).for_each(|(at, own)| values[at * width..][..width].copy_from_slice(own));
    }
    values
}
