//! What the training rows show of each feature's bins, for a layout to go by.

use super::{Columns, Feature, Thin};
use crate::Result;
use crate::peers::Peers;
use crate::threads::Team;

#[derive(Clone, Copy)]
pub struct Profile {
    pub feature: usize,
    /// 1 if no row is in bin 0, or else 0.
    pub first_bin: u8,
    /// The number of bins from `first_bin` on.
    pub height: usize,
    pub categorical: bool,
    pub commonest_bin: u8,
    /// The share of rows in other bins, roughly.
    pub density: f64,
    pub thin: bool,
}

/// The rows of a sample that are in each bin, and last a count that is 0 only if no row at all is in bin 0.
type Census = [u32; 257];

/// Whether any row is in bin 0, the commonest bin, and the share of rows in others.
type Findings = (bool, u8, f64);

fn of_thin(thin: &Thin, rows: usize) -> Findings {
    (thin.all_entries().any(|(_, bin)| bin == 0), thin.default, thin.len() as f64 / rows as f64)
}

fn of_census([counts @ .., in_bin_zero]: &Census) -> Findings {
    let commonest = (0..=u8::MAX).max_by_key(|&bin| counts[usize::from(bin)]).unwrap_or(0);
    let share = f64::from(counts[usize::from(commonest)]) / f64::from(counts.iter().sum::<u32>());
    (*in_bin_zero > 0, commonest, 1.0 - share)
}

fn take_census(features: &[usize], columns: &Columns, censuses: &mut [Census]) -> Result<()> {
    for shard in 0..columns.shards() {
        let shard = columns.open(shard)?;
        for (&feature, [counts @ .., in_bin_zero]) in features.iter().zip(&mut *censuses) {
            let bins = &shard.bins(feature)[..shard.rows.len()];
            *in_bin_zero = u32::from(*in_bin_zero > 0 || bins.contains(&0));
            bins.iter().step_by((columns.rows() / 1000) | 1).for_each(|&bin| counts[usize::from(bin)] += 1);
        }
    }
    Ok(())
}

/// Every process gets the same, since rows that are shared have no thin features.
pub fn profiles(plan: &[Feature], columns: &Columns, peers: Peers, team: &Team) -> Result<Vec<Profile>> {
    let dense: Vec<usize> = (0..plan.len()).filter(|&feature| columns.thin(feature).is_none()).collect();
    let (mut censuses, run) = (vec![[0; _]; dense.len()], dense.len().div_ceil(4 * team.size()).max(1));
    team.try_map(dense.chunks(run).zip(censuses.chunks_mut(run)), |(few, own), _| take_census(few, columns, own))?;
    peers.add(censuses.as_flattened_mut())?;
    team.map(plan.iter().enumerate(), |(index, feature)| {
        let (uses_bin_zero, commonest_bin, density) = match columns.thin(index) {
            Some(thin) => of_thin(thin, columns.rows()),
            None => of_census(&censuses[dense.partition_point(|&other| other < index)]),
        };
        Profile {
            feature: index,
            first_bin: u8::from(!uses_bin_zero),
            height: feature.bins() - usize::from(!uses_bin_zero),
            categorical: feature.is_categorical(),
            commonest_bin,
            density,
            thin: columns.thin(index).is_some(),
        }
    })
}
