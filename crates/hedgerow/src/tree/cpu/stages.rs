//! Carries out jobs whose rows are not all at hand: it fills every histogram, adds the other processes', and then searches.
//!
//! Each shard is opened once for all the jobs, so a batch costs one pass over the disk and one network round.

use std::ops::Range;
use std::sync::Mutex;

use super::Bins;
use super::job::{Batch, Buffers, Scratch, list};
use super::pass::Origin;
use super::search::Sums;
use crate::Result;
use crate::kernel::gradients::Cell;
use crate::kernel::histogram::{Bin, LANES, merge};
use crate::peers::Peers;
use crate::threads::{Team, lock};

/// A panel's groups, and the bins that each has room for in a job's histograms.
type Room = (Range<usize>, usize);

impl Batch<'_> {
    /// Leaves the results in each job's nodes.
    pub fn run_in_stages(&self, buffers: &mut Buffers, peers: Peers, team: &Team) -> Result<()> {
        let (Buffers { scratch, pooled, .. }, layout, jobs) = (buffers, &self.bins.layout, self.jobs.len());
        scratch.resize_with(team.size().max(scratch.len()), Mutex::default);
        let rooms: Vec<Room> =
            layout.panels.iter().map(|panel| (panel.clone(), layout.most_bins(panel.clone()))).collect();

        // The jobs' totals come first, and then panel after panel, job after job and group after group.
        let lengths = rooms.iter().map(|(groups, size)| jobs * groups.len() * size);
        let length = jobs.div_ceil(LANES) + lengths.clone().sum::<usize>();
        pooled.resize(pooled.len().max(length), Bin::default());
        let (totals, mut rest) = pooled[..length].split_at_mut(jobs.div_ceil(LANES));
        let panels: Vec<_> =
            lengths.map(|length| Mutex::new(rest.split_off_mut(..length).unwrap_or_default())).collect();

        let shards = self.partitions.len();
        let runs = if team.size() == 1 { 1 } else { (8 * team.size()).div_ceil(rooms.len()).min(shards) };
        let run = |at: usize| shards * at / runs..shards * (at + 1) / runs;
        let tasks = (0..rooms.len()).flat_map(|panel| (0..runs).map(move |at| (panel, run(at))));
        let found = team.try_map(tasks, |(panel, shards), member| {
            let scratch = &mut *lock(&scratch[member]);
            let totals = self.fill(panel, rooms[panel].1, shards, scratch, team)?;
            merge(&mut lock(&panels[panel]), &mut scratch.histograms);
            Ok((panel == 0).then_some(totals))
        })?;
        for own in found.into_iter().flatten() {
            bytemuck::cast_slice_mut::<_, Cell>(totals).iter_mut().zip(own).for_each(|(total, own)| *total += own);
        }

        peers.add::<Cell>(bytemuck::cast_slice_mut(&mut pooled[..length]))?;

        let (totals, mut rest) = pooled.split_at_mut(jobs.div_ceil(LANES));
        let totals: Vec<Cell> = bytemuck::cast_slice_mut(totals).iter_mut().map(std::mem::take).collect();
        let places = rooms.iter().flat_map(|(groups, size)| {
            (0..jobs).flat_map(move |job| groups.clone().map(move |group| (job, group, *size)))
        });
        let searches = places.map(|(job, group, size)| (job, group, rest.split_off_mut(..size).unwrap_or_default()));
        team.try_map(searches, |(job, group, histogram), member| {
            let passing = &mut lock(&scratch[member]).passing;
            self.search(&self.jobs[job], group, histogram, totals[job], passing.get_or_insert_with(Sums::passing));
            Ok(())
        })?;
        Ok(())
    }

    /// Fills the thread's histograms of a panel from some shards, job after job, and returns each job's total.
    fn fill(
        &self,
        at: usize,
        size: usize,
        shards: Range<usize>,
        scratch: &mut Scratch,
        team: &Team,
    ) -> Result<Vec<Cell>> {
        let (Bins { columns, layout, row_major }, Scratch { rows, pass, histograms, .. }) = (self.bins, scratch);
        let (panel, mut totals) = (&layout.panels[at], vec![Cell::default(); self.jobs.len()]);
        histograms.resize(histograms.len().max(self.jobs.len() * panel.len() * size), Bin::default());
        for shard in shards {
            team.check()?;
            let (bytes, mut ends) = (row_major.open(at, shard..shard + 1)?, vec![0]);
            for (at, job) in self.jobs.iter().enumerate() {
                ends.push(list(&self.partitions[shard..=shard], job.own.node, rows, ends[at]));
            }
            // Words are at hand only from the shard's first row on, so rows count from there. Sparse entries all are.
            let (first, rows) =
                (if bytes.is_empty() { 0 } else { columns.shard(shard).start }, &mut rows[..ends[totals.len()]]);
            rows.iter_mut().for_each(|row| *row -= first as u32);
            let (words, pairs, scale) = (bytes.as_chunks().0, &self.pairs[first..], self.criterion.scale);
            let origin = Origin { layout, row_major, words, pairs, scale, panel: panel.clone(), groups: panel.clone() };
            for ((ends, histograms), total) in
                ends.windows(2).zip(histograms.chunks_mut(panel.len() * size)).zip(&mut totals)
            {
                *total += pass.fill_all(&origin, rows[ends[0]..].split_at(ends[1] - ends[0]), histograms, size);
            }
        }
        Ok(totals)
    }
}
