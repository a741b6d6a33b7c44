//! A tree's rows in fixed point, so that their sums are exact and the same in any order.
//!
//! A cell's mass holds weight and count, and its gradient weight times target. Three or more classes have a *channel*
//! each, in which the target is 1. Two classes are one channel with a target of 0 or 1, which splits just as the Gini
//! index does.

use std::ops::Range;

use bytemuck::Zeroable;
use smallvec::SmallVec;

use crate::Result;
use crate::kernel::gradients::{Cell, Scale};
use crate::kernel::math::{ROUNDER, fold_lanes, larger, scale_to_bits, smaller};
use crate::kernel::vectorized;
use crate::loss::Targets;

#[derive(Clone, Copy, Zeroable)]
pub struct Sample {
    /// A cell, without the alignment that would pad the sample.
    pub cell: [i64; 2],
    pub row: u32,
    pub channel: u32,
}

impl Sample {
    #[inline(always)]
    pub fn cell(&self) -> Cell {
        Cell { gradient: self.cell[0], mass: self.cell[1] }
    }
}

/// The sums over some rows, for each channel that they have, in ascending order.
#[derive(Clone, Default)]
pub struct Total(pub SmallVec<[(u32, Cell); 3]>);

impl Total {
    pub fn whole(&self) -> Cell {
        self.0.iter().map(|&(_, cell)| cell).sum()
    }

    /// What is left without a part, which lists the same channels, and the part. Neither lists an empty channel.
    pub fn split(mut self, part: Self) -> (Self, Self) {
        self.0.iter_mut().zip(&part.0).for_each(|((_, cell), &(_, taken))| *cell -= taken);
        (self.present(), part.present())
    }

    fn present(mut self) -> Self {
        if self.0.len() > 1 {
            self.0.retain(|(_, cell)| cell.mass != 0);
        }
        self
    }
}

/// What the cells of one tree mean.
pub struct Units {
    pub classes: usize,
    /// Its `gradient` is the units of a cell's gradient in one unit of weight times one of the target.
    pub scale: Scale,
    /// What is taken from every target.
    origin: f64,
}

impl Units {
    pub fn rows(&self, total: &Total) -> usize {
        self.scale.rows(total.whole()) as usize
    }

    /// Whether all the rows are of one class. The sums cannot tell that of numbers.
    pub fn is_pure(&self, total: &Total) -> Option<bool> {
        let (_, first) = total.0[0];
        match self.classes {
            0 => None,
            2 => Some(first.gradient == 0 || first.gradient == first.mass >> self.scale.count_bits),
            _ => Some(total.0.len() == 1),
        }
    }

    /// A gain as the fall in the weighted squared error of the target, or of the classes' indicators.
    pub fn gain(&self, gain: f64) -> f64 {
        let channels_in_one = if self.classes == 2 { 2.0 } else { 1.0 };
        channels_in_one * gain / self.scale.gradient / self.scale.gradient / self.scale.hessian
    }

    /// Visits the mean target, or the share of each class that may have one.
    pub fn for_each_value(&self, total: &Total, mut visit: impl FnMut(usize, f64)) {
        let weight = self.scale.hessian_units(total.whole());
        for &(channel, cell) in &total.0 {
            let mean = self.origin + cell.gradient as f64 / weight / self.scale.gradient;
            if self.classes == 2 {
                visit(0, (weight - cell.gradient as f64) / weight);
            }
            visit(channel as usize + usize::from(self.classes == 2), mean);
        }
    }

    #[inline]
    fn sample(&self, row: usize, target: f64, weight: f64) -> Sample {
        // No row weighs nothing, so no side of a split does.
        let units = ((weight * self.scale.hessian + ROUNDER).to_bits() - ROUNDER.to_bits()).cast_signed().max(1);
        let (gradient, channel) = match self.classes {
            2 => (units * i64::from(target != 0.0), 0),
            0 => (((target - self.origin) * self.scale.gradient * units as f64) as i64, 0),
            _ => (units, target as u32),
        };
        Sample { cell: [gradient, (units << self.scale.count_bits) + 1], row: row as u32, channel }
    }
}

/// Puts the rows that have weight in the first buffer, and gives the second room for them.
pub fn gather(targets: &Targets, classes: usize, buffers: &mut [Vec<Sample>; 2]) -> Result<(Units, Total)> {
    let (Targets { values, team, .. }, origin) = (*targets, if classes == 0 { targets.values[0] } else { 0.0 });
    let weights = |rows: &Range<usize>| targets.weights_of(rows.clone());
    let parts = team.map_rows(values.len(), |rows| {
        let (weights, numbers) = (weights(&rows), if classes == 0 { &values[rows.clone()] } else { &[] });
        vectorized!(_ => {
            let spread = fold_lanes(numbers, origin, larger) - fold_lanes(numbers, origin, smaller);
            let count = weights.iter().filter(|&&weight| weight > 0.0).count();
            (rows, count, fold_lanes(weights, 0.0, |a, b| a + b), spread)
        })
    })?;
    let (count, weight, spread) =
        parts.iter().fold((0, 0.0, 0.0), |all, part| (all.0 + part.1, all.1 + part.2, larger(all.2, part.3)));
    let mut scale = Scale::new([0.0, weight], count);
    if classes == 0 {
        scale.gradient = scale_to_bits(spread * (weight * scale.hessian + count as f64), 61);
    }
    let units = Units { classes, scale, origin };

    for buffer in buffers.iter_mut().filter(|buffer| buffer.len() < count) {
        *buffer = bytemuck::zeroed_vec(values.len().min(count + count / 16));
    }
    let (mut rest, channels) = (&mut buffers[0][..], if classes > 2 { classes } else { 1 });
    let parts = parts.into_iter().map(|(rows, count, ..)| (rows, rest.split_off_mut(..count).unwrap_or_default()));
    let sums = team.map(parts, |(rows, samples)| {
        let (mut sums, mut next) = (vec![Cell::default(); channels], 0);
        for ((row, &target), &weight) in rows.clone().zip(&values[rows.clone()]).zip(weights(&rows)) {
            // A row without weight is written too, and then overwritten, which costs less than a branch.
            let Some(sample) = samples.get_mut(next) else { break };
            *sample = units.sample(row, target, weight);
            next += usize::from(weight > 0.0);
        }
        match &mut sums[..] {
            [sum] => *sum = samples.iter().map(Sample::cell).sum(),
            sums => samples.iter().for_each(|sample| sums[sample.channel as usize] += sample.cell()),
        }
        sums
    })?;
    let total =
        Total((0..channels).map(|channel| (channel as u32, sums.iter().map(|sums| sums[channel]).sum())).collect());
    Ok((units, total.present()))
}
