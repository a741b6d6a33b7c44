//! Exact weighted quantiles, without sorting.
//!
//! A sample brackets each group's quantile, one parallel pass sets aside the few values within the brackets, and the
//! quantile is selected among those (Floyd and Rivest, 1975).

use super::group::Groups;
use crate::Result;
use crate::threads::{Team, ranges};

/// A value and its weight.
pub type Weighted = (f64, f64);

const EVERYTHING: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// Sums of weights within this share of the total are taken to be equal.
const ROUNDING: f64 = 1e-12;

/// The least value that, with those below it, has so much weight; or the largest. There must be one.
pub fn select(mut values: &mut [Weighted], mut wanted: f64) -> f64 {
    loop {
        let weight: f64 = values.iter().map(|(_, weight)| weight).sum();
        // Where weights are even this is the place, and elsewhere it keeps clear of the ends.
        let (length, guess) = (values.len(), (wanted / weight * values.len() as f64) as usize);
        let place = guess.clamp(length / 8, length - 1 - length / 8);
        let (below, &mut (value, weight), above) = values.select_nth_unstable_by(place, |a, b| a.0.total_cmp(&b.0));
        let lower: f64 = below.iter().map(|(_, weight)| weight).sum();
        if lower >= wanted && !below.is_empty() {
            values = below;
        } else if lower + weight >= wanted || above.is_empty() {
            return value;
        } else {
            (values, wanted) = (above, wanted - lower - weight);
        }
    }
}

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

/// A quantile of each of some groups, where `read(row)` gives a row's group, value and weight.
///
/// It is the value with the least pinball loss or, where a range of values ties, the middle of that range. A group
/// without weight gets zero.
pub fn quantiles(
    rows: usize,
    groups: usize,
    level: f64,
    read: impl Fn(usize) -> (usize, f64, f64) + Sync,
    team: &Team,
) -> Result<Vec<f64>> {
    let stride = (rows / groups / 256).clamp(12, 64) | 1;
    let sampled = team.map_rows(rows / stride, |part| part.map(|at| read(at * stride)).collect::<Vec<_>>())?;
    let sample = Groups::new(groups, sampled.iter().flatten().map(|&(group, value, weight)| (group, (value, weight))));
    let mut brackets = team.map(0..groups, |group| bracket(&mut sample.get(group).to_vec(), level))?;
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
            let kept: Vec<_> = kept[..count].iter().map(|&row| read(row as usize)).collect();
            (sums, Groups::new(groups, kept.iter().map(|&(group, value, weight)| (group, (value, weight)))))
        })?;
        let found = team.map(0..groups, |group| {
            let [rest, below] = [0, 1].map(|at| parts.iter().map(|(sums, _)| sums[group][at]).sum::<f64>());
            let mut within = parts.iter().map(|(_, kept)| kept.get(group)).collect::<Vec<_>>().concat();
            let [least, most] = [-ROUNDING, ROUNDING].map(|slack| (level + slack) * (rest + below) - below);
            let holds = least > 0.0 && most <= within.iter().map(|(_, weight)| weight).sum();
            match brackets[group] == EVERYTHING {
                true if within.is_empty() => Some(0.0),
                false if !holds => None,
                _ => {
                    let lower = select(&mut within, least);
                    let up_to_it: f64 = within.iter().map(|&(value, weight)| weight * f64::from(value <= lower)).sum();
                    let next = within.iter().map(|&(value, _)| value).filter(|&value| value > lower).reduce(f64::min);
                    Some(next.filter(|_| up_to_it < most).map_or(lower, |next| f64::midpoint(lower, next)))
                }
            }
        })?;
        if let Some(quantiles) = found.iter().copied().collect() {
            return Ok(quantiles);
        }
        brackets
            .iter_mut()
            .zip(found)
            .filter(|(_, found)| found.is_none())
            .for_each(|(bracket, _)| *bracket = EVERYTHING);
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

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
            for (group, found) in quantiles(rows, 5, level, |row| all[row], &team).unwrap().into_iter().enumerate() {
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
