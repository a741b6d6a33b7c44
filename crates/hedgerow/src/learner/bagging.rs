//! Bagging (Breiman, 1996): the mean of members that are each fitted to a bootstrap sample.

use super::bootstrap::{self, is_kept, times_drawn};
use super::job::{Job, Outcome};
use super::monitor::Monitor;
use super::out_of_bag::{OutOfBag, Trial};
use super::weak::{Subject, Weak};
use crate::loss::{Link, Targets};
use crate::model::{Combination, Vote, Voter};
use crate::params::Settings;
use crate::peers::Peers;
use crate::threads::{Team, ranges};
use crate::{Result, Voting, Weighting};

/// Members are fitted in waves of this many a thread. A wave's predictions out of bag are kept until it ends, to be
/// added up in order.
const WAVE: usize = 4;

/// A heavier row is drawn no more often than one of this weight, and counts for more instead. Otherwise it would be in
/// every sample, and never predicted out of bag.
const HEAVIEST_DRAW: f64 = 2.0;

pub fn bag<W: Weak>(weak: W, job: Job, monitor: &mut Monitor) -> Result<Outcome> {
    let &Settings { n_estimators, voting, estimator_weighting, oob_score, .. } = job.settings;
    let vote = if voting == Voting::Hard { Vote::Hard } else { Vote::Scaled };
    let mut out_of_bag = OutOfBag::new(job)?;
    let crew = job.course.wishes.crew.as_deref().map(Peers::of).unwrap_or_default();
    let [first, end] = [0, 1].map(|next| n_estimators * (crew.rank() + next) / crew.size());
    let (mut members, mut merits) = (Vec::new(), Vec::new());
    for wave in ranges(end - first, WAVE * job.team.size()) {
        let fitted = job.team.try_map(wave.clone(), |member, _| {
            fit_member(&weak, job, first + member, &out_of_bag, &job.team.share(wave.len()))
        })?;
        let mut ballots = Vec::new();
        for (function, trial) in fitted {
            let error = trial.as_ref().map(|trial| trial.error);
            let weight = error
                .filter(|_| estimator_weighting == Weighting::OutOfBag)
                .map_or(1.0, |error| out_of_bag.merit(error));
            members.push(function);
            merits.push((weight, error));
            ballots.extend(trial.filter(|_| oob_score).map(|trial| (trial, vote(weight))));
            monitor.count_round(None, None, None);
        }
        out_of_bag.add(&ballots)?;
    }

    let (weights, errors): (Vec<f64>, Vec<_>) = crew.gather(merits)?.into_iter().flatten().unzip();
    let voter = |(function, &weight)| vec![Voter { function, vote: vote(weight), first_output: 0 }];
    let rounds = W::pool(members, crew)?.into_iter().zip(&weights).map(voter).collect();
    let link = if job.classes == 0 { Link::Identity } else { Link::Probability };
    let mut outcome = Outcome::sum(link, job.zeros(), weak.assemble(rounds)?);
    let total: f64 = weights.iter().sum();
    outcome.training.estimator_weights = weights.iter().map(|weight| weight / total).collect();
    outcome.training.estimator_errors = errors.into_iter().flatten().collect();
    if oob_score {
        (outcome.out_of_bag, outcome.training.estimate) =
            out_of_bag.finish(crew).map(|(all, estimate)| (Some(all), estimate))?;
        // A row that is out of bag still has its group, and later rows, in the bag.
        let labelled = &job.training.labelled;
        outcome.training.estimate.take_if(|_| labelled.groups.is_some() || labelled.times.is_some());
    }
    Ok(Outcome { combination: Combination::Mean(weights), ..outcome })
}

/// A member and, if anything needs them, its predictions for the rows that it left out.
fn fit_member<W: Weak>(
    weak: &W,
    job: Job,
    number: usize,
    out_of_bag: &OutOfBag,
    team: &Team,
) -> Result<(W::Member, Option<Trial>)> {
    let &Settings { bootstrap, subsample, oob_score, estimator_weighting, .. } = job.settings;
    let (targets, key) = (Targets { team, ..job.targets() }, job.key.child(number));
    let weights = match bootstrap {
        // A full-grown tree fits every row that it is given, so weights must decide which rows those are.
        true => bootstrap::draw(&targets, key.child(0), |row, key| {
            let weight = targets.weight(row);
            times_drawn(subsample * weight.min(HEAVIEST_DRAW), key) * (weight / HEAVIEST_DRAW).max(1.0)
        }),
        false => bootstrap::draw(&targets, key.child(0), |row, key| targets.weight(row) * is_kept(subsample, key)),
    }?;
    let member = weak.fit(&Targets { weights: Some(&weights), ..targets }, job.classes, key.child(1))?;
    if !oob_score && estimator_weighting == Weighting::Uniform {
        return Ok((member, None));
    }
    let (mut rows, mut left_out) = (vec![0; job.rows()], 0);
    for (row, &weight) in weights.iter().enumerate() {
        rows[left_out] = row as u32;
        left_out += usize::from(weight == 0.0);
    }
    rows.truncate(left_out);
    rows.shrink_to_fit();
    let answers = weak.answer(&member, Subject::Rows(&rows), team)?;
    Ok((member, Some(out_of_bag.trial(rows, answers))))
}
