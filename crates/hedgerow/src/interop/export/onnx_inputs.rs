//! An ONNX graph's inputs, and what a model reads from them: numbers, levels and derived features.

use super::Misfit;
use super::graph::{DOUBLE, Graph, INT64, STRING};
use super::proto::Tensor;
use crate::features::{DatePart, Formula, Means};
use crate::table::{Codes, Field, Kind, Missing, NEARLY_ZERO, value_of};
use crate::{Derived, Model};

pub struct Inputs<'a> {
    fields: &'a [Field],
    /// One matrix, or a value for each column.
    names: Vec<String>,
    is_matrix: bool,
}

impl<'a> Inputs<'a> {
    pub fn declare(graph: &mut Graph, fields: &'a [Field]) -> Self {
        let is_matrix = fields.iter().all(|field| field.kind != Kind::Category);
        let column = |(at, field): (usize, &Field)| {
            let kind = if field.kind == Kind::Category { STRING } else { DOUBLE };
            graph.input(&field.name.clone().unwrap_or_else(|| format!("x{at}")), kind, 1)
        };
        let names = match is_matrix {
            true => vec![graph.input("X", DOUBLE, fields.len())],
            false => fields.iter().enumerate().map(column).collect(),
        };
        Self { fields, names, is_matrix }
    }

    /// Some columns, side by side.
    fn pick(&self, graph: &mut Graph, columns: &[usize]) -> String {
        match columns {
            _ if self.is_matrix => {
                let columns = graph.constant(Tensor::integers(columns.iter().map(|&column| column as i64)));
                graph.apply_with("Gather", &[&self.names[0], &columns], [("axis", 1.into())])
            }
            &[column] => self.names[column].clone(),
            _ => graph.side_by_side(&Vec::from_iter(columns.iter().map(|&column| self.names[column].clone()))),
        }
    }

    /// Each row's position among some levels, or their number if it has none of them.
    pub fn codes(
        &self,
        graph: &mut Graph,
        model: &Model,
        column: usize,
        levels: &[Option<&str>],
    ) -> Result<String, Misfit> {
        let is_text = self.fields[column].kind == Kind::Category;
        if is_text != (model.schema().fields()[column].kind == Kind::Category) {
            return Err(kinds_differ(model, column));
        }
        // A string cannot be missing, so the empty one stands for that, unless it is a level itself.
        let has_empty = levels.contains(&Some(""));
        let listed = levels.iter().zip(0..).filter(|(level, _)| level.is_some() || !has_empty);
        let mut codes: Vec<i64> = listed.clone().map(|(_, code)| code).collect();
        // There must be a key.
        let spare = levels.is_empty().then_some(&None);
        codes.extend(spare.map(|_| 0));
        let listed = listed.map(|(level, _)| level).chain(spare);
        let keys = match is_text {
            true => Tensor::strings(listed.map(|level| level.unwrap_or_default().into())),
            false => Tensor::doubles(
                listed.map(|level| level.map_or(f64::NAN, |text| value_of(text).unwrap_or(f64::INFINITY))),
            ),
        };
        let mut input = self.pick(graph, &[column]);
        if model.schema().fields()[column].convention.codes == Some(Codes::Bare) {
            let fraction = graph.constant(Tensor::doubles([1.0]));
            let fraction = graph.apply_with("Mod", &[&input, &fraction], [("fmod", 1.into())]);
            input = graph.apply("Sub", &[&input, &fraction]);
        }
        Ok(graph.look_up(&input, keys, Tensor::integers(codes), Tensor::integers([levels.len() as i64])))
    }

    /// Some columns that a model reads as numbers.
    pub fn numbers(&self, graph: &mut Graph, model: &Model, columns: &[usize]) -> Result<String, Misfit> {
        if let Some(&column) = columns.iter().find(|&&column| self.fields[column].kind == Kind::Category) {
            return Err(kinds_differ(model, column));
        }
        let numbers = self.pick(graph, columns);
        let zero_is_missing = |&column: &usize| model.schema().fields()[column].convention.missing == Missing::Zero;
        if !columns.iter().any(zero_is_missing) {
            return Ok(numbers);
        }
        let limits = columns.iter().map(|column| if zero_is_missing(column) { NEARLY_ZERO } else { -1.0 });
        let (sizes, nan) = (graph.apply("Abs", &[&numbers]), graph.constant(Tensor::doubles([f64::NAN])));
        let is_missing = graph.combine("LessOrEqual", &sizes, Tensor::doubles(limits));
        Ok(graph.apply("Where", &[&is_missing, &nan, &numbers]))
    }

    pub fn derived(&self, graph: &mut Graph, model: &Model, derived: Derived) -> Result<String, Misfit> {
        let mut operands = [String::new(), String::new()];
        for (at, column) in derived.columns().enumerate() {
            operands[at] = match derived.formula.levels() {
                Some(levels) => {
                    self.codes(graph, model, column, &Vec::from_iter(levels[at].iter().map(Option::as_deref)))?
                }
                None => self.numbers(graph, model, &[column])?,
            };
        }
        let [x, y] = &operands;
        Ok(match derived.formula {
            &Formula::Sum { factor, .. } => {
                let y = graph.combine("Mul", y, Tensor::doubles([factor]));
                graph.apply("Add", &[x, &y])
            }
            Formula::Product { .. } => graph.apply("Mul", &[x, y]),
            Formula::Ratio { .. } => {
                let zero = graph.constant(Tensor::doubles([0.0]));
                let is_zero = graph.apply("Equal", &[y, &zero]);
                let y = graph.apply("Where", &[&is_zero, &zero, y]);
                graph.apply("Div", &[x, &y])
            }
            &Formula::Calendar(part) => date_part(graph, part, x),
            &Formula::Until(limit) => {
                let is_past = graph.combine("Greater", x, Tensor::doubles([limit]));
                let missing = graph.constant(Tensor::doubles([f64::NAN]));
                graph.apply("Where", &[&is_past, &missing, x])
            }
            Formula::Statistic { other, means } => {
                let Means { levels, keys, values } = &**means;
                let mut key = graph.combine("Mul", x, Tensor::integers([levels[1].len() as i64 + 1]));
                if other.is_some() {
                    key = graph.apply("Add", &[&key, y]);
                }
                let keys = Tensor::integers(keys.iter().map(|&key| key.into()));
                graph.look_up(
                    &key,
                    keys,
                    Tensor::doubles(values.iter().map(|&value| value.into())),
                    Tensor::doubles([0.0]),
                )
            }
            Formula::Given(_) => return Err("it is still being trained".into()),
        })
    }
}

fn date_part(graph: &mut Graph, part: DatePart, seconds: &str) -> String {
    let quotient = |graph: &mut Graph, value: &str, period: f64| {
        let periods = graph.combine("Div", value, Tensor::doubles([period]));
        graph.apply("Floor", &[&periods])
    };
    let remainder = |graph: &mut Graph, value: &str, period: f64| {
        let periods = quotient(graph, value, period);
        let whole = graph.combine("Mul", &periods, Tensor::doubles([period]));
        graph.apply("Sub", &[value, &whole])
    };
    let Some(by_day) = part.by_day() else {
        let since_midnight = remainder(graph, seconds, DatePart::DAY);
        return graph.combine("Div", &since_midnight, Tensor::doubles([3600.0]));
    };
    let day = quotient(graph, seconds, DatePart::DAY);
    let day = remainder(graph, &day, DatePart::CYCLE);
    let bounds = [("GreaterOrEqual", 0.0), ("Less", DatePart::CYCLE)];
    let [is_above, is_below] = bounds.map(|(test, bound)| graph.combine(test, &day, Tensor::doubles([bound])));
    let is_day = graph.apply("And", &[&is_above, &is_below]);
    let [zero, missing] = [0.0, f64::NAN].map(|value| graph.constant(Tensor::doubles([value])));
    let day = graph.apply("Where", &[&is_day, &day, &zero]);
    let day = graph.cast(&day, INT64);
    let table = graph.constant(Tensor::integers((0..DatePart::CYCLE as i32).map(|day| by_day(day).into())));
    let value = graph.apply("Gather", &[&table, &day]);
    let value = graph.cast(&value, DOUBLE);
    graph.apply("Where", &[&is_day, &value, &missing])
}

fn kinds_differ(model: &Model, column: usize) -> Misfit {
    format!("column {} is text to one of it and its init, and numbers to the other", model.schema().title(column))
}
