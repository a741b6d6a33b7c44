//! Some rows' targets and weights, as losses and metrics see them.

use std::ops::Range;

use super::{Positions, Runs};
use crate::Result;
use crate::kernel::{TILE, Tile};
use crate::threads::{PART_ROWS, Team, ranges};

/// Some rows' targets and weights, and the threads to add them up with.
#[derive(Clone, Copy)]
pub struct Targets<'a> {
    pub values: &'a [f64],
    /// Any targets after the first.
    pub more: &'a [Vec<f64>],
    pub weights: Option<&'a [f64]>,
    /// The rows' queries or, for survival, their times.
    pub runs: Option<&'a Runs>,
    /// The scores that the rows start from, if not zero: tile after tile, and output after output within each.
    pub offsets: Option<&'a [Tile]>,
    pub team: &'a Team<'a>,
}

impl<'a> Targets<'a> {
    pub fn new(values: &'a [f64], weights: Option<&'a [f64]>, team: &'a Team<'a>) -> Self {
        Self { values, more: &[], weights, runs: None, offsets: None, team }
    }

    pub fn rows(&self) -> usize {
        self.values.len()
    }

    /// The number of targets that a row has.
    pub fn width(&self) -> usize {
        1 + self.more.len()
    }

    /// An output's target. All outputs share one if there is only one.
    #[inline]
    pub fn of_output(&self, output: usize) -> &'a [f64] {
        if output == 0 || self.more.is_empty() { self.values } else { &self.more[output - 1] }
    }

    pub fn row_after_row(&self, rows: Range<usize>) -> Vec<f64> {
        match self.width() {
            1 => self.values[rows].to_vec(),
            width => rows.flat_map(|row| (0..width).map(move |at| self.of_output(at)[row])).collect(),
        }
    }

    pub fn runs(&self) -> &'a Runs {
        self.runs.expect("rows are put in runs whenever the goal needs them")
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The weights of at most a team's part of the rows.
    #[inline]
    pub fn weights_of(&self, rows: Range<usize>) -> &'a [f64] {
        static ONES: [f64; PART_ROWS] = [1.0; PART_ROWS];
        self.weights.map_or(&ONES[..rows.len()], |weights| &weights[rows])
    }

    /// The weights of up to a tile of rows, and then zeros.
    pub fn weights_at(&self, rows: &[u32]) -> Tile {
        let mut tile = [0.0; TILE];
        match self.weights {
            Some(weights) => Positions::Listed(rows).pick(weights, &mut tile),
            None => tile[..rows.len()].fill(1.0),
        }
        tile
    }

    #[inline]
    pub fn offset(&self, row: usize, output: usize, outputs: usize) -> f64 {
        self.offsets.map_or(0.0, |offsets| offsets[row / TILE * outputs + output][row % TILE])
    }

    /// Adds up to a tile of rows' offsets to their scores, which are a tile an output.
    pub fn add_offsets(&self, rows: &[u32], scores: &mut [Tile]) {
        let outputs = scores.len();
        for (output, scores) in scores.iter_mut().enumerate().filter(|_| self.offsets.is_some()) {
            scores.iter_mut().zip(rows).for_each(|(score, &row)| *score += self.offset(row as usize, output, outputs));
        }
    }

    /// Writes every row's offsets plus a constant for each output, tile after tile.
    pub fn shifted(&self, constants: &[f64], scores: &mut [Tile]) -> Result<()> {
        let outputs = constants.len();
        self.team.for_each(scores.chunks_mut(16 * outputs).enumerate(), |(part, scores)| {
            for (at, scores) in (part * 16 * outputs..).zip(scores) {
                let offsets = self.offsets.map_or(&[0.0; TILE], |offsets| &offsets[at]);
                *scores = offsets.map(|offset| constants[at % outputs] + offset);
            }
        })
    }

    /// Some totals, to which `add(totals, row, weight)` adds each row.
    pub fn totals(&self, count: usize, add: impl Fn(&mut [f64], usize, f64) + Sync) -> Result<Vec<f64>> {
        // Parts of a fixed size give the same bits on any number of threads.
        let parts = self.team.map(ranges(self.rows(), 1 << 16), |rows| {
            let mut totals = vec![0.0; count];
            rows.for_each(|row| add(&mut totals, row, self.weight(row)));
            totals
        })?;
        Ok((0..count).map(|at| parts.iter().map(|part| part[at]).sum()).collect())
    }

    /// The weighted mean of a term for each row.
    pub fn mean(&self, term: impl Fn(usize) -> f64 + Sync) -> Result<f64> {
        let totals = self.totals(2, |totals, row, weight| {
            totals[0] += term(row) * weight;
            totals[1] += weight;
        })?;
        Ok(totals[0] / totals[1])
    }

    /// The weight of each class. One that has none gets a little, to keep its log-odds finite.
    pub fn class_weights(&self, classes: usize) -> Result<Vec<f64>> {
        let weights = self.totals(classes, |weights, row, weight| weights[self.values[row] as usize] += weight)?;
        Ok(weights.into_iter().map(|weight| weight.max(1e-9)).collect())
    }
}
