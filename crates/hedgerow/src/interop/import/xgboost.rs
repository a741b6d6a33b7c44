//! XGBoost's JSON and UBJSON models.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::draft::{Draft, MAX_WIDTH, Node, Sketch, Test, field};
use super::{Problem, ubjson};
use crate::interop::xgboost::{Booster, Ensemble, File, Learner, Levels, Tree, last_below};
use crate::kernel::math::ln;
use crate::loss::{Goal, Link};
use crate::table::{Codes, Convention, Field, Missing};

/// From this version, quantiles are sorted, and levels outside ASCII are saved whole.
const MENDED: [u32; 3] = [3, 4, 0];

fn damaged(problem: impl std::fmt::Display) -> Problem {
    format!("it is a damaged XGBoost model: {problem}")
}

fn refusal(feature: impl std::fmt::Display) -> Problem {
    format!("it is an XGBoost model with {feature}, which hedgerow cannot reproduce")
}

pub fn read_json(bytes: &[u8]) -> Result<Draft, Problem> {
    let fault = |error| {
        format!(
            "it is not a whole XGBoost model ({error}); files from `dump_model` cannot be read, so use `save_model`"
        )
    };
    read(serde_json::from_slice(&with_finite_numbers(bytes)).map_err(fault)?)
}

pub fn read_ubjson(bytes: &[u8]) -> Result<Draft, Problem> {
    read(ubjson::from_slice(bytes).map_err(damaged)?)
}

/// XGBoost writes `NaN` and `Infinity`, which are not JSON. Here they become the largest number: as a threshold it
/// does the same, and as a leaf's value it is refused.
fn with_finite_numbers(json: &[u8]) -> Cow<'_, [u8]> {
    let (mut mended, mut copied, mut in_text, mut at) = (Vec::new(), 0, false, 0);
    while let Some(&byte) = json.get(at) {
        at += 1;
        match byte {
            b'"' => in_text = !in_text,
            b'\\' => at += 1,
            b'N' | b'I' if !in_text => {
                let Some(word) = [&b"NaN"[..], b"Infinity"].into_iter().find(|word| json[at - 1..].starts_with(word))
                else {
                    continue;
                };
                mended.extend([&json[copied..at - 1], b"3.4028235E38"].concat());
                at += word.len() - 1;
                copied = at;
            }
            _ => {}
        }
    }
    if copied == 0 { json.into() } else { [&mended, &json[copied..]].concat().into() }
}

fn count(params: &BTreeMap<String, String>, name: &str) -> Result<usize, Problem> {
    let count = params.get(name).map_or(Some(0), |text| text.parse().ok()).filter(|&count| count <= MAX_WIDTH);
    count.ok_or_else(|| damaged(format_args!("its {name} is not a number up to {MAX_WIDTH}")))
}

/// One number, or several in brackets.
fn numbers<T: std::str::FromStr>(text: &str) -> Option<Vec<T>> {
    text.trim_matches(['[', ']', '(', ')']).split(',').map(|number| number.trim().parse().ok()).collect()
}

fn read(File { mut learner, version }: File) -> Result<Draft, Problem> {
    let Booster { name, model, gbtree, weight_drop } = std::mem::take(&mut learner.gradient_booster);
    if !["gbtree", "dart"].contains(&name.as_str()) {
        return Err(refusal(format_args!("the booster {name:?}")));
    }
    let mut ensemble = gbtree.map_or(model, |inner| inner.model);
    ensemble.weight_drop.extend(weight_drop);

    let params = &learner.learner_model_param;
    let outputs = count(params, "num_class")?.max(count(params, "num_target")?).max(1);
    let (goal, link) = objective(&learner, outputs, version)?;
    // The base score is saved as a prediction, but for that of a softmax.
    let raw = |score: f32| match (link, f64::from(score)) {
        (Link::Logit | Link::Sigmoid, chance) if chance > 0.0 && chance < 1.0 => ln(chance / (1.0 - chance)),
        (Link::Log, mean) if mean > 0.0 => ln(mean),
        (Link::Logit | Link::Sigmoid | Link::Log, _) => f64::NAN,
        (_, score) => score,
    };
    let scores =
        params.get("base_score").and_then(|text| numbers(text)).filter(|all| [1, outputs].contains(&all.len()));
    let baseline =
        scores.ok_or_else(|| damaged("it has no base score"))?.into_iter().map(raw).cycle().take(outputs).collect();

    let mut rounds = rounds(&ensemble, outputs)?;
    // The estimators that saved such a model stop at its best round, though a plain booster does not.
    if learner.attributes.contains_key("scikit_learn") && learner.attributes.contains_key("best_iteration") {
        rounds.truncate(count(&learner.attributes, "best_iteration")? + 1);
    }
    let fields = fields(&learner, &ensemble, version)?;
    Ok(Draft { library: "XGBoost", fields, goal, link, baseline, is_mean: false, rounds })
}

fn objective(learner: &Learner, outputs: usize, version: [u32; 3]) -> Result<(Goal, Link), Problem> {
    let setting = |name: &str| {
        let text = learner.objective.values().find_map(|group| group.get(name)?.as_str());
        let values = text.and_then(numbers::<f64>).filter(|values| values.iter().all(|value| value.is_finite()));
        values.ok_or_else(|| damaged(format_args!("its objective has no {name}")))
    };
    Ok(match learner.objective.get("name").and_then(|name| name.as_str()).unwrap_or_default() {
        "reg:squarederror"
        | "reg:linear"
        | "reg:squaredlogerror"
        | "reg:pseudohubererror"
        | "reg:absoluteerror"
        | "binary:logitraw" => (Goal::Mean { power: 0.0 }, Link::Identity),
        "reg:quantileerror" => match setting("quantile_alpha")? {
            levels if levels.len() == 1 => (Goal::Quantiles(levels), Link::Identity),
            levels if version >= MENDED => (Goal::Quantiles(levels), Link::Sorted),
            levels => (Goal::Quantiles(levels), Link::Identity),
        },
        "count:poisson" => (Goal::Mean { power: 1.0 }, Link::Log),
        "reg:gamma" => (Goal::Mean { power: 2.0 }, Link::Log),
        "reg:tweedie" => (Goal::Mean { power: setting("tweedie_variance_power")?[0] }, Link::Log),
        "reg:logistic" => (Goal::Probability, Link::Sigmoid),
        "binary:logistic" if outputs == 1 => (Goal::Class, Link::Logit),
        "binary:logistic" => (Goal::Labels, Link::Sigmoid),
        "multi:softprob" | "multi:softmax" => (Goal::Class, Link::Softmax),
        "rank:pairwise" | "rank:ndcg" | "rank:map" => (Goal::Order, Link::Identity),
        "survival:cox" => (Goal::Hazard, Link::Log),
        "survival:aft" => (Goal::Lifetime, Link::Log),
        name => return Err(refusal(format_args!("the objective {name:?}"))),
    })
}

fn fields(learner: &Learner, ensemble: &Ensemble, version: [u32; 3]) -> Result<Vec<Field>, Problem> {
    let columns = count(&learner.learner_model_param, "num_feature")?;
    if ![0, columns].contains(&learner.feature_names.len()) {
        return Err(damaged("it has names for some columns alone"));
    }
    // A model that was trained on an array may not say which columns are categorical, except by its splits.
    let splits = ensemble.trees.iter().flat_map(|tree| tree.split_indices.iter().zip(&tree.split_type));
    let marked = learner.feature_types.iter().enumerate().filter(|(_, kind)| *kind == "c").map(|(column, _)| column);
    let categorical: foldhash::HashSet<usize> =
        splits.filter(|(_, kind)| **kind == 1).map(|(&column, _)| column).chain(marked).collect();
    let each = (0..columns).map(|column| {
        let name = learner.feature_names.get(column).cloned();
        let codes = match ensemble.cats.enc.get(column).filter(|levels| !levels.values.is_empty()) {
            _ if !categorical.contains(&column) => None,
            None => Some(Codes::Bare),
            Some(levels) if version < MENDED && levels.offsets.is_some() && levels.values.iter().any(|&byte| byte < 0) => {
                let column = name.map_or(column.to_string(), |name| format!("{name:?}"));
                return Err(format!(
                    "column {column} has levels outside ASCII, which XGBoost garbles before version 3.4; train with a later one"
                ));
            }
            Some(levels) => Some(Codes::Named(texts(levels).ok_or_else(|| damaged("its levels are not text"))?)),
        };
        Ok(field(name, Convention { missing: Missing::Absent, codes, numbers_alone: false }))
    });
    each.collect()
}

fn texts(Levels { offsets, kind, values }: &Levels) -> Option<Vec<String>> {
    // UBJSON has hardly any unsigned types, so those are saved as the signed ones of their width.
    let whole = |&value: &i64| match kind {
        Some(12) => (value as u16).to_string(),
        Some(14) => (value as u32).to_string(),
        Some(16) => (value as u64).to_string(),
        _ => value.to_string(),
    };
    let Some(offsets) = offsets else { return Some(values.iter().map(whole).collect()) };
    let text =
        |ends: &[usize]| String::from_utf8(values.get(ends[0]..ends[1])?.iter().map(|&byte| byte as u8).collect()).ok();
    offsets.windows(2).map(text).collect()
}

fn rounds(ensemble: &Ensemble, outputs: usize) -> Result<Vec<Vec<Sketch>>, Problem> {
    let Ensemble { trees, tree_info, weight_drop, iteration_indptr, gbtree_model_param: params, .. } = ensemble;
    let starts = match iteration_indptr.is_empty() {
        true => (0..=trees.len()).step_by(outputs * count(params, "num_parallel_tree")?.max(1)).collect(),
        false => iteration_indptr.clone(),
    };
    let is_whole = [count(params, "num_trees")?, tree_info.len(), starts[starts.len() - 1]] == [trees.len(); 3];
    if !(is_whole && starts[0] == 0 && starts.is_sorted() && [0, trees.len()].contains(&weight_drop.len())) {
        return Err(damaged("its lists of trees do not agree"));
    }
    let tree = |at: usize| {
        let weight = weight_drop.get(at).map_or(1.0, |&weight| weight.into());
        let sketch =
            sketch(&trees[at], tree_info[at], count(&trees[at].tree_param, "size_leaf_vector")?.max(1), weight);
        sketch.ok_or_else(|| damaged(format_args!("tree {at} lacks some of its nodes")))
    };
    starts.windows(2).map(|ends| (ends[0]..ends[1]).map(tree).collect()).collect()
}

fn sketch(tree: &Tree, first_output: usize, width: usize, weight: f64) -> Option<Sketch> {
    let test = |at: usize| {
        let missing_left = *tree.default_left.get(at)? == 1;
        if tree.split_type.get(at) != Some(&1) {
            return Some(Test::AtMost { threshold: last_below(*tree.split_conditions.get(at)?), missing_left });
        }
        let listed = match tree.categories_nodes.binary_search(&at) {
            Ok(set) => {
                tree.categories.get(*tree.categories_segments.get(set)?..)?.get(..*tree.categories_sizes.get(set)?)?
            }
            Err(_) => &[],
        };
        let mut codes = Vec::from_iter(listed.iter().copied().map(Some).chain((!missing_left).then_some(None)));
        codes.sort_unstable();
        codes.dedup();
        Some(Test::Among { codes, listed_left: false })
    };
    // Early versions keep a vector for every node, and later ones for the leaves alone.
    let values = match width {
        1 => &tree.split_conditions,
        _ if tree.leaf_weights.is_empty() => &tree.base_weights,
        _ => &tree.leaf_weights,
    };
    let node = |at: usize| {
        let children = [tree.left_children[at], *tree.right_children.get(at)?].map(|child| child as usize);
        if tree.left_children[at] < 0 {
            let place = if width > 1 && !tree.leaf_weights.is_empty() { children[1] } else { at };
            let hessian = tree.sum_hessian.get(at).map_or(0.0, |&hessian| hessian.into());
            return Some(Node::Leaf { first_value: place.saturating_mul(width), rows: 0, hessian });
        }
        let gain = tree.loss_changes.get(at).map_or(0.0, |&gain| gain.into());
        Some(Node::Fork { column: *tree.split_indices.get(at)?, test: test(at)?, gain, children })
    };
    let value = |&value: &f32| if value.abs() == f32::MAX { f64::NAN } else { weight * f64::from(value) };
    let nodes = (0..tree.left_children.len()).map(node).collect::<Option<_>>()?;
    Some(Sketch { first_output, width, nodes, values: values.iter().map(value).collect() })
}
