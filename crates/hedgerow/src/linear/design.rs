//! The design matrix: each row's value of each term, and its products with vectors.

use std::ops::Range;
use std::sync::Mutex;

use super::basis::Bound;
use super::block::{self, Entry};
use super::narrow::Narrow;
use crate::Result;
use crate::kernel::buffer::Buffer;
use crate::kernel::group::Groups;
use crate::kernel::math::dot;
use crate::kernel::{TILE, Tile, consecutive, prefetch_all, vectorized};
use crate::loss::Targets;
use crate::table::Rows;
use crate::threads::{Team, lock, ranges};

/// About half of an L1 cache.
const CACHED_VALUES: usize = 2048;

pub struct Design {
    rows: usize,
    slots: usize,
    dense_slots: usize,
    /// Row after row.
    dense: Buffer<f64>,
    /// Stands in for `dense` in a design that is only copied from, or visited by tiles.
    narrow: Option<Narrow>,
    /// Room to widen tiles in, which goes from pass to pass.
    spare_copies: Mutex<Vec<Design>>,
    /// For each block of `1 << block_bits` rows, each row's entries.
    blocks: Vec<Groups<Entry>>,
    block_bits: u32,
}

impl Design {
    /// Reads some of the positions of a selection. Its rows are counted from the first of those.
    pub fn new(bound: &Bound, rows: &Rows, positions: Range<usize>, team: &Team) -> Result<Self> {
        let block_rows = bound.block_rows();
        let dense_slots = bound.basis.dense_slots();
        let mut dense = Buffer::zeroed(positions.len() * dense_slots)?;
        let blocks = ranges(positions.len(), block_rows).zip(dense.chunks_mut(block_rows * dense_slots));
        let blocks = team.try_map(blocks, |(block, dense), _| {
            bound.read_block(
                rows,
                positions.start + block.start..positions.start + block.end,
                |tile, slots, columns| {
                    let dense = &mut dense[tile.start * dense_slots..tile.end * dense_slots];
                    for (at, row) in (0..TILE).zip(dense.chunks_exact_mut(dense_slots)) {
                        slots.iter().zip(columns).for_each(|(&slot, values)| row[slot] = values[at]);
                    }
                },
            )
        })?;
        Ok(Self {
            rows: positions.len(),
            slots: bound.basis.slots(),
            dense_slots,
            dense,
            narrow: None,
            spare_copies: Mutex::default(),
            blocks,
            block_bits: block_rows.ilog2(),
        })
    }

    /// A design of all the rows, to fit weights to. It may be narrow, and then it cannot score rows itself.
    pub fn for_fitting(bound: &Bound, rows: &Rows, team: &Team) -> Result<Self> {
        Ok(match Narrow::new(bound, rows, team)? {
            None => Self::new(bound, rows, 0..rows.len(), team)?,
            narrow => Self { rows: rows.len(), narrow, ..Self::new(bound, rows, 0..0, team)? },
        })
    }

    /// A design with no rows yet, and room to copy so many of these.
    pub fn with_room(&self, rows: usize) -> Result<Self> {
        let (dense_slots, blocks) = (self.dense_slots, vec![Groups { starts: Vec::new(), items: Vec::new() }]);
        Ok(Self {
            rows: 0,
            slots: dense_slots,
            dense_slots,
            dense: Buffer::zeroed(rows * dense_slots)?,
            narrow: None,
            spare_copies: Mutex::default(),
            blocks,
            block_bits: 31,
        })
    }

    /// Replaces its rows by some of another's.
    pub fn copy_rows(&mut self, from: &Self, rows: &[u32]) {
        (self.rows, self.slots) = (rows.len(), from.slots);
        match &from.narrow {
            Some(narrow) => narrow.widen(rows, &mut self.dense),
            None => self
                .dense
                .chunks_exact_mut(self.dense_slots)
                .zip(rows)
                .for_each(|(values, &row)| values.copy_from_slice(from.dense(row))),
        }
        let Groups { starts, items } = &mut self.blocks[0];
        items.clear();
        starts.resize(rows.len() + 1, 0);
        for (end, &row) in starts[1..].iter_mut().zip(rows).filter(|_| from.slots > from.dense_slots) {
            items.extend(from.entries(row).iter().copied());
            *end = items.len();
        }
    }

    /// Gives every entry another slot.
    pub fn renumber(&mut self, mut new_slot: impl FnMut(u32) -> u32) {
        let mut last = self.dense_slots as u32 - 1;
        for entry in self.blocks.iter_mut().flat_map(|block| &mut block.items) {
            entry.slot = new_slot(entry.slot);
            last = last.max(entry.slot);
        }
        self.slots = last as usize + 1;
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn slots(&self) -> usize {
        self.slots
    }

    pub fn dense_slots(&self) -> usize {
        self.dense_slots
    }

    /// The number of values that it holds.
    pub fn size(&self) -> usize {
        self.rows * self.dense_slots + self.blocks.iter().map(|block| block.items.len()).sum::<usize>()
    }

    #[inline(always)]
    pub fn dense(&self, row: u32) -> &[f64] {
        &self.dense[row as usize * self.dense_slots..][..self.dense_slots]
    }

    #[inline(always)]
    fn entries(&self, row: u32) -> &[Entry] {
        self.blocks[(row >> self.block_bits) as usize].get(row as usize & ((1 << self.block_bits) - 1))
    }

    /// A row's entries, as slots and values.
    #[inline(always)]
    pub fn sparse(&self, row: u32) -> impl Iterator<Item = (usize, f64)> + Clone {
        self.entries(row).iter().map(|entry| (entry.slot as usize, entry.value))
    }

    /// Asks for some rows that will soon be needed, and do not lie together.
    pub fn prefetch(&self, rows: &[u32]) {
        let rows = if self.narrow.is_some() { &[] } else { rows };
        rows.iter().for_each(|&row| prefetch_all(Some(&self.dense(row)[..self.dense_slots.min(128)])));
        if self.slots > self.dense_slots {
            rows.iter().for_each(|&row| prefetch_all(Some(self.entries(row))));
        }
    }

    /// Writes each row's product with some weights.
    pub fn score(&self, rows: &[u32], weights: &[f64], scores: &mut [f64]) {
        let dense_weights = &weights[..self.dense_slots];
        vectorized!(_ => for (score, &row) in scores.iter_mut().zip(rows) {
            *score = dot(self.dense(row), dense_weights);
        });
        if self.slots > self.dense_slots {
            for (score, &row) in scores.iter_mut().zip(rows) {
                *score += block::score(self.entries(row), weights);
            }
        }
    }

    /// Runs of a tile's rows that stay in L1 while every output uses them.
    fn runs(&self, rows: usize) -> impl Iterator<Item = Range<usize>> + use<> {
        ranges(rows, (CACHED_VALUES / self.dense_slots).max(1).next_multiple_of(4))
    }

    /// Scores up to a tile of rows for each output.
    pub fn score_all<'a>(&self, rows: &[u32], weights: impl Iterator<Item = &'a [f64]> + Clone, scores: &mut [Tile]) {
        for run in self.runs(rows.len()) {
            for (weights, scores) in weights.clone().zip(&mut *scores) {
                self.score(&rows[run.clone()], weights, &mut scores[run.clone()]);
            }
        }
    }

    /// Adds up to a tile of rows, times each output's factors, to sums that lie output after output.
    pub fn add_up_all(&self, rows: &[u32], factors: &[Tile], sums: &mut [f64]) {
        for run in self.runs(rows.len()) {
            for (factors, sums) in factors.iter().zip(sums.chunks_mut(self.slots)) {
                self.add_up(&rows[run.clone()], &factors[run.clone()], sums, |value| value);
            }
        }
    }

    /// Adds each row's factor times a function of its value to each slot's sum. The function must be zero at zero.
    #[inline]
    pub fn add_up(&self, rows: &[u32], factors: &[f64], sums: &mut [f64], of: impl Fn(f64) -> f64 + Copy) {
        self.add_up_dense(rows, factors, sums, of);
        if self.slots > self.dense_slots {
            for (&row, factor) in rows.iter().zip(factors) {
                self.entries(row).iter().for_each(|entry| sums[entry.slot as usize] += factor * of(entry.value));
            }
        }
    }

    /// The same for the dense slots alone.
    #[inline]
    pub fn add_up_dense(&self, rows: &[u32], factors: &[f64], sums: &mut [f64], of: impl Fn(f64) -> f64 + Copy) {
        let dense_sums = &mut sums[..self.dense_slots];
        vectorized!(_ => {
            // Four rows at a time spare three in four of the loads and stores of the sums.
            let ((fours, last), (four_factors, _)) = (rows.as_chunks::<4>(), factors.as_chunks::<4>());
            for (rows, [a, b, c, d]) in fours.iter().zip(four_factors) {
                let first_two = self.dense(rows[0]).iter().zip(self.dense(rows[1]));
                let last_two = self.dense(rows[2]).iter().zip(self.dense(rows[3]));
                for (sum, ((&w, &x), (&y, &z))) in dense_sums.iter_mut().zip(first_two.zip(last_two)) {
                    *sum += (a * of(w) + b * of(x)) + (c * of(y) + d * of(z));
                }
            }
            for (&row, factor) in last.iter().zip(&factors[4 * fours.len()..]) {
                dense_sums.iter_mut().zip(self.dense(row)).for_each(|(sum, &value)| *sum += factor * of(value));
            }
        });
    }

    /// Visits evenly spaced rows a tile at a time: with a design that has them at full width, their numbers in that, and
    /// their numbers in this.
    pub fn for_each_tile(
        &self,
        rows: Range<usize>,
        step: usize,
        mut visit: impl FnMut(&Self, &[u32], &[u32]) -> Result<()>,
    ) -> Result<()> {
        let spare = || lock(&self.spare_copies).pop();
        let mut widened = self.narrow.as_ref().map(|_| spare().map_or_else(|| self.with_room(TILE), Ok)).transpose()?;
        for tile in ranges(rows.len().div_ceil(step), TILE) {
            let numbers: Tile<u32> = std::array::from_fn(|at| (rows.start + (tile.start + at) * step) as u32);
            let rows = &numbers[..tile.len()];
            match &mut widened {
                Some(copy) => {
                    copy.copy_rows(self, rows);
                    visit(copy, &consecutive(0)[..rows.len()], rows)?;
                }
                None => visit(self, rows, rows)?,
            }
        }
        lock(&self.spare_copies).extend(widened);
        Ok(())
    }

    /// Some totals over all rows, to which `add` adds a tile at a time. It is given what `for_each_tile` gives, the totals
    /// and some scratch. They have the same bits on any number of threads.
    pub fn totals<S>(
        &self,
        count: usize,
        targets @ &Targets { team, .. }: &Targets,
        scratch: impl Fn() -> S + Sync,
        add: impl Fn(&Self, &[u32], &[u32], &mut [f64], &mut S) + Sync,
    ) -> Result<Vec<f64>> {
        // Each part has totals of its own, so it must have far more values than slots.
        let parts = (self.size() / (32 * self.slots).max(1 << 15)).clamp(1, 128);
        let parts =
            team.try_map(ranges(self.rows, self.rows.div_ceil(parts).max(1).next_multiple_of(TILE)), |part, _| {
                let (mut totals, mut scratch) = (vec![0.0; count], scratch());
                self.for_each_tile(part, 1, |design, own_rows, rows| {
                    add(design, own_rows, rows, &mut totals, &mut scratch);
                    team.check()
                })?;
                Ok(totals)
            })?;
        let mut totals = team.tabulate(count, |at| parts.iter().map(|totals| totals[at]).sum())?;
        targets.peers().add(&mut totals).map(|()| totals)
    }
}
