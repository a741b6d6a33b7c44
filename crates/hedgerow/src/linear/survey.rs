//! Looks at rows, and gives a basis the terms that they call for.

use std::borrow::Cow;
use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use super::basis::{Basis, Source, Term, Value};
use crate::Result;
use crate::features::fewest_level_rows;
use crate::kernel::math::{fold_lanes, fold_sum, larger, smaller};
use crate::kernel::{TILE, vectorized};
use crate::table::{Level, LevelIndex, Rows, Schema, Table, tally_new};
use crate::threads::{Team, ranges};

/// A column is sparse if fewer than one in this many of its values are not zero.
const SPARSITY: usize = 4;

/// In a stream, a column takes on any level until it has this many, and then only those that a batch repeats. No level
/// is taken on once all columns together have the second number, which bounds the memory.
const MOST_LEVELS: [usize; 2] = [1 << 15, 1 << 18];

/// Which levels get a term. The others count as zero in all of the column's terms, as do unseen ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Admission {
    /// These are all the rows, so a level of one row may be an id.
    AllRows,
    /// More rows will follow.
    Stream,
}

/// How a batch changed a basis.
pub struct Changes {
    pub slots: usize,
    /// The slots that each newly centred term left and took. The term that was there took its place.
    pub centred: Vec<[usize; 2]>,
    /// How far the centres then moved, slot by slot.
    pub moves: Vec<f64>,
}

/// What some rows show of a column of numbers.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Numbers {
    /// Missing values are not zero.
    nonzero: usize,
    missing: usize,
    sum: f64,
    least: f64,
    most: f64,
}

impl Numbers {
    const NONE: Self = Self { nonzero: 0, missing: 0, sum: 0.0, least: f64::INFINITY, most: f64::NEG_INFINITY };

    fn and(self, other: Self) -> Self {
        Self {
            nonzero: self.nonzero + other.nonzero,
            missing: self.missing + other.missing,
            sum: self.sum + other.sum,
            least: self.least.min(other.least),
            most: self.most.max(other.most),
        }
    }

    fn of_tile(source: &Source, rows: &Rows, first: usize, count: usize) -> Result<Self> {
        let (mut values, mut found) = ([0.0; TILE], Self::NONE);
        source.read(rows, first, &mut values[..count])?;
        vectorized!(_ => {
            found.least = fold_lanes(&values[..count], found.least, smaller);
            found.most = fold_lanes(&values[..count], found.most, larger);
            found.nonzero = values.iter().filter(|&&value| value != 0.0).count();
            found.missing = values.iter().filter(|value| value.is_nan()).count();
            values.iter_mut().for_each(|value| *value = if value.is_nan() { 0.0 } else { *value });
            found.sum = fold_sum(&mut values);
        });
        Ok(found)
    }

    /// It is exact for a constant column, whose term must then be exactly zero.
    fn mean(&self, rows: usize) -> Option<f64> {
        (self.missing < rows).then(|| (self.sum / (rows - self.missing) as f64).clamp(self.least, self.most))
    }
}

impl Basis {
    /// The terms for some rows of a table.
    pub fn plan(table: &Table, schema: &Schema, rows: &Rows, admission: Admission, team: &Team) -> Result<Self> {
        let mut basis = Self::new(schema.fields().len(), []);
        let numbers = basis.survey(table, schema, rows, team)?;
        let term = |&(column, found): &(usize, Numbers)| match found.nonzero * SPARSITY < rows.total() {
            true => Term { column, value: Value::Sparse },
            false => Term { column, value: Value::Centred(found.mean(rows.total()).unwrap_or(0.0)) },
        };
        let mut terms: Vec<Term> = numbers.iter().map(term).collect();
        terms.sort_by_key(|term| term.value == Value::Sparse);
        terms.into_iter().for_each(|term| basis.push(term));
        basis.admit(table, schema, rows, &numbers, admission, team)?;
        Ok(basis)
    }

    /// Adds the terms that further rows call for, centres those that have turned out to be dense, and moves each centre to
    /// the mean of all rows so far, of which `counts` has each slot's.
    pub fn extend(
        &mut self,
        table: &Table,
        schema: &Schema,
        rows: &Rows,
        counts: &[f64],
        team: &Team,
    ) -> Result<Changes> {
        let numbers = self.survey(table, schema, rows, team)?;
        self.admit(table, schema, rows, &numbers, Admission::Stream, team)?;
        let count = |slot: Option<u32>| slot.and_then(|slot| counts.get(slot as usize)).copied().unwrap_or(0.0);
        let earlier: Vec<_> = self
            .columns
            .iter()
            .map(|slots| (count(slots.number), (counts[0] - count(slots.missing)).max(0.0)))
            .collect();
        let mut centred = Vec::new();
        for &(column, Numbers { nonzero, missing, .. }) in &numbers {
            let is_dense = 2 * nonzero > rows.len()
                && 2.0 * (earlier[column].0 + (nonzero - missing) as f64) > counts[0] + rows.len() as f64;
            centred
                .extend(self.columns[column].number.filter(|_| is_dense).and_then(|slot| self.centre(slot as usize)));
        }
        let mut moves = vec![0.0; self.dense_slots()];
        for (column, found) in numbers {
            let Some((slot, mean)) = self.columns[column].number.zip(found.mean(rows.len())) else { continue };
            if let Value::Centred(centre) = &mut self.terms[slot as usize - 1].value {
                let (before, now) = (earlier[column].1, (rows.len() - found.missing) as f64);
                let moved = mean + (*centre - mean) * (before / (before + now));
                moves[slot as usize] = moved - std::mem::replace(centre, moved);
            }
        }
        Ok(Changes { slots: self.slots(), centred, moves })
    }

    fn survey(&self, table: &Table, schema: &Schema, rows: &Rows, team: &Team) -> Result<Vec<(usize, Numbers)>> {
        let columns = schema.fields().iter().zip(schema.locate(table)?).enumerate();
        let mut numbers =
            team.try_map(columns.filter(|(_, (field, _))| !field.categorical), |(column, (field, position)), _| {
                let (source, mut found) = (Source::new(table, position, field.kind, None)?, Numbers::NONE);
                let is_centred = self.columns[column].number.is_some_and(|slot| (slot as usize) < self.dense_slots());
                let is_stored_sparse = source.reader.column.stored().is_some() && !is_centred;
                if is_stored_sparse {
                    source.for_each_nonzero(rows, 0..rows.len(), |_, value| {
                        (found.nonzero, found.missing) =
                            (found.nonzero + 1, found.missing + usize::from(value.is_nan()));
                    })?;
                }
                // A column that stays sparse needs no mean.
                Ok(match is_stored_sparse && found.nonzero * SPARSITY < rows.len() {
                    true => (column, Numbers { least: 0.0, most: 0.0, ..found }, None),
                    false => (column, Numbers::NONE, Some(source)),
                })
            })?;
        // The others go tile by tile, since they may be interleaved in a matrix.
        let sources: Vec<&Source> = numbers.iter().filter_map(|(.., source)| source.as_ref()).collect();
        let parts = team.try_map(ranges(rows.len(), 16 * TILE), |part, _| {
            let mut found = vec![Numbers::NONE; sources.len()];
            for tile in ranges(part.len(), TILE) {
                for (found, source) in found.iter_mut().zip(&sources) {
                    *found = found.and(Numbers::of_tile(source, rows, part.start + tile.start, tile.len())?);
                }
            }
            Ok(found)
        })?;
        for (at, (_, found, _)) in numbers.iter_mut().filter(|(.., source)| source.is_some()).enumerate() {
            *found = parts.iter().fold(Numbers::NONE, |all, part| all.and(part[at]));
        }
        let numbers: Vec<_> = numbers.into_iter().map(|(column, found, _)| (column, found)).collect();
        rows.peers()
            .combine(numbers, |a, b| a.into_iter().zip(b).map(|((column, a), (_, b))| (column, a.and(b))).collect())
    }

    /// Adds terms for missing numbers and for levels.
    fn admit(
        &mut self,
        table: &Table,
        schema: &Schema,
        rows: &Rows,
        numbers: &[(usize, Numbers)],
        admission: Admission,
        team: &Team,
    ) -> Result<()> {
        let most_slots = if admission == Admission::Stream { self.columns.len() + MOST_LEVELS[1] } else { usize::MAX };
        let columns = schema.fields().iter().zip(schema.locate(table)?).enumerate();
        let columns = columns.filter(|(_, (field, _))| field.categorical && self.slots() < most_slots);
        let new_levels =
            rows.peers().try_map(team, Vec::from_iter(columns).into_iter(), |(column, (_, position)), team| {
                Ok((column, self.new_levels(column, (table, position), rows, admission, team)?))
            })?;
        for &(column, Numbers { missing, .. }) in numbers {
            let tells_rows_apart = missing > 0 && (missing < rows.total() || admission == Admission::Stream);
            if tells_rows_apart && self.columns[column].missing.is_none() {
                self.push(Term { column, value: Value::Missing });
            }
        }

        for (column, levels) in new_levels {
            let room = most_slots.saturating_sub(self.slots());
            levels.into_iter().take(room).for_each(|level| self.push(Term { column, value: Value::Level(level) }));
        }
        Ok(())
    }

    /// The levels of a column that should get a term, commonest first.
    fn new_levels(
        &self,
        column: usize,
        (table, position): (&Table, usize),
        rows: &Rows,
        admission: Admission,
        team: &Team,
    ) -> Result<Vec<Level>> {
        let (known, nothing) = (self.columns[column].levels.as_deref(), LevelIndex::default());
        let counts = tally_new(&table.columns()[position], rows, known.map_or(&nothing, |(index, _)| index), team)?;
        let counts = counts.map_err(|problem| table.fault(position, problem))?;
        let fewest_rows = match admission {
            Admission::AllRows => fewest_level_rows(counts.len()),
            Admission::Stream => 1 + usize::from(known.is_some_and(|(_, slots)| slots.len() >= MOST_LEVELS[0])),
        };
        let new = counts.into_iter().filter(|&(_, count)| count >= fewest_rows);
        let mut new: Vec<_> = new.map(|(level, count)| (Reverse(count), level.map(Cow::into_owned))).collect();
        new.sort_unstable();
        Ok(new.into_iter().map(|(_, level)| level).collect())
    }
}
