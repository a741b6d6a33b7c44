//! Remarks on the levels of a file that a model does not know, which are often a sign of another spelling.

use std::collections::BTreeMap;

use hedgerow::Model;

use crate::output::remark;

/// The most columns that are named.
const MOST_NAMED: usize = 5;

/// For each of a model's columns, the rows so far that have such a level.
#[derive(Default)]
pub struct Strangers {
    rows: usize,
    counts: BTreeMap<usize, usize>,
}

impl Strangers {
    pub fn add(&mut self, rows: usize, counts: Vec<(usize, usize)>) {
        self.rows += rows;
        counts.into_iter().for_each(|(column, count)| *self.counts.entry(column).or_default() += count);
    }

    pub fn remark(self, model: &Model) {
        let mut counts = Vec::from_iter(self.counts.into_iter().filter(|&(_, count)| count > 0));
        counts.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let share = |&(column, count): &(usize, usize)| {
            let percent = 100.0 * count as f64 / self.rows as f64;
            format!("{:?} in {count} of {} rows ({percent:.1}%)", model.schema().label(column), self.rows)
        };
        let shares: Vec<_> = counts.iter().take(MOST_NAMED).map(share).collect();
        if !shares.is_empty() {
            let more = if counts.len() > shares.len() { ", ..." } else { "" };
            remark(&format!(
                "note: some levels were unseen or rare in training, and are all treated alike: {}{more}",
                shares.join(", ")
            ));
        }
    }
}
