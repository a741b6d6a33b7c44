//! Parquet files, whose columns have types of their own.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use arrow_array::ArrayRef;
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use hedgerow::Column;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use rayon::prelude::*;

use super::{Format, Reading, arrow};

const BATCH_ROWS: usize = 1 << 16;

pub struct Parquet {
    path: PathBuf,
    metadata: ArrowReaderMetadata,
    names: Vec<String>,
}

impl Parquet {
    pub fn open(path: &Path) -> Result<Self> {
        let metadata = ArrowReaderMetadata::load(&File::open(path)?, Default::default())?;
        let names = metadata.schema().fields().iter().map(|field| field.name().clone()).collect();
        Ok(Self { path: path.into(), metadata, names })
    }

    /// Each column opens the file anew, so that threads share no file position.
    fn chunks(&self, position: usize) -> Result<Vec<ArrayRef>> {
        let builder =
            ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(&self.path)?, self.metadata.clone());
        let only = ProjectionMask::roots(self.metadata.parquet_schema(), [position]);
        builder
            .with_projection(only)
            .with_batch_size(BATCH_ROWS)
            .build()?
            .map(|batch| Ok(batch?.column(0).clone()))
            .collect()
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
        format!("row {} (counting from 1)", row + 1)
    }
}
