//! Mini-batch descent with no rate to tune.
//!
//! A weight's step is its gradient over a *stiffness*: the sum of its hessians so far, divided by the root of their
//! number. That falls off as AdaGrad's steps do, but has the units of a Newton step, so neither a column's scale nor
//! the target's matters. A batch's step is shortened if it would overshoot that batch's own minimum. The model is a
//! running mean of the iterates, which has far less noise than the last one.
//!
//! The penalties are weighed against the sum of all gradients so far, as in McMahan's FTRL-proximal. So a weight that
//! a batch does not touch needs no update, and L1 gives exact zeros.

use super::memory::{Memory, Track};
use super::mini_batch::MiniBatch;
use super::{Moments, Problem};
use crate::kernel::math::{dot, larger, shrink};
use crate::kernel::random::Key;
use crate::kernel::{TILE, vectorized};
use crate::{Error, Result};

/// Stiffness is this times the root of the number of terms in a row, which all step at once. A sparse term has few
/// rows to undo a step in, so it is held more firmly than a dense one.
const DENSE_STIFFNESS: f64 = 1.0;
const SPARSE_STIFFNESS: f64 = 4.0;

/// A step goes at most this share of the way to its batch's minimum.
const REACH: f64 = 0.5;

/// The mean of the iterates is mostly over the last one in this many of a term's rows.
const RECENCY: f64 = 8.0;

/// With a fixed rate, a score this many times the largest target has run away.
const RUNAWAY: f64 = 1e4;

pub struct Sgd {
    pub memory: Memory,
    /// The weight of the rows of a pass, once rows are being seen again.
    pass: Option<f64>,
}

/// What a step needs of each of a batch's slots.
#[derive(Default)]
struct Terms {
    /// The stiffness for each unit of curvature or, with a fixed rate, the stiffness itself.
    firmness: Vec<f64>,
    ridges: Vec<f64>,
    lassos: Vec<f64>,
    /// How far the running mean moves towards the iterate.
    recencies: Vec<f64>,
}

impl Sgd {
    pub fn new(memory: Memory) -> Self {
        Self { memory, pass: None }
    }

    /// Says that the rows from now on have all been seen before, so that they do not dilute the penalties.
    pub fn end_pass(&mut self) {
        self.pass = self.pass.or(Some(self.memory.moments.rows()));
    }

    fn passes(&self) -> f64 {
        self.pass.map_or(1.0, |pass| self.memory.moments.rows() / pass)
    }

    /// The memory as if each row had been seen once.
    pub fn memory_of_one_pass(&self) -> Memory {
        self.memory.clone().divided(self.passes())
    }

    /// Takes one pass over a problem's rows, in a random order. It standardises by `whole`, if that is known, and
    /// otherwise by the rows so far.
    pub fn learn(&mut self, problem: &Problem, whole: Option<&Moments>, key: Key) -> Result<()> {
        let Problem { design, settings, targets, .. } = *problem;
        self.memory.grow(design.slots());
        let mut order: Vec<u32> = (0..design.rows() as u32).collect();
        key.draw(&mut order, 0..design.rows());
        let (mut rest, mut terms) = (&order[..], Terms::default());
        let mut batch = MiniBatch::new(design, settings.batch_size.unwrap_or(TILE).min(design.rows()))?;
        while !rest.is_empty() {
            targets.team.check()?;
            // Steps shrink as the root of the rows seen, so a batch can grow by as much.
            let size = settings.batch_size.unwrap_or((self.memory.moments.rows().sqrt() as usize).clamp(1, TILE));
            batch.load(problem, rest.split_off(..size.min(rest.len())).unwrap_or_default(), &mut self.memory)?;
            design.prefetch(&rest[..size.min(rest.len()).min(TILE)]);
            self.weigh_up(problem, &batch, whole, &mut terms);
            for (output, tracks) in self.memory.outputs.iter_mut().enumerate() {
                step(problem, &mut batch, &terms, output, tracks);
            }
        }
        settings
            .fixed_rate()
            .filter(|_| self.has_run_away(targets.values))
            .map_or(Ok(()), |rate| Err(Error::diverging_rate(rate)))
    }

    fn weigh_up(&self, problem: &Problem, batch: &MiniBatch, whole: Option<&Moments>, terms: &mut Terms) {
        let (penalty, passes, fixed_rate) = (problem.penalty(), self.passes(), problem.settings.fixed_rate());
        let (moments, slots) = (&self.memory.moments, batch.slots());
        let Terms { firmness, ridges, lassos, recencies } = terms;
        // These first hold each slot's count and variance.
        recencies.clear();
        recencies.extend(slots.iter().map(|&slot| moments.counts[slot as usize]));
        ridges.clear();
        ridges.extend(slots.iter().map(|&slot| whole.unwrap_or(moments).variance(slot as usize)));
        firmness.resize(slots.len(), 0.0);
        lassos.resize(slots.len(), 0.0);
        let (crowding, dense_slots) = ((batch.values_a_row()).sqrt(), problem.design.dense_slots());

        vectorized!(_ => {
            let slots = firmness.iter_mut().zip(&mut *ridges).zip(lassos.iter_mut().zip(&mut *recencies));
            for (at, (((firmness, ridge), (lasso, recency)), batch_count)) in slots.zip(&batch.counts).enumerate() {
                let (count, variance) = (*recency, *ridge);
                let stiffness = if at < dense_slots { DENSE_STIFFNESS } else { SPARSE_STIFFNESS };
                *firmness = match fixed_rate {
                    Some(rate) => batch.counts[0] * variance / rate,
                    None => crowding * stiffness / larger(count, 1.0).sqrt(),
                };
                // A batch has the dense slots in the same places as the whole design.
                (*ridge, *lasso) = (passes * penalty.ridge(at, variance), passes * penalty.lasso(at, variance));
                *recency = (RECENCY * batch_count / count).min(1.0);
            }
        });
        // Until its scale is known, a weight is held at zero. Its gradients are not lost, but wait in its pull.
        for (lasso, &slot) in lassos.iter_mut().zip(slots).skip(dense_slots).filter(|_| whole.is_none()) {
            *lasso = if moments.is_doubtful(slot as usize, passes) { f64::INFINITY } else { *lasso };
        }
    }

    fn has_run_away(&self, targets: &[f64]) -> bool {
        let limit = RUNAWAY * targets.iter().fold(1.0, |largest, target| target.abs().max(largest));
        let is_sane =
            |(slot, track): (usize, &Track)| (track.iterate * self.memory.moments.variance(slot).sqrt()).abs() <= limit;
        !self.memory.outputs.iter().all(|tracks| tracks.iter().enumerate().all(is_sane))
    }
}

/// Moves one output's weights.
fn step(problem: &Problem, batch: &mut MiniBatch, terms: &Terms, output: usize, tracks: &mut [Track]) {
    let (gradients, mut stiffnesses) = batch.sums(output, problem.loss.max_step());
    let is_adaptive = problem.settings.fixed_rate().is_none();
    for ((stiffness, &slot), firmness) in stiffnesses.iter_mut().zip(batch.slots()).zip(&terms.firmness) {
        tracks[slot as usize].curvature += *stiffness;
        *stiffness = firmness * if is_adaptive { tracks[slot as usize].curvature } else { 1.0 };
    }
    let mut caution = 1.0;
    if is_adaptive {
        let slots = gradients.iter().zip(&stiffnesses).zip(terms.ridges.iter().zip(&terms.lassos));
        let direction: Vec<f64> = slots
            .map(
                |((gradient, stiffness), (ridge, lasso))| {
                    if lasso.is_finite() { gradient / larger(stiffness + ridge, f64::MIN_POSITIVE) } else { 0.0 }
                },
            )
            .collect();
        caution = (batch.curvature_along(&direction, output) / dot(&direction, &gradients) / REACH).max(1.0);
    }
    for (at, &slot) in batch.slots().iter().enumerate().filter(|&(at, _)| stiffnesses[at] > 0.0) {
        let (track, stiffness) = (&mut tracks[slot as usize], stiffnesses[at] * caution);
        let pull = track.pull - gradients[at];
        let weight = shrink(stiffness * track.iterate + pull, terms.lassos[at]) / (stiffness + terms.ridges[at]);
        (track.pull, track.iterate) = (pull - stiffness * (weight - track.iterate), weight);
        track.mean += (weight - track.mean) * terms.recencies[at];
    }
}
