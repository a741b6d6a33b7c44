//! Boosts any weak learner. A Newton step is the regression of -gradient / hessian, weighted by the hessian.

use std::sync::Mutex;

use super::{Stepper, boost};
use crate::Result;
use crate::kernel::math::fold_sum;
use crate::kernel::random::Key;
use crate::kernel::{TILE, Tile};
use crate::learner::bootstrap::{self, is_kept};
use crate::learner::job::{Job, Outcome};
use crate::learner::monitor::Monitor;
use crate::learner::running::Running;
use crate::learner::weak::{Answers, Subject, Weak};
use crate::linear::consecutive;
use crate::loss::{self, Derivatives, Loss, Targets};
use crate::model::{Combination, Vote, Voter};
use crate::threads::lock;
use crate::tree::Losses;

pub fn boost_any<W: Weak>(weak: W, job: Job, monitor: &mut Monitor) -> Result<Outcome> {
    let loss = &*loss::built_in(job.settings.loss, job.classes)?;
    let baseline = loss.best_constant(&job.targets())?;
    let steps = boost(&mut Stagewise { weak: &weak, job, loss, sides: Vec::new() }, &baseline, job, monitor)?;
    let round = |(members, length): (Vec<W::Member>, f64)| {
        let voter = |(first_output, function)| Voter { function, vote: Vote::Scaled(length), first_output };
        members.into_iter().enumerate().map(voter).collect()
    };
    Ok(Outcome::sum(loss.link(), baseline, weak.assemble(steps.into_iter().map(round).collect())?))
}

struct Stagewise<'a, W> {
    weak: &'a W,
    job: Job<'a>,
    loss: &'a dyn Loss,
    /// The training rows, then any validation rows.
    sides: Vec<Side<'a>>,
}

struct Side<'a> {
    subject: Subject<'static>,
    running: Running<'a>,
    /// For each output, the answers of the member that was last fitted.
    step: Vec<Answers>,
    /// For each tile, the loss and its derivatives at the current scores.
    derivatives: Vec<Mutex<Derivatives>>,
}

impl Side<'_> {
    /// Returns the mean loss.
    fn advance(&mut self, length: f64, loss: &dyn Loss) -> Result<f64> {
        let targets = self.running.targets;
        let sum = self.running.sweep(|rows, scores: &mut [Tile]| {
            self.step
                .iter()
                .enumerate()
                .for_each(|(output, answers)| answers.add_to(rows.clone(), length, &mut scores[output..]));
            let derivatives = &mut lock(&self.derivatives[rows.start / TILE]);
            targets.differentiate(loss, &consecutive(rows.start)[..rows.len()], scores, derivatives);
            fold_sum(derivatives.parts().0)
        })?;
        Ok(sum / targets.values.len() as f64)
    }
}

impl<W: Weak> Stagewise<'_, W> {
    /// An output's Newton steps, and their weights.
    fn responses(&self, output: usize) -> Result<(Vec<f64>, Vec<f64>)> {
        let (mut steps, mut weights) = (vec![0.0; self.job.rows()], vec![0.0; self.job.rows()]);
        let tiles = self.sides[0].derivatives.iter().zip(steps.chunks_mut(TILE).zip(weights.chunks_mut(TILE)));
        self.job.team.for_each(tiles, |(derivatives, (steps, weights))| {
            let mut derivatives = lock(derivatives);
            let (_, gradients, hessians) = derivatives.parts();
            for (((step, weight), gradient), hessian) in
                steps.iter_mut().zip(weights).zip(&gradients[output]).zip(&hessians[output])
            {
                // Raising the hessian limits the step, and leaves the gradient whole.
                *weight = hessian.max(gradient.abs() / self.loss.max_step());
                *step = if *weight > 0.0 { -gradient / *weight * self.loss.step_share() } else { 0.0 };
            }
        })?;
        Ok((steps, weights))
    }
}

impl<W: Weak> Stepper for Stagewise<'_, W> {
    type Step = Vec<W::Member>;

    fn start(&mut self, baseline: &[f64]) -> Result<Losses> {
        let parts = [(Subject::Training, self.job.training)]
            .into_iter()
            .chain(self.job.validation.map(|part| (Subject::Validation, part)));
        self.sides.extend(parts.map(|(subject, part)| Side {
            subject,
            running: Running::new(part.targets(self.job.team), Combination::Sum, baseline.to_vec()),
            step: Vec::new(),
            derivatives:
                (0..part.labelled.len().div_ceil(TILE)).map(|_| Derivatives::new(baseline.len()).into()).collect(),
        }));
        self.add(&Vec::new(), 0.0)
    }

    fn fit(&mut self, round: Key) -> Result<Self::Step> {
        let Job { settings, team, .. } = self.job;
        let kept = bootstrap::draw(&self.job.targets(), round.child(0), |_, key| is_kept(settings.subsample, key))?;
        let fit = |output| {
            let (steps, weights) = self.responses(output)?;
            // Weak learners take weights that average 1, however small the hessians have become.
            let mean = team.sum(weights.len(), |row| kept[row] * weights[row])? / weights.len() as f64;
            let weights = team
                .tabulate(weights.len(), |row| kept[row] * if mean.is_normal() { weights[row] / mean } else { 1.0 })?;
            self.weak.fit(&Targets { values: &steps, weights: Some(&weights), team }, 0, round.child(1).child(output))
        };
        let members = (0..self.loss.outputs()).map(fit).collect::<Result<Vec<_>>>()?;
        for side in &mut self.sides {
            side.step =
                members.iter().map(|member| self.weak.answer(member, side.subject, team)).collect::<Result<_>>()?;
        }
        Ok(members)
    }

    fn add(&mut self, _: &Self::Step, length: f64) -> Result<Losses> {
        let losses = self.sides.iter_mut().map(|side| side.advance(length, self.loss)).collect::<Result<Vec<_>>>()?;
        Ok(Losses { training: losses[0], validation: losses.get(1).copied() })
    }

    fn validation_predictions(&mut self) -> Result<Vec<f64>> {
        self.sides.get(1).map_or(Ok(Vec::new()), |side| side.running.predictions(self.loss.link()))
    }
}
