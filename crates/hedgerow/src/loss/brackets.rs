//! Exact weighted quantiles, without sorting.
//!
//! A sample brackets each group's quantile, one parallel pass sets aside the few values within the brackets, and the
//! quantile is selected among those (Floyd and Rivest, 1975).

use super::Targets;
use crate::Result;
use crate::kernel::group::Groups;
use crate::kernel::select::{Weighted, select};
use crate::threads::ranges;

const EVERYTHING: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// Sums of weights within this share of the total are taken to be equal.
const ROUNDING: f64 = 1e-12;

/// Bounds that the quantile of the values that were sampled from is very likely within.
fn bracket(sample: &mut [Weighted], level: f64) -> [f64; 2] {
    let (sum, squares) = sample.iter().fold((0.0, 0.0), |(sum, squares), (_, w)| (sum + w, squares + w * w));
    let share_a_value = squares / (sum * sum);
    let margin = 3.5 * (level * (1.0 - level) * share_a_value).sqrt() + 2.0 * share_a_value;
    [
        if level - margin > 0.0 { select(sample, (level - margin) * sum) } else { f64::NEG_INFINITY },
        if level + margin < 1.0 { select(sample, (level + margin) * sum) } else { f64::INFINITY },
    ]
}

/// Each row's group, value and weight, as they are sent to other processes.
fn listed(rows: impl Iterator<Item = (usize, f64, f64)>) -> Vec<[f64; 3]> {
    rows.map(|(group, value, weight)| [group as f64, value, weight]).collect()
}

fn grouped(groups: usize, listed: &[[f64; 3]]) -> Groups<Weighted> {
    Groups::new(groups, listed.iter().map(|&[group, value, weight]| (group as usize, (value, weight))))
}

impl Targets<'_> {
    /// A quantile of each of some groups, which each have a level. `read(row)` gives a row's group, value and weight.
    ///
    /// It is the value with the least pinball loss or, where a range of values ties, the middle of that range. A group
    /// without weight gets zero.
    pub fn quantiles(&self, levels: &[f64], read: impl Fn(usize) -> (usize, f64, f64) + Sync) -> Result<Vec<f64>> {
        let (rows, groups, team, peers) = (self.rows(), levels.len(), self.team, self.peers());
        // What is sampled and what is set aside are about as much at the cube root.
        let widest = (1 << ((self.total() / groups).max(1).ilog2() / 3)).max(64);
        let stride = (self.total() / groups / 256).clamp(12, widest) | 1;
        let sampled = team.map_rows(rows / stride, |part| listed(part.map(|at| read(at * stride))))?;
        let sample = grouped(groups, &peers.concat(sampled.concat())?);
        let mut brackets = team.map(0..groups, |group| bracket(&mut sample.get(group).to_vec(), levels[group]))?;
        loop {
            let parts = team.map(ranges(rows, (8 * groups).max(rows / 256).max(4096)), |part| {
                // For each group, the weight that is not below its bracket, and that is.
                let (mut sums, mut kept, mut count) = (vec![[0.0; 2]; groups], vec![0; part.len()], 0);
                for row in part {
                    let (group, value, weight) = read(row);
                    let [low, high] = brackets[group];
                    sums[group][usize::from(value < low)] += weight;
                    kept[count] = row as u32;
                    count += usize::from((low <= value) & (value <= high) & (weight > 0.0));
                }
                (sums.into_flattened(), listed(kept[..count].iter().map(|&row| read(row as usize))))
            })?;
            let (sums, kept): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
            let sums = peers.add_up(2 * groups, sums)?;
            let kept = if peers.is_alone() { kept } else { vec![peers.concat(kept.concat())?] };
            let kept = team.map(&kept, |kept| grouped(groups, kept))?;
            let found = team.map(0..groups, |group| {
                let within = kept.iter().map(|kept| kept.get(group)).collect::<Vec<_>>().concat();
                among(within, sums.as_chunks().0[group], levels[group], brackets[group] == EVERYTHING)
            })?;
            if let Some(quantiles) = found.iter().copied().collect() {
                return Ok(quantiles);
            }
            let missed = brackets.iter_mut().zip(found).filter(|(_, found)| found.is_none());
            missed.for_each(|(bracket, _)| *bracket = EVERYTHING);
        }
    }
}

/// The quantile, if it is among the values within a bracket, given the weight that is not below that and that is.
fn among(mut within: Vec<Weighted>, [rest, below]: [f64; 2], level: f64, is_everything: bool) -> Option<f64> {
    let [least, most] = [-ROUNDING, ROUNDING].map(|slack| (level + slack) * (rest + below) - below);
    let holds = least > 0.0 && most <= within.iter().map(|(_, weight)| weight).sum();
    match is_everything {
        true if within.is_empty() => Some(0.0),
        false if !holds => None,
        _ => {
            let lower = select(&mut within, least);
            let up_to_it: f64 = within.iter().map(|&(value, weight)| weight * f64::from(value <= lower)).sum();
            let next = within.iter().map(|&(value, _)| value).filter(|&value| value > lower).reduce(f64::min);
            Some(next.filter(|_| up_to_it < most).map_or(lower, |next| f64::midpoint(lower, next)))
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::threads::Team;

    #[test]
    fn quantiles_match_sorting() {
        let (rng, team) = (&mut Xoshiro256PlusPlus::seed_from_u64(1), Team::new(3, None));
        for case in 0..120 {
            let (rows, level) = ([1, 10, 300, 30_000][case % 4], [0.5, 0.1, 0.99][case % 3]);
            let row = |row: usize| {
                // A value with a period, and weights with heavy tails, mislead the sample.
                let value = [rng.random(), f64::from(rng.random_range(0..4)), (row % 13) as f64][case / 12 % 3];
                let weight = [1.0, (1.0 / rng.random::<f64>()).powi(2).min(1e6).floor() - 1.0][case / 36 % 2];
                (rng.random_range(0..3usize).pow(2), value, weight)
            };
            let all: Vec<_> = (0..rows).map(row).collect();
            let found = Targets::new(&vec![0.0; rows], None, &team).quantiles(&[level; 5], |row| all[row]);
            for (group, found) in found.unwrap().into_iter().enumerate() {
                let mut own: Vec<_> = all.iter().filter(|row| row.0 == group && row.2 > 0.0).collect();
                own.sort_by(|a, b| a.1.total_cmp(&b.1));
                let reaching = |slack: f64| {
                    let mut left = level * own.iter().map(|row| row.2).sum::<f64>() + slack;
                    own.iter().find(|row| (left -= row.2, left <= 0.0).1).map_or(0.0, |row| row.1)
                };
                assert_eq!(found, f64::midpoint(reaching(-1e-5), reaching(1e-5)), "case {case}");
            }
        }
    }
}
