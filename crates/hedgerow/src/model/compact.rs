//! Drops the columns, derived features and cuts that no split uses, which makes a model smaller and quicker to apply.
//!
//! A column that is used keeps all its levels: without one, its spelling could be taken for another's. So does
//! one that has few, since a model that is exported must list them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::Members;
use crate::Result;
use crate::features::{Binning, Feature};
use crate::kernel::route::Split;
use crate::kernel::rule::Rule;
use crate::threads::Team;
use crate::tree::Tree;

/// The bin that a split's cut is above. Bin 0 holds the missing values, and has no cut above it.
fn cut_bin(split: &mut Split) -> Option<&mut u8> {
    match &mut split.rule {
        Rule::Above(bin @ 1..) | Rule::AboveOrMissing(bin) => Some(bin),
        _ => None,
    }
}

fn for_each_split(rounds: &mut [Vec<Tree>], team: &Team, visit: impl Fn(&mut Split) + Sync) -> Result<()> {
    team.for_each(rounds, |trees| trees.iter_mut().flat_map(|tree| &mut tree.splits).for_each(&visit))
}

impl Members {
    /// Trees over the features of a plan.
    pub fn trees(plan: &[Feature], mut rounds: Vec<Vec<Tree>>, team: &Team) -> Result<Self> {
        // For each feature, whether each bin's cut is used. Bin 0 stands for any use.
        let used: Vec<Vec<AtomicBool>> =
            plan.iter().map(|feature| (0..feature.bins()).map(|_| false.into()).collect()).collect();
        for_each_split(&mut rounds, team, |split| {
            let used = &used[split.feature as usize];
            let bins = [0, cut_bin(split).map_or(0, |bin| usize::from(*bin))];
            bins.into_iter().filter(|&bin| !used[bin].load(Relaxed)).for_each(|bin| used[bin].store(true, Relaxed));
        })?;

        let (mut features, mut renumbered) = (Vec::new(), Vec::<(u32, Vec<u8>)>::new());
        for column in plan.chunk_by(|a, b| a.column == b.column && a.formula.is_none() && b.formula.is_none()) {
            let used = &used[renumbered.len()..][..column.len()];
            let has_few_levels = matches!(column, [only] if only.is_categorical());
            if !has_few_levels && !used.iter().any(|bins| bins[0].load(Relaxed)) {
                renumbered.resize(renumbered.len() + column.len(), Default::default());
                continue;
            }
            for (feature, used) in column.iter().zip(used) {
                let (mut feature, mut bins) = (feature.clone(), vec![0]);
                if let Binning::Cuts(cuts) = &mut feature.binning {
                    cuts.retain(|_| {
                        let is_used = used[bins.len()].load(Relaxed);
                        bins.push(bins[bins.len() - 1] + u8::from(is_used));
                        is_used
                    });
                }
                renumbered.push((features.len() as u32, bins));
                features.push(feature);
            }
        }
        for_each_split(&mut rounds, team, |split| {
            let (feature, bins) = &renumbered[split.feature as usize];
            split.feature = *feature;
            cut_bin(split).into_iter().for_each(|bin| *bin = bins[usize::from(*bin)]);
        })?;
        Ok(Self::Trees { features, rounds })
    }
}
