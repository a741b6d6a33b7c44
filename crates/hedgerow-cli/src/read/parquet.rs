//! Parquet files, whose columns have types of their own.

use std::collections::VecDeque;
use std::fs::File;
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_schema::{DataType, Field, Schema};
use hedgerow::Column;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use rand::Rng;
use rand::seq::SliceRandom;
use rayon::prelude::*;

use super::stream::Recipe;
use super::{Format, Reading, arrow};

const BATCH_ROWS: usize = 1 << 16;

/// A stream's batch has about this many cells, from up to this many row groups.
const STREAMED_CELLS: usize = 1 << 19;
const OPEN_GROUPS: usize = 8;

/// A window has about this many cells. It must decode a whole page and a dictionary for each column.
const WINDOW_CELLS: usize = 1 << 22;

#[derive(Clone)]
pub struct Parquet {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
    names: Vec<String>,
    scope: Scope,
}

/// Which of the file's rows it stands for.
#[derive(Clone)]
enum Scope {
    All,
    /// Runs that have been read, each after the number of its first row.
    Runs(Vec<(usize, RecordBatch)>),
    /// Some rows of a row group, which starts at some row of the file.
    Window {
        group: usize,
        first_row: usize,
        rows: Range<usize>,
    },
}

impl Parquet {
    pub fn open(path: &Path) -> Result<Self> {
        let found = ArrowReaderMetadata::load(&File::open(path)?, Default::default())?;
        // The reader panics at a dictionary of booleans, but reads the same column as plain ones.
        let is_trap = |field: &Field| matches!(field.data_type(), DataType::Dictionary(_, values) if **values == DataType::Boolean);
        let fields = found.schema().fields().iter().map(|field| Field::clone(field));
        let metadata = if fields.clone().any(|field| is_trap(&field)) {
            let plain =
                fields.map(|field| if is_trap(&field) { field.with_data_type(DataType::Boolean) } else { field });
            let options = ArrowReaderOptions::new().with_schema(Schema::new(Vec::from_iter(plain)).into());
            ArrowReaderMetadata::try_new(found.metadata().clone(), options)?
        } else {
            found
        };
        let names = metadata.schema().fields().iter().map(|field| field.name().clone()).collect();
        Ok(Self { path: path.into(), metadata, names, scope: Scope::All })
    }

    pub fn cells(&self) -> u64 {
        self.metadata.metadata().file_metadata().num_rows().unsigned_abs().saturating_mul(self.names.len() as u64)
    }

    /// Each reader opens the file anew, so that they share no file position.
    fn reader(&self) -> Result<ParquetRecordBatchReaderBuilder<File>> {
        Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(&self.path)?, self.metadata.clone()))
    }

    fn chunks(&self, position: usize) -> Result<Vec<ArrayRef>> {
        let reader = match &self.scope {
            Scope::Runs(runs) => return Ok(runs.iter().map(|(_, run)| run.column(position).clone()).collect()),
            Scope::All => self.reader()?,
            Scope::Window { group, rows, .. } => {
                self.reader()?.with_row_groups(vec![*group]).with_offset(rows.start).with_limit(rows.len())
            }
        };
        let only = ProjectionMask::roots(self.metadata.parquet_schema(), [position]);
        reader
            .with_projection(only)
            .with_batch_size(BATCH_ROWS)
            .build()?
            .map(|batch| Ok(batch?.column(0).clone()))
            .collect()
    }

    fn within(&self, scope: Scope) -> Recipe {
        let batch = Self { scope, ..self.clone() };
        Box::new(move || Ok(Box::new(batch)))
    }

    pub(super) fn recipe(&self, runs: Vec<(usize, RecordBatch)>) -> Recipe {
        self.within(Scope::Runs(runs))
    }

    /// Each row group's rows in the file.
    fn groups(&self) -> Vec<Range<usize>> {
        let sizes = self.metadata.metadata().row_groups().iter().map(|group| group.num_rows() as usize);
        sizes.scan(0, |next, rows| Some(std::mem::replace(next, *next + rows)..*next)).collect()
    }

    /// Batches from the first row to the last, each of which reads only the columns that it is asked for.
    pub(super) fn in_order(self) -> impl Iterator<Item = Recipe> {
        let size = (WINDOW_CELLS / self.names.len().max(1)).clamp(1 << 10, 1 << 18);
        let windows = self.groups().into_iter().enumerate().flat_map(move |(group, all)| {
            let window = move |start: usize| Scope::Window { group, first_row: all.start, rows: start..start + size };
            (0..all.len()).step_by(size).map(window)
        });
        windows.map(move |window| self.within(window))
    }

    /// Batches that each take the next rows of several row groups, which are opened in a random order.
    pub(super) fn recipes<R: Rng>(&self, random: &mut R) -> impl Iterator<Item = Result<Recipe>> + use<'_, R> {
        let first_rows = self.groups().into_iter().map(|rows| rows.start);
        let (mut unopened, mut open): (Vec<_>, _) = (first_rows.enumerate().collect(), VecDeque::new());
        unopened.shuffle(random);
        let run_rows = (STREAMED_CELLS / self.names.len().max(1) / unopened.len().clamp(1, OPEN_GROUPS)).max(64);
        let mut next_batch = move || -> Result<Option<Recipe>> {
            let mut runs = Vec::new();
            while runs.len() < OPEN_GROUPS.min(open.len() + unopened.len()) {
                if let Some((group, first_row)) = unopened.pop_if(|_| open.len() < OPEN_GROUPS) {
                    open.push_front((
                        first_row,
                        self.reader()?.with_row_groups(vec![group]).with_batch_size(run_rows).build()?,
                    ));
                }
                let Some((row, mut reader)) = open.pop_front() else { break };
                if let Some(run) = reader.next().transpose()? {
                    open.push_back((row + run.num_rows(), reader));
                    runs.push((row, run));
                }
            }
            Ok((!runs.is_empty()).then(|| self.recipe(runs)))
        };
        std::iter::from_fn(move || next_batch().transpose())
    }
}

impl Format for Parquet {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn columns(&self, wanted: &[(usize, Reading)]) -> Result<Vec<Column<'static>>> {
        let column = |&(position, _): &(usize, Reading)| {
            arrow::column(self.metadata.schema().field(position).data_type(), &self.chunks(position)?)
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
        let row = match &self.scope {
            Scope::All => row,
            Scope::Runs(runs) => {
                runs.iter().flat_map(|(first, run)| *first..first + run.num_rows()).nth(row).unwrap_or(row)
            }
            Scope::Window { first_row, rows, .. } => first_row + rows.start + row,
        };
        format!("row {} (counting from 1)", row + 1)
    }
}
