//! The negative logarithm of Cox's partial likelihood (1972), with Breslow's rule for tied times.
//!
//! The score is the logarithm of a row's hazard, up to a constant. The rows come in runs of equal times, latest first,
//! so a running sum over them gives the hazard of all who were still at risk.

use super::{Domain, Form, Goal, Link, Loss, Setup, Shape, Sheet, Start, Targets};
use crate::Result;
use crate::kernel::math::{exp, larger, ln};
use crate::kernel::{Tile, vectorized};

const TIME: Domain = Domain { allows: |time| time >= 0.0, expected: "times of 0 or more" };

pub fn loss(setup: &Setup) -> Option<Loss<'static>> {
    (setup.shape == Shape::Numbers(2)).then(|| Loss {
        link: Link::Log,
        goal: Goal::Hazard,
        domain: Some(TIME),
        start: Start::Zero,
        ..Loss::new(1, Form::Joint(Box::new(|targets, scores, _, sheet| differentiate(targets, scores, sheet))))
    })
}

fn differentiate(targets: &Targets, scores: &[Tile], Sheet { entries, is_in_runs, scratch }: &mut Sheet) -> Result<()> {
    let (runs, team, rows, scores) = (targets.runs(), targets.team, targets.rows(), scores.as_flattened());
    let (members, ids, events) = (runs.members(), runs.ids_in_order(), &targets.more[0]);
    *is_in_runs = true;
    scratch.resize(3 * rows, 0.0);
    let (at_risk, cumulative) = scratch.split_at_mut(rows);
    let (at_risk, cumulative) = (at_risk.as_chunks_mut::<1>().0, cumulative.as_chunks_mut::<2>().0);
    // Until the last pass, a row's entry has its score, its weight and its event.
    team.map_rows_zipped(entries, at_risk, |part, entries, at_risk| {
        for (entry, &row) in entries.iter_mut().zip(&members[part.clone()]) {
            *entry = [scores[row as usize].clamp(-150.0, 150.0), targets.weight(row as usize), events[row as usize]];
        }
        vectorized!(_ => for ([score, weight, _], [hazard]) in entries.iter().zip(at_risk) {
            *hazard = weight * exp(*score);
        })
    })?;
    team.accumulate(at_risk)?;
    let risk = |place: usize| at_risk[runs.run(ids[place] as usize).end - 1][0];

    // Earliest first: Breslow's cumulative hazard, and the like sum that the hessian needs.

    team.map_rows_mut(cumulative, |part, sums| {
        for (sum, place) in sums.iter_mut().zip(part.map(|at| rows - 1 - at)) {
            let ([_, weight, event], inverse) = (entries[place], risk(place).recip());
            *sum = [weight * event * inverse, weight * event * inverse * inverse];
        }
    })?;
    team.accumulate(cumulative)?;

    team.map_rows_mut(entries, |part, entries| {
        let gather = |place: usize| {
            let [first, second] = cumulative[rows - 1 - runs.run(ids[place] as usize).start];
            [risk(place), first, second]
        };
        let sums: Vec<[f64; 3]> = part.map(gather).collect();
        vectorized!(_ => for (entry, [risk, first, second]) in entries.iter_mut().zip(sums) {
            let ([score, weight, event], hazard) = (*entry, exp(entry[0]));
            let hessian = larger(hazard * (first - weight * hazard * second), 0.0);
            *entry = [event * (ln(risk) - score), hazard * first - event, hessian];
        })
    })?;
    Ok(())
}
