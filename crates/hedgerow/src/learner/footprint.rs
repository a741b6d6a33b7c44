//! About how much memory a fit takes besides its table and its model, so that one that cannot fit is refused at once.

use super::course::Course;
use crate::Method;
use crate::params::Base;
use crate::table::Column;

/// For a row's target, weight and place in the lists that are made while they are read.
pub const BYTES_A_LABEL: usize = 32;

/// For each of a row's scores, with its gradient and hessian.
const BYTES_A_SCORE: usize = 24;

/// For each column of a wide table: its cuts, its lookup, and its part of the histograms.
const BYTES_A_COLUMN: usize = 500;

/// The bytes that a course takes on so many rows and threads.
pub fn footprint(Course { wishes, base, table, settings, loss, .. }: &Course, rows: usize, threads: usize) -> usize {
    // Bins are kept by row and by column, and a sparse entry with its place.
    let (dense, stored) = if *base == Base::Linear { (8, 24) } else { (2, 16) };
    let cells = |column: &Column| column.stored().map_or(dense * rows, |entries| stored * entries) + BYTES_A_COLUMN;
    let features: usize = table.columns().iter().map(cells).sum();
    let state = rows * (BYTES_A_LABEL + BYTES_A_SCORE * loss.outputs);
    match (wishes.method, settings.averaged_folds) {
        (Method::Forest | Method::Bagging, _) => features + state + threads * rows * BYTES_A_LABEL,
        (_, 1) => features + state,
        (_, folds) => (folds + 1) * (features + state),
    }
}
