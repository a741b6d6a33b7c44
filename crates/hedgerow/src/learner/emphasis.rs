//! AdaBoost's weights on the rows.

use std::ops::Range;

use super::weak::Answers;
use crate::Result;
use crate::kernel::math::{dot, exp, fold_lanes, larger};
use crate::kernel::vectorized;
use crate::loss::Targets;
use crate::threads::PART_ROWS;

/// The weights start as the rows' own. The factors by which they grow are kept as logarithms, which no learning rate
/// overflows.
pub struct Emphasis<'a> {
    given: Targets<'a>,
    logarithms: Vec<f64>,
    /// They average 1.
    weights: Vec<f64>,
}

/// A number from a row's answer and its target.
pub trait Measure: Fn(&[f64], f64) -> f64 + Sync {}
impl<F: Fn(&[f64], f64) -> f64 + Sync> Measure for F {}

impl<'a> Emphasis<'a> {
    pub fn new(given: Targets<'a>) -> Self {
        let weights = (0..given.values.len()).map(|row| given.weight(row)).collect();
        Self { given, logarithms: vec![0.0; given.values.len()], weights }
    }

    pub fn targets(&self) -> Targets<'_> {
        Targets { weights: Some(&self.weights), ..self.given }
    }

    /// The weighted mean of a measure.
    pub fn mean(&self, answers: &Answers, measure: impl Measure) -> Result<f64> {
        let parts = self.given.team.map_rows(self.weights.len(), |rows| {
            let values = measured(&self.given, answers, rows.clone(), &measure);
            vectorized!(_ => dot(&self.weights[rows], &values))
        })?;
        Ok(parts.into_iter().sum::<f64>() / self.weights.len() as f64)
    }

    /// The largest of a measure that is never negative.
    pub fn largest(&self, answers: &Answers, measure: impl Measure) -> Result<f64> {
        let parts = self.given.team.map_rows(self.weights.len(), |rows| {
            fold_lanes(&measured(&self.given, answers, rows, &measure), 0.0, larger)
        })?;
        Ok(parts.into_iter().fold(0.0, larger))
    }

    /// Multiplies each row's weight by e to the power of a measure.
    pub fn raise(&mut self, answers: &Answers, measure: impl Measure) -> Result<()> {
        let (given, rows) = (self.given, self.weights.len());
        // Each part first takes its own highest logarithm as zero.
        let parts =
            self.logarithms.chunks_mut(PART_ROWS).zip(self.weights.chunks_mut(PART_ROWS)).zip((0..).step_by(PART_ROWS));
        let parts = given.team.map(parts, |((logarithms, weights), first)| {
            let rows = first..first + weights.len();
            let (rises, own) = (measured(&given, answers, rows.clone(), &measure), given.weights_of(rows));
            vectorized!(_ => {
                logarithms.iter_mut().zip(&rises).for_each(|(logarithm, rise)| *logarithm += rise);
                let highest = fold_lanes(logarithms, f64::MIN, larger);
                for ((weight, logarithm), own) in weights.iter_mut().zip(&*logarithms).zip(own) {
                    *weight = own * exp(logarithm - highest);
                }
                (highest, fold_lanes(weights, 0.0, |a, b| a + b))
            })
        })?;
        let highest = parts.iter().fold(f64::MIN, |all, &(highest, _)| larger(all, highest));
        let total: f64 = parts.iter().map(|(its_highest, sum)| sum * exp(its_highest - highest)).sum();
        given.team.for_each(self.weights.chunks_mut(PART_ROWS).zip(&parts), |(weights, (its_highest, _))| {
            let factor = exp(its_highest - highest) * (rows as f64 / total);
            weights.iter_mut().for_each(|weight| *weight *= factor);
        })
    }
}

/// A measure of each of a part's rows.
fn measured(given: &Targets, answers: &Answers, rows: Range<usize>, measure: &impl Measure) -> Vec<f64> {
    let (targets, mut values) = (&given.values[rows.clone()], vec![0.0; rows.len()]);
    answers.for_each(rows.clone(), |at, answer| values[at] = measure(answer, targets[at]));
    values
}
