//! Boosts any weak learner. A Newton step is the regression of -gradient / hessian, weighted by the hessian.

use super::{Stepper, baseline, boost};
use crate::Result;
use crate::kernel::random::Key;
use crate::kernel::{TILE, Tile};
use crate::learner::bootstrap::{self, is_kept};
use crate::learner::job::{Job, Outcome};
use crate::learner::monitor::Monitor;
use crate::learner::weak::{Answers, Subject, Weak};
use crate::loss::{Curvature, Derivatives, Positions, Sheet, Targets, Wanted};
use crate::model::{Vote, Voter};
use crate::threads::{deal, ranges};
use crate::tree::Losses;

pub fn boost_any<W: Weak>(weak: W, job: Job, monitor: &mut Monitor) -> Result<Outcome> {
    let baseline = baseline(job)?;
    let mut stagewise = Stagewise { weak: &weak, job, sides: Vec::new(), rounds: Vec::new() };
    boost(&mut stagewise, &baseline, job, monitor)?;
    let mut rounds = stagewise.rounds;
    rounds.truncate(monitor.new_rounds_to_keep());
    Ok(Outcome::sum(job.loss.link, baseline, weak.assemble(rounds)?))
}

struct Stagewise<'a, W: Weak> {
    weak: &'a W,
    job: Job<'a>,
    /// The training rows, then any validation rows.
    sides: Vec<Side<'a>>,
    rounds: Vec<Vec<Voter<W::Member>>>,
}

#[derive(Clone)]
struct Side<'a> {
    subject: Subject<'static>,
    targets: Targets<'a>,
    /// Tile after tile, and output after output within each.
    scores: Vec<Tile>,
}

impl Side<'_> {
    /// Adds a multiple of each output's answers, and returns the mean loss.
    fn advance(&mut self, answers: &[Answers], length: f64, job: Job) -> Result<f64> {
        let tiles = ranges(self.targets.rows(), TILE).zip(self.scores.chunks_mut(job.loss.outputs));
        job.team.for_each(tiles, |(rows, scores)| {
            answers
                .iter()
                .enumerate()
                .for_each(|(output, answers)| answers.add_to(rows.clone(), length, &mut scores[output..]))
        })?;
        job.loss.mean(&self.targets, &self.scores)
    }
}

/// A member for each output, and for each side their answers.
struct Step<M> {
    members: Vec<M>,
    answers: Vec<Vec<Answers>>,
}

impl<W: Weak> Stagewise<'_, W> {
    /// For each output, the rows' steps and then their weights.
    fn responses(&self) -> Result<Vec<Vec<f64>>> {
        let (Side { targets, scores, .. }, Job { loss, team, .. }) = (&self.sides[0], self.job);
        let (sheet, mut columns) = (&mut Sheet::default(), vec![vec![0.0; targets.rows()]; 2 * loss.outputs]);
        let evaluation = loss.at(targets, scores, Wanted::Slopes, sheet)?;
        let limit = if loss.curvature == Curvature::Flat { f64::INFINITY } else { loss.max_step() };
        let tiles = deal(targets.rows().div_ceil(TILE), columns.iter_mut().map(|column| column.chunks_mut(TILE)));
        team.for_each(
            ranges(targets.rows(), TILE).zip(scores.chunks(loss.outputs)).zip(tiles),
            |((rows, scores), mut columns)| {
                let mut derivatives = Derivatives::new(loss.outputs);
                evaluation.weighted(Positions::Run(rows), scores, &mut derivatives);
                let (_, gradients, hessians) = derivatives.parts();
                for (([steps, weights], gradients), hessians) in
                    columns.as_chunks_mut().0.iter_mut().zip(gradients).zip(hessians)
                {
                    for (row, (step, weight)) in steps.iter_mut().zip(weights.iter_mut()).enumerate() {
                        // Raising the hessian limits the step, and leaves the gradient whole.
                        *weight = hessians[row].max(gradients[row].abs() / limit);
                        *step = if *weight > 0.0 { -gradients[row] / *weight * loss.step_share() } else { 0.0 };
                    }
                }
            },
        )?;
        Ok(columns)
    }

    fn losses(&mut self, answers: &[Vec<Answers>], length: f64) -> Result<Losses> {
        let advance =
            |(at, side): (usize, &mut Side)| side.advance(answers.get(at).map_or(&[], Vec::as_slice), length, self.job);
        let losses = self.sides.iter_mut().enumerate().map(advance).collect::<Result<Vec<_>>>()?;
        Ok(Losses { training: losses[0], validation: losses.get(1).copied() })
    }
}

impl<W: Weak> Stepper for Stagewise<'_, W> {
    type Step = Step<W::Member>;

    fn start(&mut self, baseline: &[f64]) -> Result<Losses> {
        let validation = self.job.validation.map(|part| (Subject::Validation, part));
        for (subject, part) in [(Subject::Training, self.job.training)].into_iter().chain(validation) {
            let targets = part.targets(self.job.team);
            let mut scores = vec![[0.0; TILE]; targets.rows().div_ceil(TILE) * baseline.len()];
            targets.shifted(baseline, &mut scores)?;
            self.sides.push(Side { subject, targets, scores });
        }
        self.losses(&[], 0.0)
    }

    fn fit(&mut self, round: Key) -> Result<Self::Step> {
        let Job { settings, team, .. } = self.job;
        let kept = bootstrap::draw(&self.job.targets(), round.child(0), |_, key| is_kept(settings.subsample, key))?;
        let fit = |(output, [steps, weights]): (usize, &[Vec<f64>; 2])| {
            // Weak learners take weights that average 1, however small the hessians have become.
            let mean = team.sum(weights.len(), |row| kept[row] * weights[row])? / weights.len() as f64;
            let weights = team
                .tabulate(weights.len(), |row| kept[row] * if mean.is_normal() { weights[row] / mean } else { 1.0 })?;
            self.weak.fit(&Targets::new(steps, Some(&weights), team), 0, round.child(1).child(output))
        };
        let members = self.responses()?.as_chunks().0.iter().enumerate().map(fit).collect::<Result<Vec<_>>>()?;
        let answer = |side: &Side| members.iter().map(|member| self.weak.answer(member, side.subject, team)).collect();
        Ok(Step { answers: self.sides.iter().map(answer).collect::<Result<_>>()?, members })
    }

    fn loss_with(&mut self, step: &Self::Step, length: f64) -> Result<f64> {
        self.sides[0].clone().advance(&step.answers[0], length, self.job)
    }

    fn add(&mut self, Step { members, answers }: Self::Step, length: f64) -> Result<Losses> {
        let voter = |(first_output, function)| Voter { function, vote: Vote::Scaled(length), first_output };
        self.rounds.push(members.into_iter().enumerate().map(voter).collect());
        self.losses(&answers, length)
    }

    fn predictions(&mut self) -> Result<Vec<f64>> {
        let (Side { targets, scores, .. }, Job { loss, team, .. }) = (&self.sides[self.sides.len() - 1], self.job);
        loss.link.predict_rows(scores, loss.outputs, targets.rows(), team)
    }
}
