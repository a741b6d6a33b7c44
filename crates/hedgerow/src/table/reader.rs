//! Reads a column in the terms that a model expects, whatever kind of column it was given.

use std::ops::Range;

use super::levels::as_number;
use super::{Column, Kind, LevelIndex, Rows, time};
use crate::Error;
use crate::kernel::TILE;
use crate::threads::{Team, ranges};

enum Translation<'a> {
    None,
    /// A value for each of the column's own levels, and last for a missing one.
    ByCode(Vec<f64>),
    ByValue(&'a LevelIndex),
}

/// A column, and how to translate it. Errors are the rest of a sentence that starts with the column's name.
pub struct Reader<'a> {
    pub column: &'a Column<'a>,
    translation: Translation<'a>,
}

impl<'a> Reader<'a> {
    /// Reads numbers of some kind. Text is parsed.
    pub fn numbers(column: &'a Column<'a>, expected: Kind) -> Result<Self, String> {
        let wanted = if expected == Kind::Time { "ISO 8601 dates or times" } else { "numbers" };
        let translation = if column.kind() == Kind::Category {
            let parse = if expected == Kind::Time { time::parse } else { as_number };
            let value =
                |text: &str| parse(text).ok_or_else(|| format!("must hold {wanted}, but has the text {text:?}"));
            Translation::ByCode(column.levels().iter().map(value).chain([Ok(f64::NAN)]).collect::<Result<_, _>>()?)
        } else if (column.kind() == Kind::Time) != (expected == Kind::Time) && !is_all_missing(column) {
            return Err(format!("must hold {wanted}, but holds {}s", column.kind()));
        } else {
            Translation::None
        };
        Ok(Self { column, translation })
    }

    /// Reads each value's number in the index, or NaN if it is not there.
    pub fn levels(column: &'a Column<'a>, index: &'a LevelIndex) -> Result<Self, String> {
        let translation = if column.kind() == Kind::Category {
            let id = |(code, text)| {
                index.look_ahead(column, code);
                index.of_text(text)
            };
            let ids = column.levels().iter().enumerate().map(id).chain([index.of_number(f64::NAN)]);
            Translation::ByCode(ids.map(id_or_nan).collect())
        } else if let Some(objection) = index.objection_to_numbers().filter(|_| !is_all_missing(column)) {
            return Err(format!("holds {}s, but {objection}; pass them as text", column.kind()));
        } else {
            Translation::ByValue(index)
        };
        Ok(Self { column, translation })
    }

    /// Fills `out` from the selection's positions from `first` on.
    pub fn read(&self, rows: &Rows, first: usize, out: &mut [f64]) {
        self.column.read(rows, first, out);
        match &self.translation {
            Translation::None => {}
            Translation::ByCode(table) => out.iter_mut().for_each(|value| *value = table[self.column.code(*value)]),
            Translation::ByValue(index) => out.iter_mut().for_each(|value| *value = id_or_nan(index.of_number(*value))),
        }
    }

    /// Reads some of a selection's positions, and fails at the first value that is not allowed. `fault` is given that
    /// value as the user wrote it, unless it is missing.
    pub fn read_checked(
        &self,
        (rows, positions): (&Rows, Range<usize>),
        allows: impl Fn(f64) -> bool + Sync,
        fault: impl Fn(Option<String>) -> String + Sync,
        team: &Team,
    ) -> crate::Result<Vec<f64>> {
        const PART: usize = 64 * TILE;
        let mut values = vec![0.0; positions.len()];
        team.try_map(values.chunks_mut(PART).zip(positions.step_by(PART)), |(values, first), _| {
            self.read(rows, first, values);
            let faulty = values.iter().position(|&value| !allows(value)).map(|at| rows.row(first + at));
            faulty.map_or(Ok(()), |row| Err(Error::row(row, fault(self.quote(row)))))
        })?;
        Ok(values)
    }

    /// One row's value as the user gave it, for a message. `None` if it is missing.
    fn quote(&self, row: usize) -> Option<String> {
        let mut value = [0.0];
        self.column.read(&Rows::all(self.column.len()), row, &mut value);
        match self.column.kind() {
            Kind::Category => self.column.levels().get(self.column.code(value[0])).map(|text| format!("{text:?}")),
            _ => (!value[0].is_nan()).then(|| format!("{:?}", value[0]).trim_end_matches(".0").to_owned()),
        }
    }
}

fn id_or_nan(id: Option<u32>) -> f64 {
    id.map_or(f64::NAN, f64::from)
}

/// A column of nothing but nulls has whatever kind its container fell back on.
fn is_all_missing(column: &Column) -> bool {
    let (rows, mut values) = (Rows::all(column.len()), [0.0; TILE]);
    ranges(rows.len(), TILE).all(|tile| {
        column.read(&rows, tile.start, &mut values[..tile.len()]);
        values[..tile.len()].iter().all(|value| value.is_nan())
    })
}
