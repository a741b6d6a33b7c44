//! Cuts the histograms of a batch of nodes into tasks.
//!
//! A large node is cut by rows, since each thread then reads only its own. A small one is cut by columns, since
//! merging its parts would cost more than filling them. Many small nodes are not cut at all.

use std::ops::Range;

use super::partition::Partition;
use crate::features::Layout;

/// Work of fewer cycles than this is not worth handing to another thread.
pub const LEAST_TASK: f64 = 6_000.0;

/// Work of more cycles than this is cut finer than one task a thread, so that threads can even out.
const AMPLE_TASK: f64 = 1_000_000.0;

/// A part of a node has at least this many rows, to repay merging it, and about at most this many, so that its
/// list of rows stays in cache.
const PART_ROWS: Range<usize> = 4_096..131_072;

/// Fills some groups' histograms from some shards' rows of one node.
pub struct Task {
    pub job: usize,
    pub panel: usize,
    pub groups: Range<usize>,
    pub shards: Range<usize>,
    /// If the node's rows are in several parts: where they meet, and how many they are.
    pub meeting: Option<(usize, usize)>,
    /// From 0 to 1 along the node's rows or columns. In this order, a thread meets the same data time after time.
    place: f32,
}

/// The tasks, and the number of meetings.
pub struct Schedule {
    pub tasks: Vec<Task>,
    pub meetings: usize,
}

fn cost(layout: &Layout, groups: Range<usize>, rows: usize) -> f64 {
    layout.groups[groups].iter().map(|group| group.row_cost * rows as f64 + group.scan_cost).sum()
}

/// About how many threads one tree can keep busy.
pub fn useful_threads(layout: &Layout, rows: usize) -> usize {
    (cost(layout, 0..layout.groups.len(), rows / 16) / (4.0 * LEAST_TASK)) as usize
}

/// The fewest rows for which a node's sums are worth keeping. Sums too large for the cache cost about a cycle for
/// every ten bytes to write out and read back, which is more than a few rows cost to add again.
pub fn fewest_rows_kept(layout: &Layout) -> usize {
    let (bytes, row_cost) = (layout.bytes_a_node(), layout.groups.iter().map(|group| group.row_cost).sum::<f64>());
    if bytes < 256 << 10 { 0 } else { bytes / 10 / row_cost as usize }
}

impl Schedule {
    /// Each job is a node and its number of rows.
    pub fn new(layout: &Layout, partitions: &[Partition], jobs: &[(usize, usize)], threads: usize) -> Self {
        let whole: f64 = jobs.iter().map(|&(_, rows)| cost(layout, 0..layout.groups.len(), rows)).sum();
        let share = whole / threads as f64;
        let grain = if threads == 1 {
            f64::INFINITY
        } else {
            (share / (share / AMPLE_TASK).clamp(1.0, 4.0).floor()).max(LEAST_TASK)
        };

        let mut schedule = Self { tasks: Vec::new(), meetings: 0 };
        for (job, &(node, rows)) in jobs.iter().enumerate() {
            for (panel, groups) in layout.panels.iter().enumerate() {
                let pieces = ((cost(layout, groups.clone(), rows) / grain + 0.7) as usize).max(1);
                let parts = pieces.min(rows / PART_ROWS.start).max(rows.div_ceil(PART_ROWS.end));
                let parts = cut_rows(partitions, node, rows, parts);
                let strips = pieces.div_ceil(parts.len()).min(groups.len());
                for strip in 0..strips {
                    let groups = groups.start + groups.len() * strip / strips
                        ..groups.start + groups.len() * (strip + 1) / strips;
                    let meeting = (parts.len() > 1).then_some((schedule.meetings, parts.len()));
                    schedule.meetings += usize::from(meeting.is_some());
                    for shards in &parts {
                        let (span, of) =
                            if parts.len() > 1 { (shards, partitions.len()) } else { (&groups, layout.groups.len()) };
                        let place = (span.start + span.end) as f32 / (2 * of) as f32;
                        schedule.tasks.push(Task {
                            job,
                            panel,
                            groups: groups.clone(),
                            shards: shards.clone(),
                            meeting,
                            place,
                        });
                    }
                }
            }
        }
        if threads > 1 {
            schedule.tasks.sort_by(|a, b| a.place.total_cmp(&b.place));
        }
        schedule
    }
}

/// At most `parts` runs of shards, with about equally many of a node's rows.
fn cut_rows(partitions: &[Partition], node: usize, rows: usize, parts: usize) -> Vec<Range<usize>> {
    let (mut runs, mut start, mut before) = (Vec::new(), 0, 0);
    for (shard, partition) in partitions.iter().enumerate().take(if parts > 1 { usize::MAX } else { 0 }) {
        let count = partition.count(node);
        if shard > start && runs.len() + 1 < parts && before + count / 2 > rows * (runs.len() + 1) / parts {
            runs.push(std::mem::replace(&mut start, shard)..shard);
        }
        before += count;
    }
    runs.push(start..partitions.len());
    runs
}
