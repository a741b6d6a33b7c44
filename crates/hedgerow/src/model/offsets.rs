//! Reads the raw scores that a table's rows bring with them.

use std::ops::Range;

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
    match table.offsets().len() {
        0 => return Ok(None),
        // The same offset for every class would change nothing.
        1 if link != Link::Softmax => {}
        given if given == outputs => {}
        given => {
            return Err(Error::Data(format!(
                "there must be an offset for each of {outputs} raw scores, but a row has {given}"
            )));
        }
    }
    let fault = |offset| match offset {
        Some(offset) => format!("has offset {offset}; offsets must be within ±1e100"),
        None => "has no offset".into(),
    };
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
