//! Partial dependence: the mean prediction, were every row to have one value in some column.

use std::cmp::Reverse;

use foldhash::HashMap;

use crate::kernel::random::Key;
use crate::table::{Column, Constant, Kind, Level, Meaning, Reader, Rows, Selection, Table};
use crate::{ColumnId, Error, Model, Predictions, Predictor, Result};

/// A larger table is sampled. The curve's shape settles long before this.
const MOST_ROWS: usize = 4096;

/// How a model's predictions move with one column.
#[derive(Clone, Debug, PartialEq)]
pub struct Dependence {
    /// The values that the column was given: numbers at evenly spaced ranks, or the commonest levels.
    pub grid: Cells,
    /// For each of those, the mean of each of the model's predictions.
    pub means: Predictions,
}

/// Some of a column's values, as a model reads them.
#[derive(Clone, Debug, PartialEq)]
pub enum Cells {
    /// NaN is missing, and times are in seconds.
    Numbers(Vec<f64>),
    /// `None` is the missing level.
    Levels(Vec<Option<String>>),
}

impl Model {
    /// A table's values in one of the schema's columns, to show beside their SHAP values.
    pub fn cells(&self, table: &Table, column: &ColumnId) -> Result<Cells> {
        let (column, all) = (self.schema().position(column, "column")?, Rows::all(table.rows()));
        let selection = Selection::new(table, self.schema(), all)?;
        match selection.fields()[column].categorical {
            true => Ok(Cells::Levels(selection.text(column))),
            false => selection.numbers(column).map(Cells::Numbers),
        }
    }
}

impl Predictor<'_> {
    /// The partial dependence on a column, at up to so many of its values, over up to 4,096 of a table's rows.
    pub fn partial_dependence(&self, table: &Table, column: &ColumnId, points: usize) -> Result<Dependence> {
        let (model, schema) = (self.model, self.model.schema());
        model.check_reads_table()?;
        if points < 2 {
            return Err(Error::parameter("points", format!("must be at least 2, not {points}")));
        }
        let at = schema.position(column, "column")?;
        let (field, position, rows) = (&schema.fields()[at], schema.locate(table)?[at], sample(table.rows()));
        let (given, mut values) = (&table.columns()[position], vec![0.0; rows.len()]);
        let (grid, values) = if field.categorical {
            given.read(&rows, 0, &mut values);
            let (levels, values) = commonest(given, &values, points).into_iter().unzip();
            (Cells::Levels(levels), values)
        } else {
            Reader::new(given, Meaning::of_field(field, None, true))
                .map_err(|problem| table.fault(position, problem))?
                .read(&rows, 0, &mut values);
            let values = evenly_ranked(values, points);
            (Cells::Numbers(values.clone()), values)
        };
        if values.is_empty() {
            return Err(table.fault(position, "has no values".into()));
        }

        let team = &self.team_for(rows.len() * values.len(), rows.len(), model.work_a_row());
        let means = team.try_map(values, |value, _| {
            let values = Constant { value, rows: table.rows() };
            let constant = match field.kind {
                _ if field.categorical => given.with_values(values),
                Kind::Time => Column::times(values),
                _ => Column::numbers(values),
            };
            let Predictions { values, width } =
                model.predict_rows(&table.replacing(position, constant), &rows, &team.alone())?;
            Ok(Vec::from_iter((0..width).map(|at| values[at..].iter().step_by(width).sum::<f64>() / rows.len() as f64)))
        })?;
        Ok(Dependence { grid, means: Predictions { width: means[0].len(), values: means.concat() } })
    }
}

/// A random row from each of so many stretches, since evenly spaced ones could fall in step with a season.
fn sample(rows: usize) -> Rows {
    let count = rows.min(MOST_ROWS);
    let start = |stretch: usize| stretch * rows / count;
    Rows::all(rows).select((0..count).map(|at| start(at) + Key(0).child(at).below(start(at + 1) - start(at))))
}

fn commonest(column: &Column, values: &[f64], most: usize) -> Vec<(Level, f64)> {
    let mut counts = HashMap::<Level, (usize, f64)>::default();
    values.iter().for_each(|&value| counts.entry(column.spell(value)).or_insert((0, value)).0 += 1);
    let mut levels = Vec::from_iter(counts);
    levels.sort_unstable_by_key(|(level, (count, _))| (Reverse(*count), level.clone()));
    levels.into_iter().take(most).map(|(level, (_, value))| (level, value)).collect()
}

/// All the different values if there are few, and otherwise the middles of equal shares of the rows.
fn evenly_ranked(mut values: Vec<f64>, most: usize) -> Vec<f64> {
    values.retain(|value| value.is_finite());
    values.sort_unstable_by(f64::total_cmp);
    if values.chunk_by(|a, b| a == b).count() > most {
        values = (0..most).map(|share| values[(2 * share + 1) * values.len() / (2 * most)]).collect();
    }
    values.dedup();
    values
}
