//! Many trees, laid out for one row at a time.

use super::{Tree, Walk};
use crate::kernel::TILE;
use crate::kernel::abreast::Abreast;

pub struct Grove {
    routing: Routing,
    stands: Vec<Stand>,
    /// Tree after tree, and leaf after leaf within each.
    values: Vec<f64>,
}

enum Routing {
    Abreast(Abreast),
    Walks(Vec<Walk>),
}

/// Where a tree's values are, and which sums they add to.
struct Stand {
    first_value: usize,
    first_sum: u32,
    width: u32,
}

/// Room for one row's way through a grove.
#[derive(Default)]
pub struct Trail {
    marks: Vec<u64>,
    leaves: Vec<u32>,
}

impl Grove {
    /// From this many values, a leaf is padded to whole vectors.
    pub const WIDE: usize = 5;

    /// How far apart the leaves' values are, if each has so many.
    pub fn pitch(width: usize) -> usize {
        if width < Self::WIDE { width } else { width.next_multiple_of(8) }
    }

    /// Each tree comes with the first sum that it adds to, and with its walk if it has one already.
    pub fn new<'a>(trees: impl Iterator<Item = (&'a Tree, usize, Option<&'a Walk>)> + Clone, features: usize) -> Self {
        let (mut stands, mut values) = (Vec::new(), Vec::new());
        for (tree, first_sum, _) in trees.clone() {
            stands.push(Stand { first_value: values.len(), first_sum: first_sum as u32, width: tree.width() as u32 });
            for leaf in 0..tree.leaves() {
                let padded = tree.values[leaf..].iter().step_by(tree.leaves()).chain(std::iter::repeat(&0.0));
                values.extend(padded.take(Self::pitch(tree.width())));
            }
        }
        let splits: Vec<_> = trees.clone().map(|(tree, ..)| &tree.splits[..]).collect();
        let walks = trees.map(|(tree, _, walk)| walk.cloned().unwrap_or_else(|| Walk::new(&tree.splits)));
        let routing = Abreast::new(&splits, features).map_or_else(|| Routing::Walks(walks.collect()), Routing::Abreast);
        Self { routing, stands, values }
    }

    /// One tree's values, leaf after leaf, and those of later trees.
    pub fn values_of(&self, tree: usize) -> &[f64] {
        &self.values[self.stands[tree].first_value..]
    }

    /// Adds the trees to a row's sums, in order.
    pub fn add(&self, bins: &[u8], sums: &mut [f64], Trail { marks, leaves }: &mut Trail) {
        match &self.routing {
            Routing::Abreast(abreast) => abreast.leaves(bins, marks, leaves),
            Routing::Walks(walks) => {
                leaves.clear();
                for walks in walks.chunks(TILE) {
                    leaves.extend(Walk::together(walks, bins));
                }
            }
        }
        let reached = self.stands.iter().zip(leaves.iter().map(|&leaf| leaf as usize));
        // A lone sum stays in a register.
        if let [sum] = sums {
            *sum = reached.fold(*sum, |sum, (stand, leaf)| sum + self.values[stand.first_value + leaf]);
            return;
        }
        for (&Stand { first_value, first_sum, width }, leaf) in reached {
            match (first_sum as usize, width as usize) {
                (at, 1) => sums[at] += self.values[first_value + leaf],
                (at, width) => {
                    let values = &self.values[first_value + leaf * Self::pitch(width)..][..width];
                    sums[at..].iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
                }
            }
        }
    }
}
