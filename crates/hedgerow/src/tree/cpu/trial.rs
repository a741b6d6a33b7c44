//! Answers "what if these trees were added", and leaves the scores as they are.

use std::ops::Range;

use super::scores::{Scores, with_router};
use crate::Result;
use crate::features::Columns;
use crate::kernel::buffer::Buffer;
use crate::kernel::random::Key;
use crate::kernel::sum::GroupSums;
use crate::kernel::{TILE, Tile, vectorized};
use crate::loss::{Parts, Wanted};
use crate::tree::Tree;

/// The rows' scores with some trees added, and their leaves in the last. Its pages cost nothing until they are used.
pub struct Trial {
    scores: Buffer<Tile>,
    leaves: Buffer<Tile<u32>>,
    /// The round's draw. A row that it left out is put one past the last leaf.
    pub chance: Option<(f32, Key)>,
}

impl Trial {
    pub fn new(scores: &Scores) -> Result<Self> {
        let tiles = scores.tiles.len();
        Ok(Self { scores: Buffer::zeroed(tiles)?, leaves: Buffer::zeroed(tiles / scores.loss.outputs)?, chance: None })
    }

    pub fn load(&mut self, from: &Scores, trees: &[Tree], columns: &Columns) -> Result<&Self> {
        let (outputs, shard_tiles, chance) = (from.loss.outputs, columns.shard_rows() / TILE, self.chance);
        let shards = self.scores.chunks_mut(shard_tiles * outputs).zip(self.leaves.chunks_mut(shard_tiles));
        from.targets.team.try_map(shards.enumerate(), |(shard, (scores, leaves)), _| {
            with_router(trees, columns, shard, |router| {
                for (tile, (scores, leaves)) in scores.chunks_mut(outputs).zip(leaves).enumerate() {
                    scores.copy_from_slice(&from.tiles[(shard * shard_tiles + tile) * outputs..][..outputs]);
                    router.add(tile, scores, |found| found.for_each(|row, leaf| leaves[row] = leaf as u32));
                    if let Some(((chance, key), tree)) = chance.zip(trees.last()) {
                        let (numbers, outside) =
                            (from.targets.numbers((shard * shard_tiles + tile) * TILE), tree.leaves() as u32);
                        vectorized!(_ => for (leaf, number) in leaves.iter_mut().zip(numbers) {
                            *leaf = if key.uniform(number) < chance { *leaf } else { outside };
                        })
                    }
                }
            })
        })?;
        Ok(self)
    }

    pub fn loss(&self, &Scores { targets, loss, .. }: &Scores) -> Result<f64> {
        loss.mean(&targets, &self.scores)
    }

    pub fn leaf_sums(&self, &Scores { targets, loss, .. }: &Scores, tree: &Tree) -> Result<Vec<[f64; 2]>> {
        let (outputs, count) = (tree.first_output..tree.first_output + tree.width(), tree.leaves());
        let add = |sums: &mut Vec<[GroupSums; 2]>, rows: Range<usize>, (_, gradients, hessians): Parts| {
            let leaves = &self.leaves[rows.start / TILE][..rows.len()];
            for ([of_gradients, of_hessians], output) in sums.iter_mut().zip(outputs.clone()) {
                of_gradients.add_tile(leaves, &gradients[output]);
                of_hessians.add_tile(leaves, &hessians[output]);
            }
        };
        let finish = |sums: Vec<[GroupSums; 2]>| {
            let pairs =
                sums.into_iter().flat_map(|[first, second]| first.into_sums().zip(second.into_sums()).take(count));
            pairs.flat_map(<[_; 2]>::from).collect()
        };
        let zeros = (2 * outputs.len() * count, vec![[(); 2].map(|()| GroupSums::new(count + 1)); outputs.len()]);
        Ok(loss.sums((&targets, &self.scores, Wanted::Slopes), zeros, add, finish)?.as_chunks().0.to_vec())
    }

    pub fn leaf_quantiles(
        &self,
        &Scores { targets, loss, .. }: &Scores,
        tree: &Tree,
        levels: &[f64],
    ) -> Result<Vec<f64>> {
        let (scores, leaves, mut found) = (&self.scores[..], self.leaves.as_flattened(), Vec::new());
        for output in tree.first_output..tree.first_output + tree.width() {
            let (values, last) = (targets.of_output(output), tree.leaves() - 1);
            let residual = |row: usize| values[row] - scores[row / TILE * loss.outputs + output][row % TILE];

            let quantiles = targets.quantiles(
                &vec![levels[output]; tree.leaves()],
                #[inline(always)]
                |row| {
                    let leaf = leaves[row] as usize;
                    (leaf.min(last), residual(row), if leaf <= last { targets.weight(row) } else { 0.0 })
                },
            );
            found.extend(quantiles?);
        }
        Ok(found)
    }
}
