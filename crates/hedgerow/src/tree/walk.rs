//! Takes rows from the root to their leaves, a step at a time. Replaying costs by the leaf, so large trees walk.

use std::sync::Arc;

use foldhash::HashMap;

use crate::kernel::route::{Split, replay};
use crate::kernel::rule::{BinSet, Comparison, Rule};
use crate::kernel::{TILE, Tile};
use crate::threads::ranges;

/// Marks a leaf's number, where a fork has its children.
const LEAF: u32 = 1 << 31;

/// Walkers take this many steps between checks for those that have arrived.
const STRIDE: usize = 4;

/// So many levels at the top of a tree have few enough splits that a tile replays them sooner than it walks them.
const CROWN_LEVELS: usize = 6;

#[derive(Clone, Copy)]
struct Node<T> {
    /// The left child's place. The right one follows it.
    children: u32,
    test: T,
}

/// As small as it can be, since a large forest is bound by memory.
#[derive(Clone, Copy, Default)]
struct Threshold {
    feature: u16,
    shift: u8,
    last_left: u8,
}

#[derive(Clone, Copy, Default)]
struct Membership {
    feature: u32,
    /// Its position among the sets.
    goes_right: u32,
}

#[derive(Clone)]
enum Nodes {
    Thresholds(Arc<[Node<Threshold>]>),
    /// With the different rules as sets, so that one lookup serves thresholds and levels alike.
    Sets(Arc<[Node<Membership>]>, Arc<[BinSet]>),
}

/// A tree whose nodes point at their children. A clone shares them.
#[derive(Clone)]
pub struct Walk {
    nodes: Nodes,
    depth: usize,
    /// The top levels as a tree, and the place of each of its leaves.
    crown: Arc<(Vec<Split>, Vec<u32>)>,
}

/// The root comes first, and then each split's two children. `None` if some split has no such test.
fn nodes<'a, T: Copy + Default>(
    splits: &'a [Split],
    mut test: impl FnMut(&'a Split) -> Option<T>,
) -> Option<Arc<[Node<T>]>> {
    let leaf = |number: u32| Node { children: LEAF | number, test: T::default() };
    let (mut nodes, mut places) = (vec![leaf(0)], vec![0]);
    for (split, new_leaf) in splits.iter().zip(1..) {
        let left = nodes.len();
        nodes[std::mem::replace(&mut places[split.leaf as usize], left)] =
            Node { children: left as u32, test: test(split)? };
        nodes.extend([leaf(split.leaf), leaf(new_leaf)]);
        places.push(left + 1);
    }
    Some(nodes.into())
}

impl<T> Node<T> {
    /// A walker at a leaf stays there.
    #[inline(always)]
    fn next(&self, place: u32, goes_right: bool) -> u32 {
        std::hint::select_unpredictable(self.children < LEAF, self.children + u32::from(goes_right), place)
    }
}

impl Walk {
    pub fn new(splits: &[Split]) -> Self {
        let threshold = |split: &Split| {
            let Comparison::Shifted { shift, last_left } = split.rule.comparison() else { return None };
            Some(Threshold { feature: split.feature.try_into().ok()?, shift, last_left })
        };
        let nodes = nodes(splits, threshold).map(Nodes::Thresholds).unwrap_or_else(|| {
            let (mut known, mut sets) = (HashMap::<&Rule, u32>::default(), Vec::new());
            let nodes = nodes(splits, |Split { feature, rule, .. }| {
                let goes_right = *known.entry(rule).or_insert_with(|| {
                    sets.push(rule.right_bins());
                    sets.len() as u32 - 1
                });
                Some(Membership { feature: *feature, goes_right })
            });
            Nodes::Sets(nodes.unwrap_or_default(), sets.into())
        });
        // For each leaf: its depth and, if it is in the crown, its number there.
        let (mut leaves, mut crown, mut places) = (vec![(0, 0)], Vec::new(), vec![0]);
        for (split, left) in splits.iter().zip((1..).step_by(2)) {
            let (depth, leaf) = leaves[split.leaf as usize];
            leaves[split.leaf as usize].0 += 1;
            leaves.push((depth + 1, places.len() as u32));
            if depth < CROWN_LEVELS {
                crown.push(Split { leaf, ..split.clone() });
                places[leaf as usize] = left;
                places.push(left + 1);
            }
        }
        Self {
            nodes,
            depth: leaves.into_iter().map(|(depth, _)| depth).fold(0, usize::max),
            crown: (crown, places).into(),
        }
    }

    #[inline(always)]
    fn step(&self, place: u32, bin: impl Fn(usize) -> u8) -> u32 {
        match &self.nodes {
            Nodes::Thresholds(nodes) => {
                let node @ Node { test, .. } = &nodes[place as usize];
                node.next(place, bin(test.feature.into()).wrapping_sub(test.shift) > test.last_left)
            }
            Nodes::Sets(nodes, sets) => {
                let node @ Node { test, .. } = &nodes[place as usize];
                node.next(place, sets[test.goes_right as usize].contains(bin(test.feature as usize)))
            }
        }
    }

    #[inline(always)]
    fn children(&self, place: u32) -> u32 {
        match &self.nodes {
            Nodes::Thresholds(nodes) => nodes[place as usize].children,
            Nodes::Sets(nodes, _) => nodes[place as usize].children,
        }
    }

    /// The leaves of the first so many rows of a tile, given `bin(row, feature)`.
    #[inline(never)]
    pub fn leaves(&self, rows: usize, bin: impl Fn(usize, usize) -> u8) -> Tile<u32> {
        descend([0; TILE], rows.min(TILE), self.depth, |_| self, bin)
    }

    /// The same, given each feature's bins for the tile.
    #[inline(never)]
    pub fn leaves_of_tile<'a>(&self, rows: usize, bins: impl Fn(usize) -> &'a Tile<u8> + Copy) -> Tile<u32> {
        let ((crown, starts), mut places) = (&*self.crown, [0; TILE]);
        replay(crown, |_, split| bins(split.feature as usize)).for_each(|row, leaf| places[row] = starts[leaf]);
        let depth = self.depth.saturating_sub(CROWN_LEVELS).max(1);
        descend(places, rows.min(TILE), depth, |_| self, move |row, feature| bins(feature)[row])
    }

    /// The leaves of one row in up to a tile of trees.
    #[inline]
    pub fn together(trees: &[Self], bins: &[u8]) -> Tile<u32> {
        let depth = trees.iter().map(|tree| tree.depth).fold(0, usize::max);
        descend([0; TILE], trees.len(), depth, |walker| &trees[walker], |_, feature| bins[feature])
    }
}

/// All the walkers that are still on their way take one step before any takes the next, so that their loads overlap.
#[inline(always)]
fn descend<'a>(
    mut places: Tile<u32>,
    mut walking: usize,
    depth: usize,
    tree: impl Fn(usize) -> &'a Walk,
    bin: impl Fn(usize, usize) -> u8,
) -> Tile<u32> {
    let mut leaves = [0; TILE];
    let mut walkers: Tile<u8> = std::array::from_fn(|walker| walker as u8);
    for steps in ranges(depth, STRIDE) {
        for _ in steps {
            for (place, walker) in places[..walking].iter_mut().zip(walkers.iter().map(|&walker| usize::from(walker))) {
                *place = tree(walker).step(*place, |feature| bin(walker, feature));
            }
        }
        for at in 0..std::mem::take(&mut walking) {
            let (place, walker) = (places[at], walkers[at]);
            let children = tree(walker.into()).children(place);
            leaves[usize::from(walker)] = children & !LEAF;
            (places[walking % TILE], walkers[walking % TILE]) = (place, walker);
            walking += usize::from(children < LEAF);
        }
    }
    leaves
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::kernel::route::testing::{leaf_of, random_splits};

    #[test]
    fn walkers_reach_the_leaves_that_the_splits_lead_to() {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
        let rows: Vec<[u8; 9]> = (0..TILE).map(|_| rng.random()).collect();
        let mut trees = [0, 1, 5, 900, 900].map(|size| random_splits(size, 9, rng));
        let is_set = |split: &&mut Split| matches!(split.rule, Rule::Among(_));
        trees[4].iter_mut().filter(is_set).for_each(|split| split.rule = Rule::Above(128));
        let walks = trees.each_ref().map(|splits| Walk::new(splits));
        for (at, (splits, walk)) in trees.iter().zip(&walks).enumerate() {
            let columns: [Tile<u8>; 9] = std::array::from_fn(|feature| std::array::from_fn(|row| rows[row][feature]));
            assert_eq!(
                walk.leaves_of_tile(TILE, |feature| &columns[feature]),
                walk.leaves(TILE, |row, feature| rows[row][feature])
            );
            for (row, leaf) in rows.iter().zip(walk.leaves(TILE, |row, feature| rows[row][feature])) {
                assert_eq!(leaf as usize, leaf_of(splits, |feature| row[feature]));
                assert_eq!(Walk::together(&walks, row)[at], leaf);
            }
        }
    }
}
