//! What the ranking losses and metrics share: a query's rows in order of score, and their gains and discounts.

use std::f64::consts::LN_2;
use std::ops::Range;
use std::sync::Mutex;

use super::{Curvature, Form, Loss, MAX_LOG_ODDS_STEP, Sheet, Start, Targets};
use crate::Result;
use crate::kernel::math::{exp, larger, ln};
use crate::threads::lock;

/// Queries are shared out in parts of about this many rows.
pub const PART_ROWS: usize = 1024;

/// One query's rows, the most relevant first. It is reused from query to query.
#[derive(Default)]
pub struct Query {
    pub relevances: Vec<f64>,
    /// 2^relevance - 1, as a share of 2^(the highest relevance), so that no relevance is too high.
    pub gains: Vec<f64>,
    /// Less the highest.
    pub scores: Vec<f64>,
    /// For each rank, a row's distance from the highest score, with the row itself in the low bits.
    ranking: Vec<u64>,
    row_mask: u64,
    /// 1 / log2(2 + rank).
    discounts: Vec<f64>,
}

/// 2^-times. Relevances are mostly small whole numbers.
#[inline]
fn halved(times: f64) -> f64 {
    let whole = times as u8;
    if f64::from(whole) == times { f64::from_bits((1023 - u64::from(whole)) << 52) } else { exp(-times * LN_2) }
}

impl Query {
    /// Returns whether any of the rows is relevant. If none is, every order is as good, and nothing is loaded.
    pub fn load(&mut self, rows: &[u32], relevances: &[f64], scores: &[f64]) -> bool {
        let best = relevances[rows[0] as usize];
        if best == 0.0 {
            return false;
        }
        for (own, all) in [(&mut self.relevances, relevances), (&mut self.scores, scores)] {
            own.clear();
            own.extend(rows.iter().map(|&row| all[row as usize]));
        }
        let highest = self.scores.iter().copied().fold(f64::MIN, larger);
        self.scores.iter_mut().for_each(|score| *score -= highest);
        self.gains.clear();
        let floor = halved(best);
        for equals in self.relevances.chunk_by(f64::eq) {
            // Only the gains' proportions matter, and near zero they are the relevances'.
            let gain = if best < 1e-6 { equals[0] / best } else { halved(best - equals[0]) - floor };
            self.gains.resize(self.gains.len() + equals.len(), gain);
        }
        true
    }

    pub fn len(&self) -> usize {
        self.scores.len()
    }

    /// Orders the rows by falling score. Of rows that tie, the least relevant comes first.
    pub fn rank(&mut self) {
        let mask = (self.len() as u64).next_power_of_two() - 1;
        self.row_mask = mask;
        self.ranking.clear();
        self.ranking
            .extend(self.scores.iter().zip(0..).map(|(score, row)| score.abs().to_bits() & !mask | (mask - row)));
        self.ranking.sort_unstable();
        self.discounts.extend((self.discounts.len()..self.scores.len()).map(|rank| LN_2 / ln(2.0 + rank as f64)));
    }

    #[inline]
    pub fn row_at(&self, rank: usize) -> usize {
        (!self.ranking[rank] & self.row_mask) as usize
    }

    pub fn discounts(&self) -> &[f64] {
        &self.discounts[..self.len()]
    }

    /// The ranks, in stretches of equal scores.
    pub fn ties(&self) -> impl Iterator<Item = Range<usize>> {
        self.ranking.chunk_by(|a, b| a ^ b <= self.row_mask).scan(0, |start, tie| {
            *start += tie.len();
            Some(*start - tie.len()..*start)
        })
    }

    /// The discounted gain of the first so many ranks, in the best order.
    pub fn ideal_gain(&self, ranks: usize) -> f64 {
        self.gains.iter().zip(self.discounts()).take(ranks).map(|(gain, discount)| gain * discount).sum()
    }

    /// NDCG over the first so many ranks, averaged over every order of the rows that tie.
    pub fn ndcg(&self, ranks: usize) -> f64 {
        let gain = |tie: Range<usize>| {
            let mean = tie.clone().map(|rank| self.gains[self.row_at(rank)]).sum::<f64>() / tie.len() as f64;
            mean * self.discounts[tie.start..tie.end.min(ranks)].iter().sum::<f64>()
        };
        self.ties().take_while(|tie| tie.start < ranks).map(gain).sum::<f64>() / self.ideal_gain(ranks)
    }
}

/// A loss that is a mean over the queries that have a relevant row.
///
/// `judge(query, scratch, weight, entries)` returns a query's loss, and writes its rows' gradients and hessians. Those
/// of a true mean are its loss's times `weight`, the rows that there are for each query.
pub fn loss<Scratch: Default + Send>(
    curvature: Curvature,
    judge: impl Fn(&mut Query, &mut Scratch, f64, &mut [[f64; 3]]) -> f64 + Send + Sync + 'static,
) -> Loss<'static> {
    let differentiate =
        move |targets: &Targets, scores: &[f64], Sheet { entries, is_in_runs, .. }: &mut Sheet| -> Result<()> {
            let runs = targets.runs();
            *is_in_runs = true;
            let judged = (0..runs.len()).filter(|&id| targets.values[runs.rows_of(id)[0] as usize] > 0.0).count();
            let (weight, mut rest) = (targets.total() as f64 / targets.peers().count(judged)? as f64, &mut entries[..]);
            let parts = runs.parts(PART_ROWS).into_iter().map(|part| {
                let rows = runs.run(part.end - 1).end - runs.run(part.start).start;
                (part, rest.split_off_mut(..rows).unwrap_or_default())
            });
            let rooms: Vec<Mutex<(Query, Scratch)>> = (0..targets.team.size()).map(|_| Default::default()).collect();
            targets.team.try_map(parts, |(part, mut rest), member| {
                let (query, scratch) = &mut *lock(&rooms[member]);
                for rows in part.map(|id| runs.rows_of(id)) {
                    let entries = rest.split_off_mut(..rows.len()).unwrap_or_default();
                    if query.load(rows, targets.values, scores) {
                        let share = judge(query, scratch, weight, entries) * weight / rows.len() as f64;
                        entries.iter_mut().for_each(|entry| entry[0] = share);
                    } else {
                        entries.fill([0.0; 3]);
                    }
                }
                Ok(())
            })?;
            Ok(())
        };
    let form =
        Form::Joint(Box::new(move |targets, scores, _, sheet| differentiate(targets, scores.as_flattened(), sheet)));
    Loss { curvature, reach: MAX_LOG_ODDS_STEP, start: Start::Zero, ..Loss::new(1, form) }
}
