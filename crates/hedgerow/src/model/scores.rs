//! Rows' running scores, and how rounds are combined into them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Predictions;
use crate::Result;
use crate::kernel::select::select;
use crate::kernel::{TILE, Tile};
use crate::loss::Link;
use crate::threads::Team;

/// How rounds make a raw score.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Combination {
    /// They are added to the baseline.
    Sum,
    /// That sum is divided by the sum of these weights, one a round, which the rounds' votes already carry.
    Mean(Vec<f64>),
    /// The score is the median of the rounds, weighted by these.
    Median(Vec<f64>),
}

/// One tile's scores: a tile an output or, for a median, a tile a round.
#[derive(Clone, Default)]
pub struct TileScores(Vec<Tile>);

impl TileScores {
    /// The scores, a tile an output, that the next round adds to.
    #[inline]
    pub fn next_round(&mut self, combination: &Combination, baseline: &[f64]) -> &mut [Tile] {
        if self.0.is_empty() || matches!(combination, Combination::Median(_)) {
            self.0.extend(baseline.iter().map(|&score| [score; TILE]));
        }
        let first = self.0.len() - baseline.len();
        &mut self.0[first..]
    }

    /// The raw scores of the first so many rows, after so many rounds.
    pub fn raw(&self, combination: &Combination, baseline: &[f64], rounds: usize, rows: usize) -> Cow<'_, [Tile]> {
        match combination {
            _ if self.0.is_empty() => baseline.iter().map(|&score| [score; TILE]).collect(),
            Combination::Sum => Cow::Borrowed(&self.0),
            Combination::Mean(weights) => {
                let total: f64 = weights[..rounds].iter().sum();
                self.0.iter().map(|sums| sums.map(|sum| sum / total)).collect()
            }
            Combination::Median(weights) => {
                let (mut votes, half) = (Vec::new(), weights[..rounds].iter().sum::<f64>() / 2.0);
                let mut median = |row: usize| {
                    votes.clear();
                    votes.extend(self.0.iter().zip(weights).map(|(scores, &weight)| (scores[row], weight)));
                    select(&mut votes, half)
                };
                vec![std::array::from_fn(|row| if row < rows { median(row) } else { 0.0 })].into()
            }
        }
    }
}

/// The scores of some rows.
pub struct Scores {
    pub rows: usize,
    /// The rounds that have been added.
    pub rounds: usize,
    pub tiles: Vec<TileScores>,
}

impl Scores {
    pub fn new(rows: usize) -> Self {
        Self { rows, rounds: 0, tiles: vec![TileScores::default(); rows.div_ceil(TILE)] }
    }

    /// Writes the predictions, row after row.
    pub fn write(
        &self,
        combination: &Combination,
        baseline: &[f64],
        link: Link,
        out: &mut [f64],
        team: &Team,
    ) -> Result<()> {
        let tiles = self.tiles.iter().zip(out.chunks_mut(TILE * link.width(baseline.len())));
        team.for_each(tiles, |(scores, out)| {
            link.predict(&scores.raw(combination, baseline, self.rounds, out.len()), out)
        })
    }

    pub fn predictions(
        &self,
        combination: &Combination,
        baseline: &[f64],
        link: Link,
        team: &Team,
    ) -> Result<Predictions> {
        let width = link.width(baseline.len());
        let mut values = vec![0.0; self.rows * width];
        self.write(combination, baseline, link, &mut values, team)?;
        Ok(Predictions { values, width })
    }
}

/// Adds votes that lie row after row to a tile's scores.
pub fn add_votes(scores: &mut [Tile], votes: &[f64], outputs: usize) {
    for (output, scores) in scores[..outputs].iter_mut().enumerate() {
        scores.iter_mut().zip(votes[output..].iter().step_by(outputs)).for_each(|(score, vote)| *score += vote);
    }
}
