//! One column: what its values mean, and where they are.

use std::borrow::Cow;
use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::interner::{Interner, TextList};
use super::levels::level_of;
use super::{Constant, Level, Rows, Values};
use crate::kernel::TILE;
use crate::threads::ranges;

/// What a column's values mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Numbers.
    Number,
    /// True or false.
    Boolean,
    /// Dates, times or durations, in seconds.
    Time,
    /// Text or categories, with no order.
    Category,
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// The rows of a sparse column that have a value. The others are zero.
struct Support<'a> {
    length: usize,
    rows: Cow<'a, [u32]>,
}

/// A column of a [`Table`](super::Table), or a target, or weights.
pub struct Column<'a> {
    kind: Kind,
    values: Box<dyn Values + 'a>,
    support: Option<Support<'a>>,
    levels: Cow<'a, TextList>,
}

impl<'a> Column<'a> {
    fn dense(kind: Kind, values: impl Values + 'a) -> Self {
        Self { kind, values: Box::new(values), support: None, levels: Cow::default() }
    }

    /// Numbers. NaN is missing, and infinity is a large number.
    pub fn numbers(values: impl Values + 'a) -> Self {
        Self::dense(Kind::Number, values)
    }

    /// 1 for true, 0 for false and NaN for missing.
    pub fn booleans(values: impl Values + 'a) -> Self {
        Self::dense(Kind::Boolean, values)
    }

    /// Seconds since 1970 in UTC, since midnight, or of a duration. See [`time`](super::time).
    pub fn times(seconds: impl Values + 'a) -> Self {
        Self::dense(Kind::Time, seconds)
    }

    /// Categories, as positions in `levels`. A code that is no such position, such as -1 or NaN, is missing.
    pub fn categories(codes: impl Values + 'a, levels: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut column = Self::dense(Kind::Category, codes);
        levels.into_iter().for_each(|level| column.levels.to_mut().push(level.as_ref()));
        column
    }

    /// Values of any kind. They are positions in `levels` if that is a category.
    pub(super) fn of_kind(kind: Kind, values: impl Values + 'a, levels: TextList) -> Self {
        Self { levels: Cow::Owned(levels), ..Self::dense(kind, values) }
    }

    /// So many missing values.
    pub(crate) fn blank(kind: Kind, rows: usize) -> Self {
        Self::dense(kind, Constant { value: f64::NAN, rows })
    }

    /// Categories, from their text.
    pub fn text<'t>(cells: impl IntoIterator<Item = Option<&'t str>>) -> Self {
        let (mut known, mut levels) = (Interner::default(), TextList::default());
        let mut code_of = |text: &'t str| {
            let code = known.intern(text, levels.len() as u32, || text.into());
            if code as usize == levels.len() {
                levels.push(text);
            }
            code as i32
        };
        let codes: Vec<i32> = cells.into_iter().map(|cell| cell.map_or(-1, &mut code_of)).collect();
        Self { levels: Cow::Owned(levels), ..Self::dense(Kind::Category, codes) }
    }

    /// So many numbers, which are zero except for some entries. Each is a row and its value, and their rows must ascend.
    pub fn from_entries(length: usize, entries: impl IntoIterator<Item = (u32, f64)>) -> crate::Result<Self> {
        let (rows, values): (Vec<u32>, Vec<f64>) = entries.into_iter().unzip();
        if !rows.is_sorted_by(|a, b| a < b) || rows.last().is_some_and(|&last| last as usize >= length) {
            return Err(crate::Error::Data("a sparse column has unsorted, repeated or stray rows".into()));
        }
        Ok(Self::sparse(length, rows.into(), values))
    }

    /// Numbers that are zero except at `rows`, which must ascend and be below `length`.
    pub(super) fn sparse(length: usize, rows: Cow<'a, [u32]>, values: impl Values + 'a) -> Self {
        Self { support: Some(Support { length, rows }), ..Self::numbers(values) }
    }

    /// The same column, borrowed.
    pub(crate) fn view(&self) -> Column<'_> {
        let support =
            self.support.as_ref().map(|Support { length, rows }| Support { length: *length, rows: (&**rows).into() });
        Column { support, ..self.with_values(&*self.values) }
    }

    /// A dense column of the same kind and levels.
    pub(crate) fn with_values<'v>(&'v self, values: impl Values + 'v) -> Column<'v> {
        Column { levels: Cow::Borrowed(&self.levels), ..Column::dense(self.kind, values) }
    }

    /// The same column, with each row's value moved to the row that `places` gives.
    pub(crate) fn moved(&self, places: &[u32]) -> Column<'_> {
        let mut values = vec![0.0; self.values.rows()];
        self.values.read(0, &mut values);
        let Some(Support { length, rows }) = &self.support else {
            let mut moved = vec![0.0; values.len()];
            places.iter().zip(values).for_each(|(&place, value)| moved[place as usize] = value);
            return self.with_values(moved);
        };
        let mut entries: Vec<_> = rows.iter().map(|&row| places[row as usize]).zip(values).collect();
        entries.sort_unstable_by_key(|&(row, _)| row);
        let (rows, values): (Vec<u32>, Vec<f64>) = entries.into_iter().unzip();
        Column::sparse(*length, rows.into(), values)
    }

    /// One of its values, as text. `None` if it is missing.
    pub(crate) fn spell(&self, value: f64) -> Level {
        match self.kind {
            Kind::Category => self.levels.get(self.code(value)).map(str::to_owned),
            kind => level_of(value, kind),
        }
    }

    /// What the values mean.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.support.as_ref().map_or_else(|| self.values.rows(), |support| support.length)
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Its kind, unless it has nothing but nulls: it then has whatever kind its container fell back on.
    pub fn known_kind(&self) -> Option<Kind> {
        let (rows, mut values) = (Rows::all(self.len()), [0.0; TILE]);
        let is_there = |value: &f64| {
            if self.kind == Kind::Category { self.code(*value) < self.levels.len() } else { !value.is_nan() }
        };
        let mut has_any = |tile: Range<usize>| {
            self.read(&rows, tile.start, &mut values[..tile.len()]);
            values[..tile.len()].iter().any(is_there)
        };
        ranges(rows.len(), TILE).any(&mut has_any).then_some(self.kind)
    }

    pub(crate) fn level_count(&self) -> usize {
        self.levels.len()
    }

    pub(crate) fn is_on_disk(&self) -> bool {
        self.values.is_on_disk()
    }

    pub(super) fn into_values(self) -> Box<dyn Values + 'a> {
        self.values
    }

    pub(super) fn levels(&self) -> &TextList {
        &self.levels
    }

    #[inline]
    pub(super) fn code(&self, value: f64) -> usize {
        code_among(self.levels.len(), value)
    }

    /// The number of values stored, if the column is sparse.
    pub(crate) fn stored(&self) -> Option<usize> {
        self.support.as_ref().map(|support| support.rows.len())
    }

    /// Fills `out` with the values at the selection's positions from `first` on.
    pub(crate) fn read(&self, rows: &Rows, first: usize, out: &mut [f64]) {
        if self.support.is_some() {
            out.fill(0.0);
            self.for_each_stored(rows, first..first + out.len(), |position, value| out[position - first] = value);
        } else if let Some(listed) = rows.listed() {
            self.values.take(&listed[first..first + out.len()], out);
        } else {
            self.values.read(first, out);
        }
    }

    /// Visits a sparse column's stored values among some of the selection's positions, in order.
    pub(crate) fn for_each_stored(&self, rows: &Rows, positions: Range<usize>, mut visit: impl FnMut(usize, f64)) {
        let Some(support) = self.support.as_ref().filter(|_| !positions.is_empty()) else { return };
        let (first_row, last_row) = (rows.row(positions.start), rows.row(positions.end - 1));
        let (mut entry, mut values) = (support.rows.partition_point(|&row| (row as usize) < first_row), [0.0; 32]);
        while support.rows.get(entry).is_some_and(|&row| row as usize <= last_row) {
            let run = &support.rows[entry..support.rows.len().min(entry + values.len())];
            self.values.read(entry, &mut values[..run.len()]);
            for (&row, &value) in run.iter().zip(&values).take_while(|&(&row, _)| row as usize <= last_row) {
                rows.position(row as usize).into_iter().for_each(|position| visit(position, value));
            }
            entry += run.len();
        }
    }
}

/// The position among so many levels that a category's value stands for, or that number if it is missing.
#[inline]
pub(super) fn code_among(levels: usize, value: f64) -> usize {
    if value >= 0.0 { (value as u32 as usize).min(levels) } else { levels }
}
