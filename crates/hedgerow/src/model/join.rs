//! Puts trees that were grown on different bins in one model.

use super::Members;
use crate::Result;
use crate::features::{Binning, Feature, MAX_BINS};
use crate::kernel::rule::Rule;
use crate::threads::Team;
use crate::tree::Tree;

/// One feature that can stand in for two of the same column.
fn merged(a: &Feature, b: &Feature) -> Option<Feature> {
    let (Binning::Cuts(ours), Binning::Cuts(theirs)) = (&a.binning, &b.binning) else {
        return (a == b).then(|| a.clone());
    };
    let mut cuts = [&ours[..], theirs].concat();
    cuts.sort_unstable_by(f64::total_cmp);
    cuts.dedup();
    (cuts.len() < MAX_BINS && a.formula == b.formula).then(|| Feature { binning: Binning::Cuts(cuts), ..a.clone() })
}

/// The same rule, on a feature that has more cuts.
fn follow(rule: &mut Rule, from: &Feature, to: &Feature) {
    if let (Rule::Above(bin @ 1..) | Rule::AboveOrMissing(bin), Binning::Cuts(from), Binning::Cuts(to)) =
        (rule, &from.binning, &to.binning)
    {
        *bin = to.partition_point(|&cut| cut <= from[usize::from(*bin) - 1]) as u8;
    }
}

impl Members {
    /// Some runs of rounds, one after another, each given with the features that its trees split on.
    pub fn joined(runs: &[(&[Feature], &[Vec<Tree>])], team: &Team) -> Result<Self> {
        let mut arrivals: Vec<_> =
            (0..runs.len()).flat_map(|run| runs[run].0.iter().map(move |feature| (run, feature))).collect();
        arrivals.sort_by_key(|(_, feature)| feature.column);
        let (mut features, mut homes) = (Vec::<Feature>::new(), vec![Vec::new(); runs.len()]);
        for (run, feature) in arrivals {
            let mut kin = features.iter().enumerate().rev().take_while(|(_, other)| other.column == feature.column);
            match kin.find_map(|(at, other)| Some((at, merged(other, feature)?))) {
                Some((at, both)) => {
                    homes[run].push(at);
                    features[at] = both;
                }
                None => {
                    homes[run].push(features.len());
                    features.push(feature.clone());
                }
            }
        }
        let rounds = (0..runs.len()).flat_map(|run| runs[run].1.iter().map(move |trees| (run, trees)));
        let rounds = team.map(rounds, |(run, trees)| {
            let mut trees = trees.clone();
            for split in trees.iter_mut().flat_map(|tree| &mut tree.splits) {
                let home = homes[run][split.feature as usize];
                follow(&mut split.rule, &runs[run].0[split.feature as usize], &features[home]);
                split.feature = home as u32;
            }
            trees
        })?;
        Self::trees(&features, rounds, team)
    }
}
