//! About how much memory a fit takes besides its table and its model. That decides where the bins are kept, and lets a
//! fit that cannot succeed be refused at once.

use super::course::Course;
use crate::features::most_features;
use crate::kernel::scratch::Storage;
use crate::model::Labelled;
use crate::params::Base;
use crate::table::Column;
use crate::{Bytes, Error, LineSearch, Method, Preset, Result};

/// For one of a row's targets, with its place in the lists that are made while they are read.
pub const BYTES_A_LABEL: usize = 16;
/// For each column of a wide table: its cuts, its lookup, and its part of the histograms.
const BYTES_A_COLUMN: usize = 500;
/// What a program takes for itself, for readers and for histograms, unless that would be more than a quarter of its limit.
const ALLOWANCE: usize = 250_000_000;

/// Fails unless there is room for so many bytes that so many rows need in memory.
pub fn check(limit: Option<Bytes>, rows: usize, bytes: usize) -> Result<()> {
    let needed = Bytes(bytes + ALLOWANCE.min(bytes / 3));
    match limit.filter(|limit| needed.0 > limit.0) {
        Some(limit) => Err(Error::parameter(
            "memory_limit",
            format!(
                "of {limit} is too low: the targets and scores of {rows} rows stay in memory, and need at least {needed}"
            ),
        )),
        None => crate::afford(bytes),
    }
}

/// What a row takes besides its bins.
fn bytes_a_row(Course { wishes, table, settings, loss, .. }: &Course, all: &Labelled, threads: usize) -> usize {
    let (outputs, is_scored) = (loss.outputs, settings.scoring.is_some() || wishes.metric.is_some());
    let has_starts =
        !table.offsets().is_empty() || wishes.init.or(wishes.warm_start).is_some() || settings.checkpoint.is_some();
    let is_weighted = all.weights.is_some() || settings.class_weight.is_some();
    let parts = [
        // Its targets, its place in the table, and its scores with their gradients and hessians.
        (true, 8 * (1 + all.more_targets.len()) + 4 + 16 * outputs),
        // Its node in each tree that is growing.
        (true, 6 * outputs.min(threads)),
        (is_weighted, 16),
        (has_starts, 16 * outputs),
        (settings.line_search != LineSearch::None || (settings.vector_leaves && outputs > 1), 4 + 8 * outputs),
        (settings.preset == Preset::Best, 24 * outputs),
        (loss.is_joint(), 24 * outputs),
        (is_scored && !settings.early_stopping, 24 + 16 * outputs),
        (all.runs.is_some(), 24),
        (all.groups.is_some(), 16),
        (all.times.is_some(), 40),
        (all.rows.share().is_some(), 12),
        (matches!(wishes.method, Method::Forest | Method::Bagging), 32 * threads),
    ];
    parts.into_iter().filter(|&(applies, _)| applies).map(|(_, bytes)| bytes).sum()
}

/// Where a course keeps its bins, given its rows, those that it is to validate on, and its threads.
pub fn storage(course: &Course, all: &Labelled, validation_rows: usize, threads: usize) -> Result<Storage> {
    let (Course { base, table, settings, .. }, rows) = (course, all.len() + validation_rows);
    // Bins are kept by row and by column, and a sparse entry with its place.
    let (dense, stored) = if *base == Base::Linear { (8, 24) } else { (2, 16) };
    let copies = if settings.averaged_folds > 1 { settings.averaged_folds + 1 } else { 1 };
    let sum = |bytes: &dyn Fn(&Column) -> usize| copies * table.columns().iter().map(bytes).sum::<usize>();
    let features = |column: &Column| if *base == Base::Trees { most_features(column.level_count()) } else { 1 };
    let bins = sum(&|column| if column.stored().is_none() { dense * rows * features(column) } else { 0 });
    let state = sum(&|column| stored * column.stored().unwrap_or(0) + BYTES_A_COLUMN)
        + copies * rows * bytes_a_row(course, all, threads);

    let Some(limit) = settings.memory_limit else {
        let least = sum(&|column| if column.stored().is_none() { dense * rows } else { 0 });
        return crate::afford(state + least).map(|()| Storage::Memory);
    };
    check(Some(limit), rows, state)?;
    // Derived features may add half as many bins again.
    let all_in_memory = state + bins + if settings.derived_features { bins / 2 } else { 0 } + 2 * ALLOWANCE;
    Ok(if all.rows.peers().any(all_in_memory > limit.0)? { Storage::Disk(limit.0 / 32) } else { Storage::Memory })
}
