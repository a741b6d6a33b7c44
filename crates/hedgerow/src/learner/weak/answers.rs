//! A member's predictions for some rows, or anything that is worked out from them.

use std::ops::Range;
use std::sync::Arc;

use crate::kernel::Tile;
use crate::model::Vote;

/// A tree has only as many different answers as leaves, so what follows from an answer is worked out once a leaf.
pub struct Answers {
    /// Answer after answer.
    values: Vec<f64>,
    width: usize,
    /// Each row's answer, unless each has its own.
    index: Option<Arc<Vec<u32>>>,
}

impl Answers {
    pub fn by_row(values: Vec<f64>, width: usize) -> Self {
        Self { values, width, index: None }
    }

    pub fn by_leaf(values: Vec<f64>, width: usize, leaves: Vec<u32>) -> Self {
        Self { values, width, index: Some(leaves.into()) }
    }

    #[inline]
    pub fn of(&self, at: usize) -> &[f64] {
        let answer = self.index.as_ref().map_or(at, |index| index[at] as usize);
        &self.values[answer * self.width..][..self.width]
    }

    /// Visits the answers of some rows, each with its place among them.
    #[inline(always)]
    pub fn for_each(&self, rows: Range<usize>, mut visit: impl FnMut(usize, &[f64])) {
        let (values, width) = (&self.values[..], self.width);
        match (&self.index, width) {
            (Some(index), 1) => {
                index[rows].iter().enumerate().for_each(|(at, &leaf)| visit(at, &[values[leaf as usize]]))
            }
            _ => rows.enumerate().for_each(|(at, row)| visit(at, self.of(row))),
        }
    }

    /// A number from each answer.
    pub fn map(&self, number: impl Fn(&[f64]) -> f64) -> Self {
        Self { values: self.values.chunks_exact(self.width).map(number).collect(), width: 1, index: self.index.clone() }
    }

    /// What each answer adds to the scores.
    pub fn cast(&self, vote: Vote) -> Self {
        Self {
            values: vote.cast(&self.values, self.width),
            width: Vote::outputs(self.width),
            index: self.index.clone(),
        }
    }

    /// Adds a multiple of some rows' answers to their tile's scores.
    pub fn add_to(&self, rows: Range<usize>, factor: f64, scores: &mut [Tile]) {
        self.for_each(rows, |at, answer| {
            scores.iter_mut().zip(answer).for_each(|(scores, value)| scores[at] += value * factor)
        });
    }
}
