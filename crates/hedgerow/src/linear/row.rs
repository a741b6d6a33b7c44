//! One row's terms, in the order in which a [`Design`](super::Design) holds them, so that sums have the same bits.

use super::basis::{Basis, MAX_MAGNITUDE, Value, centred, too_large};
use crate::Result;
use crate::kernel::math::dot;
use crate::table::{Cell, Meaning, Row, Schema};

#[derive(Default)]
pub struct RowTerms {
    dense: Vec<f64>,
    /// Each has its place in the order, its slot and its value.
    entries: Vec<(usize, u32, f64)>,
}

impl RowTerms {
    pub fn read(&mut self, basis: &Basis, schema: &Schema, row: &Row) -> Result<()> {
        self.dense.clear();
        self.dense.resize(basis.dense_slots(), 1.0);
        self.entries.clear();
        row.try_for_each(|column, cell| self.read_cell(basis, schema, column, cell))?;
        // Zero need not be nothing to a centred term or a level.
        let centred = basis.terms[..self.dense.len() - 1].iter().map(|term| term.column);
        for column in centred.chain(basis.categories.iter().copied()).filter(|&column| row.get(column).is_none()) {
            self.read_cell(basis, schema, column, Cell::Number(0.0))?;
        }
        self.entries.sort_unstable_by_key(|&(place, ..)| place);
        Ok(())
    }

    #[inline]
    fn read_cell(&mut self, basis: &Basis, schema: &Schema, column: usize, cell: Cell) -> Result<()> {
        let slots = &basis.columns[column];
        let read = |meaning| cell.read(meaning).map_err(|problem| schema.fault(column, problem));
        if let Some((index, level_slots)) = slots.levels.as_deref() {
            let level = read(Meaning::levels(index))?;
            self.entries.extend((!level.is_nan()).then(|| (column, level_slots[level as usize], 1.0)));
        } else if let Some(slot) = slots.number {
            let (value, mut place) = (read(Meaning::numbers(schema.fields()[column].kind))?, column);
            if value.abs() > MAX_MAGNITUDE {
                return Err(too_large(0, &schema.title(column), value));
            }
            if let Value::Centred(centre) = basis.terms[slot as usize - 1].value {
                (self.dense[slot as usize], place) = (centred(value, centre), basis.columns() + column);
            } else if value.abs() > 0.0 {
                self.entries.push((place, slot, value));
            }
            self.entries.extend(slots.missing.filter(|_| value.is_nan()).map(|slot| (place, slot, 1.0)));
        }
        Ok(())
    }

    /// The product with some weights.
    pub fn score(&self, weights: &[f64]) -> f64 {
        let sparse = self.entries.iter().map(|&(_, slot, value)| value * weights[slot as usize]);
        dot(&self.dense, weights) + sparse.sum::<f64>()
    }
}
