//! The backend that keeps bins, scores and gradients on an NVIDIA card. It gives the CPU's trees, bit for bit.
//!
//! The card knows squared error and log loss. For any other, and for searches along a step, the scores are fetched and the
//! CPU's code reads them.

mod columns;
mod scores;
mod splitter;
mod workspace;

use std::slice::from_ref;

pub use columns::CardColumns;
use scores::CardScores;
use splitter::CudaSplitter;
use workspace::Workspace;

use super::cpu::Trial;
use super::criterion::Criterion;
use super::gauge::Gauge;
use super::grow::grow;
use super::{Backend, Grower, Losses, Problem, RowSample, Tree, blend};
use crate::Result;
use crate::kernel::TILE;
use crate::kernel::cuda::interface::{Blend, CountLeaves, Differentiate, SumLeaves, SumParts, WARP, WINDOW};
use crate::kernel::cuda::{Memory, Queue};
use crate::kernel::gradients::Pair;
use crate::kernel::random::Key;
use crate::loss::part_rows;

pub struct Cuda<'a> {
    sample: RowSample,
    queue: Queue,
    training: CardScores<'a>,
    validation: Option<CardScores<'a>>,
    /// Output after output, the training rows' gradients and hessians.
    pairs: Memory<Pair>,
    gauge: Gauge,
    workspace: Workspace,
    /// It holds the round's draw, and a trial that the CPU is to read.
    trial: Trial,
    /// The rows' scores with some trees added, and their leaves in the last.
    tried: (Memory<f64>, Memory<u32>),
    slopes: Memory<[f64; 2]>,
    sums: Memory<[f64; 2]>,
    counts: Memory<u32>,
}

impl<'a> Cuda<'a> {
    pub fn new(problem: Problem<'a, CardColumns>) -> Result<Self> {
        let Problem { plan, loss, sample, training: (columns, targets), validation } = problem;
        let queue = columns.queue.clone();
        let (pairs, workspace) = (queue.zeros(columns.stride() * loss.outputs)?, Workspace::new(plan, &columns)?);
        let training = CardScores::new(columns, targets, loss)?;
        Ok(Self {
            sample,
            trial: Trial::new(&training.on_host)?,
            training,
            validation: validation.map(|(columns, targets)| CardScores::new(columns, targets, loss)).transpose()?,
            pairs,
            gauge: Gauge::new(targets.rows()),
            workspace,
            tried: (queue.memory(), queue.memory()),
            slopes: queue.memory(),
            sums: queue.memory(),
            counts: queue.memory(),
            queue,
        })
    }

    /// Blends all outputs' pairs into the first's, and returns the sums of their magnitudes.
    fn blend(&mut self, factors: &[[f64; 2]]) -> Result<[f64; 2]> {
        let stride = self.training.columns.stride();
        let kernel = Blend {
            pairs: self.pairs.pointer(),
            factors: self.slopes.write(factors)?,
            sums: self.sums.room(stride / TILE)?,
            stride: stride as u64,
            outputs: factors.len() as u32,
        };
        self.queue.launch(stride / TILE, kernel)?;
        Ok(blend::add_up(self.sums.read(stride / TILE)?.into_iter()))
    }

    fn try_out(&mut self, trees: &[Tree]) -> Result<()> {
        let (scores, leaves) = &mut self.tried;
        let (scores, leaves) = (self.training.copy_to(scores)?, leaves.room(self.training.columns.stride())?);
        trees.iter().try_for_each(|tree| self.training.route(tree, Some(scores), leaves, self.trial.chance))
    }

    fn try_out_for_host(&mut self, trees: &[Tree]) -> Result<()> {
        self.try_out(trees)?;
        self.tried.0.read_into(self.trial.scores.as_flattened_mut())?;
        self.tried.1.read_into(self.trial.leaves.as_flattened_mut())
    }
}

impl Backend for Cuda<'_> {
    fn grow(&mut self, grower: &Grower, round: Key) -> Result<Vec<Tree>> {
        self.trial.chance = self.sample.uniform(round);
        if grower.vector_leaves {
            self.gauge.magnitudes =
                vec![self.blend(&blend::factors(&self.gauge.magnitudes, grower, round.child(2)))?];
        }
        self.workspace.prepare(grower)?;
        let (columns, team) = (&self.training.columns, self.training.on_host.targets.team);
        let grow_one = |(output, &magnitudes)| {
            let draw = self.sample.draw(magnitudes, columns.rows, round, output);
            let pairs = self.pairs.pointer().skip(output * columns.stride());
            let splitter = &mut CudaSplitter::new(columns, pairs, &draw, &mut self.workspace, team);
            grow(splitter, &Criterion::new(grower, &draw, self.gauge.units), round, output)
        };
        self.gauge.magnitudes.iter().enumerate().map(grow_one).collect()
    }

    fn add(&mut self, trees: &[Tree]) -> Result<Losses> {
        self.training.add(trees)?;
        let training = self.gauge.measure(|units| self.training.evaluate(Some((&mut self.pairs, units))))?;
        let validation = self.validation.as_mut().map(|scores| scores.add(trees).and_then(|()| scores.evaluate(None)));
        Ok(Losses { training, validation: validation.transpose()?.map(|(loss, _)| loss) })
    }

    fn loss_with(&mut self, trees: &[Tree]) -> Result<f64> {
        self.try_out_for_host(trees)?;
        self.trial.loss(&self.training.on_host)
    }

    fn leaf_rows(&mut self, tree: &Tree) -> Result<Vec<u32>> {
        let (rows, leaves) = (self.training.columns.rows, tree.leaves());
        let reached = self.tried.1.room(self.training.columns.stride())?;
        self.training.route(tree, None, reached, None)?;
        let (counts, parts) =
            (self.counts.zeroed(leaves)?, rows.div_ceil(16 * TILE).min(8 * self.queue.card.multiprocessors));
        let kernel = CountLeaves { reached, counts, rows: rows as u32, leaves: leaves as u32, parts: parts as u32 };
        self.queue.launch(parts * leaves.div_ceil(WINDOW as usize), kernel)?;
        self.counts.read(leaves)
    }

    fn leaf_sums(&mut self, tree: &Tree) -> Result<Vec<[f64; 2]>> {
        let Some(mut examples) = self.training.examples() else {
            self.try_out_for_host(from_ref(tree))?;
            return self.trial.leaf_sums(&self.training.on_host, tree);
        };
        self.try_out(from_ref(tree))?;
        examples.scores = self.tried.0.pointer();
        let (stride, width, first_output) =
            (self.training.columns.stride(), tree.width() as u32, tree.first_output as u32);
        let slopes = self.slopes.room(stride * tree.width())?;
        self.queue.launch(stride / TILE, Differentiate { examples, slopes, first_output, width })?;

        // The rows that were not drawn make one more leaf.
        let (rows, leaves) = (examples.rows, tree.leaves() + 1);
        let count = leaves * tree.width();
        let (part_rows, reached) = (part_rows(2 * count), self.tried.1.pointer());
        let parts = (rows as usize).div_ceil(part_rows);
        let sums = self.sums.zeroed(parts * count)?;
        let by_part =
            SumLeaves { slopes, reached, sums, part_rows: part_rows as u64, rows, width, leaves: leaves as u32 };
        self.queue.launch((parts * tree.width()).div_ceil(WARP as usize), by_part)?;
        let in_all = SumParts { sums, count: count as u64, parts: parts as u32 };
        self.queue.launch(count.div_ceil(WARP as usize), in_all)?;
        Ok(self.sums.read(count)?.chunks(leaves).flat_map(|sums| &sums[..tree.leaves()]).copied().collect())
    }

    fn leaf_quantiles(&mut self, tree: &Tree, levels: &[f64]) -> Result<Vec<f64>> {
        self.try_out_for_host(from_ref(tree))?;
        self.trial.leaf_quantiles(&self.training.on_host, tree, levels)
    }

    fn predictions(&mut self) -> Result<Vec<f64>> {
        self.validation.as_mut().unwrap_or(&mut self.training).fetch()?.predictions()
    }
}
