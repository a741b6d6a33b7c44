//! A dataset whose rows are shared out among several processes.

use std::sync::Arc;

use super::owned::Roster;
use super::{Dataset, Labelled, OwnedDataset};
use crate::loss::Gathered;
use crate::peers::Share;
use crate::table::{Column, Rows, Spool, Stack, Table, check_shape, common_kind};
use crate::threads::Team;
use crate::{Error, Result};

impl<'a> Dataset<'a> {
    /// This process's share, with the columns in the order and of the kinds that all agree on.
    pub(crate) fn shared(self, share: Share) -> Result<OwnedDataset<'a>> {
        check_shape(share.total, 0)?;
        if share.numbers.len() != self.table.rows() {
            return Err(Error::Data("there must be a row number for each row".into()));
        }
        let roster = share.peers().combine(Roster::of(self), |first, _| first)?;
        let columns = roster.list(self)?;
        let kinds = share.peers().gather(Vec::from_iter(columns.iter().map(|own| (own.kind(), own.known_kind()))))?;
        let agree = |(at, column): (usize, &'a Column)| {
            let kind =
                common_kind(kinds.iter().map(|kinds| kinds[at].1)).map_err(|problem| roster.fault(at, problem))?;
            match kind.unwrap_or(kinds[0][at].0) {
                _ if column.stored().is_some() => {
                    Err(roster.fault(at, "is sparse, which it cannot be on a cluster".into()))
                }
                kind if kind == column.kind() => Ok(column.view()),
                kind => Ok(Column::blank(kind, column.len())),
            }
        };
        let mut own = roster.assemble(columns.into_iter().enumerate().map(agree).collect::<Result<_>>()?)?;
        (own.table.share, own.table.spool) = (Some(share.into()), self.table.spool.clone());
        Ok(own)
    }

    /// Every process's rows of a selection that is shared. Given a spool, they go there a column at a time.
    pub(crate) fn gathered(self, rows: &Rows, spool: Option<Arc<Spool>>) -> Result<OwnedDataset<'static>> {
        let (roster, gathering) = (Roster::of(self), rows.share().expect("the rows are shared").gathering()?);
        let gather = |(at, column): (usize, &Column)| {
            let (whole, mut stack) = (column.gathered(rows, &gathering)?, Stack::default());
            let values = stack.align(whole).map_err(|problem| roster.fault(at, problem))?;
            match &spool {
                Some(spool) => stack.spool(&*values, spool, 0)?,
                None => stack.push(values),
            }
            Ok(stack.finish())
        };
        let mut all =
            roster.assemble(roster.list(self)?.into_iter().enumerate().map(gather).collect::<Result<_>>()?)?;
        all.table.spool = spool;
        Ok(all)
    }
}

impl Table<'_> {
    /// Every process's rows of a selection that is shared, in memory.
    pub(crate) fn gathered(&self, rows: &Rows) -> Result<Table<'static>> {
        let data = Dataset { table: self, targets: &[], weights: None, queries: None, groups: None, times: None };
        data.gathered(rows, None).map(|all| all.table)
    }
}

impl Labelled {
    /// Every process's rows, as if they were a whole table. `None` if they are all here already.
    pub fn gathered(&self, team: &Team) -> Result<Option<Self>> {
        let Some(gathering) = self.rows.share().map(Share::gathering).transpose()? else { return Ok(None) };
        let Gathered { values, more, weights, runs } = self.truth(team).gathered(&gathering)?;
        Ok(Some(Self {
            rows: Rows::all(values.len()),
            targets: values,
            more_targets: more,
            weights,
            runs,
            groups: self.groups.as_ref().map(|groups| gathering.of(groups)).transpose()?,
            times: self.times.as_ref().map(|times| gathering.of(times)).transpose()?,
        }))
    }
}
