//! How much each column matters to a model.

use crate::kernel::random::Key;
use crate::metric::{Metric, Outcomes};
use crate::model::Members;
use crate::table::Table;
use crate::threads::Team;
use crate::{Dataset, Error, Model, Predictions, Predictor, Result};

/// How to measure [permutation importances](Predictor::permutation_importances).
#[derive(Clone, Debug)]
pub struct Permutation {
    /// The positions of the columns to shuffle, if not all. The others get zeros.
    pub columns: Option<Vec<usize>>,
    /// `None` is the first of the metrics that are usual for the model.
    pub metric: Option<Metric>,
    /// How many times each column is shuffled.
    pub repeats: usize,
    /// The seed of the shuffles.
    pub random_state: u64,
}

impl Default for Permutation {
    fn default() -> Self {
        Self { columns: None, metric: None, repeats: 5, random_state: 0 }
    }
}

impl Model {
    /// Each column's share of the gain of all splits or, for linear members, of the spread that the terms give the
    /// scores. All are zero if nothing was learned, or if the members are the user's own. The two columns of a derived
    /// feature share its gain equally.
    pub fn importances(&self) -> Vec<f64> {
        let mut amounts = self.sum_by_column(|share_of_gain| share_of_gain);
        if let Members::Linear { spreads, .. } = &self.parts.members {
            amounts.iter_mut().zip(spreads).for_each(|(amount, spread)| *amount = *spread);
        }
        let total = amounts.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        amounts.into_iter().map(|amount| amount / total).collect()
    }

    /// The number of splits that read each column.
    pub fn split_counts(&self) -> Vec<usize> {
        self.sum_by_column(|_| 1)
    }

    fn sum_by_column<T: Copy + Default + std::ops::AddAssign>(&self, of_gain: impl Fn(f64) -> T) -> Vec<T> {
        let mut sums = vec![T::default(); self.schema().fields().len()];
        for (split, &gain) in self.trees().flat_map(|tree| tree.splits.iter().zip(&tree.gains)) {
            let columns = self.features()[split.feature as usize].columns();
            let share = gain / columns.clone().count() as f64;
            columns.for_each(|column| sums[column] += of_gain(share));
        }
        sums
    }

    fn used_columns(&self) -> Vec<bool> {
        let mut used = vec![false; self.schema().fields().len()];
        for model in self.layers() {
            let is_linear = model.parts.members.as_trees().is_none();
            used.iter_mut().zip(model.split_counts()).for_each(|(used, splits)| *used |= is_linear || splits > 0);
        }
        used
    }
}

impl Predictor<'_> {
    /// The metric, and for each column and repeat, how much worse it is once that column is shuffled among the rows.
    ///
    /// On rows that the model has not learned from, this shows what it really gains from a column. Columns that say the
    /// same stand in for each other, and so seem to matter less.
    pub fn permutation_importances(&self, data: Dataset, how: Permutation) -> Result<(Metric, Predictions)> {
        let (model, team) = (self.model, &self.team(data.table));
        let metric = how.metric.unwrap_or(Metric::usual(model.goal())[0]);
        model.check_reads_table()?;
        if !metric.applies_to(model.goal()) {
            return Err(Error::parameter("metric", format!("is \"{metric}\", which does not apply to this model")));
        }
        if !(1..=1000).contains(&how.repeats) {
            return Err(Error::parameter("repeats", format!("must be from 1 to 1000, not {}", how.repeats)));
        }
        let labelled = model.read(data, team)?;
        let measure = |table: &Table, team: &Team| {
            let predictions = &model.predict_rows(table, &labelled.rows, team)?.values;
            let value = metric.measure(&Outcomes { predictions, goal: model.goal(), truth: labelled.truth(team) })?;
            let value = value.ok_or_else(|| Error::Data(format!("{metric} is not defined on these rows")))?;
            Ok(if metric.rises() { -value } else { value })
        };
        let (intact, positions) = (measure(data.table, team)?, model.schema().locate(data.table)?);
        let (mut used, is_used) = (how.columns.unwrap_or_else(|| (0..positions.len()).collect()), model.used_columns());
        used.retain(|&column| is_used.get(column) == Some(&true));
        let team = &self.team_for(data.table.rows() * used.len(), data.table.rows().max(1), model.work_a_row());

        let mut values = vec![0.0; positions.len() * how.repeats];
        for repeat in 0..how.repeats {
            // Rows of no weight keep their values to themselves.
            let mut order: Vec<usize> = (0..labelled.len()).collect();
            Key(how.random_state).child(repeat).draw(&mut order, 0..labelled.len());
            let mut places: Vec<u32> = (0..data.table.rows() as u32).collect();
            order
                .iter()
                .enumerate()
                .for_each(|(from, &to)| places[labelled.rows.row(from)] = labelled.rows.row(to) as u32);
            let losses = team.try_map(&used, |&column, _| {
                let shuffled = data.table.columns()[positions[column]].moved(&places);
                measure(&data.table.replacing(positions[column], shuffled), &team.share(used.len()))
            })?;
            used.iter().zip(losses).for_each(|(column, loss)| values[column * how.repeats + repeat] = loss - intact);
        }
        Ok((metric, Predictions { values, width: how.repeats }))
    }
}
