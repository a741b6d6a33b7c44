//! The files of a Parquet table: one, or a folder of them as Spark, Hive and pyarrow write.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_schema::{DataType, Field, Schema, TimeUnit};
use hedgerow::table::text::{boolean, is_code};
use hedgerow::table::time;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use rayon::prelude::*;
use walkdir::WalkDir;

/// How a folder's name spells a missing value.
const NULL_KEY: &str = "__HIVE_DEFAULT_PARTITION__";

pub struct Part {
    pub path: PathBuf,
    pub metadata: ArrowReaderMetadata,
    /// The columns that the names of its folders give, such as `year=2024`.
    keys: Vec<(String, Option<String>)>,
}

/// The type of a value in a folder's name.
fn type_of(value: Option<&str>) -> DataType {
    match value {
        None => DataType::Null,
        Some(value) if is_code(value) => DataType::Utf8,
        Some(value) if value.parse::<i64>().is_ok() => DataType::Int64,
        Some(value) if value.parse::<f64>().is_ok() => DataType::Float64,
        Some(value) if boolean(value).is_some() => DataType::Boolean,
        Some(value) if value.len() == "2024-01-31".len() && time::parse(value).is_some() => DataType::Date32,
        Some(_) => DataType::Utf8,
    }
}

impl Part {
    fn open(path: &Path, root: &Path) -> Result<Self> {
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
        let decode = |text: &str| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        let folders = path.strip_prefix(root)?.parent().into_iter().flatten();
        let keys = folders.filter_map(|folder| folder.to_str()?.split_once('='));
        let keys = keys.map(|(name, value)| (decode(name), (value != NULL_KEY).then(|| decode(value))));
        let keys = keys.filter(|(name, _)| metadata.schema().index_of(name).is_err()).collect();
        Ok(Self { path: path.into(), metadata, keys })
    }

    /// Each reader opens the file anew, so that they share no file position.
    pub fn reader(&self) -> Result<ParquetRecordBatchReaderBuilder<File>> {
        Ok(ParquetRecordBatchReaderBuilder::new_with_metadata(File::open(&self.path)?, self.metadata.clone()))
    }

    fn fields(&self) -> Vec<Field> {
        let key = |(name, value): &(String, Option<String>)| Field::new(name, type_of(value.as_deref()), true);
        self.metadata
            .schema()
            .fields()
            .iter()
            .map(|field| Field::clone(field))
            .chain(self.keys.iter().map(key))
            .collect()
    }

    /// One column of some of its rows, as the type that the whole table has there.
    pub fn column(&self, rows: &RecordBatch, field: &Field) -> Result<ArrayRef> {
        let value = self.keys.iter().find(|(name, _)| name == field.name()).and_then(|(_, value)| value.as_deref());
        let repeated = || Arc::new(StringArray::from_iter(std::iter::repeat_n(value, rows.num_rows()))) as ArrayRef;
        match (rows.column_by_name(field.name()), field.data_type()) {
            (None, DataType::Null) => Ok(arrow_array::new_null_array(&DataType::Null, rows.num_rows())),
            (stored, wanted) => Ok(arrow_cast::cast(&stored.cloned().unwrap_or_else(repeated), wanted)?),
        }
    }
}

/// The parts in the order of their paths. Names that start with a point or an underscore are a writer's own records.
pub fn open(root: &Path) -> Result<Vec<Part>> {
    if !root.is_dir() {
        return Ok(vec![Part::open(root, root)?]);
    }
    let is_data = |name: &str| !name.starts_with(['.', '_']) || name.contains('=');
    let entries = WalkDir::new(root).follow_links(true).min_depth(1).sort_by_file_name().into_iter();
    let entries =
        entries.filter_entry(|entry| is_data(&entry.file_name().to_string_lossy())).collect::<Result<Vec<_>, _>>()?;
    ensure!(
        !root.join("_delta_log").exists(),
        "it is a Delta table, whose files include rows that were deleted; export it first"
    );
    let files = entries.par_iter().filter(|entry| entry.file_type().is_file());
    let parts: Vec<_> =
        files.map(|file| Part::open(file.path(), root).with_context(|| file.path().display().to_string())).collect();
    ensure!(!parts.is_empty(), "the folder has no Parquet files");
    parts.into_iter().collect()
}

/// The first part's columns, with types that hold every part's values.
pub fn fields(parts: &[Part]) -> Result<Vec<Field>> {
    let mut fields = parts[0].fields();
    for part in &parts[1..] {
        let (own, paths) =
            (Schema::new(part.fields()), format!("{} and {}", parts[0].path.display(), part.path.display()));
        let is_new =
            |name: &&String| own.fields().len() > fields.len() && fields.iter().all(|field| field.name() != *name);
        if let Some(name) = own.fields().iter().map(|field| field.name()).find(is_new) {
            bail!("only one of {paths} has column {name:?}");
        }
        for field in &mut fields {
            let name = field.name();
            let theirs =
                own.field_with_name(name).ok().with_context(|| format!("only one of {paths} has column {name:?}"))?;
            let is_text = |kind: &DataType| {
                kind.is_string() || matches!(kind, DataType::Dictionary(_, values) if values.is_string())
            };
            let common = match (field.data_type(), theirs.data_type()) {
                (ours, theirs) if ours == theirs => ours.clone(),
                (DataType::Null, other) | (other, DataType::Null) => other.clone(),
                (DataType::Timestamp(_, ours), DataType::Timestamp(_, theirs)) if ours == theirs => {
                    DataType::Timestamp(TimeUnit::Microsecond, ours.clone())
                }
                (ours, theirs) if ours.is_signed_integer() && theirs.is_signed_integer() => DataType::Int64,
                (ours, theirs) if ours.is_numeric() && theirs.is_numeric() => DataType::Float64,
                (ours, theirs) if (is_text(ours) && is_text(theirs)) || part.keys.iter().any(|key| key.0 == *name) => {
                    DataType::Utf8
                }
                (ours, theirs) => bail!("column {name:?} has the types {ours} and {theirs} in {paths}"),
            };
            field.set_data_type(common);
        }
    }
    Ok(fields)
}
