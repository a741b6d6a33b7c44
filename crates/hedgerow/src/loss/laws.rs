//! Laws that every built-in loss obeys, for every task that it applies to.

use rand::{Rng, RngExt};
use serde_json::json;

use super::*;
use crate::kernel::testing::on_every_level;
use crate::learner::{Situation, settings};
use crate::params::Base;
use crate::threads::Team;
use crate::{Method, Params};

/// More than a tile, and not a whole number of them.
const ROWS: usize = 300;

struct Case<'a> {
    name: String,
    loss: &'a Loss<'a>,
    targets: Targets<'a>,
    /// Tile after tile, and output after output within each.
    scores: Vec<Tile>,
}

/// Each loss at its defaults, and some with other settings.
fn variants() -> impl Iterator<Item = Params> {
    let tuned = [
        ("quantile", json!(0.9)),
        ("quantile", json!([0.1, 0.5, 0.8])),
        ("power", json!(1.2)),
        ("focal_gamma", json!(0.5)),
        ("aft_scale", json!(0.4)),
        ("aft_distribution", json!("logistic")),
        ("aft_distribution", json!("extreme")),
    ];
    LossName::ALL.iter().map(|name| ("loss", json!(name))).chain(tuned).map(|(name, value)| {
        let mut params = Params::default();
        params.set(name, &value).unwrap();
        params
    })
}

fn random_targets(rng: &mut impl Rng, loss: &Loss, shape: Shape) -> Vec<Vec<f64>> {
    let mut target = |at: usize| loop {
        let target = match shape {
            Shape::Classes(classes) => rng.random_range(0..classes) as f64,
            _ => f64::from(rng.random_range(-4..12)) / 4.0,
        };
        let own = loss.domain.as_ref().filter(|_| at == 0 || !loss.goal.is_survival());
        if own.into_iter().chain(loss.goal.domain(at)).all(|domain| (domain.allows)(target)) {
            return target;
        }
    };
    (0..loss.goal.targets(loss.outputs)).map(|at| (0..ROWS).map(|_| target(at)).collect()).collect()
}

fn each_case(rng: &mut impl Rng, mut law: impl FnMut(Case)) {
    let shapes =
        [Shape::Numbers(1), Shape::Numbers(2), Shape::Classes(2), Shape::Classes(4), Shape::Labels(3), Shape::Queries];
    let team = &Team::new(1, None);
    for params in variants() {
        let mut cases = 0;
        for (shape, smooth) in shapes.into_iter().flat_map(|shape| [(shape, false), (shape, true)]) {
            let (method, base) = (Method::Boosting, Base::Trees);
            let situation = Situation {
                method,
                base,
                shape,
                rows: ROWS,
                has_validation: false,
                can_hold_out: false,
                can_fold: false,
                columns: 1,
                targets: None,
                custom_loss: None,
            };
            let settings = &settings(&params, &situation).unwrap();
            let Ok(loss) = &Loss::built_in(&Setup { shape, settings, smooth }) else { continue };
            if smooth && loss.levels.is_none() {
                continue;
            }
            let (columns, queries): (_, Vec<u32>) =
                (random_targets(rng, loss, shape), (0..ROWS as u32).map(|row| row % 17).collect());
            // A ranking loss is a sum over queries, so its weights go by query.
            let by_query: Vec<f64> = (0..ROWS).map(|_| rng.random_range(0.1..3.0)).collect();
            let weight = |row: usize| by_query[if shape == Shape::Queries { queries[row] as usize } else { row }];
            let weights: Vec<f64> = (0..ROWS).map(weight).collect();
            let runs = if shape == Shape::Queries {
                Runs::of_queries(&queries, &columns[0], team)
            } else {
                Runs::of_times(&columns[0], team)
            };
            let runs = runs.unwrap();
            let targets =
                Targets { more: &columns[1..], runs: Some(&runs), ..Targets::new(&columns[0], Some(&weights), team) };
            let scores = (0..2 * loss.outputs).map(|_| std::array::from_fn(|_| rng.random_range(-3.0..3.0))).collect();
            law(Case { name: format!("{} for {shape}", settings.loss), loss, targets, scores });
            cases += 1;
        }
        assert!(cases > 0, "{params:?} applies to nothing");
    }
}

impl Case<'_> {
    /// Each row's and output's weighted value, gradient and hessian. Every output has the row's whole value.
    fn entries(&self, scores: &[Tile]) -> Vec<[f64; 3]> {
        let (sheet, mut derivatives) = (&mut Sheet::default(), Derivatives::new(self.loss.outputs));
        let evaluation = self.loss.at(&self.targets, scores, Wanted::Both, sheet).unwrap();
        let mut entries = Vec::new();
        for (rows, scores) in crate::threads::ranges(ROWS, TILE).zip(scores.chunks(self.loss.outputs)) {
            evaluation.weighted(Positions::Run(rows.clone()), scores, &mut derivatives);
            let (values, gradients, hessians) = derivatives.parts();
            for row in 0..rows.len() {
                entries.extend(gradients.iter().zip(&*hessians).map(|(g, h)| [values[row], g[row], h[row]]));
            }
        }
        entries
    }

    fn total(&self, scores: &[Tile]) -> f64 {
        self.loss.mean(&self.targets, scores).unwrap() * ROWS as f64
    }
}

#[test]
fn derivatives_match_finite_differences() {
    const STEP: f64 = 1e-5;
    on_every_level(|rng| {
        each_case(rng, |case| {
            let (Case { name, loss, .. }, here) = (&case, case.entries(&case.scores));
            for (row, output) in (0..ROWS).step_by(23).map(|row| (row, row % loss.outputs)) {
                let [below, above] = [-STEP, STEP].map(|step| {
                    let mut moved = case.scores.clone();
                    moved[row / TILE * loss.outputs + output][row % TILE] += step;
                    (case.total(&moved), case.entries(&moved)[row * loss.outputs + output][1])
                });
                let [_, gradient, hessian] = here[row * loss.outputs + output];
                let is_near = |a: f64, b: f64| (a - b).abs() < 1e-5 * (1.0 + b.abs());
                // LambdaMART's steps are the gradient of no function.
                assert!(
                    name.starts_with("lambdamart") || is_near((above.0 - below.0) / (2.0 * STEP), gradient),
                    "{name}"
                );
                assert!(
                    loss.curvature != Curvature::Exact || is_near((above.1 - below.1) / (2.0 * STEP), hessian),
                    "{name}"
                );
            }
        });
    });
}

#[test]
fn no_constant_beats_the_best_with_or_without_offsets() {
    on_every_level(|rng| {
        each_case(rng, |case| {
            for offsets in [None, Some(&case.scores[..])] {
                let (targets, mut scores) = (Targets { offsets, ..case.targets }, case.scores.clone());
                let mut total_at =
                    |constants: &[f64]| targets.shifted(constants, &mut scores).map(|()| case.total(&scores)).unwrap();
                let best = case.loss.best_constant(&targets).unwrap();
                // A rounded corner starts where the sharp one is least.
                let slack =
                    if case.loss.levels.is_some() && case.loss.curvature != Curvature::Flat { 1e-2 } else { 1e-9 };
                for (output, step) in (0..best.len()).flat_map(|output| [(output, -1e-3), (output, 1e-3)]) {
                    let mut moved = best.clone();
                    moved[output] += step;
                    assert!(total_at(&moved) >= total_at(&best) * (1.0 - slack), "{}", case.name);
                }
            }
        });
    });
}

#[test]
fn extreme_scores_stay_finite_and_all_levels_give_the_same_bits() {
    let mut by_level = Vec::new();
    on_every_level(|rng| {
        let mut numbers = Vec::new();
        each_case(rng, |mut case| {
            case.scores[0][..4].copy_from_slice(&[200.0, -200.0, 1e90, -1e90]);
            for entry @ [value, _, hessian] in case.entries(&case.scores) {
                assert!(
                    entry.iter().all(|number| number.is_finite()) && value >= -1e-12 && hessian >= 0.0,
                    "{}: {entry:?}",
                    case.name
                );
                numbers.push(entry);
            }
        });
        by_level.push(numbers);
    });
    assert!(by_level.iter().all(|numbers| *numbers == by_level[0]));
}
