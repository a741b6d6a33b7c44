//! Fits weights to rows that are all in memory.

use std::ops::ControlFlow;

use super::precondition::Preconditioner;
use super::{Design, Memory, Moments, Penalty, Sgd};
use crate::descent::{Descent, Direction, Ending, Objective, Rate};
use crate::kernel::math::fold_sum;
use crate::kernel::random::Key;
use crate::kernel::{TILE, Tile};
use crate::loss::{Derivatives, Loss, Positions, Sheet, Targets, Wanted};
use crate::params::Settings;
use crate::threads::{PART_ROWS, ranges};
use crate::{Error, Result, Solver};

/// SGD stops after this many passes that do not lower the loss.
const PATIENCE: usize = 3;

/// A mean loss plus penalties, as a function of the weights.
#[derive(Clone, Copy)]
pub struct Problem<'a> {
    pub design: &'a Design,
    pub targets: Targets<'a>,
    pub loss: &'a Loss<'a>,
    pub settings: &'a Settings,
}

/// The outcome of a fit.
pub struct Fit {
    pub memory: Memory,
    pub converged: bool,
}

impl Problem<'_> {
    pub(super) fn penalty(&self) -> Penalty {
        Penalty::new(self.settings, (self.targets.total(), self.design.dense_slots()), self.loss.hessian_unit)
    }

    /// Starts from the best constant, and reports the objective after each step or pass.
    pub fn solve(&self, key: Key, report: impl FnMut(f64)) -> Result<Fit> {
        let moments = Moments::of(self.design, &self.targets)?;
        let constant = self.loss.best_constant(&self.targets)?;
        match self.settings.solver {
            Solver::Sgd => self.in_mini_batches(&moments, &constant, key, report),
            _ => self.in_full_batches(moments, &constant, report),
        }
    }

    /// The weights of a constant, output after output.
    fn start(&self, constant: &[f64]) -> Vec<f64> {
        constant
            .iter()
            .flat_map(|&score| [score].into_iter().chain(std::iter::repeat_n(0.0, self.design.slots() - 1)))
            .collect()
    }

    /// All rows' scores, if the loss needs them at once.
    fn joint_scores(&self, weights: &[f64]) -> Result<Vec<Tile>> {
        let Self { design, targets, loss, .. } = self;
        let mut scores =
            vec![[0.0; TILE]; if loss.is_joint() { design.rows().div_ceil(TILE) * loss.outputs } else { 0 }];
        let parts = ranges(design.rows(), PART_ROWS).zip(scores.chunks_mut(PART_ROWS / TILE * loss.outputs));
        targets.team.try_map(parts, |(part, mut rest), _| {
            design.for_each_tile(part, 1, |design, own_rows, rows| {
                let scores = rest.split_off_mut(..loss.outputs).unwrap_or_default();
                design.score_all(own_rows, weights.chunks(design.slots()), scores);
                targets.add_offsets(rows, scores);
                Ok(())
            })
        })?;
        Ok(scores)
    }

    /// The mean loss with the L2 penalty. Writes its gradient, output after output, unless there is no room for one.
    fn evaluate(&self, moments: &Moments, weights: &[f64], gradient: &mut [f64]) -> Result<f64> {
        let (Self { design, targets, loss, .. }, slots) = (*self, self.design.slots());
        let sheet = &mut Sheet::default();
        let evaluation = loss.at(&targets, &self.joint_scores(weights)?, Wanted::Both, sheet)?;
        let scratch = || (vec![[0.0; TILE]; loss.outputs], Derivatives::new(loss.outputs));
        let totals = design.totals(
            1 + gradient.len(),
            &targets,
            scratch,
            |design, own_rows, rows, totals, (scores, derivatives)| {
                design.score_all(own_rows, weights.chunks(slots), scores);
                targets.add_offsets(rows, scores);
                evaluation.weighted(Positions::Listed(rows), scores, derivatives);
                let (values, gradients, _) = derivatives.parts();
                totals[0] += fold_sum(values);
                design.add_up_all(own_rows, gradients, &mut totals[1..]);
            },
        )?;
        let (mut value, penalty) = (totals[0], self.penalty());
        for (at, (slot, weight)) in (0..slots).cycle().zip(weights).enumerate() {
            let pull = penalty.ridge(slot, moments.variance(slot)) * weight;
            value += 0.5 * pull * weight;
            if let Some(slope) = gradient.get_mut(at) {
                *slope = (totals[1 + at] + pull) / moments.rows();
            }
        }
        Ok(value / moments.rows())
    }

    /// The L1 penalty on each weight, against the mean loss.
    fn l1(&self, moments: &Moments) -> Vec<f64> {
        let l1 = |slot| self.penalty().lasso(slot, moments.variance(slot)) / moments.rows();
        let count = if self.penalty().l1 > 0.0 { self.loss.outputs * self.design.slots() } else { 0 };
        (0..self.design.slots()).cycle().take(count).map(l1).collect()
    }

    /// The mean hessian at a constant, over a tile of evenly spaced rows.
    fn curvature(&self, constant: &[f64]) -> Result<f64> {
        let rows: Vec<u32> = (0..self.design.rows() as u32).step_by(self.design.rows().div_ceil(TILE).max(1)).collect();
        let mut scores: Vec<_> = constant.iter().map(|&score| [score; TILE]).collect();
        let mut derivatives = Derivatives::new(constant.len());
        self.targets.add_offsets(&rows, &mut scores);
        let (all, sheet) = (self.joint_scores(&self.start(constant))?, &mut Sheet::default());
        let evaluation = self.loss.at(&self.targets, &all, Wanted::Slopes, sheet)?;
        evaluation.unweighted(Positions::Listed(&rows), &scores, &mut derivatives);
        let mut sums = [derivatives.parts().2.as_flattened().iter().sum(), (rows.len() * constant.len()) as f64];
        self.targets.peers().add(&mut sums)?;
        let mean = sums[0] / sums[1];
        // A stand-in for the hessian of a corner is huge at the few rows that are on it.
        Ok(if self.loss.levels.is_some() || mean == 0.0 { self.loss.hessian_unit } else { mean })
    }

    fn in_full_batches(&self, moments: Moments, constant: &[f64], mut report: impl FnMut(f64)) -> Result<Fit> {
        let Settings { solver, tol, max_iter, .. } = *self.settings;
        let (curvature, fixed_rate) = (self.curvature(constant)?, self.settings.fixed_rate());
        let (direction, preconditioner) = match solver {
            Solver::Auto => (
                Direction::Lbfgs,
                Preconditioner::correlated(self.design, &self.targets, &moments, curvature, self.penalty())?,
            ),
            // This is plain gradient descent on standardised columns.
            _ => (Direction::Gradient, Preconditioner::diagonal(&moments, 1.0, self.penalty())),
        };
        let descent = Descent {
            direction,
            rate: fixed_rate.map_or(Rate::LineSearch, Rate::Fixed),
            tol,
            max_iter,
            ..Descent::default()
        };
        let objective = Objective {
            function: &mut |weights, gradient| self.evaluate(&moments, weights, gradient),
            l1: &self.l1(&moments),
            precondition: Some(&|vector| preconditioner.apply(vector)),
        };
        let found = descent.run(objective, self.start(constant), |step| {
            report(step.value);
            Ok(ControlFlow::Continue(()))
        });
        let found = found.map_err(|error| match (error, fixed_rate) {
            (Error::Diverged { .. }, Some(rate)) => Error::diverging_rate(rate),
            (error, _) => error,
        })?;
        let memory = Memory::at_optimum(moments, found.x.chunks(self.design.slots()), curvature, self.penalty());
        // The objective is convex and its gradient is right, so a line search stalls only at the limit of precision.
        Ok(Fit { memory, converged: found.ending != Ending::OutOfSteps })
    }

    fn in_mini_batches(
        &self,
        moments: &Moments,
        constant: &[f64],
        key: Key,
        mut report: impl FnMut(f64),
    ) -> Result<Fit> {
        let l1 = self.l1(moments);
        let objective = |weights: &[f64]| {
            let penalty: f64 = weights.iter().zip(&l1).map(|(weight, l1)| l1 * weight.abs()).sum();
            Ok(self.evaluate(moments, weights, &mut [])? + penalty)
        };
        let (mut sgd, start) = (Sgd::new(Memory::new(constant)), objective(&self.start(constant))?);
        let (mut value, mut best, mut idle_passes) = (start, f64::INFINITY, 0);
        for pass in 0..self.settings.max_iter {
            sgd.learn(self, Some(moments), key.child(pass))?;
            sgd.end_pass();
            value = objective(&sgd.memory.weights().concat())?;
            report(value);
            idle_passes = if value < best * (1.0 - self.settings.tol) - 1e-12 * start { 0 } else { idle_passes + 1 };
            best = best.min(value);
            if idle_passes == PATIENCE {
                break;
            }
        }
        match self.settings.fixed_rate() {
            Some(rate) if value.is_nan() || value > 2.0 * start => Err(Error::diverging_rate(rate)),
            _ => Ok(Fit { memory: sgd.memory_of_one_pass(), converged: idle_passes == PATIENCE }),
        }
    }
}
