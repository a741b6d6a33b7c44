//! Looks at each column and decides its features: cuts for numbers, levels for categories.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Binning, Codebook, Feature, MAX_BINS, cuts};
use crate::Result;
use crate::kernel::TILE;
use crate::kernel::math::sortable;
use crate::kernel::random::Key;
use crate::kernel::search::CutTable;
use crate::peers::Peers;
use crate::table::{Column, Level, Rows, Schema, Table, tally};
use crate::threads::{Team, ranges};

/// Cuts are placed by about this many rows: 64 a bin.
const SAMPLE_ROWS: usize = 1 << 14;

/// The most levels of a column that have bins.
const MAX_LEVELS: usize = 1 << 14;

/// In a column of no more levels than this, even a level of one row has a bin: it is no column of ids.
const FEW_LEVELS: usize = 8;

/// The features of a table, in the order of their columns. A constant column has none.
pub fn plan(table: &Table, schema: &Schema, rows: &Rows, max_bins: usize, team: &Team) -> Result<Vec<Feature>> {
    let (sample, peers) = (sample(rows, SAMPLE_ROWS), rows.peers());
    let columns = || table.columns().iter().zip(schema.fields()).enumerate();
    let mut surveys = peers.try_map(team, columns(), |(_, (column, field)), _| {
        (!field.categorical).then(|| Survey::of_sample(column, &sample, peers, max_bins)).transpose()
    })?;
    if SAMPLE_ROWS < rows.total() {
        find_rare_values(table, rows, &mut surveys, team)?;
    }
    let binnings = peers.try_map(team, columns().zip(surveys), |((position, _), survey), team| match survey {
        Some(survey) => Ok(Vec::from_iter(survey.binning(max_bins))),
        None => {
            let levels = common_levels(table, position, rows, team)?;
            Ok(levels.chunks(MAX_BINS).map(|levels| Binning::Levels(levels.into())).collect())
        }
    })?;
    let features = binnings.into_iter().enumerate();
    Ok(features.flat_map(|(column, all)| all.into_iter().map(move |binning| Feature::plain(column, binning))).collect())
}

/// Places the cuts of some derived features, which are in the order of their columns.
pub fn cut_derived(
    features: &mut [Feature],
    (table, schema): (&Table, &Schema),
    rows: &Rows,
    max_bins: usize,
    team: &Team,
) -> Result<()> {
    let (sample, codebook) = (sample(rows, 16 * max_bins), Codebook::new(features));
    rows.peers().try_map(team, features.iter_mut().zip(codebook.bind(schema, table)?), |(feature, encoder), _| {
        let mut values = vec![0.0; sample.len()];
        values.chunks_mut(TILE).enumerate().for_each(|(tile, values)| encoder.read(&sample, tile * TILE, values));
        let survey = Survey::of_values(rows.peers().concat(values)?, 0, max_bins);
        feature.binning = survey.binning(max_bins).unwrap_or(Binning::Cuts(Vec::new()));
        Ok(())
    })?;
    Ok(())
}

/// One random row from each of so many equal stretches: even steps could fall in with a period in the data.
fn sample(rows: &Rows, size: usize) -> Rows {
    let (size, total) = (rows.total().min(size), rows.total());
    rows.select((0..size).filter_map(|stretch| {
        let (start, end) = (stretch * total / size, (stretch + 1) * total / size);
        rows.position_of_number(start + (Key(0).child(stretch).0 % (end - start) as u64) as usize)
    }))
}

/// The rows that a level needs in order to be learned, in a column of so many levels. This keeps ids and names out of
/// the model.
pub fn fewest_level_rows(levels: usize) -> usize {
    match levels {
        ..=1 => usize::MAX,
        2..=FEW_LEVELS => 1,
        _ => 2,
    }
}

/// The most features that a column of so many levels can have.
pub fn most_features(levels: usize) -> usize {
    levels.clamp(1, MAX_LEVELS).div_ceil(MAX_BINS)
}

/// The levels of a column that are worth learning, commonest first.
pub fn common_levels(table: &Table, column: usize, rows: &Rows, team: &Team) -> Result<Vec<Level>> {
    let counts = tally(&table.columns()[column], rows, team)?.map_err(|problem| table.fault(column, problem))?;
    let fewest_rows = fewest_level_rows(counts.len());
    let mut levels: Vec<_> = counts
        .into_iter()
        .filter(|&(_, count)| count >= fewest_rows)
        .map(|(level, count)| (Reverse(count), level))
        .collect();
    levels.sort_unstable();
    // Further features cost time in every node, so they are only for levels that are not vanishingly rare.
    let common = levels.partition_point(|&(Reverse(count), _)| count * MAX_LEVELS >= rows.total());
    levels.truncate(common.max(MAX_BINS));
    Ok(levels.into_iter().map(|(_, level)| level.map(Cow::into_owned)).collect())
}

/// Infinities become the largest finite numbers, so that every cut is finite; -0 becomes 0.
#[inline]
fn tame(value: f64) -> f64 {
    value.clamp(-f64::MAX, f64::MAX) + 0.0
}

/// What is known of a column of numbers.
struct Survey {
    /// Ascending values and their counts. Empty once `cuts` is settled.
    counts: Vec<(f64, usize)>,
    cuts: Option<Vec<f64>>,
    has_missing: bool,
}

impl Survey {
    fn of_sample(column: &Column, sample: &Rows, peers: Peers, max_bins: usize) -> Result<Self> {
        let mut values = Vec::new();
        if column.stored().is_some() {
            column.for_each_stored(sample, 0..sample.len(), |_, value| values.push(value));
        } else {
            values.resize(sample.len(), 0.0);
            column.read(sample, 0, &mut values);
        }
        let absent_zeros = sample.len() - values.len();
        Ok(Self::of_values(peers.concat(values)?, absent_zeros, max_bins))
    }

    fn of_values(values: Vec<f64>, absent_zeros: usize, max_bins: usize) -> Self {
        let read = values.len();
        let present = values.into_iter().filter(|value| !value.is_nan());
        let mut keys: Vec<i64> = present.map(|value| sortable(tame(value).to_bits().cast_signed())).collect();
        keys.sort_unstable();
        let count = |run: &[i64]| (f64::from_bits(sortable(run[0]).cast_unsigned()), run.len());
        let mut survey =
            Self { counts: keys.chunk_by(i64::eq).map(count).collect(), cuts: None, has_missing: keys.len() < read };
        if absent_zeros > 0 {
            survey.add(0.0, absent_zeros);
        }
        if survey.counts.len() > max_bins {
            survey.cuts = Some(cuts::cuts(&std::mem::take(&mut survey.counts), max_bins));
        }
        survey
    }

    fn add(&mut self, value: f64, count: usize) {
        match self.counts.binary_search_by(|(known, _)| known.total_cmp(&value)) {
            _ if value.is_nan() => self.has_missing = true,
            Ok(at) => self.counts[at].1 += count,
            Err(at) => self.counts.insert(at, (value, count)),
        }
    }

    fn binning(self, max_bins: usize) -> Option<Binning> {
        let varies = self.cuts.is_some() || self.counts.len() + usize::from(self.has_missing) > 1;
        varies.then(|| Binning::Cuts(self.cuts.unwrap_or_else(|| cuts::cuts(&self.counts, max_bins))))
    }
}

/// Values that a sample missed. Past `MAX_BINS` of them it keeps those that hash lowest, in whatever order they come.
#[derive(Clone, Default, Serialize, Deserialize)]
struct RareValues(BTreeSet<(u64, u64)>);

impl RareValues {
    fn insert(&mut self, value: f64) {
        let bits = if value.is_nan() { f64::NAN } else { tame(value) }.to_bits();
        self.0.insert((if value.is_nan() { 0 } else { Key(bits).child(0).0 }, bits));
        if self.0.len() > MAX_BINS + 1 {
            self.0.pop_last();
        }
    }

    fn values(&self) -> impl Iterator<Item = f64> {
        self.0.iter().map(|&(_, bits)| f64::from_bits(bits))
    }
}

/// Reads every row of the columns that seem to have few values, so that a rare value gets its bin too.
fn find_rare_values(table: &Table, rows: &Rows, surveys: &mut [Option<Survey>], team: &Team) -> Result<()> {
    let open = table.columns().iter().zip(surveys).filter_map(|(column, survey)| Some((column, survey.as_mut()?)));
    let (sparse, mut dense): (Vec<_>, Vec<_>) =
        open.filter(|(_, survey)| survey.cuts.is_none()).partition(|(column, _)| column.stored().is_some());

    team.for_each(sparse, |(column, survey)| {
        let (mut rare, mut stored) = (RareValues::default(), 0);
        let mut note = |value: f64| {
            if survey.counts.binary_search_by(|(known, _)| known.total_cmp(&tame(value))).is_err() {
                rare.insert(value);
            }
        };
        column.for_each_stored(rows, 0..rows.len(), |_, value| {
            stored += 1;
            note(value);
        });
        if stored < rows.len() {
            note(0.0);
        }
        rare.values().for_each(|value| survey.add(value, 1));
    })?;

    // Dense columns go tile by tile, a few at a time, since they may be interleaved in a matrix.
    let parts =
        ranges(dense.len(), 16).flat_map(|few| ranges(rows.len(), 1 << 16).map(move |part| (few.clone(), part)));
    let found = team.map(parts, |(few, part)| (few.start, rare_in_dense(&dense[few], rows, part)))?;
    let mut rare = vec![RareValues::default(); dense.len()];
    for (first, found) in rows.peers().gather(found)?.into_iter().flatten() {
        rare[first..]
            .iter_mut()
            .zip(found)
            .for_each(|(rare, found)| found.values().for_each(|value| rare.insert(value)));
    }
    dense.iter_mut().zip(rare).for_each(|((_, survey), rare)| rare.values().for_each(|value| survey.add(value, 1)));
    Ok(())
}

fn rare_in_dense(columns: &[(&Column, &mut Survey)], rows: &Rows, part: Range<usize>) -> Vec<RareValues> {
    let lookup = |(_, survey): &(&Column, &mut Survey)| {
        let mut by_bin = [f64::NAN; 256];
        by_bin[1..].iter_mut().zip(&survey.counts).for_each(|(slot, &(value, _))| *slot = value);
        (CutTable::new(&by_bin[1..survey.counts.len().max(1)]), by_bin)
    };
    let lookups: Vec<_> = columns.iter().map(lookup).collect();
    let mut rare = vec![RareValues::default(); columns.len()];
    let (mut values, mut bins) = ([0.0; TILE], [0; TILE]);
    for tile in ranges(part.len(), TILE) {
        for (((column, survey), (cuts, by_bin)), rare) in columns.iter().zip(&lookups).zip(&mut rare) {
            let values = &mut values[..tile.len()];
            column.read(rows, part.start + tile.start, values);
            values.iter_mut().for_each(|value| *value = tame(*value));
            cuts.bin(values, &mut bins);
            for (&value, &bin) in values.iter().zip(&bins) {
                if !((by_bin[usize::from(bin)] == value) | (bin == 0 && survey.has_missing)) {
                    rare.insert(value);
                }
            }
        }
    }
    rare
}
