//! Answers "what if these trees were added", and leaves the scores as they are.

use super::scores::{Scores, with_router};
use crate::Result;
use crate::features::Columns;
use crate::kernel::buffer::Buffer;
use crate::kernel::random::Key;
use crate::kernel::select::quantiles;
use crate::kernel::{TILE, Tile, vectorized};
use crate::loss::Wanted;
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
        from.targets.team.for_each(shards.enumerate(), |(shard, (scores, leaves))| {
            with_router(trees, columns, shard, |router| {
                for (tile, (scores, leaves)) in scores.chunks_mut(outputs).zip(leaves).enumerate() {
                    scores.copy_from_slice(&from.tiles[(shard * shard_tiles + tile) * outputs..][..outputs]);
                    router.add(tile, scores, |found| found.for_each(|row, leaf| leaves[row] = leaf as u32));
                    if let Some(((chance, key), tree)) = chance.zip(trees.last()) {
                        let (first_row, outside) = (((shard * shard_tiles + tile) * TILE) as u32, tree.leaves() as u32);
                        vectorized!(_ => for (leaf, row) in leaves.iter_mut().zip(first_row..) {
                            *leaf = if key.uniform(row) < chance { *leaf } else { outside };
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
        let at = (&targets, &self.scores[..], Wanted::Slopes);
        let totals =
            loss.totals(at, 2 * tree.width() * (tree.leaves() + 1), |totals, rows, (_, gradients, hessians)| {
                let leaves = &self.leaves[rows.start / TILE][..rows.len()];
                for (output, sums) in
                    (tree.first_output..).zip(totals.as_chunks_mut::<2>().0.chunks_mut(tree.leaves() + 1))
                {
                    for ((&leaf, gradient), hessian) in leaves.iter().zip(&gradients[output]).zip(&hessians[output]) {
                        let sums = &mut sums[leaf as usize];
                        *sums = [sums[0] + gradient, sums[1] + hessian];
                    }
                }
            })?;
        Ok(totals.as_chunks().0.chunks(tree.leaves() + 1).flat_map(|sums| &sums[..tree.leaves()]).copied().collect())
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

            let quantiles = quantiles(
                targets.rows(),
                tree.leaves(),
                levels[output],
                #[inline(always)]
                |row| {
                    let leaf = leaves[row] as usize;
                    (leaf.min(last), residual(row), if leaf <= last { targets.weight(row) } else { 0.0 })
                },
                targets.team,
            );
            found.extend(quantiles?);
        }
        Ok(found)
    }
}
