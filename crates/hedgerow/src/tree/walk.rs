//! Takes rows from the root to their leaves, a step at a time. Replaying costs by the leaf, so large trees walk.

use std::sync::Arc;

use foldhash::HashMap;

use crate::kernel::route::{BinSet, Rule, Split, keep_marked};
use crate::kernel::{TILE, Tile};

/// Marks a child that is a leaf.
const LEAF: u32 = 1 << 31;

#[derive(Clone, Debug)]
struct Fork {
    feature: u32,
    /// Its position among the sets.
    goes_right: u32,
    children: [u32; 2],
}

/// A tree's splits, each of which points at its children.
#[derive(Clone, Debug)]
pub struct Walk {
    forks: Arc<[Fork]>,
    /// The different rules as sets, so that one lookup serves thresholds and levels alike.
    sets: Arc<[BinSet]>,
}

impl Walk {
    pub fn new(splits: &[Split]) -> Self {
        let (mut forks, mut sets) = (Vec::<Fork>::with_capacity(splits.len()), Vec::new());
        let (mut known, mut parents) = (HashMap::<&Rule, u32>::default(), vec![None::<(usize, usize)>]);
        for (at, Split { leaf, feature, rule }) in splits.iter().enumerate() {
            let goes_right = *known.entry(rule).or_insert_with(|| {
                sets.push(rule.right_bins());
                sets.len() as u32 - 1
            });
            forks.push(Fork { feature: *feature, goes_right, children: [LEAF | leaf, LEAF | (at as u32 + 1)] });
            if let Some((parent, side)) = parents[*leaf as usize].replace((at, 0)) {
                forks[parent].children[side] = at as u32;
            }
            parents.push(Some((at, 1)));
        }
        Self { forks: forks.into(), sets: sets.into() }
    }

    /// The leaves of the first so many rows of a tile, given `bin(row, feature)`.
    #[inline]
    pub fn leaves(&self, rows: usize, bin: impl Fn(usize, usize) -> u8) -> Tile<u32> {
        Self::together(rows, |_| self, bin)
    }

    /// The leaves of up to a tile of walkers, given each one's tree and `bin(walker, feature)`.
    ///
    /// All that are still on their way take one step before any takes the next, so that their loads overlap.
    #[inline(always)]
    pub fn together<'a>(count: usize, tree: impl Fn(usize) -> &'a Self, bin: impl Fn(usize, usize) -> u8) -> Tile<u32> {
        let (mut places, mut walkers) = ([0; TILE], std::array::from_fn::<u8, TILE, _>(|walker| walker as u8));
        let mut walking = count.min(TILE);
        while walking > 0 {
            let mut goes_on = [0u64; TILE / 64];
            for (walkers, goes_on) in walkers[..walking].chunks(64).zip(&mut goes_on) {
                for (at, walker) in walkers.iter().map(|&walker| usize::from(walker)).enumerate() {
                    let Self { forks, sets } = tree(walker);
                    // Only a tree without splits has no first fork.
                    let Some(Fork { feature, goes_right, children }) = forks.get(places[walker] as usize) else {
                        continue;
                    };
                    places[walker] =
                        children[usize::from(sets[*goes_right as usize].contains(bin(walker, *feature as usize)))];
                    *goes_on |= u64::from(places[walker] < LEAF) << at;
                }
            }
            walking = keep_marked(&mut walkers, goes_on);
        }
        places.map(|place| place & !LEAF)
    }
}
