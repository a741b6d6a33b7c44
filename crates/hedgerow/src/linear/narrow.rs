//! Dense terms kept as the 32-bit numbers that they are made from. Passes over a large design are bound by memory, so
//! half the bytes repay widening each row again whenever it is used.

use super::basis::{Bound, Value, centred};
use crate::Result;
use crate::kernel::buffer::Buffer;
use crate::kernel::{TILE, vectorized};
use crate::table::Rows;
use crate::threads::{Team, ranges};

/// Fewer values than this stay in cache at full width.
const FEWEST_VALUES: usize = 1 << 20;

/// Consecutive rows are widened this many at a time, which makes whole vectors of any width of row.
const RUN: usize = 32;

pub struct Narrow {
    /// Row after row, the intercept's 1 first.
    values: Buffer<f32>,
    /// Those of a run of rows.
    centres: Vec<f64>,
}

impl Narrow {
    /// `None` unless the terms are all dense, the rows many, and every number exact in 32 bits.
    pub fn new(bound: &Bound, rows: &Rows, team: &Team) -> Result<Option<Self>> {
        let width = bound.basis.slots();
        let centre = |term: &super::Term| if let Value::Centred(centre) = term.value { Some(centre) } else { None };
        let centres: Option<Vec<f64>> = [Some(0.0)].into_iter().chain(bound.basis.terms().iter().map(centre)).collect();
        let Some(centres) = centres.filter(|_| rows.len() * width >= FEWEST_VALUES) else { return Ok(None) };
        let mut values = Buffer::zeroed(rows.len() * width)?;
        // The first tile turns most tables away before any more memory is touched.
        let mut tiles = ranges(rows.len(), TILE).zip(values.chunks_mut(TILE * width));
        for count in [1, usize::MAX] {
            let exact = team
                .try_map(tiles.by_ref().take(count), |(tile, values), _| read_tile(bound, rows, tile.start, values))?;
            if exact.contains(&false) {
                return Ok(None);
            }
        }
        Ok(Some(Self { values, centres: centres.repeat(RUN) }))
    }

    /// Writes some rows' terms, row after row.
    pub fn widen(&self, rows: &[u32], out: &mut [f64]) {
        let (width, mut out) = (self.centres.len() / RUN, out);
        vectorized!(_ => for run in rows.chunk_by(|a, b| a + 1 == *b) {
            let values = &self.values[run[0] as usize * width..][..run.len() * width];
            let out = out.split_off_mut(..values.len()).unwrap_or_default();
            for (out, values) in out.chunks_mut(RUN * width).zip(values.chunks(RUN * width)) {
                for ((out, &value), &centre) in out.iter_mut().zip(values).zip(&self.centres) {
                    *out = centred(value.into(), centre);
                }
            }
        })
    }
}

/// Says whether nothing was lost.
fn read_tile(bound: &Bound, rows: &Rows, first: usize, out: &mut [f32]) -> Result<bool> {
    let (width, mut values, mut narrow, mut inexact) = (bound.basis.slots(), [0.0; TILE], [0.0; TILE], 0);
    out.chunks_exact_mut(width).for_each(|row| row[0] = 1.0);
    for (source, slots) in &bound.sources {
        let Some(slot) = slots.number else { continue };
        source.read(rows, first, &mut values[..out.len() / width])?;
        vectorized!(_ => for (narrow, &value) in narrow.iter_mut().zip(&values) {
            *narrow = value as f32;
            inexact += usize::from(f64::from(*narrow) != value);
        });
        out.chunks_exact_mut(width).zip(narrow).for_each(|(row, value)| row[slot as usize] = value);
    }
    Ok(inexact == 0)
}
