//! One dataset from batches of its rows.

use std::sync::Arc;

use super::owned::Roster;
use super::{Dataset, OwnedDataset};
use crate::table::{Spool, Stack, Values, check_shape};
use crate::threads::Team;
use crate::{Bytes, Error, Params, Result};

/// A batch has this many cells for each thread that copies it.
const CELLS_A_THREAD: usize = 1 << 17;
/// Small batches are gathered up to this many cells before they are written, since each run takes memory to find again.
const PENDING_CELLS: usize = 1 << 22;
/// The least that any fit keeps in memory for a row.
const BYTES_A_ROW: usize = 34;

/// Joins batches of rows into one dataset, which need not fit in memory. It trains to the model that the whole table would.
///
/// ```
/// use hedgerow::{Batches, Bytes, Column, Dataset, Learner, Method, Params, Table, Task};
///
/// let params = Params { memory_limit: Some(Bytes(500_000_000)), ..Params::default() };
/// let mut batches = Batches::new(&params);
/// for batch in 0..10 {
///     let x: Vec<f64> = (0..100).map(|row| f64::from(100 * batch + row)).collect();
///     let y = Column::numbers(x.iter().map(|x| x.sqrt()).collect::<Vec<_>>());
///     batches.spool(Dataset::new(&Table::new([("x", Column::numbers(x))])?, &y))?;
/// }
/// let model = Learner::new(Method::Boosting, Task::Regression, params).fit(batches.finish()?.dataset())?;
/// assert_eq!(model.training().rows, 1000);
/// # Ok::<(), hedgerow::Error>(())
/// ```
pub struct Batches<'a> {
    /// That of the first batch.
    roster: Option<Roster>,
    stacks: Vec<Stack<'a>>,
    spool: Option<Arc<Spool>>,
    rows: usize,
    threads: usize,
    limit: Option<Bytes>,
}

impl<'a> Batches<'a> {
    /// No rows yet. Of the parameters, it heeds `n_jobs` and `memory_limit`.
    pub fn new(params: &Params) -> Self {
        let (threads, limit) = (params.threads(), params.memory_limit);
        Self { roster: None, stacks: Vec::new(), spool: None, rows: 0, threads, limit }
    }

    /// Adds a copy of some rows, which is kept in a temporary file until the dataset is dropped.
    pub fn spool(&mut self, batch: Dataset) -> Result<()> {
        let spool = self.spool.take().map_or_else(Spool::new, Ok)?;
        self.spool = Some(Arc::clone(&spool));
        let fewest = (PENDING_CELLS / batch.table.columns().len()).min(1 << 13);
        self.add(batch, |stack, values| stack.spool(&*values, &spool, fewest))
    }

    /// Adds some rows, which stay where they are.
    pub fn borrow(&mut self, batch: Dataset<'a>) -> Result<()> {
        self.add(batch, |stack, values| {
            stack.push(values);
            Ok(())
        })
    }

    fn add<'b>(
        &mut self,
        batch: Dataset<'b>,
        keep: impl Fn(&mut Stack<'a>, Box<dyn Values + 'b>) -> Result<()> + Sync,
    ) -> Result<()> {
        let roster = &*self.roster.get_or_insert_with(|| Roster::of(batch));
        let columns = roster.list(batch)?;
        check_shape(self.rows + batch.table.rows(), 0)?;
        self.stacks.resize_with(columns.len(), Stack::default);
        let team = Team::new(self.threads.min(batch.table.rows() * columns.len() / CELLS_A_THREAD), None);
        team.try_map(self.stacks.iter_mut().zip(columns).enumerate(), |(at, (stack, column)), _| {
            let values = stack.align(column.view()).map_err(|problem| roster.fault(at, problem))?;
            keep(stack, values)
        })?;
        self.rows += batch.table.rows();

        let Some(limit) = self.limit else { return Ok(()) };
        if self.rows * BYTES_A_ROW > limit.0 {
            let problem = format!(
                "of {limit} is too low: a row takes {BYTES_A_ROW} bytes or more, and there are at least {}",
                self.rows
            );
            return Err(Error::parameter("memory_limit", problem));
        }
        let bytes = self.stacks.iter().map(Stack::level_bytes);
        match bytes.clone().enumerate().max_by_key(|&(_, bytes)| bytes) {
            Some((at, _)) if bytes.sum::<usize>() > limit.0 / 3 => Err(roster.fault(
                at,
                format!("has too many different texts for a memory limit of {limit}; leave it out, or raise the limit"),
            )),
            _ => Ok(()),
        }
    }

    /// All the rows, in the order that they were added.
    pub fn finish(self) -> Result<OwnedDataset<'a>> {
        let roster = self.roster.ok_or_else(|| Error::Data("the table has no rows".into()))?;
        let mut all = roster.assemble(self.stacks.into_iter().map(Stack::finish).collect())?;
        all.table.spool = self.spool;
        Ok(all)
    }
}
