//! The table that `predict`, `explain` and `cv` write.

use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::Range;

use anyhow::{Result, bail};
use hedgerow::{Goal, Label, Model, Predictions};
use rayon::prelude::*;
use serde_json::{Map, Value};

use crate::output::inert;

/// Rows are formatted in parallel, about this many cells to a task.
const BLOCK_CELLS: usize = 1 << 14;

/// Columns of text, then what a classifier decides, then columns of numbers. A row without predictions has blanks.
pub struct Results<'a> {
    header: Vec<String>,
    kept: Vec<Vec<String>>,
    columns: Columns<'a>,
}

/// What a model says of each row.
pub struct Columns<'a> {
    names: Vec<String>,
    /// The model, if the first numbers are its predictions.
    predictor: Option<&'a Model>,
    numbers: Vec<Predictions>,
}

/// Each of a model's targets as the end of a column's name, which is empty if there is only one.
fn suffixes(model: &Model) -> Vec<String> {
    match model.baseline().len().min(model.targets()) {
        1 => vec![String::new()],
        _ => model.prediction_names().iter().map(|name| format!("_{name}")).collect(),
    }
}

impl<'a> Columns<'a> {
    pub fn of_predictions(model: &'a Model, predictions: Predictions, intervals: Option<Predictions>) -> Self {
        let each = |prefix: &'static str| suffixes(model).into_iter().map(move |suffix| format!("{prefix}{suffix}"));
        let mut names: Vec<String> = match (model.goal(), model.classes()) {
            (Goal::Quantiles(levels), _) if levels.len() > 1 => {
                levels.iter().map(|level| format!("quantile_{level}")).collect()
            }
            (_, Some(classes)) => {
                each("prediction").chain(classes.iter().map(|label| format!("probability_{label}"))).collect()
            }
            (Goal::Labels, _) => each("prediction").chain(each("probability")).collect(),
            _ => each("prediction").collect(),
        };
        names.extend(each("lower").zip(each("upper")).flat_map(<[String; 2]>::from).filter(|_| intervals.is_some()));
        Self { names, predictor: Some(model), numbers: [predictions].into_iter().chain(intervals).collect() }
    }

    pub fn of_shap_values(model: &Model, values: Predictions) -> hedgerow::Result<Self> {
        let expected = model.expected_values()?;
        let scores: Vec<String> = match expected.len() {
            1 => vec![String::new()],
            _ => model.prediction_names().iter().map(|name| format!("_{name}")).collect(),
        };
        let columns = (0..model.schema().fields().len()).map(|at| format!("shap_{}", model.schema().label(at)));
        let stems = ["expected".into()].into_iter().chain(columns);
        let names = stems.flat_map(|stem| scores.iter().map(move |score| format!("{stem}{score}"))).collect();
        let expected = Predictions { values: expected.repeat(values.rows().len()), width: expected.len() };
        Ok(Self { names, predictor: None, numbers: vec![expected, values] })
    }

    /// A classifier's likeliest class, or whether the row has each label.
    fn decisions(&self, row: usize) -> impl Iterator<Item = Option<Label>> {
        let (chances, classes) = (self.numbers[0].row(row), self.predictor.and_then(Model::classes));
        let class = classes.map(|classes| classes[self.numbers[0].likeliest(row)].clone());
        let labels = chances
            .iter()
            .filter(|_| self.predictor.is_some_and(|model| *model.goal() == Goal::Labels))
            .map(|&chance| Label::Integer((chance > 0.5).into()));
        class.into_iter().chain(labels).map(|label| (!chances[0].is_nan()).then_some(label))
    }

    fn numbers(&self, row: usize) -> impl Iterator<Item = Option<f64>> {
        self.numbers
            .iter()
            .flat_map(move |numbers| numbers.row(row))
            .map(|&number| (!number.is_nan()).then_some(number))
    }
}

impl<'a> Results<'a> {
    /// `kept` are columns of text, with their names.
    pub fn new(kept: Vec<(String, Vec<String>)>, mut columns: Columns<'a>) -> Result<Self> {
        let (mut header, kept): (Vec<_>, Vec<_>) = kept.into_iter().unzip();
        header.append(&mut columns.names);
        let mut seen = HashSet::new();
        match header.iter().find(|name| !seen.insert(*name)) {
            Some(name) if header[..kept.len()].contains(name) => {
                bail!("cannot --keep {name:?}: the output has a column of that name")
            }
            Some(name) => bail!("the output would have two columns called {name:?}"),
            None => Ok(Self { header, kept, columns }),
        }
    }

    pub fn header(&self, as_json: bool) -> io::Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        if !as_json {
            writer.write_record(self.header.iter().map(|name| inert(name).into_owned()))?;
        }
        writer.into_inner().map_err(|error| error.into_error())
    }

    /// The rows, in blocks.
    pub fn lines(&self, as_json: bool) -> io::Result<Vec<Vec<u8>>> {
        let (rows, size) = (self.columns.numbers[0].rows().len(), BLOCK_CELLS.div_ceil(self.header.len()));
        let blocks = (0..rows).into_par_iter().step_by(size).map(|start| start..rows.min(start + size));
        blocks.map(|rows| if as_json { self.json(rows) } else { self.csv(rows) }).collect()
    }

    fn csv(&self, rows: Range<usize>) -> io::Result<Vec<u8>> {
        let (mut writer, mut numbers) =
            (csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new()), Vec::new());
        for row in rows {
            self.kept.iter().try_for_each(|cells| writer.write_field(inert(&cells[row]).as_bytes()))?;
            for label in self.columns.decisions(row) {
                writer.write_field(inert(&label.map(|label| label.to_string()).unwrap_or_default()).as_bytes())?;
            }
            numbers.clear();
            numbers.extend(self.columns.numbers(row));
            writer.serialize(&numbers)?;
        }
        writer.into_inner().map_err(|error| error.into_error())
    }

    fn json(&self, rows: Range<usize>) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        for row in rows {
            let kept = self.kept.iter().map(|cells| Value::from(cells[row].as_str()));
            let values = kept
                .chain(self.columns.decisions(row).map(|label| serde_json::json!(label)))
                .chain(self.columns.numbers(row).map(Value::from));
            writeln!(text, "{}", Value::from(self.header.iter().cloned().zip(values).collect::<Map<_, _>>()))?;
        }
        Ok(text)
    }
}
