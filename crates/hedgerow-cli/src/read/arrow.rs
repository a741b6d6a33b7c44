//! Arrow arrays as columns, without copying numbers. Parquet files and Python's frames both come this way.

use std::hint::select_unpredictable;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, ArrowPrimitiveType};
use arrow_buffer::bit_iterator::BitIterator;
use arrow_buffer::{ArrowNativeType, NullBuffer, ScalarBuffer};
use arrow_schema::{DataType, TimeUnit};
use hedgerow::Column;
use hedgerow::table::{Chunks, Number, Values, time};

/// Whether a column is the row labels that pandas stores beside a frame's data.
pub fn is_pandas_index(name: &str) -> bool {
    name.starts_with("__index_level_") && name.ends_with("__")
}

/// An array's values, which are missing where it has nulls.
struct Masked<V> {
    values: V,
    nulls: Option<NullBuffer>,
}

impl<V: Values> Values for Masked<V> {
    fn rows(&self) -> usize {
        self.values.rows()
    }

    #[inline]
    fn get(&self, row: usize) -> f64 {
        if self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) { f64::NAN } else { self.values.get(row) }
    }

    fn read(&self, first_row: usize, out: &mut [f64]) {
        self.values.read(first_row, out);
        if let Some(nulls) = &self.nulls {
            let valid = BitIterator::new(nulls.validity(), nulls.offset() + first_row, out.len());
            out.iter_mut().zip(valid).for_each(|(out, is_valid)| *out = select_unpredictable(is_valid, *out, f64::NAN));
        }
    }
}

/// Numbers, and what turns each into an `f64`.
struct Converted<T: ArrowNativeType, F>(ScalarBuffer<T>, F);

impl<T: ArrowNativeType, F: Fn(T) -> f64 + Send + Sync> Values for Converted<T, F> {
    fn rows(&self) -> usize {
        self.0.len()
    }

    fn get(&self, row: usize) -> f64 {
        self.1(self.0[row])
    }

    fn read(&self, first_row: usize, out: &mut [f64]) {
        out.iter_mut().zip(&self.0[first_row..]).for_each(|(out, &value)| *out = self.1(value));
    }
}

fn converted<T: ArrowPrimitiveType>(
    chunks: &[ArrayRef],
    convert: impl Fn(T::Native) -> f64 + Copy + Send + Sync + 'static,
) -> impl Values + 'static {
    let masked = |chunk: &ArrayRef| Masked {
        values: Converted(chunk.as_primitive::<T>().values().clone(), convert),
        nulls: chunk.logical_nulls().filter(|nulls| nulls.null_count() > 0),
    };
    Chunks::from_iter(chunks.iter().map(masked))
}

fn numbers<T: ArrowPrimitiveType<Native: Number>>(chunks: &[ArrayRef]) -> Column<'static> {
    Column::numbers(converted::<T>(chunks, Number::to_f64))
}

fn cast(chunks: &[ArrayRef], to: &DataType) -> Result<Vec<ArrayRef>, String> {
    chunks.iter().map(|chunk| arrow_cast::cast(chunk, to).map_err(|error| format!("cannot be read: {error}"))).collect()
}

/// `seconds` turns a count of ticks into seconds.
fn times(
    chunks: &[ArrayRef],
    seconds: impl Fn(i64) -> f64 + Copy + Send + Sync + 'static,
) -> Result<Column<'static>, String> {
    Ok(Column::times(converted::<Int64Type>(&cast(chunks, &DataType::Int64)?, seconds)))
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
        DataType::Boolean => Column::booleans(converted::<UInt8Type>(&cast(chunks, &DataType::UInt8)?, f64::from)),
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
