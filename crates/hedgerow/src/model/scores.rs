//! Rows' running scores, and how rounds are combined into them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::Predictions;
use crate::Result;
use crate::kernel::select::{Weighted, select};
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

impl Combination {
    /// A row has a sum for each output or, for a median, for each round. This is the first that a round adds to.
    pub fn first_sum(&self, round: usize) -> usize {
        if matches!(self, Self::Median(_)) { round } else { 0 }
    }

    /// Turns the sums of the first so many rows, after so many rounds, into their raw scores. `votes` is scratch.
    pub fn finish<const ROWS: usize>(
        &self,
        sums: &mut Vec<[f64; ROWS]>,
        (rounds, rows): (usize, usize),
        votes: &mut Vec<Weighted>,
    ) {
        match self {
            Self::Mean(weights) if rounds > 0 => {
                let total: f64 = weights[..rounds].iter().sum();
                sums.as_flattened_mut().iter_mut().for_each(|sum| *sum /= total);
            }
            Self::Median(weights) if rounds > 0 => {
                let half = weights[..rounds].iter().sum::<f64>() / 2.0;
                for row in 0..rows.min(ROWS) {
                    votes.clear();
                    votes.extend(sums.iter().zip(weights).map(|(sums, &weight)| (sums[row], weight)));
                    sums[0][row] = select(votes, half);
                }
                sums.truncate(1);
            }
            _ => {}
        }
    }
}

/// The running sums of a tile's rows.
#[derive(Clone, Default)]
pub struct TileScores {
    sums: Vec<Tile>,
    /// Each feature's bins, if they are kept from one stage to the next.
    pub bins: Vec<Tile<u8>>,
}

impl TileScores {
    /// The scores, a tile an output, that the next round adds to.
    #[inline]
    pub fn next_round(&mut self, combination: &Combination, baseline: &[f64]) -> &mut [Tile] {
        if self.sums.is_empty() || matches!(combination, Combination::Median(_)) {
            self.sums.extend(baseline.iter().map(|&score| [score; TILE]));
        }
        let first = self.sums.len() - baseline.len();
        &mut self.sums[first..]
    }

    /// All the sums that the first so many rounds add to.
    pub fn first_rounds(&mut self, combination: &Combination, baseline: &[f64], rounds: usize) -> &mut [Tile] {
        (0..=combination.first_sum(rounds.saturating_sub(1))).for_each(|_| _ = self.next_round(combination, baseline));
        &mut self.sums
    }

    /// The raw scores of the first so many rows, after so many rounds.
    pub fn raw(&self, combination: &Combination, baseline: &[f64], rounds: usize, rows: usize) -> Cow<'_, [Tile]> {
        match combination {
            _ if self.sums.is_empty() => baseline.iter().map(|&score| [score; TILE]).collect(),
            Combination::Sum => Cow::Borrowed(&self.sums),
            _ => {
                let mut scores = self.sums.clone();
                combination.finish(&mut scores, (rounds, rows), &mut Vec::new());
                scores.into()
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

    /// Has `write` turn each tile's raw scores into `width` values a row.
    pub fn write<T: Send>(
        &self,
        (combination, baseline): (&Combination, &[f64]),
        (out, width): (&mut [T], usize),
        write: impl Fn(&[Tile], &mut [T]) + Sync,
        team: &Team,
    ) -> Result<()> {
        team.for_each(self.tiles.iter().zip(out.chunks_mut(TILE * width)), |(scores, out)| {
            write(&scores.raw(combination, baseline, self.rounds, out.len()), out)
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
        self.write((combination, baseline), (&mut values, width), |raw, out| link.predict(raw, out), team)?;
        Ok(Predictions { values, width })
    }
}

/// Adds votes that lie row after row to a tile's scores.
pub fn add_votes(scores: &mut [Tile], votes: &[f64], outputs: usize) {
    for (output, scores) in scores[..outputs].iter_mut().enumerate() {
        scores.iter_mut().zip(votes[output..].iter().step_by(outputs)).for_each(|(score, vote)| *score += vote);
    }
}
