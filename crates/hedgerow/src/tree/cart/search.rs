//! Draws a node's columns, and finds the best split by any of their features.

use std::ops::Range;
use std::sync::Mutex;

use super::Cart;
use super::histogram::{FEW_ROWS, Histogram, NodeMap};
use super::judge::{Choice, Judge, beats};
use super::samples::{Sample, Total, Units};
use crate::Result;
use crate::features::Bins;
use crate::kernel::random::Key;
use crate::threads::{Team, lock};

/// Fewer updates than this are not worth sharing among threads.
const LEAST_SHARED: usize = 1 << 14;

/// A part of a node has at least this many rows, to repay merging it.
const PART_ROWS: usize = 1 << 12;

/// A part keeps a histogram for each group and channel, and they must fit in L2.
const MOST_GROUPS_A_PART: usize = 16;

/// Looking through this many rows' thin features costs about as much as trying one in vain.
const ROWS_A_DRAW: usize = 2;

/// A feature, after when it was drawn.
type Drawn = (usize, usize);

#[derive(Default)]
pub struct Scratch {
    /// Each column's features, in an order that every draw shuffles further.
    columns: Vec<Range<u32>>,
    drawn: Vec<Drawn>,
    positions: Vec<u32>,
    places: Vec<u32>,
    /// For each feature, the last search in which it may have varied. For a dense one, that is every search.
    last_seen: Vec<u64>,
    searches: u64,
    /// One a thread.
    histograms: Vec<Mutex<Histogram>>,
}

impl Scratch {
    pub fn reset(&mut self, columns: &[Range<u32>], classes: usize, team: &Team) {
        columns.clone_into(&mut self.columns);
        self.positions.resize(classes.max(1), 0);
        self.histograms.resize_with(team.size(), Mutex::default);
    }
}

/// A node to search.
pub struct Search<'a> {
    pub cart: &'a Cart,
    pub units: &'a Units,
    pub samples: &'a [Sample],
    pub total: &'a Total,
}

impl Search<'_> {
    /// More columns are drawn for as long as none of those tried can split the node.
    pub fn run(&self, key: Key, scratch: &mut Scratch, team: &Team) -> Result<Option<Choice>> {
        let (
            Cart { limits, matrix, plan, .. },
            Scratch { columns, drawn, positions, places, last_seen, searches, histograms },
        ) = (self.cart, scratch);
        self.total.0.iter().zip(0..).for_each(|(&(channel, _), at)| positions[channel as usize] = at);
        let has_thin = matrix.has_thin();
        if has_thin {
            places.resize(matrix.rows(), 0);
            self.samples.iter().zip(0..).for_each(|(sample, at)| places[sample.row as usize] = at);
        }
        // In a few rows most thin features are constant, and the rows themselves are the quickest way to tell which.
        let knows_present = has_thin
            && self.samples.len() <= ROWS_A_DRAW * limits.columns_a_split
            && self.samples.len() * 16 < matrix.rows();
        if knows_present {
            let always = |feature| if matches!(matrix.bins(feature), Bins::Dense(_)) { u64::MAX } else { 0 };
            last_seen.extend((last_seen.len()..plan.len()).map(always));
            *searches += 1;
            self.samples
                .iter()
                .flat_map(|sample| matrix.thin_features(sample.row))
                .for_each(|&feature| last_seen[feature as usize] = *searches);
        }
        let map = NodeMap { channels: self.total.0.len(), positions, places };
        let mut judge = Judge::new(self.total, self.units.scale, limits.min_rows);

        for turns in crate::threads::ranges(columns.len(), limits.columns_a_split) {
            key.draw(columns, turns.clone());
            drawn.clear();
            drawn.extend(columns[turns].iter().cloned().flatten().map(|feature| feature as usize).enumerate());
            if knows_present {
                drawn.retain(|&(_, feature)| last_seen[feature] >= *searches);
            }
            if drawn.is_empty() {
                continue;
            }
            // Dense features must come first, and neighbours are quicker to fetch together.
            let unsorted = if has_thin { 0 } else { drawn.len() }..drawn.len();
            let mut dense = unsorted.start;
            for at in unsorted {
                if matches!(matrix.bins(drawn[at].1), Bins::Dense(_)) {
                    drawn.swap(dense, at);
                    dense += 1;
                }
            }
            if self.samples.len() >= FEW_ROWS {
                drawn[..dense].sort_unstable_by_key(|&(_, feature)| feature);
            }
            if self.samples.len() > 2 && drawn.iter().any(|&(_, feature)| plan[feature].is_categorical()) {
                judge.gauge_noise(self.samples);
            }
            if let Some(choice) = self.among(drawn, &judge, map, histograms, team)? {
                return Ok(Some(choice));
            }
        }
        Ok(None)
    }

    fn among(
        &self,
        drawn: &[Drawn],
        judge: &Judge,
        map: NodeMap,
        histograms: &[Mutex<Histogram>],
        team: &Team,
    ) -> Result<Option<Choice>> {
        let groups = drawn.chunks(drawn.len().div_ceil(drawn.len().div_ceil(Histogram::lanes(map.channels))));
        let fill = |histogram: &mut Histogram, group: &[Drawn], samples| {
            histogram.fill(&self.cart.matrix, group.iter().map(|&(_, feature)| feature), samples, map)
        };
        let search = |group: &[Drawn], thread: usize, best: &mut Option<Choice>| {
            let histogram = &mut lock(&histograms[thread]);
            fill(histogram, group, self.samples);
            self.judge(histogram, group, judge, best);
        };
        let parts = match groups.len() {
            // With few groups, threads take parts of the rows, and every group sees a run of them while it is in cache.
            count
                if !self.cart.matrix.has_thin()
                    && count * map.channels <= MOST_GROUPS_A_PART
                    && self.samples.len() >= 2 * PART_ROWS =>
            {
                team.size().min(self.samples.len() / PART_ROWS)
            }
            _ => 0,
        };
        let mut best = None;
        if (team.size() == 1 && (parts == 0 || groups.len() == 1)) || self.samples.len() * drawn.len() < LEAST_SHARED {
            groups.for_each(|group| search(group, 0, &mut best));
            return Ok(best);
        }
        let filled = team.map(self.samples.chunks(self.samples.len().div_ceil(parts.max(1))).take(parts), |part| {
            let mut histograms: Vec<Histogram> = groups.clone().map(|_| Histogram::default()).collect();
            for run in part.chunks(PART_ROWS) {
                histograms.iter_mut().zip(groups.clone()).for_each(|(histogram, group)| fill(histogram, group, run));
            }
            histograms
        })?;
        let found = team.try_map(groups.clone().enumerate(), |(at, group), thread| {
            let mut best = None;
            if filled.is_empty() {
                search(group, thread, &mut best);
            } else {
                let histogram = &mut lock(&histograms[thread]);
                filled.iter().for_each(|part| histogram.merge(&part[at]));
                self.judge(histogram, group, judge, &mut best);
            }
            Ok(best)
        })?;
        Ok(found
            .into_iter()
            .flatten()
            .fold(None, |best, other| if beats(other.gain, other.turn, &best) { Some(other) } else { best }))
    }

    /// Leaves the histogram zeroed.
    fn judge(&self, histogram: &mut Histogram, group: &[Drawn], judge: &Judge, best: &mut Option<Choice>) {
        let filled = histogram.take_filled();
        for (at, &(turn, feature)) in group.iter().enumerate().filter(|(at, _)| filled >> at & 1 == 1) {
            let mut lane = histogram.lane(at, self.total.0.len());
            if let Bins::Thin(thin) = self.cart.matrix.bins(feature) {
                lane.complete(thin.default, self.total.0.iter().map(|&(_, cell)| cell));
            }
            lane.drain(|lane, bins| match self.cart.plan[feature].is_categorical() {
                _ if bins.len() < 2 => {}
                true => judge.levels(lane, bins, (turn, feature), best),
                false => judge.numbers(lane, bins, (turn, feature), best),
            });
        }
    }
}
