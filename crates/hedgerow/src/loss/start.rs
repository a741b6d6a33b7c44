//! The constant scores with the least loss.

use super::evaluation::Parts;
use super::{Link, Loss, Targets, Wanted};
use crate::descent::crossings;
use crate::kernel::TILE;
use crate::kernel::math::ln;
use crate::kernel::sum::Sum;
use crate::{Error, Result};

type Formula<'a> = dyn Fn(&Targets) -> Result<Option<Vec<f64>>> + Send + Sync + 'a;

/// How a loss's best constant is found.
pub enum Start<'a> {
    /// It predicts the mean target.
    Mean,
    /// By a search from there.
    NearMean,
    /// Every constant is as good as zero.
    Zero,
    /// By a formula or, if that gives none, by a search.
    Given(Box<Formula<'a>>),
}

impl Loss<'_> {
    /// The constants that, added to the rows' offsets, have the least loss.
    pub fn best_constant(&self, targets: &Targets) -> Result<Vec<f64>> {
        if let Some(levels) = &self.levels {
            let quantile = |(output, &level)| {
                let values = targets.of_output(output);
                let residual = |row| (0, values[row] - targets.offset(row, output, self.outputs), targets.weight(row));
                Ok(targets.quantiles(&[level], residual)?[0])
            };
            return levels.iter().enumerate().map(quantile).collect();
        }
        let zeros = vec![0.0; self.outputs];
        let (guess, is_best) = match &self.start {
            Start::Zero => return Ok(zeros),
            Start::Mean => (self.of_mean(targets)?, true),
            Start::NearMean => (self.of_mean(targets)?, false),
            Start::Given(formula) => match formula(targets)? {
                Some(given) => (given, true),
                // The scores of a loss that has no link need not be in the target's units.
                None => (if self.link == Link::Identity { zeros } else { self.of_mean(targets)? }, false),
            },
        };
        if is_best && targets.offsets.is_none() {
            return Ok(guess);
        }
        let less_offset =
            |(output, guess): (usize, f64)| Ok(guess - targets.mean(|row| targets.offset(row, output, self.outputs))?);
        self.search(targets, guess.into_iter().enumerate().map(less_offset).collect::<Result<_>>()?)
    }

    /// The scores that predict the targets' means.
    fn of_mean(&self, targets: &Targets) -> Result<Vec<f64>> {
        if self.link == Link::Softmax {
            let weights = targets.class_weights(self.outputs)?;
            let total: f64 = weights.iter().sum();
            return Ok(weights.into_iter().map(|weight| ln(weight / total)).collect());
        }
        let score = |output| {
            let values = targets.of_output(output);
            Ok(match self.link {
                Link::Logit | Link::Sigmoid => {
                    let weights = targets.totals(|row| [1.0 - values[row], values[row]])?;
                    ln(weights[1].max(1e-9) / weights[0].max(1e-9))
                }
                Link::Log => ln(targets.mean(|row| values[row])?.max(1e-100)),
                // Summing differences from the first target loses nothing to a large offset, and keeps a constant exact.
                _ => targets.first(output).and_then(|first| Ok(first + targets.mean(|row| values[row] - first)?))?,
            })
        };
        (0..self.outputs).map(score).collect()
    }

    /// Moves constants to where the sums of the gradients vanish.
    fn search(&self, targets: &Targets, mut constants: Vec<f64>) -> Result<Vec<f64>> {
        let mut scores = vec![[0.0; TILE]; targets.rows().div_ceil(TILE) * self.outputs];
        let mut sums = |constants: &[f64], moves: &[f64]| {
            targets.shifted(&constants.iter().zip(moves).map(|(a, b)| a + b).collect::<Vec<_>>(), &mut scores)?;
            let add = |sums: &mut Vec<[Sum; 2]>, _, (_, gradients, hessians): Parts| {
                for (([gradient, hessian], gradients), hessians) in sums.iter_mut().zip(gradients).zip(hessians) {
                    gradient.add_tile(gradients);
                    hessian.add_tile(hessians);
                }
            };
            let zeros = (2 * self.outputs, vec![[Sum::default(); 2]; self.outputs]);
            Ok(self.sums((targets, &scores, Wanted::Slopes), zeros, add, Vec::into_flattened)?.as_chunks().0.to_vec())
        };
        if self.link != Link::Softmax {
            let limit = if self.max_step().is_finite() { 50.0 } else { 1e101 };
            let at_zero = sums(&constants, &vec![0.0; self.outputs])?;
            let moves = crossings(|moves| sums(&constants, moves), &at_zero, [1.0, limit])?;
            if moves.iter().any(|moved| moved.abs() > 1e100) {
                return Err(Error::parameter(
                    "loss",
                    "falls without end, going by its gradient; check the gradient's sign",
                ));
            }
            return Ok(constants.iter().zip(moves).map(|(constant, moved)| constant + moved).collect());
        }
        // The classes pull on each other, so they take damped Newton steps together.
        for _ in 0..50 {
            let step = |[gradient, hessian]: [f64; 2]| (-0.6 * gradient / hessian.max(1e-300)).clamp(-1.0, 1.0);
            let steps: Vec<f64> = sums(&constants, &vec![0.0; self.outputs])?.into_iter().map(step).collect();
            constants.iter_mut().zip(&steps).for_each(|(constant, step)| *constant += step);
            if steps.iter().all(|step| step.abs() < 1e-9) {
                break;
            }
        }
        Ok(constants)
    }
}
