//! Rows' running scores on the card: adds trees to them, and measures the loss there.

use bytemuck::Zeroable;

use super::CardColumns;
use crate::Result;
use crate::features::Columns;
use crate::kernel::buffer::Buffer;
use crate::kernel::cuda::interface::{
    Bits, Evaluate, Examples, Fork, LEAF, LOGISTIC, MULTINOMIAL, Route, SQUARED_ERROR,
};
use crate::kernel::cuda::{Memory, Pointer};
use crate::kernel::gradients::Pair;
use crate::kernel::random::Key;
use crate::kernel::route::{Comparison, Split};
use crate::kernel::{TILE, Tile};
use crate::loss::{Curvature, Link, Loss, Targets};
use crate::table::Rows;
use crate::tree::Tree;
use crate::tree::backend::add_up_tiles;
use crate::tree::cpu::Scores;
use crate::tree::gauge::Reading;

pub struct CardScores<'a> {
    pub columns: CardColumns,
    /// Its scores are only as new as the last [`fetch`](Self::fetch), and cost no memory until then.
    pub on_host: Scores<'a>,
    scores: Memory<f64>,
    judge: Judge,
    /// The tree that is being added.
    forks: Memory<Fork>,
    sets: Memory<Bits>,
    values: Memory<f64>,
}

/// Who works the loss out.
enum Judge {
    Card {
        targets: Memory<f64>,
        weights: Memory<f64>,
        sums: Memory<f64>,
    },
    /// `shards` has no features. It only shares the rows out among threads.
    Host {
        shards: Columns,
        pairs: Buffer<Tile<Pair>>,
    },
}

impl Judge {
    fn new(columns: &CardColumns, targets: &Targets, loss: &Loss) -> Result<Self> {
        let (queue, stride) = (&columns.queue, columns.stride());
        if !loss.is_canonical {
            let shards = Columns::encode(&[], &Rows::all(columns.rows), targets.team)?;
            return Ok(Self::Host { shards, pairs: Buffer::zeroed(stride / TILE * loss.outputs)? });
        }
        let mut copies = queue.zeros(stride * targets.width())?;
        (0..targets.width()).try_for_each(|at| copies.write_at(at * stride, targets.of_output(at)).map(drop))?;
        let weights = targets.weights.map_or_else(|| Ok(queue.memory()), |weights| queue.copy_of(weights))?;
        Ok(Self::Card { targets: copies, weights, sums: queue.memory() })
    }
}

impl<'a> CardScores<'a> {
    /// The scores start at the rows' offsets.
    pub fn new(columns: CardColumns, targets: Targets<'a>, loss: &'a Loss<'a>) -> Result<Self> {
        let (queue, on_host) = (columns.queue.clone(), Scores::new(targets, loss)?);
        let scores = match targets.offsets {
            Some(_) => queue.copy_of(on_host.tiles.as_flattened())?,
            None => queue.zeros(columns.stride() * loss.outputs)?,
        };
        let judge = Judge::new(&columns, &targets, loss)?;
        Ok(Self {
            columns,
            on_host,
            scores,
            judge,
            forks: queue.memory(),
            sets: queue.memory(),
            values: queue.memory(),
        })
    }

    pub fn fetch(&mut self) -> Result<&mut Scores<'a>> {
        self.scores.read_into(self.on_host.tiles.as_flattened_mut())?;
        Ok(&mut self.on_host)
    }

    pub fn copy_to(&self, scores: &mut Memory<f64>) -> Result<Pointer<f64>> {
        scores.copy_from(&self.scores, self.on_host.tiles.len() * TILE)
    }

    /// `None` unless the card knows the loss.
    pub fn examples(&self) -> Option<Examples> {
        let (Judge::Card { targets, weights, .. }, loss) = (&self.judge, self.on_host.loss) else { return None };
        Some(Examples {
            scores: self.scores.pointer(),
            targets: targets.pointer(),
            weights: weights.pointer(),
            stride: self.columns.stride() as u64,
            rows: self.columns.rows as u32,
            outputs: loss.outputs as u32,
            target_count: self.on_host.targets.width() as u32,
            loss: match loss.link {
                Link::Identity => SQUARED_ERROR,
                Link::Softmax => MULTINOMIAL,
                _ => LOGISTIC,
            },
            is_flat: (loss.curvature == Curvature::Flat).into(),
        })
    }

    pub fn add(&mut self, trees: &[Tree]) -> Result<()> {
        trees.iter().try_for_each(|tree| self.route(tree, Some(self.scores.pointer()), Pointer::NULL, None))
    }

    /// Adds a tree to any scores that are given. Unless `reached` is null, it is given the leaves of the rows that are drawn.
    pub fn route(
        &mut self,
        tree: &Tree,
        scores: Option<Pointer<f64>>,
        reached: Pointer<u32>,
        draw: Option<(f32, Key)>,
    ) -> Result<()> {
        let (forks, (chance, Key(key))) = (forks(&tree.splits), draw.unwrap_or((1.0, Key(0))));
        if forks.iter().any(|fork| fork.has_set != 0) {
            let sets = tree.splits.iter().map(|split| bytemuck::cast(split.rule.right_bins().0));
            self.sets.write(&sets.collect::<Vec<Bits>>())?;
        }
        let kernel = Route {
            columns: self.columns.of(0),
            forks: self.forks.write(&forks)?,
            sets: self.sets.pointer(),
            values: self.values.write(&tree.values)?,
            scores: scores.map_or(Pointer::NULL, |scores| scores.skip(tree.first_output * TILE)),
            reached,
            stride: self.columns.stride() as u64,
            key,
            chance,
            leaves: tree.leaves() as u32,
            width: scores.map_or(0, |_| tree.width() as u32),
            outputs: self.on_host.loss.outputs as u32,
        };
        self.columns.queue.launch(self.columns.stride() / TILE, kernel)
    }

    /// Returns the mean loss. Given the outputs' pairs and their units, it also writes the pairs and returns their magnitudes.
    pub fn evaluate(&mut self, wanted: Option<(&mut Memory<Pair>, [f64; 2])>) -> Result<Reading> {
        let (examples, tiles) = (self.examples(), self.columns.stride() / TILE);
        match &mut self.judge {
            Judge::Card { sums, .. } => {
                let sums_a_tile = if wanted.is_some() { 1 + 2 * self.on_host.loss.outputs } else { 1 };
                let (pairs, units) =
                    wanted.map_or((Pointer::NULL, [1.0; 2]), |(pairs, units)| (pairs.pointer(), units));
                let examples = examples.expect("the card is the judge");
                self.columns
                    .queue
                    .launch(tiles, Evaluate { examples, pairs, sums: sums.room(tiles * sums_a_tile)?, units })?;
                Ok(add_up_tiles(sums.read(tiles * sums_a_tile)?.chunks(sums_a_tile), self.columns.rows))
            }
            Judge::Host { shards, pairs } => {
                self.scores.read_into(self.on_host.tiles.as_flattened_mut())?;
                let reading =
                    self.on_host.add(&[], shards, wanted.as_ref().map(|&(_, units)| (&mut pairs[..], units)))?;
                wanted.map(|(on_card, _)| on_card.write(pairs.as_flattened())).transpose()?;
                Ok(reading)
            }
        }
    }
}

/// A tree's splits, linked from the first down.
fn forks(splits: &[Split]) -> Vec<Fork> {
    let mut forks = vec![Fork::zeroed(); splits.len()];
    // Going back in time: where each leaf's rows go next.
    let mut next: Vec<u32> = (0..=splits.len() as u32).map(|leaf| LEAF | leaf).collect();
    for (at, Split { leaf, feature, rule }) in splits.iter().enumerate().rev() {
        let (shift, last_left, has_set) = match rule.comparison() {
            Comparison::Shifted { shift, last_left } => (shift, last_left, 0),
            Comparison::Among(_) => (0, 0, 1),
        };
        let children = [std::mem::replace(&mut next[*leaf as usize], at as u32), next[at + 1]];
        forks[at] = Fork { feature: *feature, shift, last_left, has_set, children };
    }
    forks
}
