//! Borrows the arrays that `_input.py` describes, and views them as tables.
//!
//! An *input* holds Python's objects. Its *view* holds only plain references, so the work of building a table from
//! it can go on without the GIL.

use std::sync::Arc;

use hedgerow::table::{Compressed, Number, Values, time};
use hedgerow::{Column, Error, OwnedDataset, Result, Table};
use numpy::ndarray::{ArrayView1, Axis, Slice, Zip};
use numpy::{PyArrayDyn, PyArrayMethods, PyReadonlyArray1, PyReadonlyArrayDyn};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3_arrow::input::AnyArray;
use pyo3_arrow::{PyChunkedArray, PyTable};
use rayon::prelude::*;

/// Builds something that borrows Python's arrays, on at most so many threads.
pub struct View<'a, T>(Box<dyn FnOnce(Option<usize>) -> Result<T> + Send + 'a>);

impl<'a, T> View<'a, T> {
    pub fn new(build: impl FnOnce(Option<usize>) -> Result<T> + Send + 'a) -> Self {
        Self(Box::new(build))
    }

    pub fn build(self, threads: Option<usize>) -> Result<T> {
        self.0(threads)
    }
}

macro_rules! arrays {
    ($($variant:ident($type:ty)),+) => {
        /// A NumPy array of any supported type.
        pub enum Array<'py> {
            $($variant(PyReadonlyArrayDyn<'py, $type>),)+
        }

        impl<'py> FromPyObject<'_, 'py> for Array<'py> {
            type Error = PyErr;

            fn extract(array: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
                $(if let Ok(array) = array.cast::<PyArrayDyn<$type>>() {
                    return Ok(Self::$variant(array.try_readonly()?));
                })+
                Err(PyTypeError::new_err("an array of numbers is needed"))
            }
        }

        macro_rules! with_view {
            ($array:expr, $view:ident => $body:expr) => {
                match $array {
                    $(Array::$variant(array) => { let $view = array.as_array(); $body })+
                }
            };
        }
    };
}
arrays!(F64(f64), F32(f32), I64(i64), I32(i32), I16(i16), I8(i8), U64(u64), U32(u32), U16(u16), U8(u8));

impl Array<'_> {
    /// Row after row.
    pub fn to_vec(&self) -> Vec<f64> {
        with_view!(self, values => match values.as_slice() {
            Some(values) => values.iter().map(|value| value.to_f64()).collect(),
            None => values.iter().map(|value| value.to_f64()).collect(),
        })
    }
}

/// One line of an array, with any stride, and perhaps a mask that is 1 where a value is missing.
struct Strided<'a, T> {
    values: ArrayView1<'a, T>,
    mask: Option<ArrayView1<'a, u8>>,
}

impl<T: Number> Values for Strided<'_, T> {
    fn rows(&self) -> usize {
        self.values.len()
    }

    #[inline]
    fn get(&self, row: usize) -> f64 {
        if self.mask.is_some_and(|mask| mask[row] != 0) { f64::NAN } else { self.values[row].to_f64() }
    }

    fn read(&self, first_row: usize, out: &mut [f64]) {
        let rows = Slice::from(first_row..first_row + out.len());
        Zip::from(&mut *out).and(self.values.slice_axis(Axis(0), rows)).for_each(|out, value| *out = value.to_f64());
        if let Some(mask) = &self.mask {
            Zip::from(out)
                .and(mask.slice_axis(Axis(0), rows))
                .for_each(|out, &masked| *out = if masked == 0 { *out } else { f64::NAN });
        }
    }
}

/// NumPy's dates and durations, where the lowest integer is "not a time".
struct Ticks<'a> {
    ticks: ArrayView1<'a, i64>,
    per_second: i64,
}

impl Values for Ticks<'_> {
    fn rows(&self) -> usize {
        self.ticks.len()
    }

    fn get(&self, row: usize) -> f64 {
        if self.ticks[row] == i64::MIN { f64::NAN } else { time::seconds(self.ticks[row], self.per_second) }
    }
}

fn misshapen(error: impl std::fmt::Display) -> Error {
    Error::Data(format!("an array has the wrong shape or layout: {error}"))
}

pub enum ColumnInput<'py> {
    Numbers { numbers: Array<'py>, mask: Option<PyReadonlyArray1<'py, u8>>, boolean: bool },
    Categories { codes: Array<'py>, levels: Vec<String> },
    Times { ticks: PyReadonlyArray1<'py, i64>, per_second: i64 },
    Arrow { stream: PyChunkedArray },
}

// Descriptions are told apart by name. A derived extraction would try each variant, and write an error for all but one.
impl<'py> FromPyObject<'_, 'py> for ColumnInput<'py> {
    type Error = PyErr;

    fn extract(described: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(match described.get_type().name()?.to_str()? {
            "Numbers" => {
                described.extract().map(|(numbers, mask, boolean)| Self::Numbers { numbers, mask, boolean })?
            }
            "Categories" => described.extract().map(|(codes, levels)| Self::Categories { codes, levels })?,
            "Times" => described.extract().map(|(ticks, per_second)| Self::Times { ticks, per_second })?,
            _ => Self::Arrow { stream: described.extract::<(AnyArray,)>()?.0.into_chunked_array()? },
        })
    }
}

impl ColumnInput<'_> {
    /// `name` is what an error calls the column.
    pub fn view(&self, name: String) -> View<'_, Column<'_>> {
        match self {
            Self::Numbers { numbers, mask, boolean } => {
                let mask = mask.as_ref().map(|mask| mask.as_array());
                with_view!(numbers, values => View::new(move |_| {
                    let values = Strided { values: values.into_dimensionality().map_err(misshapen)?, mask };
                    Ok(if *boolean { Column::booleans(values) } else { Column::numbers(values) })
                }))
            }
            Self::Categories { codes, levels } => with_view!(codes, codes => View::new(move |_| {
                let codes = Strided { values: codes.into_dimensionality().map_err(misshapen)?, mask: None };
                Ok(Column::categories(codes, levels))
            })),
            Self::Times { ticks, per_second } => {
                let ticks = Ticks { ticks: ticks.as_array(), per_second: *per_second };
                View::new(move |_| Ok(Column::times(ticks)))
            }
            Self::Arrow { stream } => View::new(move |_| {
                hedgerow_cli::arrow::column(stream.data_type(), stream.chunks())
                    .map_err(|problem| Error::Column { column: name, problem })
            }),
        }
    }
}

#[derive(FromPyObject)]
pub struct SparseInput<'py> {
    pub starts: PyReadonlyArray1<'py, u64>,
    pub indices: PyReadonlyArray1<'py, u32>,
    pub values: Array<'py>,
    pub shape: (usize, usize),
    pub by_rows: bool,
}

enum Layout<'py> {
    Matrix { matrix: Array<'py> },
    Columns { columns: Vec<ColumnInput<'py>>, names: Option<Vec<String>>, rows: usize },
    Sparse(SparseInput<'py>),
    Arrow { stream: PyTable },
}

impl<'py> FromPyObject<'_, 'py> for Layout<'py> {
    type Error = PyErr;

    fn extract(described: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        Ok(match described.get_type().name()?.to_str()? {
            "Matrix" => described.extract().map(|(matrix,)| Self::Matrix { matrix })?,
            "Columns" => described.extract().map(|(columns, names, rows)| Self::Columns { columns, names, rows })?,
            "Sparse" => Self::Sparse(described.extract()?),
            _ => described.extract().map(|(stream,)| Self::Arrow { stream })?,
        })
    }
}

/// From this many rows, columns are built in parallel: text has to be hashed.
const PARALLEL_ROWS: usize = 20_000;

fn build_all<'a>(views: Vec<View<'a, Column<'a>>>, rows: usize, threads: Option<usize>) -> Result<Vec<Column<'a>>> {
    // The pool is our own, and not rayon's global one, which a forked child would find without its threads.
    let pool =
        (rows >= PARALLEL_ROWS).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build().ok());
    let built: Vec<_> = match pool.flatten() {
        Some(pool) => pool.install(|| views.into_par_iter().map(|view| view.build(threads)).collect()),
        None => views.into_iter().map(|view| view.build(threads)).collect(),
    };
    built.into_iter().collect()
}

impl Layout<'_> {
    fn rows(&self) -> usize {
        match self {
            Self::Matrix { matrix } => with_view!(matrix, matrix => matrix.len_of(Axis(0))),
            Self::Columns { rows, .. } | Self::Sparse(SparseInput { shape: (rows, _), .. }) => *rows,
            Self::Arrow { stream } => stream.batches().iter().map(|batch| batch.num_rows()).sum(),
        }
    }

    fn view(&self) -> View<'_, Table<'_>> {
        let rows = self.rows();
        match self {
            Self::Matrix { matrix } => with_view!(matrix, matrix => View::new(move |_| {
                let matrix = matrix.into_dimensionality::<numpy::Ix2>().map_err(misshapen)?;
                let column = |at| Column::numbers(Strided { values: matrix.index_axis_move(Axis(1), at), mask: None });
                Table::unnamed((0..matrix.ncols()).map(column))
            })),
            Self::Columns { columns, names, .. } => {
                let name =
                    |at: usize| names.as_ref().map_or_else(|| at.to_string(), |names| format!("{:?}", names[at]));
                let views = columns.iter().enumerate().map(|(at, column)| column.view(name(at))).collect();
                let has_arrow = columns.iter().any(|column| matches!(column, ColumnInput::Arrow { .. }));
                View::new(move |threads| {
                    let columns = build_all(views, if has_arrow { rows } else { 0 }, threads)?;
                    match names {
                        Some(names) => Table::new(names.iter().zip(columns)),
                        None => Table::unnamed(columns),
                    }
                })
            }
            Self::Sparse(SparseInput { starts, indices, values, shape, by_rows }) => {
                let (starts, indices) = (starts.as_array().to_slice(), indices.as_array().to_slice());
                with_view!(values, values => View::new(move |threads| {
                    let slices = starts.zip(indices).zip(values.to_slice());
                    let ((starts, indices), values) = slices.ok_or_else(|| misshapen("it is not contiguous"))?;
                    let matrix = Compressed { starts, indices, values };
                    if *by_rows { Table::from_csr(matrix, shape.1, threads) } else { Table::from_csc(matrix, shape.0) }
                }))
            }
            Self::Arrow { stream } => View::new(move |threads| {
                let schema =
                    stream.batches().first().ok_or_else(|| Error::Data("the table has no rows".into()))?.schema_ref();
                let fields = schema
                    .fields()
                    .iter()
                    .enumerate()
                    .filter(|(_, field)| !hedgerow_cli::arrow::is_pandas_index(field.name()));
                let views = fields.clone().map(|(at, field)| {
                    View::new(move |_| {
                        let chunks: Vec<_> = stream.batches().iter().map(|batch| batch.column(at).clone()).collect();
                        let column = hedgerow_cli::arrow::column(field.data_type(), &chunks);
                        column.map_err(|problem| Error::Column { column: format!("{:?}", field.name()), problem })
                    })
                });
                Table::new(fields.map(|(_, field)| field.name()).zip(build_all(views.collect(), rows, threads)?))
            }),
        }
    }
}

/// A table, perhaps with offsets, and with the user's own container for a weak learner to read.
pub struct TableInput<'py> {
    layout: Layout<'py>,
    origin: Option<Arc<Py<PyAny>>>,
    offsets: Vec<ColumnInput<'py>>,
}

impl<'py> FromPyObject<'_, 'py> for TableInput<'py> {
    type Error = PyErr;

    fn extract(described: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        if described.get_type().name()? != "Extended" {
            return Ok(Self { layout: described.extract()?, origin: None, offsets: Vec::new() });
        }
        described.extract().map(|(layout, origin, offsets)| Self { layout, origin: Some(Arc::new(origin)), offsets })
    }
}

fn view_all<'a>(columns: impl IntoIterator<Item = &'a ColumnInput<'a>>, name: &str) -> View<'a, Vec<Column<'a>>> {
    let views: Vec<_> = columns.into_iter().map(|column| column.view(name.into())).collect();
    View::new(move |threads| build_all(views, 0, threads))
}

impl TableInput<'_> {
    pub fn rows(&self) -> usize {
        self.layout.rows()
    }

    /// The sparse matrix, if that is all there is.
    pub fn as_sparse(&self) -> Option<&SparseInput<'_>> {
        if let (Layout::Sparse(matrix), None) = (&self.layout, &self.origin) { Some(matrix) } else { None }
    }

    pub fn view(&self) -> View<'_, Table<'_>> {
        let (view, origin, offsets) = (self.layout.view(), self.origin.clone(), view_all(&self.offsets, "offset"));
        View::new(move |threads| {
            let table = view.build(threads)?.with_offsets(offsets.build(threads)?)?;
            Ok(origin.into_iter().fold(table, |table, origin| table.with_origin(origin)))
        })
    }
}

/// A table, and what else is known of its rows.
#[derive(FromPyObject)]
pub struct DataInput<'py> {
    table: TableInput<'py>,
    targets: Vec<ColumnInput<'py>>,
    weights: Option<ColumnInput<'py>>,
    queries: Option<ColumnInput<'py>>,
    groups: Option<ColumnInput<'py>>,
    times: Option<ColumnInput<'py>>,
}

impl DataInput<'_> {
    pub fn rows(&self) -> usize {
        self.table.rows()
    }

    pub fn view(&self) -> View<'_, OwnedDataset<'_>> {
        let (table, targets) = (self.table.view(), view_all(&self.targets, "y"));
        let others =
            [(&self.weights, "sample_weight"), (&self.queries, "qid"), (&self.groups, "groups"), (&self.times, "time")];
        let others = others.map(|(column, name)| view_all(column, name));
        View::new(move |threads| {
            let (table, targets) = (table.build(threads)?, targets.build(threads)?);
            let [weights, queries, groups, times] = others.map(|view| view.build(threads).map(|mut one| one.pop()));
            Ok(OwnedDataset { table, targets, others: [weights?, queries?, groups?, times?] })
        })
    }
}
