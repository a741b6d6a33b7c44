//! A borrowed view of the user's columns, and the schema that matches them at prediction.

mod chunks;
mod column;
mod convention;
mod dates;
mod ids;
mod interner;
mod label;
mod levels;
mod meaning;
mod reader;
mod row;
mod rows;
mod schema;
mod selection;
mod sparse;
mod spooled;
mod stack;
pub mod text;
pub mod time;
mod values;

use std::any::Any;
use std::sync::Arc;

pub use chunks::Chunks;
pub use column::{Column, Kind};
pub(crate) use convention::{Codes, Convention, Missing, NEARLY_ZERO};
pub(crate) use ids::ids;
pub use interner::Interner;
pub use label::Label;
pub(crate) use levels::{Level, LevelIndex, tally, tally_new, value_of};
pub(crate) use meaning::Meaning;
pub(crate) use reader::Reader;
pub use row::{Cell, Row};
pub(crate) use rows::Rows;
pub use schema::{ColumnId, Field, Schema};
pub use selection::Selection;
pub use sparse::Compressed;
pub(crate) use spooled::Spool;
pub(crate) use stack::{Stack, common_kind};
pub(crate) use values::Constant;
pub use values::{Number, Values};

use crate::peers::Share;
use crate::{Error, Result};

/// The most rows in a table. Beyond it, a histogram cell has too few bits left for the hessian.
pub const MAX_ROWS: usize = 500_000_000;

/// The most columns in a table, which is room for 2^24 hashed features.
pub const MAX_COLUMNS: usize = 20_000_000;

/// Fails if a table of this shape would be past a limit.
pub(crate) fn check_shape(rows: usize, columns: usize) -> Result<()> {
    match [(rows, "rows", MAX_ROWS), (columns, "columns", MAX_COLUMNS)]
        .into_iter()
        .find(|(count, _, most)| count > most)
    {
        Some((count, things, most)) => {
            Err(Error::Data(format!("the table has {count} {things}, and the limit is {most}")))
        }
        None => crate::afford(columns * BYTES_A_COLUMN),
    }
}

/// About what it takes to describe a column, however few values it has.
const BYTES_A_COLUMN: usize = 300;

/// Columns of equal length, with or without names. It borrows their values and copies none.
///
/// ```
/// use hedgerow::{Column, Table};
///
/// let ages = [41, 29, 57];
/// let table = Table::new([
///     ("age", Column::numbers(&ages[..])),
///     ("plan", Column::text([Some("pro"), None, Some("free")])),
/// ])?;
/// assert_eq!(table.rows(), 3);
/// # Ok::<(), hedgerow::Error>(())
/// ```
pub struct Table<'a> {
    rows: usize,
    columns: Vec<Column<'a>>,
    names: Option<Vec<String>>,
    offsets: Vec<Column<'a>>,
    origin: Option<Arc<dyn Any + Send + Sync>>,
    /// Set if other processes have more of its rows.
    pub(crate) share: Option<Arc<Share>>,
    /// Where its values are, if on disk.
    pub(crate) spool: Option<Arc<Spool>>,
}

impl<'a> Table<'a> {
    /// A table whose columns are matched by name at prediction.
    pub fn new(columns: impl IntoIterator<Item = (impl Into<String>, Column<'a>)>) -> Result<Self> {
        let (names, columns): (Vec<String>, _) =
            columns.into_iter().map(|(name, column)| (name.into(), column)).unzip();
        let mut seen = foldhash::HashSet::default();
        if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
            return Err(Error::Column { column: format!("{name:?}"), problem: "appears twice".into() });
        }
        Self::checked(columns, Some(names))
    }

    /// A table whose columns are matched by position at prediction.
    pub fn unnamed(columns: impl IntoIterator<Item = Column<'a>>) -> Result<Self> {
        Self::checked(columns.into_iter().collect(), None)
    }

    /// A matrix stored row after row. NaN is a missing value.
    pub fn from_row_major<T: Number>(values: &'a [T], columns: usize) -> Result<Self> {
        if columns == 0 || !values.len().is_multiple_of(columns) {
            return Err(Error::Data(format!("{} values do not make rows of {columns} columns", values.len())));
        }
        check_shape(values.len() / columns, columns)?;
        Self::unnamed((0..columns).map(|column| Column::numbers(values::MatrixColumn { values, column, columns })))
    }

    pub(crate) fn checked(columns: Vec<Column<'a>>, names: Option<Vec<String>>) -> Result<Self> {
        let rows = columns.first().ok_or_else(|| Error::Data("the table has no columns".into()))?.len();
        check_shape(rows, columns.len())?;
        let table = Self { rows, columns, names, offsets: Vec::new(), origin: None, share: None, spool: None };
        match table.columns.iter().position(|column| column.len() != rows) {
            Some(at) => Err(table.fault(at, format!("has {} rows, but the first has {rows}", table.columns[at].len()))),
            None => Ok(table),
        }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column<'a>] {
        &self.columns
    }

    /// The columns' names, if they have any.
    pub fn names(&self) -> Option<&[String]> {
        self.names.as_deref()
    }

    /// Gives the rows raw scores that a model adds its own to, such as the logarithm of an exposure: one column, or one
    /// for each output. A model that was trained with offsets needs them to predict.
    pub fn with_offsets(self, offsets: impl IntoIterator<Item = Column<'a>>) -> Result<Self> {
        let offsets: Vec<_> = offsets.into_iter().collect();
        offsets.iter().try_for_each(|offsets| self.check_length(offsets, "offsets"))?;
        Ok(Self { offsets, ..self })
    }

    /// What was given to [`with_offsets`](Self::with_offsets).
    pub fn offsets(&self) -> &[Column<'a>] {
        &self.offsets
    }

    /// Fails unless a column of so-called values has one for each row.
    pub(crate) fn check_length(&self, column: &Column, values: &str) -> Result<()> {
        match column.len() {
            length if length == self.rows => Ok(()),
            length => Err(Error::Data(format!("the table has {} rows, but there are {length} {values}", self.rows))),
        }
    }

    /// Has the table carry the container that it is a view of, for a weak learner that would rather read that.
    pub fn with_origin(self, origin: Arc<dyn Any + Send + Sync>) -> Self {
        Self { origin: Some(origin), ..self }
    }

    /// The same table, borrowed. It has no origin, which would not show changes to its columns.
    fn view(&self) -> Table<'_> {
        let [columns, offsets] = [&self.columns, &self.offsets].map(|all| all.iter().map(Column::view).collect());
        let (names, share, spool) = (self.names.clone(), self.share.clone(), self.spool.clone());
        Table { rows: self.rows, columns, names, offsets, origin: None, share, spool }
    }

    /// A view in which one column is another.
    pub(crate) fn replacing<'v>(&'v self, position: usize, column: Column<'v>) -> Table<'v> {
        let mut view = self.view();
        view.columns[position] = column;
        view
    }

    pub(crate) fn all_rows(&self) -> Rows {
        Rows::shared(self.rows, self.share.clone())
    }

    /// Fails if some values could not be read back from disk, so that what was made of them is worthless.
    pub(crate) fn check_reads(&self) -> Result<()> {
        self.spool.as_deref().map_or(Ok(()), Spool::check)
    }

    /// What a message calls a column.
    pub(crate) fn title(&self, position: usize) -> String {
        self.names().map_or_else(|| position.to_string(), |names| format!("{:?}", names[position]))
    }

    /// An error about one of the columns.
    pub(crate) fn fault(&self, position: usize, problem: String) -> Error {
        Error::Column { column: self.title(position), problem }
    }
}
