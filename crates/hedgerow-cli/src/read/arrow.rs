//! Arrow arrays as columns, without copying numbers. Parquet files and Python's frames both come this way.

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, TimeUnit};
use hedgerow::Column;
use hedgerow::table::{Number, Values, time};

/// Whether a column is the row labels that pandas stores beside a frame's data.
pub fn is_pandas_index(name: &str) -> bool {
    name.starts_with("__index_level_") && name.ends_with("__")
}

struct Chunk<F> {
    /// The row after the chunk's last.
    end: usize,
    start: usize,
    nulls: Option<NullBuffer>,
    value: F,
}

impl<F: Fn(usize) -> f64> Chunk<F> {
    #[inline]
    fn get(&self, row: usize) -> f64 {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row - self.start)) {
            f64::NAN
        } else {
            (self.value)(row - self.start)
        }
    }
}

struct Chunked<F>(Vec<Chunk<F>>);

impl<F: Fn(usize) -> f64> Chunked<F> {
    /// `open` gives the function that reads a chunk's values.
    fn new(chunks: &[ArrayRef], mut open: impl FnMut(&ArrayRef) -> F) -> Self {
        let mut end = 0;
        let chunk = |array: &ArrayRef| {
            end += array.len();
            let nulls = array.logical_nulls().filter(|nulls| nulls.null_count() > 0);
            Chunk { end, start: end - array.len(), nulls, value: open(array) }
        };
        Self(chunks.iter().map(chunk).collect())
    }

    fn chunk_of(&self, row: usize) -> &Chunk<F> {
        &self.0[self.0.partition_point(|chunk| chunk.end <= row)]
    }

    /// Fills `out` from ascending rows, with one search for each chunk that they are in.
    fn fill(&self, row: impl Fn(usize) -> usize, out: &mut [f64]) {
        let mut at = 0;
        while at < out.len() {
            let chunk = self.chunk_of(row(at));
            while at < out.len() && row(at) < chunk.end {
                out[at] = chunk.get(row(at));
                at += 1;
            }
        }
    }
}

impl<F: Fn(usize) -> f64 + Send + Sync> Values for Chunked<F> {
    fn rows(&self) -> usize {
        self.0.last().map_or(0, |chunk| chunk.end)
    }

    fn get(&self, row: usize) -> f64 {
        self.chunk_of(row).get(row)
    }

    fn read(&self, first_row: usize, out: &mut [f64]) {
        self.fill(|at| first_row + at, out);
    }

    fn take(&self, rows: &[u32], out: &mut [f64]) {
        self.fill(|at| rows[at] as usize, out);
    }
}

fn numbers<T: ArrowPrimitiveType<Native: Number>>(chunks: &[ArrayRef]) -> Column<'static> {
    Column::numbers(Chunked::new(chunks, |chunk| {
        let values = chunk.as_primitive::<T>().values().clone();
        move |row| values[row].to_f64()
    }))
}

fn cast(chunks: &[ArrayRef], to: &DataType) -> Result<Vec<ArrayRef>, String> {
    chunks.iter().map(|chunk| arrow_cast::cast(chunk, to).map_err(|error| format!("cannot be read: {error}"))).collect()
}

/// `seconds` turns a count of ticks into seconds.
fn times(
    chunks: &[ArrayRef],
    seconds: impl Fn(i64) -> f64 + Copy + Send + Sync + 'static,
) -> Result<Column<'static>, String> {
    Ok(Column::times(Chunked::new(&cast(chunks, &DataType::Int64)?, |chunk| {
        let ticks = chunk.as_primitive::<Int64Type>().values().clone();
        move |row| seconds(ticks[row])
    })))
}

/// Each chunk's dictionary is appended to the levels; the library merges levels that repeat.
fn dictionary(chunks: &[ArrayRef]) -> Result<Column<'static>, String> {
    let (mut levels, mut codes) = (Vec::new(), Vec::new());
    let mut previous: Option<(&ArrayRef, usize)> = None;
    for chunk in chunks {
        let (dictionary, nulls) = (chunk.as_any_dictionary(), chunk.logical_nulls());
        let first = match previous {
            Some((values, first)) if values == dictionary.values() => first,
            _ => {
                let texts = cast(std::slice::from_ref(dictionary.values()), &DataType::LargeUtf8)?.remove(0);
                levels.extend(texts.as_string::<i64>().iter().map(|text| text.unwrap_or_default().to_owned()));
                levels.len() - texts.len()
            }
        };
        previous = Some((dictionary.values(), first));
        let keys = if dictionary.values().is_empty() { vec![0; chunk.len()] } else { dictionary.normalized_keys() };
        let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        codes.extend(
            keys.into_iter().enumerate().map(|(row, key)| if is_null(row) { -1 } else { (first + key) as i32 }),
        );
    }
    Ok(Column::categories(codes, levels))
}

/// The column that some chunks make. An error is the rest of a sentence that starts with the column's name.
pub fn column(data_type: &DataType, chunks: &[ArrayRef]) -> Result<Column<'static>, String> {
    Ok(match data_type {
        DataType::Float64 => numbers::<Float64Type>(chunks),
        DataType::Float32 => numbers::<Float32Type>(chunks),
        DataType::Int64 => numbers::<Int64Type>(chunks),
        DataType::Int32 => numbers::<Int32Type>(chunks),
        DataType::Int16 => numbers::<Int16Type>(chunks),
        DataType::Int8 => numbers::<Int8Type>(chunks),
        DataType::UInt64 => numbers::<UInt64Type>(chunks),
        DataType::UInt32 => numbers::<UInt32Type>(chunks),
        DataType::UInt16 => numbers::<UInt16Type>(chunks),
        DataType::UInt8 => numbers::<UInt8Type>(chunks),
        DataType::Float16 | DataType::Null => numbers::<Float32Type>(&cast(chunks, &DataType::Float32)?),
        decimal if decimal.is_numeric() => numbers::<Float64Type>(&cast(chunks, &DataType::Float64)?),
        DataType::Boolean => Column::booleans(Chunked::new(chunks, |chunk| {
            let values = chunk.as_boolean().values().clone();
            move |row| values.value(row).to_f64()
        })),
        DataType::Date32 => times(chunks, |days| days as f64 * 86_400.0)?,
        DataType::Date64 => times(chunks, |milliseconds| time::seconds(milliseconds, 1_000))?,
        DataType::Timestamp(unit, _) | DataType::Duration(unit) | DataType::Time32(unit) | DataType::Time64(unit) => {
            let ticks_per_second = match unit {
                TimeUnit::Second => 1,
                TimeUnit::Millisecond => 1_000,
                TimeUnit::Microsecond => 1_000_000,
                TimeUnit::Nanosecond => 1_000_000_000,
            };
            times(chunks, move |ticks| time::seconds(ticks, ticks_per_second))?
        }
        DataType::Utf8 => Column::text(chunks.iter().flat_map(|chunk| chunk.as_string::<i32>())),
        DataType::LargeUtf8 => Column::text(chunks.iter().flat_map(|chunk| chunk.as_string::<i64>())),
        DataType::Utf8View => Column::text(chunks.iter().flat_map(|chunk| chunk.as_string_view())),
        DataType::Dictionary(_, values) if values.is_temporal() => column(values, &cast(chunks, values)?)?,
        DataType::Dictionary(..) => dictionary(chunks)?,
        other => {
            return Err(format!(
                "has type {other}, but a column must hold numbers, booleans, text, categories or times"
            ));
        }
    })
}
