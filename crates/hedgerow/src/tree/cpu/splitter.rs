//! Finds the best splits of a batch of nodes in two parallel steps: partition the rows, then fill and search.

use std::sync::Mutex;

use super::partition::Partition;
use super::pass::{Origin, Pass};
use super::schedule::{self, LEAST_TASK, Schedule, Task};
use super::search::{Search, Sums, search};
use crate::Result;
use crate::features::{Columns, Layout, RowMajor};
use crate::kernel::gradients::{Cell, Chance, Pair};
use crate::kernel::histogram::{Bin, PASS, merge};
use crate::kernel::random::Key;
use crate::kernel::route::LIST_SLACK;
use crate::kernel::{TILE, Tile};
use crate::threads::{Team, lock};
use crate::tree::backend::{Child, Expansion, Splitter};
use crate::tree::criterion::{Candidate, Criterion, keep_better};

/// The most bytes of sums that one tree keeps. A node whose sums were let go fills both its children from rows.
const SUMS_BUDGET: usize = 256 << 20;

/// The training rows' bins.
pub struct Bins {
    pub columns: Columns,
    pub layout: Layout,
    pub row_major: RowMajor,
}

/// A node's sums, group by group.
type NodeSums = Vec<Mutex<Sums>>;

/// One thread's buffers.
#[derive(Default)]
#[repr(align(128))]
struct Scratch {
    rows: Vec<u32>,
    pass: Pass,
    /// All zeros between tasks.
    histograms: Vec<Bin>,
    /// The sums of a node that does not keep its own.
    passing: Option<Sums>,
}

/// Buffers that go from tree to tree.
#[derive(Default)]
pub struct Workspace {
    scratch: Vec<Mutex<Scratch>>,
    spare_sums: Vec<NodeSums>,
    /// All zeros.
    spare_histograms: Mutex<Vec<Vec<Bin>>>,
    /// The node, its number of rows and its sums, for the nodes that may yet be split.
    kept: foldhash::HashMap<usize, (usize, NodeSums)>,
}

/// One of the nodes of a job.
struct Member {
    node: usize,
    search: Option<Key>,
    /// `None` if the node will not keep its sums.
    sums: Option<NodeSums>,
    /// Where the answer goes in the batch's.
    answer: usize,
    /// The node's total and best split.
    found: Mutex<(Cell, Option<Candidate>)>,
}

/// One histogram to fill, and what follows from it.
struct Job {
    rows: usize,
    own: Member,
    /// It comes with the parent's sums, and with its total.
    sibling: Option<(Member, Cell)>,
}

/// The histograms of some parts of a node's rows, their total, and the number of parts.
type Meeting = Mutex<Option<(Vec<Bin>, Cell, usize)>>;

pub struct CpuSplitter<'a> {
    bins: &'a Bins,
    pairs: &'a [Pair],
    partitions: Vec<Partition>,
    workspace: &'a mut Workspace,
    team: &'a Team<'a>,
    /// How many nodes' sums fit the budget.
    capacity: usize,
    /// A node with fewer rows does not start sums of its own.
    fewest_rows_kept: usize,
}

impl<'a> CpuSplitter<'a> {
    pub fn new(
        bins: &'a Bins,
        pairs: &'a mut [Tile<Pair>],
        chance: Option<(Chance, Key)>,
        workspace: &'a mut Workspace,
        team: &'a Team<'a>,
    ) -> Result<Self> {
        let shards = pairs.chunks_mut(bins.columns.shard_rows() / TILE).enumerate();
        let partitions = team.map(shards, |(shard, pairs)| Partition::new(&bins.columns, shard, pairs, chance))?;
        workspace.scratch.resize_with(team.size().max(workspace.scratch.len()), Mutex::default);
        workspace.spare_sums.extend(workspace.kept.drain().map(|(_, (_, sums))| sums));
        let capacity = (SUMS_BUDGET / bins.layout.bytes_a_node().max(1)).max(4);
        let fewest_rows_kept = schedule::fewest_rows_kept(&bins.layout);
        Ok(Self { bins, pairs: pairs.as_flattened(), partitions, workspace, team, capacity, fewest_rows_kept })
    }

    /// A job that fills a node's histogram. `answer` is where the node's best split goes.
    fn job(&mut self, node: usize, rows: usize, search: Option<Key>, answer: usize) -> Job {
        let fresh = || self.bins.layout.groups.iter().map(|_| Mutex::default()).collect();
        let keeps_sums = search.is_some() && rows >= self.fewest_rows_kept;
        let sums = keeps_sums.then(|| self.workspace.spare_sums.pop().unwrap_or_else(fresh));
        Job { rows, own: Member { node, search, sums, answer, found: Mutex::default() }, sibling: None }
    }

    /// Carries out jobs, keeps the sums of the nodes that they searched, and passes on what was found.
    fn run(
        &mut self,
        criterion: &Criterion,
        jobs: Vec<Job>,
        mut answer: impl FnMut(usize, Cell, Option<Candidate>),
    ) -> Result<()> {
        let sizes: Vec<_> = jobs.iter().map(|job| (job.own.node, job.rows)).collect();
        let Schedule { tasks, meetings } = Schedule::new(&self.bins.layout, &self.partitions, &sizes, self.team.size());
        let meetings: Vec<Meeting> = (0..meetings).map(|_| Mutex::default()).collect();
        self.team.run(tasks.len(), |task, member| {
            if self.team.check().is_ok() {
                let scratch = &mut lock(&self.workspace.scratch[member]);
                self.work(criterion, &tasks[task], &jobs[tasks[task].job], &meetings, scratch);
            }
        });
        self.team.check()?;

        for member in jobs.into_iter().flat_map(|job| [Some(job.own), job.sibling.map(|(member, _)| member)]).flatten()
        {
            let (total, best) = std::mem::take(&mut *lock(&member.found));
            answer(member.answer, total, best);
            self.workspace
                .kept
                .extend(member.sums.map(|sums| (member.node, (criterion.scale.rows(total) as usize, sums))));
        }
        if self.workspace.kept.len() > self.capacity {
            let mut by_size: Vec<_> = self.workspace.kept.iter().map(|(&node, &(rows, _))| (rows, node)).collect();
            by_size.sort_unstable();
            by_size[..by_size.len() - self.capacity].iter().for_each(|&(_, node)| self.release(node));
        }
        Ok(())
    }

    fn work(&self, criterion: &Criterion, task: &Task, job: &Job, meetings: &[Meeting], scratch: &mut Scratch) {
        let (Bins { layout, row_major, .. }, Scratch { rows, pass, histograms, passing }) = (self.bins, scratch);
        let passing = passing.get_or_insert_with(Sums::passing);
        let (panel, groups) = (layout.panels[task.panel].clone(), task.groups.clone());
        let origin = Origin { layout, row_major, pairs: self.pairs, scale: criterion.scale, panel, groups };
        let size = layout.groups[task.groups.clone()].iter().map(|group| group.bins).max().unwrap_or(0);
        histograms.resize(histograms.len().max(size * task.groups.len()), Bin::default());
        let partitions = &self.partitions[task.shards.clone()];
        let count: usize = partitions.iter().map(|partition| partition.count(job.own.node)).sum();
        rows.resize(rows.len().max(count + LIST_SLACK), 0);
        partitions.iter().fold(0, |listed, partition| listed + partition.list(job.own.node, &mut rows[listed..]));
        let rows = &rows[..count];

        if rows.len() <= PASS && task.meeting.is_none() {
            // One histogram serves each group in turn, and never leaves L1.
            for group in task.groups.clone() {
                let total = pass.fill(&origin, group, (rows, &[]), histograms);
                self.search(criterion, job, group, (histograms, total), passing);
            }
            return;
        }
        let (mut total, mut passes) = (Cell::default(), rows.chunks(PASS).peekable());
        while let Some(rows) = passes.next() {
            let (rows, mut pass_total) = ((rows, passes.peek().copied().unwrap_or_default()), Cell::default());
            for (group, histogram) in task.groups.clone().zip(histograms.chunks_mut(size)) {
                pass_total = pass.fill(&origin, group, rows, histogram);
            }
            total += pass_total;
        }
        if let Some((meeting, parts)) = task.meeting {
            let Some(whole) = self.meet(&meetings[meeting], parts, (histograms, size * task.groups.len()), total)
            else {
                return;
            };
            total = whole;
        }
        for (group, histogram) in task.groups.clone().zip(histograms.chunks_mut(size)) {
            self.search(criterion, job, group, (histogram, total), passing);
        }
    }

    /// Takes in the parts that wait at a meeting. If that makes the node whole, it returns the total; if not, it
    /// leaves the histograms there for a later part. Nobody waits, and many merges can be under way at once.
    fn meet(
        &self,
        meeting: &Meeting,
        parts: usize,
        (ours, length): (&mut Vec<Bin>, usize),
        mut total: Cell,
    ) -> Option<Cell> {
        let mut gathered = 1;
        while gathered < parts {
            let mut place = lock(meeting);
            let Some((mut theirs, their_total, their_parts)) = place.take() else {
                let spare = lock(&self.workspace.spare_histograms).pop().unwrap_or_default();
                *place = Some((std::mem::replace(ours, spare), total, gathered));
                return None;
            };
            drop(place);
            merge(&mut ours[..length], &mut theirs);
            lock(&self.workspace.spare_histograms).push(theirs);
            (total, gathered) = (total + their_total, gathered + their_parts);
        }
        Some(total)
    }

    fn search(
        &self,
        criterion: &Criterion,
        job: &Job,
        group: usize,
        (histogram, total): (&mut [Bin], Cell),
        passing: &mut Sums,
    ) {
        // Starting from the best so far lets a search pass over what cannot beat it.
        let mut best = [Some(&job.own), job.sibling.as_ref().map(|(member, _)| member)]
            .map(|member| lock(&member?.found).1.clone());
        let mut own_sums = job.own.sums.as_ref().map(|sums| lock(&sums[group]));
        let mut parent_sums = job.sibling.as_ref().and_then(|(member, _)| Some(lock(&member.sums.as_ref()?[group])));
        let [own_best, sibling_best] = &mut best;
        let sums = own_sums.as_deref_mut().unwrap_or(passing);
        let own = Search { sums, terms: criterion.terms(total), key: job.own.search, best: own_best };
        let sibling = job.sibling.as_ref().zip(parent_sums.as_deref_mut()).map(|((member, total), sums)| Search {
            sums,
            terms: criterion.terms(*total),
            key: member.search,
            best: sibling_best,
        });
        search(criterion, &self.bins.layout.groups[group], histogram, own, sibling);

        let members =
            [(&job.own, total)].into_iter().chain(job.sibling.as_ref().map(|(member, total)| (member, *total)));
        for ((member, total), best) in members.zip(best) {
            let found = &mut *lock(&member.found);
            found.0 = total;
            keep_better(&mut found.1, best);
        }
    }
}

impl Splitter for CpuSplitter<'_> {
    fn root(&mut self, criterion: &Criterion, search: Key) -> Result<(Cell, Option<Candidate>)> {
        let rows = self.partitions.iter().map(|partition| partition.count(0)).sum();
        let job = self.job(0, rows, Some(search), 0);
        let mut found = Default::default();
        self.run(criterion, vec![job], |_, total, best| found = (total, best))?;
        Ok(found)
    }

    fn expand(&mut self, criterion: &Criterion, batch: &[Expansion]) -> Result<Vec<[Option<Candidate>; 2]>> {
        let (columns, rows) = (&self.bins.columns, |total| criterion.scale.rows(total) as usize);
        let parent_rows = batch.iter().map(|expansion| rows(expansion.children[0].total + expansion.children[1].total));
        let cost: usize = parent_rows.map(|rows| Partition::cost(rows, columns.rows())).sum();
        let split = |partition: &mut Partition| batch.iter().for_each(|expansion| partition.split(columns, expansion));
        if (cost as f64) < LEAST_TASK {
            self.partitions.iter_mut().for_each(split);
        } else {
            self.team.for_each(&mut self.partitions, split)?;
        }

        let mut jobs = Vec::new();
        for (at, expansion) in batch.iter().enumerate() {
            let [small, large] =
                expansion.by_size(&criterion.scale).map(|side| (expansion.children[side], 2 * at + side));
            let inherited = self.workspace.kept.remove(&expansion.parent);
            let mut job = |(Child { node, total, search }, answer)| self.job(node, rows(total), search, answer);
            if let Some((_, sums)) = inherited {
                let (Child { node, total, search }, answer) = large;
                let sibling = Member { node, search, sums: Some(sums), answer, found: Mutex::default() };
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
        self.workspace.spare_sums.extend(self.workspace.kept.remove(&node).map(|(_, sums)| sums));
    }

    fn lookahead(&self, remaining: usize) -> usize {
        // With several panels for every thread, one node is work enough.
        if self.team.size() == 1 || 4 * self.team.size() <= self.bins.layout.panels.len() {
            1
        } else {
            remaining.div_ceil(4).min(self.capacity / 4)
        }
    }
}
