//! What training minimizes: one file a loss, and the links from raw scores to predictions.

mod exponential;
mod link;
mod logistic;
mod softmax;
mod squared_error;

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
pub use link::Link;

use crate::kernel::{TILE, Tile, vectorized};
use crate::threads::{PART_ROWS, Team, ranges};
use crate::{Error, LossName, Result};

/// A tile that starts a cache line, so that no vector straddles two.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Aligned(Tile);

/// A loss and its derivatives at each row of a tile, before weights.
pub struct Derivatives(Vec<Aligned>);

impl Derivatives {
    pub fn new(outputs: usize) -> Self {
        Self(bytemuck::zeroed_vec(1 + 2 * outputs))
    }

    /// The values, then a tile of gradients an output, then a tile of hessians an output.
    pub fn parts(&mut self) -> (&mut Tile, &mut [Tile], &mut [Tile]) {
        let (values, rest) = bytemuck::cast_slice_mut::<_, Tile>(&mut self.0).split_at_mut(1);
        let (gradients, hessians) = rest.split_at_mut(rest.len() / 2);
        (&mut values[0], gradients, hessians)
    }
}

/// All the training rows' targets and weights, and the threads to add them up with.
#[derive(Clone, Copy)]
pub struct Targets<'a> {
    pub values: &'a [f64],
    pub weights: Option<&'a [f64]>,
    pub team: &'a Team<'a>,
}

impl<'a> Targets<'a> {
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The weights of at most a team's part of the rows.
    #[inline]
    pub fn weights_of(&self, rows: Range<usize>) -> &'a [f64] {
        static ONES: [f64; PART_ROWS] = [1.0; PART_ROWS];
        self.weights.map_or(&ONES[..rows.len()], |weights| &weights[rows])
    }

    /// The weights of up to a tile of rows, and then zeros.
    pub fn weights_at(&self, rows: &[u32]) -> Tile {
        match self.weights {
            Some(weights) => gather(weights, rows),
            None => std::array::from_fn(|at| f64::from(at < rows.len())),
        }
    }

    /// Has a loss differentiate up to a tile of rows at their scores, and weighs the results. Past the rows they are zero.
    pub fn differentiate(&self, loss: &dyn Loss, rows: &[u32], scores: &[Tile], out: &mut Derivatives) {
        let (targets, weights) = (gather(self.values, rows), self.weights_at(rows));
        loss.differentiate(&targets, scores, out);
        vectorized!(_ => for Aligned(tile) in &mut out.0 {
            for (value, &weight) in tile.iter_mut().zip(&weights) {
                *value = if weight == 0.0 { 0.0 } else { *value * weight };
            }
        })
    }

    /// Some totals, to which `add(totals, target, weight)` adds each row.
    fn totals(&self, count: usize, add: impl Fn(&mut [f64], f64, f64) + Sync) -> Result<Vec<f64>> {
        // Parts of a fixed size give the same bits on any number of threads.
        let parts = self.team.map(ranges(self.values.len(), 1 << 16), |rows| {
            let mut totals = vec![0.0; count];
            rows.for_each(|row| add(&mut totals, self.values[row], self.weight(row)));
            totals
        })?;
        Ok((0..count).map(|at| parts.iter().map(|part| part[at]).sum()).collect())
    }

    /// The weight of each class. One that has none gets a little, to keep its log-odds finite.
    pub fn class_weights(&self, classes: usize) -> Result<Vec<f64>> {
        let weights = self.totals(classes, |weights, class, weight| weights[class as usize] += weight)?;
        Ok(weights.into_iter().map(|weight| weight.max(1e-9)).collect())
    }
}

fn gather(values: &[f64], rows: &[u32]) -> Tile {
    let mut tile = [0.0; TILE];
    tile.iter_mut().zip(rows).for_each(|(value, &row)| *value = values[row as usize]);
    tile
}

/// A differentiable loss. A target is a number, or the position of a class.
pub trait Loss: Sync {
    /// The number of raw scores that a row has.
    fn outputs(&self) -> usize {
        1
    }

    /// The constant scores with the least loss.
    fn best_constant(&self, targets: &Targets) -> Result<Vec<f64>>;

    /// Works out the loss and its derivatives, from a tile of scores an output.
    fn differentiate(&self, targets: &Tile, scores: &[Tile], out: &mut Derivatives);

    fn link(&self) -> Link;

    /// The share of each output's Newton step that is taken when all outputs step at once.
    fn step_share(&self) -> f64 {
        1.0
    }

    /// The longest step that the loss's quadratic approximation can be trusted for.
    fn max_step(&self) -> f64 {
        f64::INFINITY
    }
}

/// Where a probability is near 0 or 1 the hessian vanishes, and a Newton step on log-odds would run away.
const MAX_LOG_ODDS_STEP: f64 = 10.0;

/// The loss of this name, for this many classes. Regression has none.
pub fn built_in(name: LossName, classes: usize) -> Result<Box<dyn Loss>> {
    match (name, classes) {
        (LossName::SquaredError, 0) => Ok(Box::new(squared_error::SquaredError)),
        (LossName::LogLoss, 2) => Ok(Box::new(logistic::Logistic)),
        (LossName::LogLoss, 3..) => Ok(Box::new(softmax::Softmax { classes })),
        (LossName::Exponential, 2) => Ok(Box::new(exponential::Exponential)),
        _ => {
            let task =
                if classes == 0 { "regression".into() } else { format!("classification into {classes} classes") };
            Err(Error::parameter("loss", format!("{} does not apply to {task}", serde_json::json!(name))))
        }
    }
}

/// Squared error for regression, and log loss for classes.
pub fn usual(classes: usize) -> LossName {
    if classes == 0 { LossName::SquaredError } else { LossName::LogLoss }
}

/// Laws that every loss obeys.
#[cfg(test)]
mod tests {
    use rand::{Rng, RngExt};

    use super::*;

    use crate::kernel::testing::on_every_level;

    fn each_loss(rng: &mut impl Rng, mut law: impl FnMut(&dyn Loss, &Tile, &mut Vec<Tile>)) {
        use LossName::*;
        for (name, classes) in [(SquaredError, 0), (LogLoss, 2), (LogLoss, 4), (Exponential, 2)] {
            let loss = built_in(name, classes).unwrap();
            let targets = std::array::from_fn(|_| rng.random_range(0..if classes == 0 { 9 } else { classes }) as f64);
            let random_scores = |_| std::array::from_fn(|_| rng.random_range(-6.0..6.0));
            law(&*loss, &targets, &mut (0..loss.outputs()).map(random_scores).collect());
        }
    }

    struct Found {
        values: Tile,
        gradients: Vec<Tile>,
        hessians: Vec<Tile>,
    }

    fn derivatives(loss: &dyn Loss, targets: &Tile, scores: &[Tile]) -> Found {
        let mut out = Derivatives::new(loss.outputs());
        loss.differentiate(targets, scores, &mut out);
        let (values, gradients, hessians) = out.parts();
        Found { values: *values, gradients: gradients.to_vec(), hessians: hessians.to_vec() }
    }

    #[test]
    fn derivatives_match_finite_differences() {
        on_every_level(|rng| {
            each_loss(rng, |loss, targets, scores| {
                let here = derivatives(loss, targets, scores);
                for output in 0..loss.outputs() {
                    let [below, above] = [-1e-5, 1e-5].map(|step| {
                        let mut moved = scores.clone();
                        moved[output].iter_mut().for_each(|score| *score += step);
                        derivatives(loss, targets, &moved)
                    });
                    for row in 0..TILE {
                        let slope = (above.values[row] - below.values[row]) / 2e-5;
                        let curvature = (above.gradients[output][row] - below.gradients[output][row]) / 2e-5;
                        assert!((slope - here.gradients[output][row]).abs() < 1e-7);
                        assert!((curvature - here.hessians[output][row]).abs() < 1e-7);
                    }
                }
            });
        });
    }

    #[test]
    fn the_best_constant_has_no_weighted_gradient() {
        on_every_level(|rng| {
            let weights: Tile = std::array::from_fn(|_| rng.random_range(0.0..3.0));
            each_loss(rng, |loss, targets, _| {
                let constant = loss
                    .best_constant(&Targets { values: targets, weights: Some(&weights), team: &Team::new(1, None) })
                    .unwrap();
                let scores: Vec<Tile> = constant.into_iter().map(|score| [score; TILE]).collect();
                for gradients in derivatives(loss, targets, &scores).gradients {
                    assert!(gradients.iter().zip(weights).map(|(g, w)| g * w).sum::<f64>().abs() < 1e-9);
                }
            });
        });
    }

    #[test]
    fn extreme_scores_stay_finite_and_all_levels_give_the_same_bits() {
        let mut by_level = Vec::new();
        on_every_level(|rng| {
            let mut numbers = Vec::new();
            each_loss(rng, |loss, targets, scores| {
                scores[0][..4].copy_from_slice(&[1e4, -1e4, 1e90, -1e90]);
                let out = derivatives(loss, targets, scores);
                numbers.extend([&[out.values][..], &out.gradients, &out.hessians].concat().into_flattened());
            });
            assert!(numbers.iter().all(|number| number.is_finite()));
            by_level.push(numbers);
        });
        assert!(by_level.iter().all(|numbers| *numbers == by_level[0]));
    }
}
