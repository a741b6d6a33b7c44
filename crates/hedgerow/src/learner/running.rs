//! The scores that an ensemble gives some rows while it is being trained.

use std::ops::Range;

use super::weak::Answers;
use crate::Result;
use crate::kernel::math::dot;
use crate::kernel::{TILE, Tile, vectorized};
use crate::loss::{Link, Targets};
use crate::model::{Combination, Scores};
use crate::threads::{Team, ranges};

/// A thread takes this many tiles at a time.
const TILES: usize = 16;

pub struct Running<'a> {
    pub targets: Targets<'a>,
    pub combination: Combination,
    baseline: Vec<f64>,
    scores: Scores,
}

impl<'a> Running<'a> {
    pub fn new(targets: Targets<'a>, combination: Combination, baseline: Vec<f64>) -> Self {
        Self { targets, combination, baseline, scores: Scores::new(targets.values.len()) }
    }

    /// Starts a round, lends `visit` each tile's rows and scores, and returns the sum of what it returns.
    fn sweep(&mut self, visit: impl Fn(Range<usize>, &mut [Tile]) -> f64 + Sync) -> Result<f64> {
        let (Scores { rows, tiles, rounds }, team): (_, &Team) = (&mut self.scores, self.targets.team);
        *rounds += 1;
        let sums = team.map(ranges(*rows, TILES * TILE).zip(tiles.chunks_mut(TILES)), |(part, tiles)| {
            let tiles = ranges(part.len(), TILE).map(|tile| part.start + tile.start..part.start + tile.end).zip(tiles);
            tiles.map(|(rows, scores)| visit(rows, scores.next_round(&self.combination, &self.baseline))).sum::<f64>()
        })?;
        Ok(sums.into_iter().sum())
    }

    /// Adds a round's votes, and returns the weighted mean of the losses that `judge(targets, scores, losses)` writes.
    pub fn add(&mut self, votes: &Answers, judge: impl Fn(&[f64], &[Tile], &mut Tile) + Sync) -> Result<f64> {
        let targets = self.targets;
        let sum = self.sweep(|rows, scores| {
            let mut losses = [0.0; TILE];
            votes.add_to(rows.clone(), 1.0, scores);
            judge(&targets.values[rows.clone()], scores, &mut losses);
            vectorized!(_ => dot(targets.weights_of(rows), &losses))
        })?;
        Ok(sum / targets.values.len() as f64)
    }

    /// The predictions, row after row.
    pub fn predictions(&self, link: Link) -> Result<Vec<f64>> {
        Ok(self.scores.predictions(&self.combination, &self.baseline, link, self.targets.team)?.values)
    }
}
