//! Blends the models of several recipes into one, by how they did on the same held rows.

use super::examples::Verdict;
use super::run::Trained;
use crate::Result;
use crate::kernel::Tile;
use crate::kernel::math::add_multiple;
use crate::loss::Loss;
use crate::model::{Ingredient, Members, Model, Parts, Training};
use crate::threads::Team;

/// The weights are multiples of one over this.
const PORTIONS: usize = 20;

/// The models are boosted trees from one baseline, unless there is only one.
pub fn blend(mut trained: Vec<Trained>, loss: &Loss, team: &Team) -> Result<Trained> {
    let verdicts: Vec<&Verdict> = trained.iter().flat_map(|trained| &trained.verdict).collect();
    if verdicts.len() < 2 {
        return Ok(trained.swap_remove(0));
    }
    let weights = weights(&verdicts, loss, team)?;
    let scores = mix(&verdicts, &weights);
    let mut kept: Vec<_> = weights.into_iter().zip(trained).filter(|&(weight, _)| weight > 0.0).collect();
    kept.sort_by(|a, b| b.0.total_cmp(&a.0));
    let members = interleave(&Vec::from_iter(kept.iter().map(|(weight, trained)| (*weight, &trained.model))), team)?;

    let first = &kept[0].1.model.training().params;
    let ingredient = |(weight, Trained { model, .. }): &(f64, Trained)| {
        let mut params = model.training().params.clone();
        params.retain(|name, value| first.get(name) != Some(value));
        let derived_features = model.derived_features().map(|derived| derived.to_string()).collect();
        Ingredient { weight: *weight, params, derived_features }
    };
    let blend = kept.iter().map(ingredient).collect();
    let (_, mut first) = kept.swap_remove(0);
    first.verdict.iter_mut().for_each(|verdict| verdict.scores.clone_from(&scores));
    let parts = Parts { members, training: Training { blend, ..first.model.parts.training }, ..first.model.parts };
    Ok(Trained { model: Model::new(parts, Vec::new()), ..first })
}

fn mix(verdicts: &[&Verdict], weights: &[f64]) -> Vec<Tile> {
    let mut scores = vec![[0.0; _]; verdicts[0].scores.len()];
    for (verdict, &weight) in verdicts.iter().zip(weights) {
        add_multiple(scores.as_flattened_mut(), weight, verdict.scores.as_flattened());
    }
    scores
}

/// Hands out portions one by one, each to the model that then lowers the loss most (Caruana and others, "Ensemble
/// selection from libraries of models", 2004).
fn weights(verdicts: &[&Verdict], loss: &Loss, team: &Team) -> Result<Vec<f64>> {
    let mut portions = vec![0.0; verdicts.len()];
    for given in 1..=PORTIONS {
        let losses = verdicts[0].labelled.rows.peers().try_map(team, 0..verdicts.len(), |taker, team| {
            let share = |(at, own): (usize, &f64)| (own + f64::from(at == taker)) / given as f64;
            let weights = Vec::from_iter(portions.iter().enumerate().map(share));
            loss.mean(&verdicts[0].targets(team), &mix(verdicts, &weights))
        })?;
        portions[(0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(0)] += 1.0;
    }
    Ok(portions.into_iter().map(|portions| portions / PORTIONS as f64).collect())
}

/// The models' trees times their weights. Each model's rounds are spread evenly over the first's, after those that they
/// all inherited.
fn interleave(models: &[(f64, &Model)], team: &Team) -> Result<Members> {
    let inherited = models[0].1.training().standing.map_or(0, |standing| standing.inherited);
    let runs = Vec::from_iter(models.iter().filter_map(|(_, model)| model.parts.members.as_trees()));
    let mut members = Members::joined(&runs, team)?;
    let Members::Trees { rounds, .. } = &mut members else { return Ok(members) };
    let (mut joined, length) = (std::mem::take(rounds).into_iter(), (runs[0].1.len() - inherited).max(1));
    for (at, &(weight, model)) in models.iter().enumerate() {
        let mut own = joined.by_ref().take(model.rounds());
        let earlier: Vec<_> = own.by_ref().take(inherited).collect();
        if at == 0 {
            rounds.extend(earlier.into_iter().chain(vec![Vec::new(); length]));
        }
        for (round, trees) in own.enumerate() {
            let place = inherited + round * length / (model.rounds() - inherited);
            rounds[place].extend(trees.into_iter().map(|tree| tree.scaled(weight)));
        }
    }
    Ok(members)
}
