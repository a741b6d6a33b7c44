//! Hands a node's samples on to its children, each still in the order of its rows.

use std::hint::select_unpredictable;

use super::histogram::RUN;
use super::samples::Sample;
use crate::Result;
use crate::features::{Bins, Matrix};
use crate::kernel::rule::{BinSet, Rule};
use crate::threads::Team;

/// A thread is worth waking for this many samples.
const PART: usize = 1 << 13;

/// Writes the `left_count` samples that a rule sends left, and then the others.
pub fn split(
    samples: &[Sample],
    to: &mut [Sample],
    left_count: usize,
    (matrix, feature, rule): (&Matrix, usize, &Rule),
    team: &Team,
) -> Result<()> {
    let (bins, set) = (matrix.bins(feature), rule.right_bins());
    if team.size() == 1 || samples.len() < 4 * PART {
        let mut next = [0, left_count];
        for_each_side(samples, matrix, bins, &set, |sample, side| {
            to[select_unpredictable(side, next[1], next[0])] = *sample;
            next = [next[0] + usize::from(!side), next[1] + usize::from(side)];
        });
        return Ok(());
    }
    let counts = team.map(samples.chunks(PART), |samples| {
        let mut counts = [0, 0];
        for_each_side(samples, matrix, bins, &set, |_, side| counts[1] += usize::from(side));
        [samples.len() - counts[1], counts[1]]
    })?;
    let mut rest: [_; 2] = to.split_at_mut(left_count).into();
    let sides = counts
        .into_iter()
        .map(|counts| [0, 1].map(|side| rest[side].split_off_mut(..counts[side]).unwrap_or_default()));
    team.for_each(samples.chunks(PART).zip(sides), |(samples, sides)| {
        let mut next = [0, 0];
        for_each_side(samples, matrix, bins, &set, |sample, side| {
            sides[usize::from(side)][select_unpredictable(side, next[1], next[0])] = *sample;
            next = [next[0] + usize::from(!side), next[1] + usize::from(side)];
        });
    })
}

/// Visits each sample, with whether it goes right.
#[inline(always)]
fn for_each_side(
    samples: &[Sample],
    matrix: &Matrix,
    bins: Bins,
    right: &BinSet,
    mut visit: impl FnMut(&Sample, bool),
) {
    match bins {
        Bins::Dense(offset) => {
            let (bytes, width) = matrix.dense();
            let mut sides = [false; RUN];
            for samples in samples.chunks(RUN) {
                // As for histograms, the bins are fetched apart from the stores that depend on them.
                sides
                    .iter_mut()
                    .zip(samples)
                    .for_each(|(side, sample)| *side = right.contains(bytes[sample.row as usize * width + offset]));
                samples.iter().zip(&sides).for_each(|(sample, &side)| visit(sample, side));
            }
        }
        Bins::Thin(thin) => {
            let (mut visited, usual_side) = (0, right.contains(thin.default));
            thin.join(
                samples,
                |sample| sample.row,
                |at, bin| {
                    samples[visited..at].iter().for_each(|sample| visit(sample, usual_side));
                    visit(&samples[at], right.contains(bin));
                    visited = at + 1;
                },
            );
            samples[visited..].iter().for_each(|sample| visit(sample, usual_side));
        }
    }
}
