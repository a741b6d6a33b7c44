//! A model that is the average of several, each of which has left out one fold of the rows.
//!
//! Such a model is still one sum of trees. Each round has the first fold's trees, then the second's and so on, with their
//! values divided by the number of folds.

use super::examples::Part;
use super::job::Job;
use super::statistic::StandIns;
use crate::kernel::{TILE, Tile};
use crate::model::Members;
use crate::tree::Tree;
use crate::{Model, Result};

/// One fold's own model, as it saw the rows.
pub fn member(model: &Model, fold: usize, folds: usize, stand_ins: &StandIns) -> Model {
    let (features, rounds) = model.parts.members.as_trees().unwrap_or_default();
    let own = |trees: &Vec<Tree>| {
        let count = trees.len() / folds;
        trees[fold * count..][..count].iter().map(|tree| tree.clone().scaled(folds as f64)).collect()
    };
    let members =
        Members::Trees { features: stand_ins.in_plan(features).into_owned(), rounds: rounds.iter().map(own).collect() };
    Model::new(model.parts.with_members(members), Vec::new())
}

/// Each row's raw scores by the fold that left it out: tile after tile, and output after output within each.
pub fn out_of_fold(model: &Model, job: Job) -> Result<Vec<Tile>> {
    let (count, outputs) = (job.folds.len(), job.loss.outputs);
    let by_fold = job.team.try_map(job.folds.iter().enumerate(), |(fold, [_, held]), _| {
        member(model, fold, count, &held.stand_ins).raw_tiles(held.table, &held.labelled.rows, &job.team.share(count))
    })?;
    let mut tiles = vec![[0.0; TILE]; job.rows().div_ceil(TILE) * outputs];
    for ([_, held], own) in job.folds.iter().zip(by_fold) {
        for (from, to) in positions(held, job).enumerate() {
            let (own, tiles) = (&own[from / TILE * outputs..][..outputs], &mut tiles[to / TILE * outputs..]);
            tiles.iter_mut().zip(own).for_each(|(tile, own)| tile[to % TILE] = own[from % TILE]);
        }
    }
    Ok(tiles)
}

/// Where a fold's rows are among all.
fn positions(held: &Part, job: Job) -> impl Iterator<Item = usize> {
    (0..held.labelled.len()).filter_map(move |at| job.training.labelled.rows.position(held.labelled.rows.row(at)))
}

/// Puts the folds' predictions for their own rows in the order of all the rows.
pub fn in_order(by_fold: &[Vec<f64>], job: Job) -> Vec<f64> {
    let width = job.loss.link.width(job.loss.outputs);
    let mut values = vec![0.0; job.rows() * width];
    for ([_, held], own) in job.folds.iter().zip(by_fold) {
        positions(held, job)
            .zip(own.chunks(width))
            .for_each(|(at, own)| values[at * width..][..width].copy_from_slice(own));
    }
    values
}
