//! Reads a column in the terms that a model expects, whatever kind of column it was given.

use std::ops::Range;
use std::sync::Arc;

use super::{Column, Kind, LevelIndex, Meaning, Rows};
use crate::Error;
use crate::kernel::TILE;
use crate::threads::Team;

/// A column, and how to translate it. Errors are the rest of a sentence that starts with the column's name.
#[derive(Clone)]
pub struct Reader<'a> {
    pub column: &'a Column<'a>,
    meaning: Meaning<'a>,
    /// For a category: what each of its own levels means, and last a missing one.
    by_code: Option<Arc<Vec<f64>>>,
}

impl<'a> Reader<'a> {
    pub fn new(column: &'a Column<'a>, meaning: Meaning<'a>) -> Result<Self, String> {
        if column.kind() != Kind::Category {
            let objection = meaning.objection(column.kind()).filter(|_| column.known_kind().is_some());
            return objection.map_or(Ok(Self { column, meaning, by_code: None }), Err);
        }
        let translate = |(code, text)| {
            meaning.index.inspect(|index| index.look_ahead(column, code));
            meaning.of_text(text)
        };
        let by_code = column.levels().iter().enumerate().map(translate).chain([Ok(meaning.of_number(f64::NAN))]);
        Ok(Self { column, meaning, by_code: Some(Arc::new(by_code.collect::<Result<_, _>>()?)) })
    }

    /// Reads numbers of some kind. Text is parsed.
    pub fn numbers(column: &'a Column<'a>, expected: Kind) -> Result<Self, String> {
        Self::new(column, Meaning::numbers(expected))
    }

    /// Reads each value's number in the index, or NaN if it is not there.
    pub fn levels(column: &'a Column<'a>, index: &'a LevelIndex) -> Result<Self, String> {
        Self::new(column, Meaning::levels(index))
    }

    /// Fills `out` from the selection's positions from `first` on.
    pub fn read(&self, rows: &Rows, first: usize, out: &mut [f64]) {
        if self.column.stored().is_some() {
            out.fill(self.absent());
            return self
                .for_each_stored(rows, first..first + out.len(), |position, value| out[position - first] = value);
        }
        self.column.read(rows, first, out);
        match &self.by_code {
            Some(table) => out.iter_mut().for_each(|value| *value = table[self.column.code(*value)]),
            None if self.meaning.is_literal() => {}
            None => out.iter_mut().for_each(|value| *value = self.meaning.of_number(*value)),
        }
    }

    /// What is read where a sparse column stores nothing.
    pub fn absent(&self) -> f64 {
        self.meaning.of_absent()
    }

    /// Visits the position and value of each of a sparse column's entries among some positions.
    pub fn for_each_stored(&self, rows: &Rows, positions: Range<usize>, mut visit: impl FnMut(usize, f64)) {
        self.column.for_each_stored(rows, positions, |position, value| visit(position, self.meaning.of_number(value)));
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
