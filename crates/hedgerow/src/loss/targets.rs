//! Some rows' targets and weights, as losses and metrics see them.

use std::ops::Range;

use super::{Positions, Runs};
use crate::Result;
use crate::kernel::sum::{GroupSums, Sum};
use crate::kernel::{TILE, Tile, consecutive};
use crate::peers::{Gathering, Peers, Share};
use crate::threads::{PART_ROWS, Team, ranges};

/// Some rows' targets and weights, and the threads to add them up with.
#[derive(Clone, Copy)]
pub struct Targets<'a> {
    pub values: &'a [f64],
    /// Any targets after the first.
    pub more: &'a [Vec<f64>],
    pub weights: Option<&'a [f64]>,
    /// The rows' queries or, for survival, their times.
    pub runs: Option<&'a Runs>,
    /// The scores that the rows start from, if not zero: tile after tile, and output after output within each.
    pub offsets: Option<&'a [Tile]>,
    /// Set if other processes have more of the rows. Sums are then of everyone's.
    pub share: Option<&'a Share>,
    pub team: &'a Team<'a>,
}

/// A copy of every process's targets.
pub struct Gathered {
    pub values: Vec<f64>,
    pub more: Vec<Vec<f64>>,
    pub weights: Option<Vec<f64>>,
    pub runs: Option<Runs>,
}

impl Gathered {
    pub fn targets<'a>(&'a self, team: &'a Team) -> Targets<'a> {
        let first = Targets::new(&self.values, self.weights.as_deref(), team);
        Targets { more: &self.more, runs: self.runs.as_ref(), ..first }
    }
}

impl<'a> Targets<'a> {
    pub fn new(values: &'a [f64], weights: Option<&'a [f64]>, team: &'a Team<'a>) -> Self {
        Self { values, more: &[], weights, runs: None, offsets: None, share: None, team }
    }

    pub fn rows(&self) -> usize {
        self.values.len()
    }

    /// The number of rows in all processes.
    pub fn total(&self) -> usize {
        self.share.map_or(self.rows(), |share| share.total)
    }

    pub fn peers(&self) -> Peers<'a> {
        self.share.map(Share::peers).unwrap_or_default()
    }

    /// The places among everyone's rows of a tile's, from some row on.
    #[inline]
    pub fn numbers(&self, first: usize) -> Tile<u32> {
        let Some(share) = self.share else { return consecutive(first) };
        let mut numbers = [0; TILE];
        numbers.iter_mut().zip(&share.numbers[first..]).for_each(|(slot, &number)| *slot = number);
        numbers
    }

    /// An output's target in the very first row.
    pub fn first(&self, output: usize) -> Result<f64> {
        let own = self.of_output(output).first().copied().filter(|_| self.numbers(0)[0] == 0);
        Ok(self.peers().combine(own, Option::or)?.unwrap_or_default())
    }

    pub fn gathered(&self, gathering: &Gathering) -> Result<Gathered> {
        let values = gathering.of(self.values)?;
        Ok(Gathered {
            more: self.more.iter().map(|values| gathering.of(values)).collect::<Result<_>>()?,
            weights: self.weights.map(|weights| gathering.of(weights)).transpose()?,
            runs: self.runs.map(|runs| runs.gathered(gathering, &values, self.team)).transpose()?,
            values,
        })
    }

    /// The number of targets that a row has.
    pub fn width(&self) -> usize {
        1 + self.more.len()
    }

    /// An output's target. All outputs share one if there is only one.
    #[inline]
    pub fn of_output(&self, output: usize) -> &'a [f64] {
        if output == 0 || self.more.is_empty() { self.values } else { &self.more[output - 1] }
    }

    pub fn row_after_row(&self, rows: Range<usize>) -> Vec<f64> {
        match self.width() {
            1 => self.values[rows].to_vec(),
            width => rows.flat_map(|row| (0..width).map(move |at| self.of_output(at)[row])).collect(),
        }
    }

    pub fn runs(&self) -> &'a Runs {
        self.runs.expect("rows are put in runs whenever the goal needs them")
    }

    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The weights of at most a team's part of the rows.
    #[inline]
    pub fn weights_of(&self, rows: Range<usize>) -> &'a [f64] {
        static ONES: [f64; PART_ROWS] = [1.0; PART_ROWS];
        self.weights.map_or(&ONES[..rows.len()], |weights| &weights[rows])
    }

    /// The weights of up to a tile of rows, and then zeros.
    pub fn weights_at(&self, rows: &[u32]) -> Tile {
        let mut tile = [0.0; TILE];
        match self.weights {
            Some(weights) => Positions::Listed(rows).pick(weights, &mut tile),
            None => tile[..rows.len()].fill(1.0),
        }
        tile
    }

    #[inline]
    pub fn offset(&self, row: usize, output: usize, outputs: usize) -> f64 {
        self.offsets.map_or(0.0, |offsets| offsets[row / TILE * outputs + output][row % TILE])
    }

    /// Adds up to a tile of rows' offsets to their scores, which are a tile an output.
    pub fn add_offsets(&self, rows: &[u32], scores: &mut [Tile]) {
        let outputs = scores.len();
        for (output, scores) in scores.iter_mut().enumerate().filter(|_| self.offsets.is_some()) {
            scores.iter_mut().zip(rows).for_each(|(score, &row)| *score += self.offset(row as usize, output, outputs));
        }
    }

    /// Writes every row's offsets plus a constant for each output, tile after tile.
    pub fn shifted(&self, constants: &[f64], scores: &mut [Tile]) -> Result<()> {
        let outputs = constants.len();
        self.team.for_each(scores.chunks_mut(16 * outputs).enumerate(), |(part, scores)| {
            for (at, scores) in (part * 16 * outputs..).zip(scores) {
                let offsets = self.offsets.map_or(&[0.0; TILE], |offsets| &offsets[at]);
                *scores = offsets.map(|offset| constants[at % outputs] + offset);
            }
        })
    }

    /// Some sums over all rows. `add(state, rows)` adds up to a tile of them to a part's state, of which `finish` makes
    /// the part's sums.
    pub fn sums<S>(
        &self,
        count: usize,
        start: impl Fn() -> S + Sync,
        add: impl Fn(&mut S, Range<usize>) + Sync,
        finish: impl Fn(S) -> Vec<Sum> + Sync,
    ) -> Result<Vec<f64>> {
        let size = (self.rows() / (4 * self.team.size())).max(count).clamp(PART_ROWS, GroupSums::MOST_TERMS);
        let parts = self.team.map(ranges(self.rows(), size.next_multiple_of(TILE)), |part| {
            let mut state = start();
            part.clone().step_by(TILE).for_each(|first| add(&mut state, first..part.end.min(first + TILE)));
            finish(state)
        })?;
        Ok(self.peers().add_up(count, parts)?.into_iter().map(Sum::value).collect())
    }

    /// The sums of some terms that each row has, times its weight.
    pub fn totals<const N: usize>(&self, terms: impl Fn(usize) -> [f64; N] + Sync) -> Result<[f64; N]> {
        let add = |sums: &mut [Sum; N], rows: Range<usize>| {
            let mut tiles = [[0.0; TILE]; N];
            for (at, (row, weight)) in rows.clone().zip(self.weights_of(rows)).enumerate() {
                tiles.iter_mut().zip(terms(row)).for_each(|(tile, term)| tile[at] = term * weight);
            }
            sums.iter_mut().zip(&tiles).for_each(|(sum, tile)| sum.add_tile(tile));
        };
        let sums = self.sums(N, || [Sum::default(); N], add, Vec::from)?;
        Ok(std::array::from_fn(|at| sums[at]))
    }

    /// The weighted mean of a term for each row.
    pub fn mean(&self, term: impl Fn(usize) -> f64 + Sync) -> Result<f64> {
        self.totals(|row| [term(row), 1.0]).map(|[sum, weight]| sum / weight)
    }

    /// The sums of some groups, given each row's group and term.
    pub fn sums_by(&self, groups: usize, read: impl Fn(usize) -> (usize, f64) + Sync) -> Result<Vec<f64>> {
        let add = |sums: &mut GroupSums, rows: Range<usize>| {
            let (mut groups, mut terms) = ([0; TILE], [0.0; TILE]);
            for (at, (group, term)) in rows.map(&read).enumerate() {
                (groups[at], terms[at]) = (group as u32, term);
            }
            sums.add_tile(&groups, &terms);
        };
        self.sums(groups, || GroupSums::new(groups), add, |sums| sums.into_sums().collect())
    }

    /// The weight of each class. One that has none gets a little, to keep its log-odds finite.
    pub fn class_weights(&self, classes: usize) -> Result<Vec<f64>> {
        let weights = self.sums_by(classes, |row| (self.values[row] as usize, self.weight(row)))?;
        Ok(weights.into_iter().map(|weight| weight.max(1e-9)).collect())
    }
}
