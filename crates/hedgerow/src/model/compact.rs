//! Drops the features, cuts and levels that no split uses, which makes a model smaller and quicker to apply.

use std::collections::BTreeMap;

use super::Parts;
use crate::features::{Binning, Feature};
use crate::kernel::route::{BinSet, Rule, Split};

pub fn compact(parts: &mut Parts) {
    let mut by_feature = BTreeMap::<u32, Vec<&mut Split>>::new();
    for split in parts.rounds.iter_mut().flatten().flat_map(|tree| &mut tree.splits) {
        by_feature.entry(split.feature).or_default().push(split);
    }
    let compacted = by_feature.into_iter().zip(0..).map(|((old, mut splits), new)| {
        splits.iter_mut().for_each(|split| split.feature = new);
        let Feature { column, binning } = &parts.features[old as usize];
        Feature { column: *column, binning: compact_binning(binning, &mut splits) }
    });
    parts.features = compacted.collect();
}

/// Keeps what the splits tell apart, and renumbers their bins.
fn compact_binning(binning: &Binning, splits: &mut [&mut Split]) -> Binning {
    // For cuts, a bin is used if the cut above it is. A level that always goes as bin 0 does can join it.
    let mut used = [false; 256];
    for split in &*splits {
        match &split.rule {
            Rule::Above(bin) | Rule::AboveOrMissing(bin) => used[usize::from(*bin)] = true,
            Rule::Among(set) => {
                (1..=u8::MAX).for_each(|bin| used[usize::from(bin)] |= set.contains(bin) != set.contains(0))
            }
        }
    }
    fn kept<T: Clone>(all: &[T], used: &[bool]) -> Vec<T> {
        all.iter().zip(&used[1..]).filter(|&(_, &used)| used).map(|(item, _)| item.clone()).collect()
    }
    let binning = match binning {
        Binning::Cuts(cuts) => Binning::Cuts(kept(cuts, &used)),
        Binning::Levels(levels) => Binning::Levels(kept(levels, &used)),
    };
    let (mut renumbered, mut count) = ([None; 256], 0);
    renumbered[0] = Some(0);
    let last = match &binning {
        Binning::Cuts(cuts) => cuts.len(),
        Binning::Levels(levels) => levels.len(),
    };
    for bin in (1..256).filter(|&bin| used[bin]).take(last) {
        count += 1;
        renumbered[bin] = Some(count);
    }
    for split in splits {
        match &mut split.rule {
            Rule::Above(bin) | Rule::AboveOrMissing(bin) => *bin = renumbered[usize::from(*bin)].unwrap_or(0),
            Rule::Among(set) => **set = set.iter().filter_map(|bin| renumbered[usize::from(bin)]).collect::<BinSet>(),
        }
    }
    binning
}
