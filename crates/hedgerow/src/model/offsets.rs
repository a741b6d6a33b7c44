//! Reads the raw scores that a table's rows bring with them.

use std::ops::Range;

use super::Model;
use super::dataset::{is_within_bounds, numbers};
use crate::kernel::{TILE, Tile};
use crate::loss::Link;
use crate::table::{Column, Kind, Rows, Table};
use crate::threads::Team;
use crate::{Error, Result};

/// The offsets at some of a selection's positions, if the table has any: tile after tile, and output after output
/// within each.
pub fn offsets(
    table: &Table,
    (rows, positions): (&Rows, Range<usize>),
    (link, outputs): (Link, usize),
    team: &Team,
) -> Result<Option<Vec<Tile>>> {
    if table.offsets().is_empty() {
        return Ok(None);
    }
    check_count(table.offsets().len(), link, outputs)?;
    let read = |column: &Column| {
        numbers(column, Kind::Number, "offset")?.read_checked((rows, positions.clone()), is_within_bounds, fault, team)
    };
    let columns = table.offsets().iter().map(read).collect::<Result<Vec<_>>>()?;
    let mut tiles = vec![[0.0; TILE]; positions.len().div_ceil(TILE) * outputs];
    team.for_each(tiles.chunks_mut(outputs).zip((0..).step_by(TILE)), |(tiles, first)| {
        for (tile, column) in tiles.iter_mut().zip(columns.iter().cycle()) {
            tile.iter_mut().zip(&column[first..]).for_each(|(slot, &offset)| *slot = offset);
        }
    })?;
    Ok(Some(tiles))
}

fn check_count(given: usize, link: Link, outputs: usize) -> Result<()> {
    // The same offset for every class would change nothing.
    if given == outputs || (given == 1 && link != Link::Softmax) {
        return Ok(());
    }
    Err(Error::Data(format!("there must be an offset for each of {outputs} raw scores, but a row has {given}")))
}

fn fault(offset: Option<String>) -> String {
    offset
        .map_or_else(|| "has no offset".into(), |offset| format!("has offset {offset}; offsets must be within ±1e100"))
}

impl Model {
    /// Fails unless the model takes so many offsets a row.
    pub(super) fn check_offsets(&self, given: usize) -> Result<()> {
        match (self.takes_offset(), given) {
            (false, 0) => Ok(()),
            (false, _) => Err(Error::Data("there is an offset, but the model was trained without one".into())),
            (true, 0) => Err(Error::Data("the model was trained with an offset, so it needs one to predict".into())),
            (true, _) => check_count(given, self.parts.link, self.baseline().len()),
        }
    }
}

/// Adds one row's offsets to its scores.
pub fn add_offsets(scores: &mut [f64], offsets: &[f64]) -> Result<()> {
    if let Some(offset) = offsets.iter().find(|&&offset| !is_within_bounds(offset)) {
        return Err(Error::row(0, fault((!offset.is_nan()).then(|| offset.to_string()))));
    }
    scores.iter_mut().zip(offsets.iter().cycle()).for_each(|(score, offset)| *score += offset);
    Ok(())
}
