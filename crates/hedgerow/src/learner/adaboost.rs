//! AdaBoost: each member is fitted with more weight on the rows that those before it got wrong.
//!
//! Classes follow Zhu, Zou, Rosset and Hastie's SAMME and SAMME.R, which for two classes are Freund and Schapire's
//! AdaBoost and its real version. Numbers follow Drucker's AdaBoost.R2.

use super::bootstrap::{self, times_drawn};
use super::emphasis::Emphasis;
use super::job::{Job, Outcome};
use super::monitor::Monitor;
use super::running::Running;
use super::weak::{Subject, Weak};
use crate::kernel::math::{exp, larger, ln};
use crate::kernel::{TILE, Tile, vectorized};
use crate::loss::{Link, Targets};
use crate::metric::likeliest;
use crate::model::{Combination, Vote, Voter};
use crate::params::Settings;
use crate::{Algorithm, LossName, Result};

/// An error this close to chance is chance, but for rounding.
const ROUNDING: f64 = 1e-10;

pub fn classify<W: Weak>(weak: W, job: Job, monitor: &mut Monitor) -> Result<Outcome> {
    let (&Settings { learning_rate: rate, algorithm, .. }, targets) = (job.settings, job.targets());
    let (classes, log_loss) = (job.classes as f64, job.loss);
    let running = |targets| Running::new(targets, Combination::Sum, job.zeros());
    let (mut training, mut validation) = (running(targets), job.validation.map(|part| running(part.targets(job.team))));
    let (mut emphasis, mut members) = (Emphasis::new(targets), Members::default());

    while let Some(round) = monitor.next_round() {
        let weighted = emphasis.targets();
        let member = weak.fit(&weighted, job.classes, job.key.child(round))?;
        let answers = weak.answer(&member, Subject::Training, job.team)?;
        let choices = answers.map(|probabilities| likeliest(probabilities) as f64);
        let error = emphasis.mean(&choices, |choice, class| f64::from(choice[0] != class))?;
        if error >= 1.0 - 1.0 / classes - ROUNDING {
            break;
        }
        let vote = match algorithm {
            Algorithm::Real => Vote::Real { rate, floor: 0.5 / job.rows() as f64 },
            // A perfect member has the last word, by the odds of half a row against all the others.
            Algorithm::Discrete if error == 0.0 => {
                Vote::Discrete(members.total_weight() + ln(2.0 * job.rows() as f64 * (classes - 1.0)))
            }
            Algorithm::Discrete => {
                Vote::Discrete(rate * (ln((1.0 - error) / error.max(f64::MIN_POSITIVE)) + ln(classes - 1.0)))
            }
        };
        let votes = answers.cast(vote);
        emphasis.raise(&votes, |votes, class| -margin(votes, class))?;

        let training_error = training.add(&votes, mistakes)?;
        let validate = |running: &mut Running| {
            running.add(&weak.answer(&member, Subject::Validation, job.team)?.cast(vote), mistakes)
        };
        let validation_error = validation.as_mut().map(validate).transpose()?;
        members.push(member, vote, vote.weight(), error);
        let predictions = || validation.as_ref().map_or(Ok(Vec::new()), |running| running.predictions(log_loss.link));
        monitor.record(Some(training_error), validation_error, predictions)?;
        if error == 0.0 {
            break;
        }
    }
    let baseline = if members.errors.is_empty() { log_loss.best_constant(&targets)? } else { job.zeros() };
    members.finish(weak, log_loss.link, baseline, monitor)
}

pub fn regress<W: Weak>(weak: W, job: Job, monitor: &mut Monitor) -> Result<Outcome> {
    let (&Settings { learning_rate: rate, loss, .. }, targets) = (job.settings, job.targets());
    let mut validation =
        job.validation.map(|part| Running::new(part.targets(job.team), Combination::Median(Vec::new()), job.zeros()));
    let (mut emphasis, mut members) = (Emphasis::new(targets), Members::default());

    while let Some(round) = monitor.next_round() {
        let (weighted, key) = (emphasis.targets(), job.key.child(round));
        let counts = bootstrap::draw(&targets, key.child(0), |row, key| times_drawn(weighted.weight(row), key))?;
        let member = weak.fit(&Targets { weights: Some(&counts), ..targets }, 0, key.child(1))?;
        let answers = weak.answer(&member, Subject::Training, job.team)?;
        let miss = |answer: &[f64], target: f64| (answer[0] - target).abs();
        let worst = emphasis.largest(&answers, miss)?.max(f64::MIN_POSITIVE);
        let row_error = |answer: &[f64], target| match (loss, miss(answer, target) / worst) {
            (LossName::Square, share) => share * share,
            (LossName::Exponential, share) => 1.0 - exp(-share),
            (_, share) => share,
        };
        let error = emphasis.mean(&answers, row_error)?;
        let weight = match error {
            0.0 => members.total_weight() + 1.0,
            ..0.5 => rate * ln((1.0 - error) / error.max(f64::MIN_POSITIVE)),
            // A median needs one member, however poor.
            _ if round == 0 => 1.0,
            _ => break,
        };
        emphasis.raise(&answers, |answer, target| weight * (row_error(answer, target) - 1.0))?;

        let validate = |running: &mut Running| {
            running.combination = Combination::Median(members.weights.iter().copied().chain([weight]).collect());
            running.add(&weak.answer(&member, Subject::Validation, job.team)?, |_, _, _| {})?;
            let (predictions, truth) = (running.predictions(Link::Identity)?, running.targets);
            let squares = job
                .team
                .sum(predictions.len(), |row| truth.weight(row) * (predictions[row] - truth.values[row]).powi(2))?;
            Ok((0.5 * squares / predictions.len() as f64, predictions))
        };
        let (validation_loss, predictions) = validation.as_mut().map(validate).transpose()?.unzip();
        members.push(member, Vote::Scaled(1.0), weight, error);
        monitor.record(None, validation_loss, || Ok(predictions.unwrap_or_default()))?;
        if !(error > 0.0 && error < 0.5) {
            break;
        }
    }
    let outcome = members.finish(weak, Link::Identity, job.zeros(), monitor)?;
    Ok(Outcome { combination: Combination::Median(outcome.training.estimator_weights.clone()), ..outcome })
}

/// How far some votes put a row's own class ahead of the mean of all classes.
#[inline]
fn margin(votes: &[f64], class: f64) -> f64 {
    if let [log_odds] = votes { (class - 0.5) * log_odds } else { votes[class as usize] }
}

/// Writes 1 for each row unless its own class is the first with the highest score.
fn mistakes(classes: &[f64], scores: &[Tile], wrong: &mut Tile) {
    // The one score of two classes is the second's, against a first of zero.
    let (mut highest, others) = if scores.len() == 1 { ([0.0; TILE], scores) } else { (scores[0], &scores[1..]) };
    let mut leaders = [0.0; TILE];
    vectorized!(_ => {
        for (scores, class) in others.iter().zip(1..) {
            for row in 0..TILE {
                leaders[row] = if scores[row] > highest[row] { f64::from(class) } else { leaders[row] };
                highest[row] = larger(scores[row], highest[row]);
            }
        }
        for ((wrong, leader), class) in wrong.iter_mut().zip(&leaders).zip(classes) {
            *wrong = f64::from(leader != class);
        }
    })
}

/// The members so far.
struct Members<M> {
    rounds: Vec<Vec<Voter<M>>>,
    weights: Vec<f64>,
    errors: Vec<f64>,
}

impl<M> Default for Members<M> {
    fn default() -> Self {
        Self { rounds: Vec::new(), weights: Vec::new(), errors: Vec::new() }
    }
}

impl<M> Members<M> {
    fn push(&mut self, function: M, vote: Vote, weight: f64, error: f64) {
        self.rounds.push(vec![Voter { function, vote, first_output: 0 }]);
        self.weights.push(weight);
        self.errors.push(error);
    }

    fn total_weight(&self) -> f64 {
        self.weights.iter().sum()
    }

    fn finish(
        mut self,
        weak: impl Weak<Member = M>,
        link: Link,
        baseline: Vec<f64>,
        monitor: &Monitor,
    ) -> Result<Outcome> {
        let kept = monitor.rounds_to_keep();
        self.rounds.truncate(kept);
        let mut outcome = Outcome::sum(link, baseline, weak.assemble(self.rounds)?);
        outcome.training.estimator_weights = self.weights[..kept].to_vec();
        outcome.training.estimator_errors = self.errors[..kept].to_vec();
        Ok(outcome)
    }
}
