//! Finds the best splits of a batch of nodes in two parallel steps: partition the rows, then fill and search.

use std::sync::Mutex;

use super::Bins;
use super::job::{Batch, Buffers, Job, JobNode, NodeSums};
use super::partition::Partition;
use super::schedule::{self, LEAST_TASK};
use crate::Result;
use crate::kernel::gradients::{Cell, Chance, Pair};
use crate::kernel::random::Key;
use crate::kernel::scratch::Storage;
use crate::kernel::{TILE, Tile};
use crate::loss::Targets;
use crate::peers::Peers;
use crate::threads::{Team, lock};
use crate::tree::backend::{Brief, Child, Expansion, Splitter};
use crate::tree::criterion::{Candidate, Criterion};
use crate::tree::kept::Kept;

/// The most nodes in a pass over a disk or a network round. Every thread has a histogram for each.
const MOST_REMOTE: usize = 32;

/// Memory that goes from tree to tree.
pub struct Workspace {
    buffers: Buffers,
    kept: Kept<NodeSums>,
}

impl Workspace {
    pub fn new(capacity: usize) -> Self {
        Self { buffers: Buffers::default(), kept: Kept::new(capacity, Vec::new()) }
    }
}

pub struct CpuSplitter<'a> {
    bins: &'a Bins,
    pairs: &'a [Pair],
    partitions: Vec<Partition>,
    workspace: &'a mut Workspace,
    team: &'a Team<'a>,
    peers: Peers<'a>,

    /// A node with fewer rows does not start sums of its own.
    fewest_rows_kept: usize,
}

impl<'a> CpuSplitter<'a> {
    pub fn new(
        bins: &'a Bins,
        pairs: &'a mut [Tile<Pair>],
        chance: Option<(Chance, Key)>,
        workspace: &'a mut Workspace,
        targets @ Targets { team, .. }: Targets<'a>,
    ) -> Result<Self> {
        let shards = (0..bins.columns.shards()).zip(pairs.chunks_mut(bins.columns.shard_rows() / TILE));
        let partitions =
            team.map(shards, |(shard, pairs)| Partition::new(bins.columns.shard(shard), pairs, chance, &targets))?;
        workspace.kept.release_all();
        let fewest_rows_kept = schedule::fewest_rows_kept(&bins.layout);
        Ok(Self {
            bins,
            pairs: pairs.as_flattened(),
            partitions,
            workspace,
            team,
            peers: targets.peers(),
            fewest_rows_kept,
        })
    }

    /// Whether a call costs a pass over a disk or a network round.
    fn is_remote(&self) -> bool {
        !self.peers.is_alone() || self.bins.columns.storage != Storage::Memory
    }

    /// A job that fills a node's histogram. `answer` is where the node's best split goes.
    fn job(&mut self, node: usize, rows: usize, search: Option<Brief>, answer: usize) -> Job {
        let fresh = || self.bins.layout.groups.iter().map(|_| Mutex::default()).collect();
        let keeps_sums = search.is_some() && rows >= self.fewest_rows_kept;
        let sums = keeps_sums.then(|| self.workspace.kept.spare.pop().unwrap_or_else(fresh));
        Job { rows, own: JobNode { node, search, sums, answer, found: Mutex::default() }, sibling: None }
    }

    /// Carries out jobs, keeps the sums of the nodes that they searched, and passes on what was found.
    fn run(
        &mut self,
        criterion: &Criterion,
        jobs: Vec<Job>,
        mut answer: impl FnMut(usize, Cell, Option<Candidate>),
    ) -> Result<()> {
        let (is_remote, Workspace { buffers, kept }) = (self.is_remote(), &mut *self.workspace);
        let batch = Batch { jobs: &jobs, bins: self.bins, pairs: self.pairs, partitions: &self.partitions, criterion };
        if is_remote { batch.run_in_stages(buffers, self.peers, self.team) } else { batch.run(buffers, self.team) }?;
        let nodes = jobs.into_iter().flat_map(|job| [Some(job.own), job.sibling.map(|(node, _)| node)]);
        for JobNode { node, sums, answer: at, found, .. } in nodes.flatten() {
            let (total, best) = std::mem::take(&mut *lock(&found));
            answer(at, total, best);
            sums.into_iter().for_each(|sums| kept.keep(node, criterion.scale.rows(total) as usize, sums));
        }
        kept.trim();
        Ok(())
    }
}

impl Splitter for CpuSplitter<'_> {
    fn root(&mut self, criterion: &Criterion, search: &Brief) -> Result<(Cell, Option<Candidate>)> {
        // Every process must judge alike whether the root keeps its sums.
        let own = self.partitions.iter().map(|partition| partition.count(0)).sum();
        let rows = if self.peers.is_alone() { own } else { usize::MAX };
        let job = self.job(0, rows, Some(search.clone()), 0);
        let mut found = Default::default();
        self.run(criterion, vec![job], |_, total, best| found = (total, best))?;
        Ok(found)
    }

    fn expand(&mut self, criterion: &Criterion, batch: &[Expansion]) -> Result<Vec<[Option<Candidate>; 2]>> {
        let (columns, rows) = (&self.bins.columns, |total| criterion.scale.rows(total) as usize);
        let parent_rows = batch.iter().map(|expansion| rows(expansion.children[0].total + expansion.children[1].total));
        let cost: usize = parent_rows.map(|rows| Partition::cost(rows, columns.rows())).sum();
        let split = |(shard, partition): (usize, &mut Partition)| {
            columns.open(shard).map(|shard| batch.iter().for_each(|expansion| partition.split(&shard, expansion)))
        };
        if (cost as f64) < LEAST_TASK {
            self.partitions.iter_mut().enumerate().try_for_each(split)?;
        } else {
            self.team.try_map(self.partitions.iter_mut().enumerate(), |shard, _| split(shard))?;
        }

        let mut jobs = Vec::new();
        for (at, expansion) in batch.iter().enumerate() {
            let [small, large] =
                expansion.by_size(&criterion.scale).map(|side| (&expansion.children[side], 2 * at + side));
            let inherited = self.workspace.kept.take(expansion.parent);
            let mut job =
                |(child, answer): (&Child, _)| self.job(child.node, rows(child.total), child.search.clone(), answer);
            if let Some(sums) = inherited {
                let (&Child { node, total, ref search }, answer) = large;
                let sibling =
                    JobNode { node, search: search.clone(), sums: Some(sums), answer, found: Mutex::default() };
                jobs.push(Job { sibling: Some((sibling, total)), ..job(small) });
            } else {
                jobs.extend([small, large].into_iter().filter(|(child, _)| child.search.is_some()).map(job));
            }
        }
        let mut answers = vec![[None, None]; batch.len()];
        self.run(criterion, jobs, |at, _, best| answers[at / 2][at % 2] = best)?;
        Ok(answers)
    }

    fn release(&mut self, node: usize) {
        self.workspace.kept.release(node);
    }

    fn lookahead(&self, remaining: usize) -> usize {
        if self.is_remote() {
            remaining.div_ceil(2).min(self.workspace.kept.capacity / 4).min(MOST_REMOTE)
        } else if self.team.size() == 1 || 4 * self.team.size() <= self.bins.layout.panels.len() {
            // With several panels for every thread, one node is work enough.
            1
        } else {
            remaining.div_ceil(4).min(self.workspace.kept.capacity / 4)
        }
    }
}
