//! Text that holds nothing but ISO 8601 dates, as a CSV file's do when they are read without being parsed.

use super::stack::Recoded;
use super::{Column, Kind, Table, time};
use crate::Result;

impl Table<'_> {
    /// A view in which such columns are times, of those that `may` be. `None` if there are none.
    pub(crate) fn with_dates_parsed(&self, may: impl Fn(usize) -> bool) -> Result<Option<Table<'_>>> {
        let texts = (0..self.columns.len()).filter(|&at| self.columns[at].kind() == Kind::Category && may(at));
        let parse = |at: usize| self.columns[at].levels().iter().map(time::parse).collect::<Option<Vec<f64>>>();
        let parsed: Vec<_> = texts.map(|at| (at, parse(at))).collect();
        // For each, whether all of its levels are dates, and whether it has any.
        let own =
            Vec::from_iter(parsed.iter().map(|(at, dates)| (dates.is_some(), self.columns[*at].level_count() > 0)));
        let agree = |ours: Vec<(bool, bool)>, theirs| {
            ours.into_iter().zip(theirs).map(|(a, b): (_, (bool, bool))| (a.0 & b.0, a.1 | b.1)).collect()
        };
        let verdicts = self.all_rows().peers().combine(own, agree)?;
        let dates = parsed.into_iter().zip(verdicts).filter(|&(_, verdict)| verdict == (true, true));
        let mut view = None;
        for ((at, seconds), _) in dates {
            let values = Recoded { values: self.columns[at].view().into_values(), codes: seconds.unwrap_or_default() };
            view.get_or_insert_with(|| self.view()).columns[at] = Column::times(values);
        }
        Ok(view)
    }
}
