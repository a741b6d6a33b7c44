//! Drops the columns and cuts that no split uses, which makes a model smaller and quicker to apply.
//!
//! A column that is used keeps all its levels: without one, its spelling could be taken for another's.

use super::Parts;
use crate::features::{Binning, Feature};
use crate::kernel::route::{Rule, Split};

pub fn compact(parts: &mut Parts) {
    let mut by_feature: Vec<Vec<&mut Split>> = parts.features.iter().map(|_| Vec::new()).collect();
    let mut is_used = vec![false; parts.schema.fields().len()];
    for split in parts.rounds.iter_mut().flatten().flat_map(|tree| &mut tree.splits) {
        is_used[parts.features[split.feature as usize].column] = true;
        by_feature[split.feature as usize].push(split);
    }
    let kept =
        std::mem::take(&mut parts.features).into_iter().zip(by_feature).filter(|(feature, _)| is_used[feature.column]);
    let renumber = |((mut feature, mut splits), index): ((Feature, Vec<&mut Split>), u32)| {
        splits.iter_mut().for_each(|split| split.feature = index);
        if let Binning::Cuts(cuts) = &mut feature.binning {
            *cuts = used_cuts(cuts, splits);
        }
        feature
    };
    parts.features = kept.zip(0..).map(renumber).collect();
}

/// The cuts that some splits are made at, with the splits' bins renumbered to match.
fn used_cuts(cuts: &[f64], splits: Vec<&mut Split>) -> Vec<f64> {
    let last_lefts = splits.into_iter().filter_map(|split| match &mut split.rule {
        // Bin 0 holds the missing values, and has no cut above it.
        Rule::Above(bin @ 1..) | Rule::AboveOrMissing(bin) => Some(bin),
        _ => None,
    });
    let (mut last_lefts, mut used): (Vec<&mut u8>, _) = (last_lefts.collect(), Vec::new());
    last_lefts.sort_unstable();
    for bins in last_lefts.chunk_by_mut(|a, b| a == b) {
        used.push(cuts[usize::from(*bins[0]) - 1]);
        bins.iter_mut().for_each(|bin| **bin = used.len() as u8);
    }
    used
}
