//! The backend that keeps everything in this process's memory and works on its cores.

mod job;
mod partition;
mod pass;
mod schedule;
mod scores;
mod search;
mod splitter;

use std::sync::Mutex;

use scores::Scores;
use splitter::{CpuSplitter, Workspace};

use super::criterion::Criterion;
use super::grow::grow;
use super::{Backend, Grower, Losses, Problem, Tree};
use crate::Result;
use crate::features::{Columns, Layout, RowMajor};
use crate::kernel::buffer::Buffer;
use crate::kernel::gradients::Pair;
use crate::kernel::random::Key;
use crate::kernel::{TILE, Tile};
use crate::threads::{Team, lock};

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
    problem: Problem<'a>,
    team: &'a Team<'a>,
    bins: Bins,
    training: Scores<'a>,
    validation: Option<(Columns, Scores<'a>)>,
    /// Output after output, the training rows' gradients and hessians.
    pairs: Buffer<Tile<Pair>>,
    /// For each output, the sums of their magnitudes.
    magnitudes: Vec<[f64; 2]>,
    /// One for each tree that can be growing at once.
    workspaces: Vec<Mutex<Workspace>>,
}

impl<'a> Cpu<'a> {
    pub fn new(problem: Problem<'a>, team: &'a Team<'a>) -> Result<Self> {
        let Problem { plan, loss, training, validation, .. } = problem;
        let columns = Columns::encode(training.encoders, training.rows, team)?;
        let layout = Layout::new(plan, &columns, team)?;
        let row_major = RowMajor::new(&columns, &layout, team)?;
        let validation = validation.map(|examples| {
            let columns = Columns::encode(examples.encoders, examples.rows, team)?;
            Ok((columns, Scores::new(examples, loss)?))
        });
        let budget = TREE_BUDGET.min(ROUND_BUDGET / loss.outputs().min(team.size()));
        let capacity = (budget / layout.bytes_a_node().max(1)).max(4);
        Ok(Self {
            problem,
            team,
            training: Scores::new(training, loss)?,
            validation: validation.transpose()?,
            pairs: Buffer::zeroed(columns.rows().div_ceil(TILE) * loss.outputs())?,
            magnitudes: Vec::new(),
            workspaces: (0..team.size()).map(|_| Mutex::new(Workspace::new(capacity))).collect(),
            bins: Bins { columns, layout, row_major },
        })
    }

    /// How many of a round's trees are grown side by side, one a thread. The others are shared by all threads.
    fn side_by_side(&self) -> usize {
        let (outputs, threads) = (self.problem.loss.outputs(), self.team.size());
        let left_over = outputs % threads;
        let useful_threads = schedule::useful_threads(&self.bins.layout, self.bins.columns.rows());
        if left_over > 1 && left_over >= useful_threads.min(threads / 2) { outputs } else { outputs - left_over }
    }
}

impl Backend for Cpu<'_> {
    fn grow(&mut self, grower: &Grower, round: Key) -> Result<Vec<Tree>> {
        let (rows, side_by_side) = (self.bins.columns.rows(), self.side_by_side());
        let grow_one = |(output, pairs): (usize, &mut [Tile<Pair>]), team: &Team, workspace: usize| {
            let draw = self.problem.sample.draw(self.magnitudes[output], rows, round, output);
            let criterion = Criterion::new(grower, &draw, self.problem.gradient_unit);
            let workspace = &mut lock(&self.workspaces[workspace]);
            grow(&mut CpuSplitter::new(&self.bins, pairs, draw.chance, workspace, team)?, &criterion, round, output)
        };
        let mut outputs = self.pairs.chunks_mut(rows.div_ceil(TILE)).enumerate();
        let apart = outputs.by_ref().take(side_by_side);
        let mut trees = self.team.try_map(apart, |output, member| grow_one(output, &self.team.alone(), member))?;
        for output in outputs {
            trees.push(grow_one(output, self.team, 0)?);
        }
        Ok(trees)
    }

    fn add(&mut self, trees: &[Tree]) -> Result<Losses> {
        let (pairs, training) = (Some((&mut *self.pairs, self.problem.gradient_unit)), &mut self.training);
        let (training, magnitudes) = training.add(trees, &self.bins.columns, pairs, self.team)?;
        self.magnitudes = magnitudes;
        let validation = self.validation.as_mut().map(|(columns, scores)| scores.add(trees, columns, None, self.team));
        Ok(Losses { training, validation: validation.transpose()?.map(|(loss, _)| loss) })
    }

    fn validation_predictions(&mut self) -> Result<Vec<f64>> {
        self.validation.as_ref().map_or(Ok(Vec::new()), |(_, scores)| scores.predictions(self.team))
    }
}
