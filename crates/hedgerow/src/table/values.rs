//! Runs of numbers of any width and layout, read as `f64` a few at a time.

/// A primitive number, or a `bool`.
pub trait Number: Copy + Send + Sync + 'static {
    /// The number as an `f64`.
    fn to_f64(self) -> f64;
}

macro_rules! numbers {
    ($($type:ty),+) => {$(
        impl Number for $type {
            #[inline]
            fn to_f64(self) -> f64 {
                self as f64
            }
        }
    )+};
}
numbers!(f64, f32, i64, i32, i16, i8, u64, u32, u16, u8, usize);

impl Number for bool {
    #[inline]
    fn to_f64(self) -> f64 {
        f64::from(self)
    }
}

/// The values of a column. Implement it to train on a container of your own without copying it.
pub trait Values: Send + Sync {
    /// The number of rows.
    fn rows(&self) -> usize;

    /// A row's value, which is NaN if it is missing.
    fn get(&self, row: usize) -> f64;

    /// Fills `out` from consecutive rows.
    fn read(&self, first_row: usize, out: &mut [f64]) {
        out.iter_mut().zip(first_row..).for_each(|(out, row)| *out = self.get(row));
    }

    /// Fills `out` from the given rows, which ascend.
    fn take(&self, rows: &[u32], out: &mut [f64]) {
        out.iter_mut().zip(rows).for_each(|(out, &row)| *out = self.get(row as usize));
    }

    /// Whether each read costs a call to the operating system, so that long ones are best.
    fn is_on_disk(&self) -> bool {
        false
    }
}

macro_rules! contiguous {
    ($($container:ty),+) => {$(
        impl<T: Number> Values for $container {
            fn rows(&self) -> usize {
                self.len()
            }

            fn get(&self, row: usize) -> f64 {
                self[row].to_f64()
            }

            fn read(&self, first_row: usize, out: &mut [f64]) {
                out.iter_mut().zip(&self[first_row..]).for_each(|(out, value)| *out = value.to_f64());
            }
        }
    )+};
}
contiguous!(&[T], Vec<T>);

/// One column of a row-major matrix.
pub(super) struct MatrixColumn<'a, T> {
    pub values: &'a [T],
    pub column: usize,
    pub columns: usize,
}

impl<T: Number> Values for MatrixColumn<'_, T> {
    fn rows(&self) -> usize {
        self.values.len() / self.columns
    }

    fn get(&self, row: usize) -> f64 {
        self.values[row * self.columns + self.column].to_f64()
    }

    fn read(&self, first_row: usize, out: &mut [f64]) {
        let (rows, column) = (&self.values[first_row * self.columns..][..out.len() * self.columns], self.column);
        // Unlike an index for each row, this has no check in the loop, which can then be unrolled.
        assert!(column < self.columns);
        out.iter_mut().zip(rows.chunks_exact(self.columns)).for_each(|(out, row)| *out = row[column].to_f64());
    }
}

macro_rules! pointers {
    ($($pointer:ty),+) => {$(
        impl Values for $pointer {
            fn rows(&self) -> usize {
                (**self).rows()
            }

            fn get(&self, row: usize) -> f64 {
                (**self).get(row)
            }

            fn read(&self, first_row: usize, out: &mut [f64]) {
                (**self).read(first_row, out);
            }

            fn take(&self, rows: &[u32], out: &mut [f64]) {
                (**self).take(rows, out);
            }

            fn is_on_disk(&self) -> bool {
                (**self).is_on_disk()
            }
        }
    )+};
}
pointers!(&(dyn Values + '_), Box<dyn Values + '_>);

/// One value in every row.
pub(crate) struct Constant {
    pub value: f64,
    pub rows: usize,
}

impl Values for Constant {
    fn rows(&self) -> usize {
        self.rows
    }

    fn get(&self, _: usize) -> f64 {
        self.value
    }
}
