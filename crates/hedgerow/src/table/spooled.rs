//! Values that are kept on disk, and read back as they are asked for.

use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use super::{Number, Values};
use crate::kernel::TILE;
use crate::kernel::scratch::Scratch;
use crate::threads::{lock, ranges};
use crate::{Error, Result};

/// Reading past this many unwanted values costs about as much as another read.
const GAP: u32 = 512;
/// The most values that are read to pick some from.
const SPAN: u32 = 1 << 14;

pub struct Spool {
    scratch: Scratch,
    /// Reading values cannot fail, so whoever has read them asks about this afterwards.
    failure: Mutex<Option<Error>>,
}

/// A run of values, as 32-bit or 64-bit floats.
struct Spooled<T> {
    spool: Arc<Spool>,
    start: usize,
    rows: usize,
    width: std::marker::PhantomData<T>,
}

impl Spool {
    pub fn new() -> Result<Arc<Self>> {
        Ok(Arc::new(Self { scratch: Scratch::new()?, failure: Mutex::default() }))
    }

    /// A copy on disk, in 32 bits a value if that loses nothing.
    pub fn keep(self: &Arc<Self>, values: &dyn Values) -> Result<Box<dyn Values>> {
        let (mut narrow, mut tile, mut is_exact) = (Vec::with_capacity(values.rows()), [0.0; TILE], true);
        for rows in ranges(values.rows(), TILE) {
            let tile = &mut tile[..rows.len()];
            values.read(rows.start, tile);
            narrow.extend(tile.iter().map(|&value| value as f32));
            tile.iter().for_each(|&value| is_exact &= (f64::from(value as f32) == value) | value.is_nan());
            if !is_exact {
                let mut wide = vec![0.0; values.rows()];
                values.read(0, &mut wide);
                return self.write(&wide);
            }
        }
        self.write(&narrow)
    }

    fn write<T: Number + Pod>(self: &Arc<Self>, values: &[T]) -> Result<Box<dyn Values>> {
        let start = self.scratch.write(None, bytemuck::cast_slice(values))?;
        Ok(Box::new(Spooled::<T> { spool: Arc::clone(self), start, rows: values.len(), width: Default::default() }))
    }

    pub fn check(&self) -> Result<()> {
        lock(&self.failure).take().map_or(Ok(()), Err)
    }
}

impl<T: Number + Pod> Spooled<T> {
    fn load(&self, first_row: usize, rows: usize) -> Vec<T> {
        let mut values = bytemuck::zeroed_vec(rows);
        let start = self.start + first_row * size_of::<T>();
        if let Err(error) = self.spool.scratch.read(start, bytemuck::cast_slice_mut(&mut values)) {
            *lock(&self.spool.failure) = Some(error);
        }
        values
    }
}

impl<T: Number + Pod> Values for Spooled<T> {
    fn rows(&self) -> usize {
        self.rows
    }

    fn get(&self, row: usize) -> f64 {
        self.load(row, 1)[0].to_f64()
    }

    fn read(&self, first_row: usize, out: &mut [f64]) {
        self.load(first_row, out.len()).read(0, out);
    }

    fn take(&self, rows: &[u32], out: &mut [f64]) {
        let mut out = out.iter_mut();
        for near in rows.chunk_by(|a, b| b - a < GAP && a / SPAN == b / SPAN) {
            let values = self.load(near[0] as usize, (near[near.len() - 1] - near[0]) as usize + 1);
            near.iter().zip(&mut out).for_each(|(row, out)| *out = values[(row - near[0]) as usize].to_f64());
        }
    }

    fn is_on_disk(&self) -> bool {
        true
    }
}
