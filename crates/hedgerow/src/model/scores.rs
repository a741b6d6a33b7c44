//! Rows' running scores, and how rounds are combined into them.

use serde::{Deserialize, Serialize};

use super::Predictions;
use crate::Result;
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

    /// Writes the predictions after so many rounds, for as many rows as `out` has room for.
    fn predict(&self, combination: &Combination, baseline: &[f64], rounds: usize, link: Link, out: &mut [f64]) {
        let raw: Vec<Tile> = match combination {
            _ if rounds == 0 => baseline.iter().map(|&score| [score; TILE]).collect(),
            Combination::Sum => return link.predict(&self.0, out),
            Combination::Mean(weights) => {
                let total: f64 = weights[..rounds].iter().sum();
                self.0.iter().map(|sums| sums.map(|sum| sum / total)).collect()
            }
            Combination::Median(weights) => {
                let mut votes = Vec::new();
                let mut median = |row: usize| {
                    votes.clear();
                    votes.extend(self.0.iter().zip(weights).map(|(scores, &weight)| (scores[row], weight)));
                    weighted_median(&mut votes)
                };
                vec![std::array::from_fn(|row| if row < out.len() { median(row) } else { 0.0 })]
            }
        };
        link.predict(&raw, out);
    }
}

/// The least value that, with those below it, has half of the weight.
fn weighted_median(mut values: &mut [(f64, f64)]) -> f64 {
    let mut wanted = values.iter().map(|(_, weight)| weight).sum::<f64>() / 2.0;
    loop {
        let (below, &mut (value, weight), above) =
            values.select_nth_unstable_by(values.len() / 2, |a, b| a.0.total_cmp(&b.0));
        let lower: f64 = below.iter().map(|(_, weight)| weight).sum();
        if lower >= wanted && !below.is_empty() {
            values = below;
        } else if lower + weight >= wanted || above.is_empty() {
            return value;
        } else {
            (values, wanted) = (above, wanted - lower - weight);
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
        team.for_each(tiles, |(scores, out)| scores.predict(combination, baseline, self.rounds, link, out))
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
