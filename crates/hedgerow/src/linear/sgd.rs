//! Mini-batch descent with no rate to tune.
//!
//! A weight's step is its gradient over a *stiffness*: the sum of its hessians so far, divided by the root of their
//! number. That falls off as AdaGrad's steps do, but has the units of a Newton step, so neither a column's scale nor
//! the target's matters. A batch's step is shortened if it would overshoot that batch's own minimum. The model is a
//! running mean of the iterates, which has far less noise than the last one.
//!
//! The penalties are weighed against the sum of all gradients so far, as in McMahan's FTRL-proximal. So a weight that
//! a batch does not touch needs no update, and L1 gives exact zeros.

use serde::{Deserialize, Serialize};

use super::{Moments, Penalty, Problem};
use crate::kernel::math::shrink;
use crate::kernel::random::Key;
use crate::kernel::{TILE, Tile};
use crate::loss::Derivatives;
use crate::{Error, Result};

/// Stiffness is this times the root of the number of terms in a row, which all step at once.
const STIFFNESS: f64 = 1.0;

/// A step goes at most this share of the way to its batch's minimum.
const REACH: f64 = 0.5;

/// The mean of the iterates is mostly over the last one in this many of a term's rows.
const RECENCY: f64 = 8.0;

/// With a fixed rate, a score this many times the largest target has run away.
const RUNAWAY: f64 = 1e4;

/// The state of one output's weights, slot by slot.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Track {
    iterate: Vec<f64>,
    /// The part of the gradients so far that the penalties hold in check.
    pull: Vec<f64>,
    /// The sum of the hessians so far.
    curvature: Vec<f64>,
}

/// What a model keeps, besides its weights, in order to go on learning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub moments: Moments,
    tracks: Vec<Track>,
}

impl Memory {
    /// As if SGD had reached the optimum of some rows, whose mean hessian is `curvature`.
    pub(super) fn at_optimum(
        moments: Moments,
        weights: &[Vec<f64>],
        curvature: f64,
        Penalty { l1, l2 }: Penalty,
    ) -> Self {
        let pull = |(slot, &weight): (usize, &f64)| match weight {
            0.0 => 0.0,
            _ => l2 * moments.penalty(slot) * weight + (l1 * moments.penalty(slot).sqrt()).copysign(weight),
        };
        let track = |weights: &Vec<f64>| Track {
            iterate: weights.clone(),
            pull: weights.iter().enumerate().map(pull).collect(),
            curvature: moments.squares.iter().map(|squares| curvature * squares).collect(),
        };
        Self { tracks: weights.iter().map(track).collect(), moments }
    }

    pub fn has_shape(&self, outputs: usize, slots: usize) -> bool {
        let tracks = self.tracks.iter().flat_map(|track| [&track.iterate, &track.pull, &track.curvature]);
        self.tracks.len() == outputs
            && tracks.chain([&self.moments.counts, &self.moments.squares]).all(|list| list.len() == slots)
    }
}

pub struct Sgd {
    memory: Memory,
    /// For each output, the running means of the iterates.
    means: Vec<Vec<f64>>,
    /// The weight of the rows of a pass, once rows are being seen again.
    pass: Option<f64>,
    batch: Batch,
}

/// One mini-batch's sums. Those by slot are all zero between batches.
#[derive(Default)]
struct Batch {
    /// The slots in which it has values.
    touched: Vec<usize>,
    is_touched: Vec<bool>,
    counts: Vec<f64>,
    gradients: Vec<f64>,
    direction: Vec<f64>,
    stiffnesses: Vec<f64>,
    scores: Vec<Tile>,
    /// For each tile of its rows.
    derivatives: Vec<Derivatives>,
}

impl Sgd {
    /// Starts from an intercept for each output.
    pub fn new(intercepts: &[f64]) -> Self {
        let weights: Vec<_> = intercepts.iter().map(|&intercept| vec![intercept]).collect();
        let moments = Moments { counts: vec![0.0], squares: vec![0.0] };
        Self::resume(Memory::at_optimum(moments, &weights, 0.0, Penalty { l1: 0.0, l2: 0.0 }), weights)
    }

    pub fn resume(memory: Memory, weights: Vec<Vec<f64>>) -> Self {
        Self { memory, means: weights, pass: None, batch: Batch::default() }
    }

    /// The weight of the rows that had a value, slot by slot.
    pub fn counts(&self) -> &[f64] {
        &self.memory.moments.counts
    }

    /// Says that the rows from now on have all been seen before, so that they do not dilute the penalties.
    pub fn end_pass(&mut self) {
        self.pass = self.pass.or(Some(self.memory.moments.rows()));
    }

    fn passes(&self) -> f64 {
        self.pass.map_or(1.0, |pass| self.memory.moments.rows() / pass)
    }

    /// For each output, a weight a slot.
    pub fn weights(&self) -> Vec<Vec<f64>> {
        let weight = |(&mean, &iterate): (&f64, &f64)| if iterate == 0.0 { 0.0 } else { mean };
        self.means
            .iter()
            .zip(&self.memory.tracks)
            .map(|(means, track)| means.iter().zip(&track.iterate).map(weight).collect())
            .collect()
    }

    /// The memory of one pass.
    pub fn memory(&self) -> Memory {
        let mut memory = self.memory.clone();
        let tracks = memory.tracks.iter_mut().flat_map(|track| [&mut track.pull, &mut track.curvature]);
        tracks
            .chain([&mut memory.moments.counts, &mut memory.moments.squares])
            .flatten()
            .for_each(|sum| *sum /= self.passes());
        memory
    }

    /// Makes room for new terms.
    pub fn grow(&mut self, slots: usize) {
        let (Memory { moments, tracks }, batch) = (&mut self.memory, &mut self.batch);
        let tracks = tracks.iter_mut().flat_map(|track| [&mut track.iterate, &mut track.pull, &mut track.curvature]);
        let others =
            [&mut moments.counts, &mut moments.squares, &mut batch.counts, &mut batch.gradients, &mut batch.direction];
        tracks.chain(others).chain(&mut self.means).for_each(|list| list.resize(slots, 0.0));
        batch.is_touched.resize(slots, false);
    }

    /// Keeps the scores the same when the terms' centres have moved.
    pub fn follow_centres(&mut self, moves: &[f64]) {
        for weights in self.memory.tracks.iter_mut().map(|track| &mut track.iterate).chain(&mut self.means) {
            weights[0] += crate::kernel::math::dot(&weights[..moves.len()], moves);
        }
    }

    /// Changes to a score for each of three or more classes. Each is an old class, or `None` for a new one, which
    /// starts as rare as the rarest.
    pub fn rearrange(&mut self, classes: &[Option<usize>]) {
        let scaled = |values: &[f64], factor: f64| values.iter().map(|value| value * factor).collect::<Vec<_>>();
        let rarest = self.means.iter().map(|weights| weights[0]).fold(-self.means[0][0].abs(), f64::min);
        let output = |class: &Option<usize>| {
            // Two classes have one score, which is the difference of the two that they now get.
            let (from, factor) = match *class {
                Some(class) if self.means.len() == 1 => (0, class as f64 - 0.5),
                Some(class) => (class, 1.0),
                None => (0, 0.0),
            };
            let Track { iterate, pull, curvature } = &self.memory.tracks[from];
            let mut track =
                Track { iterate: scaled(iterate, factor), pull: scaled(pull, factor), curvature: curvature.clone() };
            let mut means = scaled(&self.means[from], factor);
            if class.is_none() {
                (track.iterate[0], means[0]) = (rarest, rarest);
                track.curvature.fill(0.0);
            }
            (track, means)
        };
        (self.memory.tracks, self.means) = classes.iter().map(output).unzip();
        self.batch.derivatives.clear();
    }

    /// Takes one pass over a problem's rows, in a random order. A fixed rate standardises by `whole`, if that is known,
    /// and otherwise by the rows so far.
    pub fn learn(&mut self, problem: &Problem, whole: Option<&Moments>, key: Key) -> Result<()> {
        self.grow(problem.design.slots());
        let mut order: Vec<u32> = (0..problem.design.rows() as u32).collect();
        key.draw(&mut order, 0..problem.design.rows());
        let mut rest = &order[..];
        while !rest.is_empty() {
            problem.targets.team.check()?;
            // Steps shrink as the root of the rows seen, so a batch can grow by as much.
            let size =
                problem.settings.batch_size.unwrap_or((self.memory.moments.rows().sqrt() as usize).clamp(1, TILE));
            let rows = rest.split_off(..size.min(rest.len())).unwrap_or_default();
            problem.design.prefetch(&rest[..size.min(rest.len()).min(TILE)]);
            self.step(problem, rows, whole);
        }
        let Some(rate) = problem.settings.fixed_rate() else { return Ok(()) };
        let limit = RUNAWAY * problem.targets.values.iter().fold(1.0, |largest, target| target.abs().max(largest));
        let spread = |weights: &[f64], slot: usize| weights[slot].abs() * self.memory.moments.penalty(slot).sqrt();
        let mut iterates = self.memory.tracks.iter().map(|track| &track.iterate);
        let is_sane = iterates
            .all(|weights| weights[0].is_finite() && (0..weights.len()).all(|slot| spread(weights, slot) <= limit));
        if is_sane { Ok(()) } else { Err(Error::diverging_rate(rate)) }
    }

    fn step(&mut self, problem: &Problem, rows: &[u32], whole: Option<&Moments>) {
        let Problem { design, loss, settings, .. } = *problem;
        self.take_in(problem, rows);
        let (Penalty { l1, l2 }, passes) = (problem.penalty(), self.passes());
        let (Memory { moments, tracks }, batch) = (&mut self.memory, &mut self.batch);
        let moments = &*moments;
        let stiffness = STIFFNESS * (design.size() as f64 / design.rows() as f64).sqrt();
        let scales = whole.unwrap_or(moments);

        for (output, (track, means)) in tracks.iter_mut().zip(&mut self.means).enumerate() {
            for (rows, derivatives) in rows.chunks(TILE).zip(&mut batch.derivatives) {
                let (_, gradients, hessians) = derivatives.parts();
                let (gradients, hessians) = (&gradients[output], &mut hessians[output]);
                // A row that is confidently wrong has next to no hessian, which must not licence an endless step.
                hessians
                    .iter_mut()
                    .zip(gradients)
                    .take(rows.len())
                    .for_each(|(hessian, gradient)| *hessian = hessian.max(gradient.abs() / loss.max_step()));
                design.add_up(rows, gradients, &mut batch.gradients, |value| value);
                design.add_up(rows, hessians, &mut track.curvature, |value| value * value);
            }
            batch.stiffnesses.clear();
            batch.stiffnesses.extend(batch.touched.iter().map(|&slot| match settings.fixed_rate() {
                Some(rate) => batch.counts[0] * scales.variance(slot) / rate,
                None => stiffness * track.curvature[slot] / moments.counts[slot].max(1.0).sqrt(),
            }));
            let ridge = |slot| l2 * passes * scales.penalty(slot);
            let caution =
                if settings.fixed_rate().is_some() { 1.0 } else { batch.caution(problem, rows, output, ridge) };

            for (&slot, stiffness) in batch.touched.iter().zip(&batch.stiffnesses) {
                let (pull, stiffness) =
                    (track.pull[slot] - std::mem::take(&mut batch.gradients[slot]), stiffness * caution);
                if stiffness > 0.0 {
                    let lasso = if l1 > 0.0 { l1 * passes * scales.penalty(slot).sqrt() } else { 0.0 };
                    let weight = shrink(stiffness * track.iterate[slot] + pull, lasso) / (stiffness + ridge(slot));
                    track.pull[slot] = pull - stiffness * (weight - track.iterate[slot]);
                    track.iterate[slot] = weight;
                    means[slot] +=
                        (weight - means[slot]) * (RECENCY * batch.counts[slot] / moments.counts[slot]).min(1.0);
                }
            }
        }
        batch.touched.drain(..).for_each(|slot| (batch.is_touched[slot], batch.counts[slot]) = (false, 0.0));
    }

    /// Finds a batch's slots and derivatives, and adds it to the moments.
    fn take_in(&mut self, &Problem { design, targets, loss, .. }: &Problem, rows: &[u32]) {
        let (Memory { moments, tracks }, batch) = (&mut self.memory, &mut self.batch);
        batch.touched.extend(0..design.dense_slots());
        for &row in rows {
            // Every slot is written, and only a new one is kept, which costs less than a branch.
            let mut count = batch.touched.len();
            batch.touched.extend(design.sparse(row).map(|(slot, _)| slot));
            for at in count..batch.touched.len() {
                batch.touched[count] = batch.touched[at];
                count += usize::from(!std::mem::replace(&mut batch.is_touched[batch.touched[at]], true));
            }
            batch.touched.truncate(count);
        }
        batch.scores.resize(tracks.len(), [0.0; TILE]);
        let tiles = rows.len().div_ceil(TILE).max(batch.derivatives.len());
        batch.derivatives.resize_with(tiles, || Derivatives::new(tracks.len()));
        for (rows, derivatives) in rows.chunks(TILE).zip(&mut batch.derivatives) {
            Moments::add(design, rows, &targets, &mut batch.counts, &mut moments.squares);
            design.score_all(rows, tracks.iter().map(|track| &track.iterate[..]), &mut batch.scores);
            targets.differentiate(loss, rows, &batch.scores, derivatives);
        }
        batch.touched.iter().for_each(|&slot| moments.counts[slot] += batch.counts[slot]);
    }
}

impl Batch {
    /// What an output's stiffnesses must be multiplied by for its step not to overshoot.
    fn caution(&mut self, problem: &Problem, rows: &[u32], output: usize, ridge: impl Fn(usize) -> f64) -> f64 {
        let (mut fall, mut bend, mut changes) = (0.0, 0.0, [0.0; TILE]);
        for (&slot, &stiffness) in self.touched.iter().zip(&self.stiffnesses) {
            self.direction[slot] = if stiffness > 0.0 { self.gradients[slot] / (stiffness + ridge(slot)) } else { 0.0 };
            fall += self.direction[slot] * self.gradients[slot];
        }
        for (rows, derivatives) in rows.chunks(TILE).zip(&mut self.derivatives) {
            problem.design.score(rows, &self.direction, &mut changes);
            let hessians = &derivatives.parts().2[output][..rows.len()];
            bend += hessians.iter().zip(&changes).map(|(hessian, change)| hessian * change * change).sum::<f64>();
        }
        (bend / fall / REACH).max(1.0)
    }
}
