//! A dataset that owns its columns, and taking one apart into a list of them and putting it together again.

use serde::{Deserialize, Serialize};

use super::Dataset;
use crate::table::{Column, Table};
use crate::{Error, Result};

/// What messages call the weights, queries, groups and times.
const OTHERS: [&str; 4] = ["the weight", "the query id", "the group", "the time"];

/// The columns that a [`Dataset`] borrows.
pub struct OwnedDataset<'a> {
    /// See [`Dataset::table`].
    pub table: Table<'a>,
    /// See [`Dataset::targets`].
    pub targets: Vec<Column<'a>>,
    /// The weights, queries, groups and times.
    pub others: [Option<Column<'a>>; 4],
}

impl OwnedDataset<'_> {
    /// Lends them out.
    pub fn dataset(&self) -> Dataset<'_> {
        let [weights, queries, groups, times] = self.others.each_ref().map(Option::as_ref);
        Dataset { table: &self.table, targets: &self.targets, weights, queries, groups, times }
    }
}

/// Which columns a dataset has. They are listed in this order.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Roster {
    names: Option<Vec<String>>,
    features: usize,
    offsets: usize,
    targets: usize,
    others: [bool; 4],
}

impl Roster {
    pub fn of(data: Dataset) -> Self {
        Self {
            names: data.table.names().map(Vec::from),
            features: data.table.columns().len(),
            offsets: data.table.offsets().len(),
            targets: data.targets.len(),
            others: data.others().map(|column| column.is_some()),
        }
    }

    /// A dataset's columns, which must be these. Those with names may be in any order.
    pub fn list<'a>(&self, data: Dataset<'a>) -> Result<Vec<&'a Column<'a>>> {
        let (Dataset { table, targets, .. }, theirs) = (data, Self::of(data));
        data.check_lengths()?;
        let mut features: Vec<_> = table.columns().iter().collect();
        if let Some((ours, theirs)) = self.names.as_ref().zip(theirs.names.as_ref()).filter(|(a, b)| a != b) {
            let only = |name: &String| Error::Column {
                column: format!("{name:?}"),
                problem: "is in only some parts of the table".into(),
            };
            theirs.iter().find(|name| !ours.contains(name)).map_or(Ok(()), |name| Err(only(name)))?;
            let find =
                |name| theirs.iter().position(|other| other == name).map(|at| features[at]).ok_or_else(|| only(name));
            features = ours.iter().map(find).collect::<Result<_>>()?;
        }
        if (Self { names: theirs.names.as_ref().and(self.names.clone()), ..theirs }) != *self {
            return Err(Error::Data(
                "every part of a table must have as many columns, and the same targets and the like".into(),
            ));
        }
        Ok(features
            .into_iter()
            .chain(table.offsets())
            .chain(targets)
            .chain(data.others().into_iter().flatten())
            .collect())
    }

    pub fn assemble<'a>(&self, columns: Vec<Column<'a>>) -> Result<OwnedDataset<'a>> {
        let columns = &mut columns.into_iter();
        let table = Table::checked(columns.take(self.features).collect(), self.names.clone())?;
        let table = table.with_offsets(columns.take(self.offsets))?;
        let targets = columns.take(self.targets).collect();
        Ok(OwnedDataset { table, targets, others: self.others.map(|is_there| is_there.then(|| columns.next())?) })
    }

    /// An error about one of the listed columns.
    pub fn fault(&self, at: usize, problem: String) -> Error {
        let others = OTHERS.into_iter().zip(self.others).filter(|&(_, is_there)| is_there).map(|(name, _)| name);
        let mut roles =
            std::iter::repeat_n("the offset", self.offsets).chain(vec!["the target"; self.targets]).chain(others);
        match at.checked_sub(self.features).and_then(|at| roles.nth(at)) {
            Some(role) => Error::Data(format!("{role} {problem}")),
            None => {
                let column = self.names.as_ref().map_or_else(|| at.to_string(), |names| format!("{:?}", names[at]));
                Error::Column { column, problem }
            }
        }
    }
}
