//! Decides how features share histogram updates. It bears on speed alone: every layout gives the same sums.
//!
//! A row costs one update a *lane*. A lane holds one feature, or a bundle of features of few bins as the digits of
//! one byte. A feature that mostly sits in one bin may be *sparse* instead, and cost an update only where it does
//! not. Eight lanes, or many sparse features, make a *group*, whose histogram is filled and scanned as a whole.

use std::cmp::Reverse;
use std::ops::Range;

use super::profile::{Profile, profiles};
use super::{Columns, Feature};
use crate::Result;
use crate::kernel::gradients::Cell;
use crate::kernel::histogram::LANES;
use crate::kernel::scratch::Storage;
use crate::peers::Peers;
use crate::threads::Team;

/// The most dense groups in a panel: a row of it then fills one cache line.
pub const PANEL_GROUPS: usize = 8;

/// The bounds of the limit on a sparse group's cells. The upper keeps its histogram within L2.
const SPARSE_GROUP_CELLS: [usize; 2] = [1 << 12, 1 << 15];

/// What a sparse entry costs, and what visiting a row's entries costs, in dense updates.
const SPARSE_ENTRY_COST: f64 = 2.5;
const SPARSE_ROW_COST: f64 = 10.0;

/// Where a feature's sums lie among its group's cells.
#[derive(Clone, Copy, Debug)]
pub struct Slot {
    pub feature: usize,
    pub first_bin: u8,
    /// The number of bins from `first_bin` on.
    pub height: usize,
    first_cell: usize,
    stride: usize,
    /// The bin that a sparse feature leaves unfilled.
    pub omitted: Option<u8>,
}

impl Slot {
    #[inline]
    pub fn cell(&self, bin: u8) -> usize {
        self.first_cell + usize::from(bin - self.first_bin) * self.stride
    }

    pub fn bins(&self) -> impl Iterator<Item = u8> + use<> {
        (self.first_bin..=u8::MAX).take(self.height)
    }
}

/// Up to eight features of numbers side by side, which are scanned together.
pub struct Block {
    pub features: [Option<u32>; LANES],
    /// The group's bins that hold the block. The first is bin 0 if `has_missing`, and bin 1 otherwise.
    pub bins: Range<usize>,
    pub has_missing: bool,
    /// Where each sparse lane's unfilled bin is, within `bins`.
    pub omitted: Option<[i64; LANES]>,
    /// Where a node keeps the block's candidates.
    pub candidates: Range<usize>,
}

/// A feature's digit in a lane: the lane's byte is the sum of `(bin - first_bin) * place`.
#[derive(Clone, Copy)]
pub struct Digit {
    pub feature: usize,
    pub first_bin: u8,
    pub place: u8,
}

/// Adds up a lane's cells into those of one of its features, once the lane is filled.
pub struct Unpacking {
    pub slot: Slot,
    /// The lane's cells for each of the feature's bins in turn, equally many for each.
    pub sources: Vec<u16>,
}

pub enum Source {
    /// The group's first 256 bins are filled from these lanes.
    Dense {
        lanes: Vec<Vec<Digit>>,
        unpackings: Vec<Unpacking>,
        /// The bins that lanes reach but that no block scans in place.
        unpacked_bins: [Range<usize>; 2],
    },
    /// Each row lists its cells among these features'.
    Sparse { slots: Vec<Slot> },
}

pub struct Group {
    pub source: Source,
    /// The size of the group's histogram, in bins of eight cells.
    pub bins: usize,
    pub blocks: Vec<Block>,
    pub categories: Vec<Slot>,
    /// Roughly the cycles that adding one row costs.
    pub row_cost: f64,
    /// Roughly the cycles that searching a node and its sibling costs.
    pub scan_cost: f64,
}

impl Group {
    pub fn candidates(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.candidates.end)
    }

    pub fn category_cells(&self) -> usize {
        self.categories.iter().map(|slot| slot.height).sum()
    }

    /// Completes a group, given the cycles that a row costs and the cells that must be unpacked.
    fn filled_from(self, source: Source, row_cost: f64, unpacked: usize) -> Self {
        let scan_cost = (100 + 16 * self.candidates() + 20 * self.category_cells() + unpacked) as f64;
        Self { source, row_cost, scan_cost, ..self }
    }

    /// Adds a block over bins that the group already has, of which `first` holds the lowest bin in use.
    fn add_block(&mut self, first: usize, lanes: &[Option<&Profile>], sparse: bool) {
        let has_missing = lanes.iter().flatten().any(|profile| profile.first_bin == 0);
        let first_bin = u8::from(!has_missing);
        let top = lanes.iter().flatten().map(|profile| usize::from(profile.first_bin) + profile.height).max();
        let height = top.unwrap_or(1) - usize::from(first_bin);
        let lane = |lane: usize| lanes.get(lane).copied().flatten();
        let omitted = |at| lane(at).map_or(0, |profile| i64::from(profile.commonest_bin - first_bin));
        self.blocks.push(Block {
            features: std::array::from_fn(|at| lane(at).map(|profile| profile.feature as u32)),
            bins: first..first + height,
            has_missing,
            omitted: sparse.then(|| std::array::from_fn(omitted)),
            // Sending every bin left is no split, unless the missing values then go right.
            candidates: self.candidates()..self.candidates() + height - usize::from(!has_missing),
        });
        self.bins = self.bins.max(first + height);
    }

    /// Gives features cells of their own at the end of the histogram.
    fn append(&mut self, mut profiles: Vec<&Profile>, sparse: bool) -> Vec<Slot> {
        let slot = |profile: &Profile, first_cell, stride| {
            let Profile { feature, first_bin, height, commonest_bin, .. } = *profile;
            Slot { feature, first_bin, height, first_cell, stride, omitted: sparse.then_some(commonest_bin) }
        };
        profiles.sort_by_key(|profile| (profile.categorical, profile.first_bin));
        let (numbers, categories) = profiles.split_at(profiles.partition_point(|profile| !profile.categorical));
        let mut slots = Vec::new();
        for lanes in numbers.chunks(LANES) {
            let first = self.bins;
            self.add_block(first, &lanes.iter().copied().map(Some).collect::<Vec<_>>(), sparse);
            for (lane, profile) in lanes.iter().enumerate() {
                let skipped = usize::from(profile.first_bin - lanes[0].first_bin);
                slots.push(slot(profile, (first + skipped) * LANES + lane, LANES));
            }
        }
        for profile in categories {
            slots.push(slot(profile, self.bins * LANES, 1));
            self.categories.extend(slots.last());
            self.bins += profile.height.div_ceil(LANES);
        }
        slots
    }

    fn empty(bins: usize) -> Self {
        let source = Source::Sparse { slots: Vec::new() };
        Self { source, bins, blocks: Vec::new(), categories: Vec::new(), row_cost: 0.0, scan_cost: 0.0 }
    }

    fn sparse(profiles: Vec<&Profile>) -> Self {
        let (mut group, entries_a_row) = (Self::empty(0), profiles.iter().map(|profile| profile.density).sum::<f64>());
        let source = Source::Sparse { slots: group.append(profiles, true) };
        group.filled_from(source, SPARSE_ROW_COST + SPARSE_ENTRY_COST * entries_a_row, 0)
    }

    fn dense(bundles: &[Vec<&Profile>]) -> Self {
        let mut group = Self::empty(256);
        // A lone feature of numbers is scanned where it is filled; the others are first unpacked.
        let in_place: Vec<_> = bundles.iter().map(|bundle| is_plain(bundle).then(|| bundle[0])).collect();
        if in_place.iter().any(Option::is_some) {
            let first = in_place.iter().flatten().map(|profile| profile.first_bin).min().unwrap_or(0);
            group.add_block(first.into(), &in_place, false);
        }
        let scanned = group.blocks.first().map_or(0..0, |block| block.bins.clone());
        let packed = bundles.iter().filter(|bundle| !is_plain(bundle)).flatten().copied().collect();
        let slots = group.append(packed, false);

        let (mut lanes, mut unpackings, mut height) = (Vec::new(), Vec::new(), 0);
        for (lane, bundle) in bundles.iter().enumerate() {
            let (mut digits, mut place) = (Vec::new(), 1);
            for profile in bundle {
                let slot = slots.iter().find(|slot| slot.feature == profile.feature);
                let first_bin = slot.map_or(0, |slot| slot.first_bin);
                digits.push(Digit { feature: profile.feature, first_bin, place: place as u8 });
                if let Some(&slot) = slot {
                    let mut bytes: Vec<usize> = (0..byte_values(bundle)).collect();
                    bytes.sort_by_key(|byte| byte / place % profile.height);
                    let sources = bytes.into_iter().map(|byte| (byte * LANES + lane) as u16).collect();
                    unpackings.push(Unpacking { slot, sources });
                }
                place *= profile.height;
            }
            height = height.max(256.min(place + 1));
            lanes.push(digits);
        }
        let unpacked = unpackings.iter().map(|unpacking| unpacking.sources.len()).sum();
        let unpacked_bins = [0..scanned.start, scanned.end..height.max(scanned.end)];
        group.filled_from(Source::Dense { lanes, unpackings, unpacked_bins }, 1.0 + bundles.len() as f64, unpacked)
    }
}

fn is_plain(bundle: &[&Profile]) -> bool {
    matches!(bundle, [only] if !only.categorical)
}

fn byte_values(bundle: &[&Profile]) -> usize {
    bundle.iter().map(|profile| profile.height).product()
}

/// Packs features, tallest first, into lanes of at most `limit` byte values: each takes the shortest that fit.
fn bundle<'a>(mut profiles: &[&'a Profile], limit: usize) -> Vec<Vec<&'a Profile>> {
    let mut bundles = Vec::new();
    while let Some(&tallest) = profiles.split_off_first() {
        let mut bundle = vec![tallest];
        while profiles.last().is_some_and(|shortest| byte_values(&bundle) * shortest.height <= limit) {
            bundle.extend(profiles.split_off_last());
        }
        bundles.push(bundle);
    }
    bundles
}

pub struct Layout {
    /// The dense groups, then the sparse. There is always at least one.
    pub groups: Vec<Group>,
    /// Runs of groups whose bins are stored together, row by row. A sparse group is a panel by itself.
    pub panels: Vec<Range<usize>>,
}

impl Layout {
    /// Every process that shares the rows gets the same.
    pub fn new(plan: &[Feature], columns: &Columns, peers: Peers, team: &Team) -> Result<Self> {
        let mut profiles = profiles(plan, columns, peers, team)?;
        profiles.retain(|profile| profile.height > 1);
        profiles.sort_by(|a, b| b.height.cmp(&a.height).then(b.density.total_cmp(&a.density)));

        // Unpacking a lane costs as much as a row for each byte value, so small tables get small bundles.
        let rows = peers.count(columns.rows())?;
        let limit = (rows / 50).clamp(16, 256);
        let saving = |profile: &Profile| {
            let share_of_lane = 1.0 / limit.ilog(profile.height).max(1) as f64;
            share_of_lane - SPARSE_ENTRY_COST * profile.density
        };
        // Sparse entries stay in memory.
        let sparse_pays = columns.storage == Storage::Memory
            && profiles.iter().map(|profile| saving(profile).max(0.0)).sum::<f64>() > SPARSE_ROW_COST;
        let (mut sparse, dense): (Vec<_>, Vec<_>) =
            profiles.iter().partition(|profile| profile.thin || (sparse_pays && saving(profile) > 0.0));

        let mut bundles = bundle(&dense, limit);
        bundles.sort_by_key(|bundle| (!is_plain(bundle), bundle[0].first_bin, Reverse(byte_values(bundle))));
        let eights = bundles.chunks(LANES).chain(bundles.is_empty().then_some(&[][..]));
        let mut groups = team.map(eights, Group::dense)?;
        let mut panels: Vec<_> = crate::threads::ranges(groups.len(), PANEL_GROUPS).collect();

        // With fewer rows than cells, scanning is most of the work, and threads can share that only group by group.
        let cells: usize = sparse.iter().map(|profile| profile.height).sum();
        let share = if peers.is_alone() { cells / team.size() + 256 } else { usize::MAX };
        let most_cells = share.max(rows).clamp(SPARSE_GROUP_CELLS[0], SPARSE_GROUP_CELLS[1]);
        // Padding to the tallest feature of each block cannot double a group, so its cells fit a `u16`.
        let (mut sparse, mut runs) = (sparse.drain(..).peekable(), Vec::new());
        while sparse.peek().is_some() {
            let mut cells = 0;
            let fits = |profile: &&Profile, cells: &mut usize| {
                *cells += profile.height.next_multiple_of(if profile.categorical { LANES } else { 1 });
                *cells <= most_cells
            };
            runs.push(std::iter::from_fn(|| sparse.next_if(|profile| fits(profile, &mut cells))).collect());
        }
        for group in team.map(runs, Group::sparse)? {
            panels.push(groups.len()..groups.len() + 1);
            groups.push(group);
        }
        Ok(Self { groups, panels })
    }

    /// The size of the largest histogram among some groups.
    pub fn most_bins(&self, groups: Range<usize>) -> usize {
        self.groups[groups].iter().map(|group| group.bins).max().unwrap_or(0)
    }

    /// The memory that one node's sums take.
    pub fn bytes_a_node(&self) -> usize {
        self.groups.iter().map(|group| (group.candidates() * LANES + group.category_cells()) * size_of::<Cell>()).sum()
    }
}
