//! Metrics of the order within queries. Each is its expected value when ties are broken at random (McSherry and
//! Najork, 2008).

use std::ops::Range;

use super::Outcomes;
use crate::Result;
use crate::loss::query::{PART_ROWS, Query};

/// The mean of a measure over the queries that have a relevant row. A query weighs the mean of its rows' weights.
pub fn mean(outcomes: &Outcomes, ranks: Option<usize>, measure: impl Fn(&Query, usize) -> f64 + Sync) -> Result<f64> {
    let (truth, runs) = (outcomes.truth, outcomes.truth.runs());
    let parts = truth.team.map(runs.parts(4 * PART_ROWS), |part| {
        let (mut query, mut sums) = (Query::default(), [0.0; 2]);
        for rows in part.map(|id| runs.rows_of(id)) {
            if query.load(rows, truth.values, outcomes.predictions) {
                query.rank();
                let weight = rows.iter().map(|&row| truth.weight(row as usize)).sum::<f64>() / rows.len() as f64;
                sums = [sums[0] + weight * measure(&query, ranks.unwrap_or(usize::MAX)), sums[1] + weight];
            }
        }
        sums
    })?;
    Ok(parts.iter().map(|sums| sums[0]).sum::<f64>() / parts.iter().map(|sums| sums[1]).sum::<f64>())
}

fn relevant_rows(query: &Query, ranks: Range<usize>) -> f64 {
    ranks.filter(|&rank| query.relevances[query.row_at(rank)] > 0.0).count() as f64
}

pub fn average_precision(query: &Query, ranks: usize) -> f64 {
    let (mut sum, mut above) = (0.0, 0.0);
    for tie in query.ties() {
        let (relevant, size) = (relevant_rows(query, tie.clone()), tie.len() as f64);
        for (before, rank) in (tie.start..tie.end.min(ranks)).enumerate() {
            // Given that this row is relevant, the others of its tie that come before it are each so by this chance.
            let also = before as f64 * (relevant - 1.0) / (size - 1.0).max(1.0);
            sum += relevant / size * (above + also + 1.0) / (rank + 1) as f64;
        }
        above += relevant;
    }
    sum / above.min(ranks as f64)
}

pub fn reciprocal_rank(query: &Query, ranks: usize) -> f64 {
    let mut ties = query.ties().map(|tie| (relevant_rows(query, tie.clone()), tie));
    let Some((relevant, tie)) = ties.find(|(relevant, _)| *relevant > 0.0) else { return 0.0 };
    let (mut sum, mut none_yet) = (0.0, 1.0);
    for rank in tie.start..tie.end.min(ranks) {
        let chance = (relevant / (tie.end - rank) as f64).min(1.0);
        (sum, none_yet) = (sum + none_yet * chance / (rank + 1) as f64, none_yet * (1.0 - chance));
    }
    sum
}
