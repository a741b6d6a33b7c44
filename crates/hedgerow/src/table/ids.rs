//! Numbers the queries or groups that rows belong to.

use std::borrow::Cow;

use foldhash::HashMap;

use super::levels::{EXACT_BELOW, identity, level_of};
use super::{Column, Kind, Rows};
use crate::{Error, Result};

/// A number for each row, which rows with equal values share. They follow the order of the values as text, so they
/// depend neither on the order of the rows nor on the container. `name` is what an error calls a value.
pub fn ids(column: &Column, rows: &Rows, name: &str) -> Result<Vec<u32>> {
    let mut values = vec![0.0; rows.len()];
    column.read(rows, 0, &mut values);
    let (mut known, mut texts, mut ids) = (HashMap::default(), Vec::new(), Vec::with_capacity(rows.len()));
    for run in values.chunk_by(f64::eq) {
        let id = *known.entry(identity(run[0])).or_insert(texts.len() as u32);
        if id as usize == texts.len() {
            let fault = |problem: String| Error::row(rows.row(ids.len()), problem);
            let text = match column.kind() {
                Kind::Category => column.levels().get(column.code(run[0])).map(Cow::from),
                _ if run[0].abs() >= EXACT_BELOW => {
                    return Err(fault(format!(
                        "has a {name} of 2^53 or more, too large to tell apart; pass them as text"
                    )));
                }
                kind => level_of(run[0] + 0.0, kind).map(Cow::from),
            };
            texts.push((text.ok_or_else(|| fault(format!("has no {name}")))?, id));
        }
        ids.resize(ids.len() + run.len(), id);
    }
    // Other processes' values take their places in the order too.
    let (mut renumbered, peers) = (vec![0; texts.len()], rows.peers());
    let everyones = peers.gather(texts)?.into_iter().enumerate();
    let own = |(rank, texts): (_, Vec<_>)| {
        texts.into_iter().map(move |(text, id)| (text, (rank == peers.rank()).then_some(id)))
    };
    let mut texts: Vec<(Cow<str>, Option<u32>)> = everyones.flat_map(own).collect();
    texts.sort_unstable();
    for (same, number) in texts.chunk_by(|a, b| a.0 == b.0).zip(0..) {
        same.iter().filter_map(|&(_, id)| id).for_each(|id| renumbered[id as usize] = number);
    }
    Ok(ids.into_iter().map(|id| renumbered[id as usize]).collect())
}
