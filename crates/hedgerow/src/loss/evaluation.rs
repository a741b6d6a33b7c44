//! A loss and its derivatives at some scores, handed out a tile of rows at a time whatever the form of the loss.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::{Curvature, Form, Loss, Targets};
use crate::Result;
use crate::kernel::sum::Sum;
use crate::kernel::{TILE, Tile, consecutive, vectorized};
use crate::threads::ranges;

/// A tile that starts a cache line, so that no vector straddles two.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct Aligned(Tile);

/// The values, a tile of gradients an output, and a tile of hessians an output.
pub type Parts<'a> = (&'a mut Tile, &'a mut [Tile], &'a mut [Tile]);

/// A loss and its derivatives at each row of a tile.
pub struct Derivatives {
    tiles: Vec<Aligned>,
    /// Room for the rows' targets.
    targets: Vec<Aligned>,
}

fn parts(tiles: &mut [Aligned]) -> Parts<'_> {
    let (values, rest) = bytemuck::cast_slice_mut::<_, Tile>(tiles).split_at_mut(1);
    let (gradients, hessians) = rest.split_at_mut(rest.len() / 2);
    (&mut values[0], gradients, hessians)
}

impl Derivatives {
    pub fn new(outputs: usize) -> Self {
        Self { tiles: bytemuck::zeroed_vec(1 + 2 * outputs), targets: Vec::new() }
    }

    pub fn parts(&mut self) -> Parts<'_> {
        parts(&mut self.tiles)
    }
}

/// Which results will be read. A loss may leave the others at zero.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    Values,
    Slopes,
    Both,
}

/// Where a joint loss works. It may be used again and again, so that its memory is not asked for every round.
#[derive(Default)]
pub struct Sheet {
    /// The value, gradient and hessian for each row and output.
    pub entries: Vec<[f64; 3]>,
    /// Whether the rows are in the order of their runs.
    pub is_in_runs: bool,
    pub scratch: Vec<f64>,
}

/// Up to a tile of rows.
#[derive(Clone)]
pub enum Positions<'a> {
    Run(Range<usize>),
    Listed(&'a [u32]),
}

impl Positions<'_> {
    fn len(&self) -> usize {
        match self {
            Self::Run(rows) => rows.len(),
            Self::Listed(rows) => rows.len(),
        }
    }

    fn listed(&self) -> Tile<u32> {
        match self {
            Self::Run(rows) => consecutive(rows.start),
            Self::Listed(rows) => std::array::from_fn(|at| rows.get(at).copied().unwrap_or(0)),
        }
    }

    #[inline]
    pub fn pick(&self, values: &[f64], tile: &mut Tile) {
        match self {
            Self::Run(rows) => tile[..rows.len()].copy_from_slice(&values[rows.clone()]),
            Self::Listed(rows) => tile.iter_mut().zip(*rows).for_each(|(value, &row)| *value = values[row as usize]),
        }
    }
}

pub struct Evaluation<'a> {
    loss: &'a Loss<'a>,
    targets: &'a Targets<'a>,
    sheet: &'a Sheet,
}

impl Loss<'_> {
    /// Only a joint loss reads the scores now. They lie tile after tile, and output after output within each.
    pub fn at<'a>(
        &'a self,
        targets: &'a Targets,
        scores: &[Tile],
        wanted: Wanted,
        sheet: &'a mut Sheet,
    ) -> Result<Evaluation<'a>> {
        if let Form::Joint(joint) = &self.form {
            sheet.entries.resize(targets.rows() * self.outputs, [0.0; 3]);
            joint(targets, scores, wanted, sheet)?;
        }
        Ok(Evaluation { loss: self, targets, sheet })
    }

    /// As [`Targets::sums`], where `add` is also given the rows' weighted derivatives. Each part's state starts as a copy.
    pub fn sums<S: Clone + Sync>(
        &self,
        (targets, scores, wanted): (&Targets, &[Tile], Wanted),
        (count, start): (usize, S),
        add: impl Fn(&mut S, Range<usize>, Parts) + Sync,
        finish: impl Fn(S) -> Vec<Sum> + Sync,
    ) -> Result<Vec<f64>> {
        let sheet = &mut Sheet::default();
        let evaluation = self.at(targets, scores, wanted, sheet)?;
        let add = |(state, derivatives): &mut (S, Derivatives), rows: Range<usize>| {
            let scores = &scores[rows.start / TILE * self.outputs..][..self.outputs];
            evaluation.weighted(Positions::Run(rows.clone()), scores, derivatives);
            add(state, rows, derivatives.parts());
        };
        targets.sums(count, || (start.clone(), Derivatives::new(self.outputs)), add, |(state, _)| finish(state))
    }

    /// Each row's weighted loss.
    pub fn of_rows(&self, targets: &Targets, scores: &[Tile]) -> Result<Vec<f64>> {
        let (sheet, mut losses) = (&mut Sheet::default(), vec![0.0; targets.rows()]);
        let (evaluation, mut derivatives) =
            (self.at(targets, scores, Wanted::Values, sheet)?, Derivatives::new(self.outputs));
        for (rows, scores) in ranges(targets.rows(), TILE).zip(scores.chunks(self.outputs)) {
            evaluation.weighted(Positions::Run(rows.clone()), scores, &mut derivatives);
            losses[rows.clone()].copy_from_slice(&derivatives.parts().0[..rows.len()]);
        }
        Ok(losses)
    }

    /// The mean loss, for weights that average 1.
    pub fn mean(&self, targets: &Targets, scores: &[Tile]) -> Result<f64> {
        let add = |sum: &mut Sum, _, (values, ..): Parts| sum.add_tile(values);
        let sums = self.sums((targets, scores, Wanted::Values), (1, Sum::default()), add, |sum| vec![sum])?;
        Ok(sums[0] / targets.total() as f64)
    }
}

impl Evaluation<'_> {
    /// Writes some rows' results before weights, given their scores. Past the rows they are zero.
    pub fn unweighted(&self, rows: Positions, scores: &[Tile], out: &mut Derivatives) {
        let Self { loss, targets, sheet } = self;
        if let Form::ByRow(by_row) = &loss.form {
            out.targets.resize(targets.width(), Aligned::zeroed());
            let picked: &mut [Tile] = bytemuck::cast_slice_mut(&mut out.targets);
            picked.iter_mut().enumerate().for_each(|(at, tile)| rows.pick(targets.of_output(at), tile));
            by_row(picked, scores, parts(&mut out.tiles));
        } else {
            let (mut places, (values, gradients, hessians)) = (rows.listed(), out.parts());
            let places = &mut places[..rows.len()];
            if let Some(all) = sheet.is_in_runs.then(|| targets.runs().places()) {
                places.iter_mut().for_each(|place| *place = all[*place as usize]);
            }
            *values = [0.0; TILE];
            for (output, (gradients, hessians)) in gradients.iter_mut().zip(hessians).enumerate() {
                let entries = places.iter().map(|&place| sheet.entries[place as usize * loss.outputs + output]);
                for (at, [value, gradient, hessian]) in (0..TILE).zip(entries) {
                    (values[at], gradients[at], hessians[at]) = (values[at] + value, gradient, hessian);
                }
            }
        }
        if loss.curvature == Curvature::Flat {
            out.parts().2.fill([1.0; TILE]);
        }
        out.tiles.iter_mut().for_each(|Aligned(tile)| tile[rows.len()..].fill(0.0));
    }

    /// The same, times the rows' weights.
    pub fn weighted(&self, rows: Positions, scores: &[Tile], out: &mut Derivatives) {
        self.unweighted(rows.clone(), scores, out);
        let (Some(all), mut weights) = (self.targets.weights, [0.0; TILE]) else { return };
        rows.pick(all, &mut weights);
        vectorized!(_ => for Aligned(tile) in &mut out.tiles {
            for (value, &weight) in tile.iter_mut().zip(&weights) {
                *value = if weight == 0.0 { 0.0 } else { *value * weight };
            }
        })
    }
}
