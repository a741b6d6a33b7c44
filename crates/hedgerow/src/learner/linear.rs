//! A linear model of rows that are all in memory.

use super::job::{Job, Outcome};
use super::monitor::Monitor;
use crate::Result;
use crate::linear::{Basis, Design, Fit, Linear, Moments, Problem};
use crate::loss::Link;
use crate::model::{Members, Resumable, Vote, Voter};

pub fn fit(job: Job, basis: Basis, monitor: &mut Monitor) -> Result<Outcome> {
    let loss = job.loss;
    let design = Design::for_fitting(
        &basis.bind(job.schema, job.training.table, job.team)?,
        &job.training.labelled.rows,
        job.team,
    )?;
    let problem = Problem { design: &design, targets: job.targets(), loss, settings: job.settings };
    let Fit { memory, converged } = problem.solve(job.key, |value| _ = monitor.count_round(Some(value), None, None))?;

    let progress = Resumable { memory, unit_weight: job.training.unit_weight };
    let mut outcome = Outcome::sum(loss.link, job.zeros(), alone(&basis, progress).into());
    outcome.training.out_of_steps = !converged;
    Ok(outcome)
}

/// One linear function, whose values are the raw scores.
pub fn alone(basis: &Basis, progress: Resumable) -> Members {
    let weights = progress.memory.weights();
    let voter = Voter { function: Linear { link: Link::Identity, weights }, vote: Vote::Scaled(1.0), first_output: 0 };
    assemble(basis, &progress.memory.moments.clone(), vec![vec![voter]], Some(progress))
}

pub fn assemble(
    basis: &Basis,
    moments: &Moments,
    rounds: Vec<Vec<Voter<Linear>>>,
    progress: Option<Resumable>,
) -> Members {
    let mut variances = vec![0.0; basis.columns()];
    for (term, slot) in basis.terms().iter().zip(1..) {
        let size = |voter: &Voter<Linear>| {
            voter.vote.weight() * voter.function.weights.iter().map(|weights| weights[slot].abs()).sum::<f64>()
        };
        let spread = rounds.iter().flatten().map(size).sum::<f64>() * (moments.squares[slot] / moments.rows()).sqrt();
        variances[term.column] += spread * spread;
    }
    let spreads = variances.into_iter().map(f64::sqrt).collect();
    Members::Linear { terms: basis.terms().to_vec(), means: moments.means(), rounds, spreads, progress }
}
