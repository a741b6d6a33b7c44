//! A model as an ONNX graph: from its inputs to raw scores, and through its link. `docs/serving.md` describes both ends.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde_json::json;

use super::Misfit;
use super::graph::{DOUBLE, Graph, INT64};
use super::onnx_inputs::Inputs;
use super::onnx_trees::{Ensemble, Source};
use super::proto::Tensor;
use crate::linear::Value;
use crate::loss::{Goal, Link};
use crate::model::{Addend, Collapsed};
use crate::{Label, Model};

pub fn write(model: &Model, addends: &[Addend]) -> Result<Vec<u8>, Misfit> {
    let (mut graph, outputs) = (Graph::default(), model.baseline().len());
    let inputs = Inputs::declare(&mut graph, model.schema().fields());
    let mut scores = model.takes_offset().then(|| graph.input("offset", DOUBLE, outputs));
    for Addend { model, scale, linear } in addends {
        let sums = match linear {
            Some(linear) => inputs.linear(&mut graph, model, linear)?,
            None => inputs.trees(&mut graph, model)?,
        };
        let sums = graph.combine("Add", &sums, Tensor::doubles(model.baseline().iter().copied()));
        let own = graph.combine("Mul", &sums, Tensor::doubles([*scale]));
        scores = Some(scores.map_or(own.clone(), |scores| graph.apply("Add", &[&scores, &own])));
    }
    let predictions = link(&mut graph, model.parts.link, &scores.unwrap_or_default(), outputs);
    conclude(&mut graph, model, &predictions);
    graph.encode(&[("columns", json!(model.schema().names())), ("predictions", json!(model.prediction_names()))])
}

impl Inputs<'_> {
    fn trees(&self, graph: &mut Graph, model: &Model) -> Result<String, Misfit> {
        let (counts, levels) = (model.split_counts(), model.levels());
        // Trees that never split still need an input, to count the rows.
        let has_splits = counts.iter().any(|&count| count > 0);
        let used = (0..counts.len()).filter(|&column| counts[column] > 0 || (column == 0 && !has_splits));
        let (categories, numbers): (Vec<_>, Vec<_>) =
            used.partition(|&column| model.schema().fields()[column].categorical);
        let mut parts =
            Vec::from_iter((!numbers.is_empty()).then(|| self.numbers(graph, model, &numbers)).transpose()?);
        for &column in &categories {
            let codes = self.codes(graph, model, column, &levels[column])?;
            parts.push(graph.cast(&codes, DOUBLE));
        }
        let mut sources = Vec::from_iter(numbers.into_iter().chain(categories).map(Source::Column));
        for derived in model.derived_by_feature() {
            parts.push(self.derived(graph, model, derived)?);
            sources.push(Source::Derived(derived.feature));
        }
        let (matrix, places) = (graph.side_by_side(&parts), sources.into_iter().zip(0..).collect());
        let sums = Ensemble::new(model, &places, &levels)?.apply(graph, &matrix);
        Ok(graph.cast(&sums, DOUBLE))
    }

    fn linear(
        &self,
        graph: &mut Graph,
        model: &Model,
        Collapsed { terms, weights, .. }: &Collapsed,
    ) -> Result<String, Misfit> {
        let (outputs, fields) = (weights[0].len(), model.schema().fields());
        // A model without terms still needs an input, to count the rows.
        let used: BTreeSet<usize> = terms.iter().map(|term| term.column).chain([0]).collect();
        let (categories, numbers): (Vec<_>, Vec<_>) = used.into_iter().partition(|&column| fields[column].categorical);
        let (mut centres, mut levels) = (vec![0.0; numbers.len()], HashMap::<usize, (Vec<_>, Vec<f64>)>::default());
        let [mut slopes, mut gaps] = [(); 2].map(|()| vec![vec![0.0; outputs]; numbers.len()]);
        for (term, weights) in terms.iter().zip(&weights[1..]) {
            let at = numbers.partition_point(|&column| column < term.column);
            match &term.value {
                &Value::Centred(centre) => (centres[at], slopes[at]) = (centre, weights.clone()),
                Value::Sparse => slopes[at] = weights.clone(),
                Value::Missing => gaps[at] = weights.clone(),
                Value::Level(level) => {
                    let (levels, all) = levels.entry(term.column).or_default();
                    levels.push(level.as_deref());
                    all.extend(weights);
                }
            }
        }

        let mut parts = vec![graph.constant(Tensor::doubles(weights[0].clone()))];
        if !numbers.is_empty() {
            let (numbers, zero) = (self.numbers(graph, model, &numbers)?, graph.constant(Tensor::doubles([0.0])));
            let is_missing = graph.apply("IsNaN", &[&numbers]);
            let centred = graph.combine("Sub", &numbers, Tensor::doubles(centres));
            let values = [graph.apply("Where", &[&is_missing, &zero, &centred]), graph.cast(&is_missing, DOUBLE)];
            for (values, weights) in values.iter().zip([slopes, gaps]) {
                parts.push(graph.combine("MatMul", values, Tensor::doubles(weights.concat()).in_rows_of(outputs)));
            }
        }
        for column in categories {
            let (levels, weights) = levels.remove(&column).unwrap_or_default();
            let codes = self.codes(graph, model, column, &levels)?;
            let codes = graph.combine("Squeeze", &codes, Tensor::integers([1]));
            let table = graph.constant(Tensor::doubles([weights, vec![0.0; outputs]].concat()).in_rows_of(outputs));
            parts.push(graph.apply("Gather", &[&table, &codes]));
        }
        Ok(parts.into_iter().reduce(|sum, part| graph.apply("Add", &[&sum, &part])).unwrap_or_default())
    }
}

fn link(graph: &mut Graph, link: Link, scores: &str, outputs: usize) -> String {
    match link {
        Link::Probability if outputs == 1 => {
            let one = graph.constant(Tensor::doubles([1.0]));
            let yes = graph.combine("Max", scores, Tensor::doubles([0.0]));
            let yes = graph.apply("Min", &[&yes, &one]);
            let no = graph.apply("Sub", &[&one, &yes]);
            graph.side_by_side(&[no, yes])
        }
        Link::Identity | Link::Probability => scores.into(),
        Link::Logit => {
            let both = graph.combine("Mul", scores, Tensor::doubles([-1.0, 1.0]));
            graph.apply("Sigmoid", &[&both])
        }
        Link::Softmax => graph.apply("Softmax", &[scores]),
        Link::Log => graph.apply("Exp", &[scores]),
        Link::Sigmoid => graph.apply("Sigmoid", &[scores]),
        Link::Sorted => {
            let all = graph.constant(Tensor::integers([outputs as i64]));
            graph.apply_with("TopK", &[scores, &all], [("largest", 0.into())])
        }
    }
}

fn conclude(graph: &mut Graph, model: &Model, predictions: &str) {
    let width = Some(model.parts.link.width(model.baseline().len()));
    if let Some(classes) = model.classes() {
        let labels = match classes[0] {
            Label::Boolean(_) => Tensor::booleans(classes.iter().map(|label| *label == Label::Boolean(true))),
            Label::Integer(_) => Tensor::integers(classes.iter().flat_map(|label| label.to_string().parse())),
            Label::Text(_) => Tensor::strings(classes.iter().map(Label::to_string)),
        };
        let (kind, labels) = (labels.data_type, graph.constant(labels));
        let likeliest = graph.apply_with("ArgMax", &[predictions], [("axis", 1.into()), ("keepdims", 0.into())]);
        let label = graph.apply("Gather", &[&labels, &likeliest]);
        graph.output("label", &label, kind, None);
    } else if *model.goal() == Goal::Labels {
        let has_label = graph.combine("Greater", predictions, Tensor::doubles([0.5]));
        let label = graph.cast(&has_label, INT64);
        graph.output("label", &label, INT64, width);
    } else {
        return graph.output("prediction", predictions, DOUBLE, width);
    }
    graph.output("probabilities", predictions, DOUBLE, width);
}
