//! Carries out jobs: fills a node's histograms, in parts on several threads if it is large, and searches them.

use std::sync::Mutex;

use super::Bins;
use super::partition::Partition;
use super::pass::{Origin, Pass};
use super::schedule::{Schedule, Task};
use super::search::{Search, Sums, search};
use crate::Result;
use crate::kernel::gradients::{Cell, Pair};
use crate::kernel::histogram::{Bin, PASS, Word, merge};
use crate::kernel::rows::LIST_SLACK;
use crate::threads::{Team, lock};
use crate::tree::backend::Brief;
use crate::tree::criterion::{Candidate, Criterion, keep_better};

/// A node's sums, group by group.
pub type NodeSums = Vec<Mutex<Sums>>;

/// One of the nodes of a job.
pub struct JobNode {
    pub node: usize,
    pub search: Option<Brief>,
    /// `None` if the node will not keep its sums.
    pub sums: Option<NodeSums>,
    /// Where the answer goes in the batch's.
    pub answer: usize,
    /// The node's total and best split.
    pub found: Mutex<(Cell, Option<Candidate>)>,
}

impl JobNode {
    /// Starting from the best so far lets a search pass over what cannot beat it.
    fn start<'a>(&'a self, criterion: &Criterion, total: Cell, sums: &'a mut Sums) -> Search<'a> {
        let brief = self.search.as_ref();
        let terms = criterion.terms(total, brief.and_then(|brief| brief.bounds));
        Search { sums, terms, brief, best: lock(&self.found).1.clone() }
    }
}

/// One histogram to fill, and what follows from it.
pub struct Job {
    pub rows: usize,
    pub own: JobNode,
    /// It comes with the parent's sums, and with its total.
    pub sibling: Option<(JobNode, Cell)>,
}

/// One thread's buffers.
#[derive(Default)]
#[repr(align(128))]
pub struct Scratch {
    pub rows: Vec<u32>,
    pub pass: Pass,
    /// All zeros between tasks.
    pub histograms: Vec<Bin>,
    /// The sums of a node that does not keep its own.
    pub passing: Option<Sums>,
}

/// The buffers that jobs use, which go from tree to tree.
#[derive(Default)]
pub struct Buffers {
    pub scratch: Vec<Mutex<Scratch>>,
    /// All zeros between batches.
    pub pooled: Vec<Bin>,
    /// All zeros.
    spare_histograms: Mutex<Vec<Vec<Bin>>>,
}

/// The histograms of some parts of a node's rows, their total, and the number of parts.
type Meeting = Mutex<Option<(Vec<Bin>, Cell, usize)>>;

/// A batch of jobs, and all that they read.
pub struct Batch<'a> {
    pub jobs: &'a [Job],
    pub bins: &'a Bins,
    pub pairs: &'a [Pair],
    pub partitions: &'a [Partition],
    pub criterion: &'a Criterion<'a>,
}

impl Batch<'_> {
    /// Leaves the results in each job's nodes.
    pub fn run(&self, buffers: &mut Buffers, team: &Team) -> Result<()> {
        buffers.scratch.resize_with(team.size().max(buffers.scratch.len()), Mutex::default);
        let sizes: Vec<_> = self.jobs.iter().map(|job| (job.own.node, job.rows)).collect();
        let Schedule { tasks, meetings } = Schedule::new(&self.bins.layout, self.partitions, &sizes, team.size());
        let meetings: Vec<Meeting> = (0..meetings).map(|_| Mutex::default()).collect();
        let open = |panel| self.bins.row_major.open(panel, 0..self.partitions.len());
        let panels = (0..self.bins.layout.panels.len()).map(open).collect::<Result<Vec<_>>>()?;
        team.run(tasks.len(), |task, member| {
            if team.check().is_ok() {
                let (task, words) = (&tasks[task], panels[tasks[task].panel].as_chunks().0);
                self.work(task, words, &meetings, buffers, &mut lock(&buffers.scratch[member]));
            }
        });
        team.check()
    }

    fn work(&self, task: &Task, words: &[Word], meetings: &[Meeting], buffers: &Buffers, scratch: &mut Scratch) {
        let (Bins { layout, row_major, .. }, Scratch { rows, pass, histograms, passing }) = (self.bins, scratch);
        let (job, passing) = (&self.jobs[task.job], passing.get_or_insert_with(Sums::passing));
        let (panel, groups) = (layout.panels[task.panel].clone(), task.groups.clone());
        let origin = Origin { layout, row_major, words, pairs: self.pairs, scale: self.criterion.scale, panel, groups };
        let end = list(&self.partitions[task.shards.clone()], job.own.node, rows, 0);
        let rows = &rows[..end];
        let size = layout.most_bins(task.groups.clone());
        let length = size * task.groups.len();
        histograms.resize(histograms.len().max(length), Bin::default());

        if rows.len() <= PASS && task.meeting.is_none() {
            // One histogram serves each group in turn, and never leaves L1.
            for group in task.groups.clone() {
                let total = pass.fill(&origin, group, (rows, &[]), histograms);
                self.search(job, group, histograms, total, passing);
            }
            return;
        }
        let mut total = pass.fill_all(&origin, (rows, &[]), histograms, size);
        if let Some((meeting, parts)) = task.meeting {
            let Some(whole) = buffers.meet(&meetings[meeting], parts, histograms, length, total) else { return };
            total = whole;
        }
        for (group, histogram) in task.groups.clone().zip(histograms.chunks_mut(size)) {
            self.search(job, group, histogram, total, passing);
        }
    }

    pub fn search(&self, job: &Job, group: usize, histogram: &mut [Bin], total: Cell, passing: &mut Sums) {
        let mut own_sums = job.own.sums.as_ref().map(|sums| lock(&sums[group]));
        let mut parent_sums = job.sibling.as_ref().and_then(|(node, _)| Some(lock(&node.sums.as_ref()?[group])));
        let mut own = job.own.start(self.criterion, total, own_sums.as_deref_mut().unwrap_or(passing));
        let sibling = job.sibling.as_ref().zip(parent_sums.as_deref_mut());
        let mut sibling = sibling.map(|((node, total), sums)| (node, node.start(self.criterion, *total, sums)));
        let sibling_search = sibling.as_mut().map(|(_, search)| search);
        search(self.criterion, &self.bins.layout.groups[group], histogram, &mut own, sibling_search);

        for (node, search) in [(&job.own, own)].into_iter().chain(sibling) {
            let (total, best) = &mut *lock(&node.found);
            *total = search.terms.total;
            keep_better(best, search.best);
        }
    }
}

/// Writes a node's rows in some shards from some place on, and returns where they end.
pub fn list(partitions: &[Partition], node: usize, buffer: &mut Vec<u32>, start: usize) -> usize {
    let count: usize = partitions.iter().map(|partition| partition.count(node)).sum();
    buffer.resize(buffer.len().max(start + count + LIST_SLACK), 0);
    partitions.iter().fold(start, |listed, partition| listed + partition.list(node, &mut buffer[listed..]))
}

impl Buffers {
    /// Takes in the parts that wait at a meeting. If that makes the node whole, it returns the total; if not, it
    /// leaves the histograms there for a later part. Nobody waits, and many merges can be under way at once.
    fn meet(&self, at: &Meeting, parts: usize, ours: &mut Vec<Bin>, length: usize, mut total: Cell) -> Option<Cell> {
        let mut gathered = 1;
        while gathered < parts {
            let mut place = lock(at);
            let Some((mut theirs, their_total, their_parts)) = place.take() else {
                let spare = lock(&self.spare_histograms).pop().unwrap_or_default();
                *place = Some((std::mem::replace(ours, spare), total, gathered));
                return None;
            };
            drop(place);
            merge(&mut ours[..length], &mut theirs);
            lock(&self.spare_histograms).push(theirs);
            (total, gathered) = (total + their_total, gathered + their_parts);
        }
        Some(total)
    }
}
