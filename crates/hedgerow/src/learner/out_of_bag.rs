//! Predicts each training row by the bagged members that did not learn from it.

use super::job::Job;
use super::weak::Answers;
use crate::Result;
use crate::metric::Outcomes;
use crate::model::{Estimate, EstimateKind, Predictions, Vote};
use crate::peers::Peers;
use crate::threads::ranges;

/// A thread adds up this many rows at a time.
const PART_ROWS: usize = 1 << 13;

/// One member's predictions for the rows that it left out.
pub struct Trial {
    /// Ascending.
    rows: Vec<u32>,
    answers: Answers,
    /// The mean squared error, of the target or of the classes' indicators.
    pub error: f64,
}

pub struct OutOfBag<'a> {
    job: Job<'a>,
    /// The mean squared error of the best constant.
    variance: f64,
    /// For each row, the weight of the members that left it out, then the sums of their votes.
    sums: Vec<f64>,
    outputs: usize,
}

impl<'a> OutOfBag<'a> {
    pub fn new(job: Job<'a>) -> Result<Self> {
        let (targets, rows, outputs) = (job.targets(), job.rows() as f64, job.zeros().len());
        let variance = if job.classes == 0 {
            let mean = job.team.sum(job.rows(), |row| targets.weight(row) * targets.values[row])? / rows;
            job.team.sum(job.rows(), |row| targets.weight(row) * (targets.values[row] - mean).powi(2))? / rows
        } else {
            1.0 - targets.class_weights(job.classes)?.iter().map(|weight| (weight / rows).powi(2)).sum::<f64>()
        };
        let sums = vec![0.0; if job.settings.oob_score { job.rows() * (1 + outputs) } else { 0 }];
        Ok(Self { job, variance: variance.max(1e-200), sums, outputs })
    }

    pub fn trial(&self, rows: Vec<u32>, answers: Answers) -> Trial {
        let (targets, squares) =
            (self.job.targets(), answers.map(|answer| answer.iter().map(|value| value * value).sum()));
        // One row at the constant's error is added, so that luck on a few rows cannot make a member look perfect.
        let (mut sum, mut weight) = (self.variance, 1.0);
        for (at, row) in rows.iter().map(|&row| row as usize).enumerate() {
            let error = match answers.of(at) {
                [number] => (number - targets.values[row]).powi(2),
                chances => squares.of(at)[0] - 2.0 * chances[targets.values[row] as usize] + 1.0,
            };
            (sum, weight) = (sum + targets.weight(row) * error, weight + targets.weight(row));
        }
        Trial { rows, answers, error: sum / weight }
    }

    /// A weight in inverse proportion to an error.
    pub fn merit(&self, error: f64) -> f64 {
        (self.variance / error).max(1e-100)
    }

    pub fn add(&mut self, ballots: &[(Trial, Vote)]) -> Result<()> {
        let (team, width) = (self.job.team, 1 + self.outputs);
        let votes = team.map(ballots, |(trial, vote)| trial.answers.cast(*vote))?;
        team.for_each(
            ranges(self.job.rows(), PART_ROWS).zip(self.sums.chunks_mut(PART_ROWS * width)),
            |(part, sums)| {
                for ((Trial { rows, .. }, vote), votes) in ballots.iter().zip(&votes) {
                    let [start, end] =
                        [part.start, part.end].map(|bound| rows.partition_point(|&row| (row as usize) < bound));
                    for (at, &row) in (start..end).zip(&rows[start..end]) {
                        let sums = &mut sums[(row as usize - part.start) * width..][..width];
                        sums[0] += vote.weight();
                        sums[1..].iter_mut().zip(votes.of(at)).for_each(|(sum, vote)| *sum += vote);
                    }
                }
            },
        )
    }

    /// The predictions for every row of the table, and the scores of those that have one. Others may have more members.
    pub fn finish(mut self, crew: Peers) -> Result<(Predictions, Option<Estimate>)> {
        crew.add(&mut self.sums)?;
        let (part, width) = (self.job.training, self.job.classes.max(1));
        let (mut all, mut known) = (vec![f64::NAN; part.table.rows() * width], Vec::new());
        let sums = |position: usize| &self.sums[position * (1 + self.outputs)..][..1 + self.outputs];
        let labelled = part.labelled.filter(|position| sums(position)[0] > 0.0)?;
        for position in (0..self.job.rows()).filter(|&position| sums(position)[0] > 0.0) {
            let (sums, out) = (sums(position), &mut all[part.labelled.rows.row(position) * width..][..width]);
            out.iter_mut().rev().zip(sums[1..].iter().rev()).for_each(|(out, sum)| *out = sum / sums[0]);
            if let [no, yes] = out {
                *no = 1.0 - *yes;
            }
            known.extend_from_slice(out);
        }
        let outcomes =
            Outcomes { predictions: &known, goal: &self.job.loss.goal, truth: labelled.truth(self.job.team) };
        let scores = (!known.is_empty()).then(|| outcomes.measure_all(&[])).transpose()?;
        let estimate = scores.map(|scores| Estimate { kind: EstimateKind::OutOfBag, rows: labelled.len(), scores });
        Ok((Predictions { values: all, width }, estimate))
    }
}
