//! Finds features for splits that may list any number of a column's levels.
//!
//! Levels that a run of splits never tells apart can share a bin. So each feature takes on splits until they would cut
//! the levels into more groups than it has bins.

use std::collections::BTreeMap;

use foldhash::HashMap;

use crate::features::{Binning, MAX_BINS};
use crate::kernel::rule::BinSet;
use crate::table::{Codes, Level};

/// A level's number in the other library. `None` is the missing level.
pub type Code = Option<u32>;

/// Codes in groups. Group 0 has all that no set has listed.
#[derive(Default)]
struct Partition {
    groups: HashMap<Code, usize>,
    /// Of the groups from 1 on.
    sizes: Vec<usize>,
}

impl Partition {
    /// Splits each group into the codes that are in a set and those that are not, if there are bins enough.
    fn refine(&mut self, set: &[Code]) -> bool {
        let mut listed = BTreeMap::<usize, Vec<Code>>::new();
        set.iter().for_each(|&code| listed.entry(self.groups.get(&code).copied().unwrap_or(0)).or_default().push(code));
        listed.retain(|&group, codes| group == 0 || codes.len() < self.sizes[group - 1]);
        if self.sizes.len() + listed.len() > MAX_BINS {
            return false;
        }
        for (group, codes) in listed {
            if group > 0 {
                self.sizes[group - 1] -= codes.len();
            }
            self.sizes.push(codes.len());
            self.groups.extend(codes.into_iter().map(|code| (code, self.sizes.len())));
        }
        true
    }

    fn binning(&self, codes: &Codes) -> Binning {
        let (mut groups, mut all) = (vec![Vec::<Level>::new(); self.sizes.len()], Vec::from_iter(&self.groups));
        all.sort_unstable();
        for (code, group) in all {
            groups[group - 1].extend(match (code, codes) {
                (None, _) => Some(None),
                (Some(code), Codes::Bare) => Some(Some(code.to_string())),
                (Some(code), Codes::Named(levels)) => levels.get(*code as usize).cloned().map(Some),
            });
        }
        Binning::Groups(groups)
    }
}

/// The sets of codes that one column's splits list.
#[derive(Default)]
pub struct Packer<'a> {
    /// In the order that they were asked for.
    sets: Vec<&'a [Code]>,
    /// The partition that serves each.
    homes: HashMap<&'a [Code], usize>,
    partitions: Vec<Partition>,
}

impl<'a> Packer<'a> {
    /// No code may be in the set twice.
    pub fn ask(&mut self, set: &'a [Code]) {
        if self.homes.insert(set, 0).is_none() {
            self.sets.push(set);
        }
    }

    /// The features that serve all the sets.
    pub fn pack(&mut self, codes: &Codes) -> Vec<Binning> {
        let mut open = Partition::default();
        // The first lists every level that has a name: left out, its spelling could be taken for another's.
        if let Codes::Named(levels) = codes {
            open.refine(&Vec::from_iter((0..levels.len() as u32).map(Some)));
        }
        for set in &self.sets {
            while !open.refine(set) {
                self.partitions.push(std::mem::take(&mut open));
            }
            self.homes.insert(set, self.partitions.len());
        }
        self.partitions.push(open);
        self.partitions.iter().map(|partition| partition.binning(codes)).collect()
    }

    /// A packed set's feature, and its bins in that.
    pub fn find(&self, set: &[Code]) -> (usize, BinSet) {
        let feature = self.homes[set];
        (feature, set.iter().map(|code| self.partitions[feature].groups[code] as u8).collect())
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::features::Feature;

    #[test]
    fn each_set_is_exactly_some_bins_of_one_feature() {
        let rng = &mut Xoshiro256PlusPlus::seed_from_u64(1);
        let mut set = |chance: f64| (0..2000).filter(|_| rng.random_bool(chance)).map(Some).collect();
        let sets: Vec<Vec<Code>> = [0.0, 0.002, 0.01, 0.5].repeat(20).into_iter().map(&mut set).collect();
        let mut packer = Packer::default();
        sets.iter().for_each(|set| packer.ask(set));
        let features = Vec::from_iter(packer.pack(&Codes::Bare).into_iter().map(|binning| Feature::plain(0, binning)));
        assert!((2..10).contains(&features.len()) && features.iter().all(|feature| feature.bins() <= 256));
        for set in &sets {
            let (feature, bins) = packer.find(set);
            let listed = features[feature].levels().filter(|&(_, bin)| bins.contains(bin));
            let mut found: Vec<Code> = listed.map(|(level, _)| level?.parse().ok()).collect();
            found.sort_unstable();
            assert_eq!(&found, set);
        }
    }
}
