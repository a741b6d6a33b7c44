//! The backend that works on this process's cores. Its bins may be on disk, and other processes may have more rows.

mod job;
mod partition;
mod pass;
mod schedule;
mod scores;
mod search;
mod splitter;
mod stages;
mod trial;

use std::slice::from_ref;
use std::sync::Mutex;

use scores::{Scores, with_router};
use splitter::{CpuSplitter, Workspace};
use trial::Trial;

use super::criterion::Criterion;
use super::gauge::Gauge;
use super::grow::grow;
use super::{Backend, Grower, Losses, Problem, RowSample, Tree, blend};
use crate::Result;
use crate::features::{Columns, Layout, RowMajor};
use crate::kernel::buffer::Buffer;
use crate::kernel::gradients::Pair;
use crate::kernel::random::Key;
use crate::kernel::scratch::Storage;
use crate::kernel::{TILE, Tile};
use crate::loss::Targets;
use crate::threads::{Team, lock, ranges};

/// The most bytes of sums that one tree keeps, and that all the trees growing side by side keep.
const TREE_BUDGET: usize = 256 << 20;
const ROUND_BUDGET: usize = 1 << 30;

/// The training rows' bins.
pub struct Bins {
    columns: Columns,
    layout: Layout,
    row_major: RowMajor,
}

pub struct Cpu<'a> {
    sample: RowSample,
    team: &'a Team<'a>,
    bins: Bins,
    training: Scores<'a>,
    validation: Option<(Columns, Scores<'a>)>,
    trial: Trial,
    /// Output after output, the training rows' gradients and hessians.
    pairs: Buffer<Tile<Pair>>,
    gauge: Gauge,
    /// One for each tree that can be growing at once.
    workspaces: Vec<Mutex<Workspace>>,
}

impl<'a> Cpu<'a> {
    pub fn new(problem: Problem<'a>) -> Result<Self> {
        let Problem { plan, loss, sample, training: (columns, targets), validation } = problem;
        let (team, training) = (targets.team, Scores::new(targets, loss)?);
        let layout = Layout::new(plan, &columns, targets.peers(), team)?;
        let row_major = RowMajor::new(&columns, &layout, team)?;
        let validation =
            validation.map(|(columns, targets)| Scores::new(targets, loss).map(|scores| (columns, scores)));
        let growing = if targets.peers().is_alone() { loss.outputs.min(team.size()) } else { 1 };
        let budget = if let Storage::Disk(bytes) = columns.storage { bytes } else { ROUND_BUDGET };
        let budget = TREE_BUDGET.min(budget / growing);
        let capacity = (budget / layout.bytes_a_node().max(1)).max(4);
        Ok(Self {
            sample,
            team,
            trial: Trial::new(&training)?,
            training,
            validation: validation.transpose()?,
            pairs: Buffer::zeroed(columns.rows().div_ceil(TILE).max(1) * loss.outputs)?,
            gauge: Gauge::new(targets.total()),
            workspaces: (0..team.size()).map(|_| Mutex::new(Workspace::new(capacity))).collect(),
            bins: Bins { columns, layout, row_major },
        })
    }

    /// How many of a round's trees are grown side by side, one a thread. The others are shared by all threads.
    fn side_by_side(&self, trees: usize) -> usize {
        if !self.training.targets.peers().is_alone() {
            return 0;
        }
        let (threads, left_over) = (self.team.size(), trees % self.team.size());
        let useful_threads = schedule::useful_threads(&self.bins.layout, self.bins.columns.rows());
        if left_over > 1 && left_over >= useful_threads.min(threads / 2) { trees } else { trees - left_over }
    }
}

impl Backend for Cpu<'_> {
    fn grow(&mut self, grower: &Grower, round: Key) -> Result<Vec<Tree>> {
        self.trial.chance = self.sample.uniform(round);
        if grower.vector_leaves {
            let factors = blend::factors(&self.gauge.magnitudes, grower, round.child(2));
            self.gauge.magnitudes = vec![blend::blend(&mut self.pairs, &factors, &self.training.targets)?];
        }
        let (targets, side_by_side) = (self.training.targets, self.side_by_side(self.gauge.magnitudes.len()));
        let grow_one = |(output, pairs): (usize, &mut [Tile<Pair>]), team: &Team, workspace: usize| {
            let draw = self.sample.draw(self.gauge.magnitudes[output], targets.total(), round, output);
            let criterion = Criterion::new(grower, &draw, self.gauge.units);
            let workspace = &mut lock(&self.workspaces[workspace]);
            let splitter =
                &mut CpuSplitter::new(&self.bins, pairs, draw.chance, workspace, Targets { team, ..targets })?;
            grow(splitter, &criterion, round, output)
        };
        let tiles = self.pairs.len() / self.training.loss.outputs;
        let mut outputs = self.pairs.chunks_mut(tiles).take(self.gauge.magnitudes.len()).enumerate();
        let apart = outputs.by_ref().take(side_by_side);
        let mut trees = self.team.try_map(apart, |output, member| grow_one(output, &self.team.alone(), member))?;
        for output in outputs {
            trees.push(grow_one(output, self.team, 0)?);
        }
        Ok(trees)
    }

    fn add(&mut self, trees: &[Tree]) -> Result<Losses> {
        let mut unadded = trees;
        let training = self.gauge.measure(|units| {
            self.training.add(std::mem::take(&mut unadded), &self.bins.columns, Some((&mut self.pairs, units)))
        })?;
        let validation = self.validation.as_mut().map(|(columns, scores)| scores.add(trees, columns, None));
        Ok(Losses { training, validation: validation.transpose()?.map(|(loss, _)| loss) })
    }

    fn loss_with(&mut self, trees: &[Tree]) -> Result<f64> {
        self.trial.load(&self.training, trees, &self.bins.columns)?.loss(&self.training)
    }

    fn leaf_rows(&mut self, tree: &Tree) -> Result<Vec<u32>> {
        let columns = &self.bins.columns;
        let shards = self.team.try_map(0..columns.shards(), |shard, _| {
            let (mut counts, tiles) = (vec![0; tree.leaves()], ranges(columns.shard(shard).len(), TILE).enumerate());
            with_router(from_ref(tree), columns, shard, |router| {
                tiles.for_each(|(tile, rows)| router.route(tile, |_, leaves| leaves.count(rows.len(), &mut counts)))
            })?;
            Ok(counts)
        })?;
        self.training.targets.peers().add_up(tree.leaves(), shards)
    }

    fn leaf_sums(&mut self, tree: &Tree) -> Result<Vec<[f64; 2]>> {
        self.trial.load(&self.training, from_ref(tree), &self.bins.columns)?.leaf_sums(&self.training, tree)
    }

    fn leaf_quantiles(&mut self, tree: &Tree, levels: &[f64]) -> Result<Vec<f64>> {
        self.trial.load(&self.training, from_ref(tree), &self.bins.columns)?.leaf_quantiles(
            &self.training,
            tree,
            levels,
        )
    }

    fn predictions(&mut self) -> Result<Vec<f64>> {
        self.validation.as_ref().map_or(&self.training, |(_, scores)| scores).predictions()
    }
}
