//! Parquet tables, whose columns have types of their own.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::Field;
use hedgerow::Column;
use parquet::arrow::ProjectionMask;
use rand::Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::parquet_parts::{self, Part};
use super::stream::Recipe;
use super::{Format, Reading, arrow};

const BATCH_ROWS: usize = 1 << 16;

/// A stream's batch has about this many cells, from up to this many row groups.
const STREAMED_CELLS: usize = 1 << 19;
const OPEN_GROUPS: usize = 8;

/// A window has about this many cells. It must decode a whole page and a dictionary for each column.
const WINDOW_CELLS: usize = 1 << 22;

pub struct Parquet {
    parts: Arc<[Part]>,
    fields: Arc<[Field]>,
    names: Arc<[String]>,
    scope: Scope,
}

/// Some rows of a row group.
struct Window {
    part: usize,
    group: usize,
    /// The group's first row in its file.
    first_row: usize,
    rows: Range<usize>,
}

/// Which of the table's rows it stands for.
enum Scope {
    /// Rows that are read only in the columns that are asked for.
    Unread(Vec<Window>),
    Read(Vec<(Window, RecordBatch)>),
}

/// A window on the whole of each row group.
fn groups(parts: &[Part]) -> Vec<Window> {
    let mut windows = Vec::new();
    for (part, Part { metadata, .. }) in parts.iter().enumerate() {
        let mut first_row = 0;
        for (group, about) in metadata.metadata().row_groups().iter().enumerate() {
            windows.push(Window { part, group, first_row, rows: 0..about.num_rows().max(0) as usize });
            first_row += about.num_rows().max(0) as usize;
        }
    }
    windows
}

impl Parquet {
    pub fn open(path: &Path) -> Result<Self> {
        let parts = parquet_parts::open(path)?;
        let (fields, scope) = (parquet_parts::fields(&parts)?, Scope::Unread(groups(&parts)));
        let names = fields.iter().map(|field| field.name().clone()).collect();
        Ok(Self { parts: parts.into(), fields: fields.into(), names, scope })
    }

    pub fn cells(&self) -> u64 {
        (groups(&self.parts).iter().map(|group| group.rows.len() as u64).sum::<u64>())
            .saturating_mul(self.names.len() as u64)
    }

    fn chunks(&self, position: usize) -> Result<Vec<ArrayRef>> {
        let field = &self.fields[position];
        let read = |Window { part, group, rows, .. }: &Window| -> Result<Vec<ArrayRef>> {
            let part = &self.parts[*part];
            let only = ProjectionMask::roots(
                part.metadata.parquet_schema(),
                part.metadata.schema().index_of(field.name()).ok(),
            );
            let reader = part.reader()?.with_row_groups(vec![*group]).with_offset(rows.start).with_limit(rows.len());
            reader
                .with_projection(only)
                .with_batch_size(BATCH_ROWS)
                .build()?
                .map(|rows| part.column(&rows?, field))
                .collect()
        };
        match &self.scope {
            Scope::Unread(windows) => Ok(windows.par_iter().map(read).collect::<Result<Vec<_>>>()?.concat()),
            Scope::Read(runs) => {
                runs.iter().map(|(window, rows)| self.parts[window.part].column(rows, field)).collect()
            }
        }
    }

    fn within(&self, scope: Scope) -> Recipe {
        let batch = Self {
            parts: Arc::clone(&self.parts),
            fields: Arc::clone(&self.fields),
            names: Arc::clone(&self.names),
            scope,
        };
        Box::new(move || Ok(Box::new(batch)))
    }

    /// The columns, with no rows.
    pub(super) fn header(&self) -> Recipe {
        self.within(Scope::Read(Vec::new()))
    }

    /// Batches from the first row to the last, each of which reads only the columns that it is asked for.
    pub(super) fn in_order(&self) -> impl Iterator<Item = Recipe> + use<> {
        let size = (WINDOW_CELLS / self.names.len().max(1)).clamp(1 << 10, 1 << 18);
        let windows = groups(&self.parts).into_iter().flat_map(move |group| {
            group
                .rows
                .clone()
                .step_by(size)
                .map(move |start| Window { rows: start..group.rows.end.min(start + size), ..group })
        });
        Vec::from_iter(windows.map(|window| self.within(Scope::Unread(vec![window])))).into_iter()
    }

    /// Batches that each take the next rows of several row groups, which are opened in a random order.
    pub(super) fn recipes<R: Rng>(&self, random: &mut R) -> impl Iterator<Item = Result<Recipe>> + use<'_, R> {
        let (mut unopened, mut open) = (groups(&self.parts), VecDeque::new());
        unopened.shuffle(random);
        let run_rows = (STREAMED_CELLS / self.names.len().max(1) / unopened.len().clamp(1, OPEN_GROUPS)).max(64);
        let mut next_batch = move || -> Result<Option<Recipe>> {
            let mut runs = Vec::new();
            while runs.len() < OPEN_GROUPS.min(open.len() + unopened.len()) {
                if let Some(group) = unopened.pop_if(|_| open.len() < OPEN_GROUPS) {
                    let reader = self.parts[group.part].reader()?.with_row_groups(vec![group.group]);
                    open.push_front((group, reader.with_batch_size(run_rows).build()?));
                }
                let Some((rest, mut reader)) = open.pop_front() else { break };
                if let Some(run) = reader.next().transpose()? {
                    let end = rest.rows.start + run.num_rows();
                    runs.push((Window { rows: rest.rows.start..end, ..rest }, run));
                    open.push_back((Window { rows: end..rest.rows.end, ..rest }, reader));
                }
            }
            Ok((!runs.is_empty()).then(|| self.within(Scope::Read(runs))))
        };
        std::iter::from_fn(move || next_batch().transpose())
    }
}

impl Format for Parquet {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn columns(&self, wanted: &[(usize, Reading)]) -> Result<Vec<Column<'static>>> {
        if let Scope::Unread(windows) = &self.scope {
            let rows = windows.iter().fold(0usize, |rows, window| rows.saturating_add(window.rows.len()));
            let width =
                |(position, _): &(usize, Reading)| self.fields[*position].data_type().primitive_width().unwrap_or(8);
            hedgerow::afford(rows.saturating_mul(wanted.iter().map(width).sum()))?;
        }
        let column = |&(position, _): &(usize, Reading)| {
            arrow::column(self.fields[position].data_type(), &self.chunks(position)?)
                .map_err(|problem| anyhow!("column {:?} {problem}", self.names[position]))
        };
        wanted.par_iter().map(column).collect::<Vec<_>>().into_iter().collect()
    }

    fn verbatim(&self, position: usize) -> Result<Vec<String>> {
        let mut cells = Vec::new();
        for chunk in self.chunks(position)? {
            let formatter = ArrayFormatter::try_new(&chunk, &FormatOptions::new())?;
            for row in 0..chunk.len() {
                cells.push(formatter.value(row).try_to_string()?);
            }
        }
        Ok(cells)
    }

    fn place(&self, row: usize) -> String {
        let windows: Vec<_> = match &self.scope {
            Scope::Unread(windows) => windows.iter().collect(),
            Scope::Read(runs) => runs.iter().map(|(window, _)| window).collect(),
        };
        let mut places =
            windows.into_iter().flat_map(|window| window.rows.clone().map(|row| (window.part, window.first_row + row)));
        let (part, row) = places.nth(row).unwrap_or((0, row));
        let file =
            if self.parts.len() > 1 { format!(" of {}", self.parts[part].path.display()) } else { String::new() };
        format!("row {} (counting from 1){file}", row + 1)
    }
}
