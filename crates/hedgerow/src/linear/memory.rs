//! The state of mini-batch descent, which a model keeps in order to go on learning.

use serde::{Deserialize, Serialize};

use super::survey::Changes;
use super::{Moments, Penalty};

/// The state of one weight. It is kept together, since a batch reaches weights all over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(from = "[f64; 4]", into = "[f64; 4]")]
#[repr(align(32))]
pub struct Track {
    pub iterate: f64,
    /// The running mean of the iterates.
    pub mean: f64,
    /// The part of the gradients so far that the penalties hold in check.
    pub pull: f64,
    /// The sum of the hessians so far.
    pub curvature: f64,
}

impl From<[f64; 4]> for Track {
    fn from([iterate, mean, pull, curvature]: [f64; 4]) -> Self {
        Self { iterate, mean, pull, curvature }
    }
}

impl From<Track> for [f64; 4] {
    fn from(Track { iterate, mean, pull, curvature }: Track) -> Self {
        [iterate, mean, pull, curvature]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Memory {
    pub moments: Moments,
    /// For each output, a track a slot.
    pub(super) outputs: Vec<Vec<Track>>,
}

impl Memory {
    /// Nothing but an intercept for each output.
    pub fn new(intercepts: &[f64]) -> Self {
        let outputs = intercepts.iter().map(|&intercept| vec![[intercept, intercept, 0.0, 0.0].into()]).collect();
        let mut memory = Self { moments: Moments::default(), outputs };
        memory.grow(1);
        memory
    }

    /// As if descent had reached the optimum of some rows, whose mean hessian is `curvature`.
    pub(super) fn at_optimum(
        moments: Moments,
        weights: std::slice::Chunks<f64>,
        curvature: f64,
        penalty: Penalty,
    ) -> Self {
        let track = |(slot, &weight): (usize, &f64)| {
            let lasso = if weight == 0.0 { 0.0 } else { penalty.lasso(slot, moments.variance(slot)).copysign(weight) };
            let pull = penalty.ridge(slot, moments.variance(slot)) * weight + lasso;
            Track { iterate: weight, mean: weight, pull, curvature: curvature * moments.squares[slot] }
        };
        Self {
            outputs: weights.map(|weights| weights.iter().enumerate().map(track).collect()).collect(),
            moments: moments.unpooled(),
        }
    }

    pub fn has_shape(&self, outputs: usize, slots: usize) -> bool {
        let mut lengths =
            self.outputs.iter().map(Vec::len).chain([self.moments.counts.len(), self.moments.squares.len()]);
        self.outputs.len() == outputs
            && [0, slots].contains(&self.moments.sums.len())
            && lengths.all(|length| length == slots)
    }

    /// For each output, a weight a slot: the mean, unless L1 holds the iterate at zero.
    pub fn weights(&self) -> Vec<Vec<f64>> {
        let weight = |track: &Track| if track.iterate == 0.0 { 0.0 } else { track.mean };
        self.outputs.iter().map(|tracks| tracks.iter().map(weight).collect()).collect()
    }

    /// As if there had been so many times fewer rows.
    pub(super) fn divided(mut self, by: f64) -> Self {
        let tracks = self.outputs.iter_mut().flatten().flat_map(|track| [&mut track.pull, &mut track.curvature]);
        let Moments { counts, squares, sums, .. } = &mut self.moments;
        tracks.chain(counts).chain(squares).chain(sums).for_each(|sum| *sum /= by);
        self
    }

    /// Makes room for new terms.
    pub fn grow(&mut self, slots: usize) {
        self.outputs.iter_mut().for_each(|tracks| tracks.resize(slots, Track::default()));
        if self.moments.sums.len() == self.moments.counts.len() {
            self.moments.sums.resize(slots, 0.0);
        }
        self.moments.counts.resize(slots, 0.0);
        self.moments.squares.resize(slots, 0.0);
    }

    /// Keeps the scores the same when the terms have changed.
    pub fn follow(&mut self, Changes { slots, centred, moves }: &Changes) {
        self.grow(*slots);
        for &[from, to] in centred {
            let Moments { counts, squares, sums, .. } = &mut self.moments;
            for sums in [counts, squares, sums].into_iter().filter(|sums| !sums.is_empty()) {
                sums[from] = sums[to];
                sums[to] = 0.0;
            }
            for tracks in &mut self.outputs {
                tracks.swap(from, to);
                // What was added up around zero would hold the weight far too firmly around its mean.
                tracks[to].curvature = 0.0;
            }
        }
        for tracks in &mut self.outputs {
            for (slot, moved) in moves.iter().enumerate().skip(1) {
                tracks[0].iterate += tracks[slot].iterate * moved;
                tracks[0].mean += tracks[slot].mean * moved;
            }
        }
    }

    /// Changes to a score for each of three or more classes. Each is an old class, or `None` for a new one, which
    /// starts as rare as the rarest.
    pub fn rearrange(&mut self, classes: &[Option<usize>]) {
        let scaled = |factor: f64| {
            let scale = |track: &Track| Track {
                curvature: track.curvature,
                ..<[f64; 4]>::from(*track).map(|x| x * factor).into()
            };
            self.outputs[0].iter().map(scale).collect()
        };
        // Two classes have one score, which is the difference of the two that they now get.
        let old =
            if self.outputs.len() == 1 { vec![scaled(-0.5), scaled(0.5)] } else { std::mem::take(&mut self.outputs) };
        let (mut new, rarest) =
            (vec![Track::default(); old[0].len()], old.iter().map(|tracks| tracks[0].mean).fold(f64::MAX, f64::min));
        (new[0].iterate, new[0].mean) = (rarest, rarest);
        self.outputs = classes.iter().map(|class| class.map_or(&new, |class| &old[class]).clone()).collect();
    }
}
