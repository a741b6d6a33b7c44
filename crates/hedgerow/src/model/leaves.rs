//! The leaf that each row reaches in each tree.

use super::{Model, Predictor};
use crate::features::Encoder;
use crate::kernel::TILE;
use crate::kernel::buffer::zeros;
use crate::table::{Rows, Table};
use crate::threads::ranges;
use crate::tree::Tree;
use crate::{Error, Result};

impl Model {
    /// The number of trees in all its rounds.
    pub fn tree_count(&self) -> usize {
        self.trees().count()
    }

    /// Row after row, the leaf reached in each tree: its place among that tree's [`nodes`](Self::nodes).
    pub fn apply(&self, table: &Table) -> Result<Vec<u32>> {
        self.predictor().apply(table)
    }
}

impl Predictor<'_> {
    /// See [`Model::apply`].
    pub fn apply(&self, table: &Table) -> Result<Vec<u32>> {
        let (model, rows, team) = (self.model, Rows::all(table.rows()), self.team(table));
        if model.parts.members.as_trees().is_none() {
            return Err(Error::Unsupported("the model has no leaves: its members are not trees".into()));
        }
        let (encoders, walks, width) = (model.encoders(table, &team)?, model.walks(&team)?, model.tree_count());
        let places = team.map(model.trees(), Tree::places_of_leaves)?;
        let mut found = zeros(rows.len(), width)?;
        team.for_each(ranges(rows.len(), TILE).zip(found.chunks_mut(TILE * width.max(1))), |(tile, out)| {
            let mut bins = vec![[0; TILE]; model.features().len()];
            Encoder::encode_all(&encoders, &rows, tile.clone(), bins.as_flattened_mut(), TILE);
            for (at, ((tree, walk), places)) in model.trees().zip(walks.iter().flatten()).zip(&places).enumerate() {
                let leaves = tree.route(walk.as_ref(), tile.len(), |feature| &bins[feature]);
                leaves.for_each(|row, leaf| {
                    out.get_mut(row * width + at).into_iter().for_each(|out| *out = places[leaf])
                });
            }
        })?;
        Ok(found)
    }
}
