//! The lookup tables that a model builds at its first prediction, and that serve any table or row.

use std::sync::OnceLock;

use super::{Members, Model};
use crate::Result;
use crate::features::{Codebook, Encoder};
use crate::linear::Basis;
use crate::table::Table;
use crate::threads::Team;
use crate::tree::{Grove, Tree, Walk};

/// A tree with more leaves than this is walked rather than replayed.
pub const MOST_LEAVES_REPLAYED: usize = 256;

pub enum Prepared {
    Trees(Box<PreparedTrees>),
    Linear(Basis),
    Custom,
}

pub struct PreparedTrees {
    pub codebook: Codebook,
    /// The bins of a sparse row that has no entries.
    pub absent: Vec<u8>,
    /// Round by round, a walk for each tree that is too large to replay.
    pub walks: Vec<Vec<Option<Walk>>>,
    grove: OnceLock<Grove>,
}

impl PreparedTrees {
    /// The model's trees as single rows take them.
    pub fn grove(&self, model: &Model) -> &Grove {
        self.grove.get_or_init(|| {
            let (features, rounds) = model.parts.members.as_trees().unwrap_or_default();
            let trees = rounds.iter().zip(&self.walks).enumerate().flat_map(|(round, (trees, walks))| {
                let first_sum = model.parts.combination.first_sum(round);
                trees.iter().zip(walks).map(move |(tree, walk)| (tree, first_sum + tree.first_output, walk.as_ref()))
            });
            Grove::new(trees, features.len())
        })
    }
}

impl Model {
    pub(super) fn prepare(&self, team: &Team) -> Result<&Prepared> {
        if let Some(prepared) = self.prepared.get() {
            return Ok(prepared);
        }
        let prepared = match &self.parts.members {
            Members::Trees { features, rounds } => {
                let walk = |tree: &Tree| (tree.leaves() > MOST_LEAVES_REPLAYED).then(|| Walk::new(&tree.splits));
                let walks = team.map(rounds, |trees| trees.iter().map(walk).collect())?;
                let codebook = Codebook::new(features);
                let absent = codebook.encode_absent(self.schema());
                Prepared::Trees(Box::new(PreparedTrees { codebook, absent, walks, grove: OnceLock::new() }))
            }
            Members::Linear { terms, .. } => {
                Prepared::Linear(Basis::new(self.schema().fields().len(), terms.iter().cloned()))
            }
            Members::Custom { .. } => Prepared::Custom,
        };
        Ok(self.prepared.get_or_init(|| prepared))
    }

    /// What bins a table for the model's trees, if it has any.
    pub(crate) fn encoders<'a>(&'a self, table: &'a Table, team: &Team) -> Result<Vec<Encoder<'a>>> {
        match self.prepare(team)? {
            Prepared::Trees(trees) => trees.codebook.bind(self.schema(), table),
            _ => Ok(Vec::new()),
        }
    }

    /// The basis of its linear members, if it has any.
    pub(crate) fn basis(&self, team: &Team) -> Result<Option<&Basis>> {
        Ok(if let Prepared::Linear(basis) = self.prepare(team)? { Some(basis) } else { None })
    }

    pub(super) fn walks(&self, team: &Team) -> Result<&[Vec<Option<Walk>>]> {
        Ok(if let Prepared::Trees(trees) = self.prepare(team)? { &trees.walks } else { &[] })
    }
}
