//! A sum of trees as XGBoost's JSON.
//!
//! The baseline is folded into the first trees, since search engines' plug-ins add up the leaves and nothing else.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use serde_json::{Map, Value, json};

use super::{Misfit, leaf_value};
use crate::features::Binning;
use crate::interop::xgboost::{Booster, Categories, Ensemble, File, Learner, Levels, Tree};
use crate::loss::{Goal, Link};
use crate::model::Addend;
use crate::table::{Codes, Kind, Missing, value_of};
use crate::{Model, Node, NodeSplit, Test};

/// XGBoost's number for 64-bit integers.
const INT64: u8 = 15;

/// The largest number that is its own code. A split has a bit for every code up to its last.
const LARGEST_CODE: f64 = 65_535.0;

fn texts<const N: usize>(pairs: [(&str, &dyn ToString); N]) -> BTreeMap<String, String> {
    pairs.map(|(name, value)| (name.into(), value.to_string())).into()
}

pub fn write(model: &Model, addends: &[Addend]) -> Result<Vec<u8>, Misfit> {
    if model.takes_offset() {
        return Err("it needs an offset, which XGBoost would not ask for; train without one, or export to ONNX".into());
    }
    addends.iter().try_for_each(check)?;
    let (fields, outputs) = (model.schema().fields(), model.baseline().len());
    let ((objective, base_score), coding) = (objective(model)?, Coding::new(model, addends)?);
    // The first version with levels, or with levels outside ASCII.
    let is_ascii = coding.codes.keys().all(|(_, level)| level.is_ascii());
    let version = if is_ascii { [3, 1, 0] } else { [3, 4, 0] };
    let is_softmax = model.parts.link == Link::Softmax;
    let learner = Learner {
        attributes: BTreeMap::new(),
        feature_names: model.schema().names().into_iter().flatten().map(String::from).collect(),
        feature_types: fields.iter().map(|field| if field.categorical { "c" } else { "float" }.into()).collect(),
        gradient_booster: Booster {
            name: "gbtree".into(),
            model: ensemble(model, addends, coding)?,
            ..Booster::default()
        },
        learner_model_param: texts([
            ("base_score", &base_score),
            ("boost_from_average", &0),
            ("num_class", &if is_softmax { outputs } else { 0 }),
            ("num_feature", &fields.len()),
            ("num_target", &if is_softmax { 1 } else { outputs }),
        ]),
        objective,
    };
    serde_json::to_vec(&File { learner, version }).map_err(|error| error.to_string())
}

fn check(Addend { model, linear, .. }: &Addend) -> Result<(), Misfit> {
    if linear.is_some() {
        return Err("it has linear terms; use trees alone, or export to ONNX".into());
    }
    if let Some(derived) = model.derived_features().next() {
        return Err(format!("it splits on {:?}; turn derived_features off, or export to ONNX", derived.to_string()));
    }
    for features in model.features().chunk_by(|a, b| a.column == b.column) {
        let (column, mut cuts) = (features[0].column, Vec::<f64>::new());
        features
            .iter()
            .for_each(|feature| cuts.extend(if let Binning::Cuts(own) = &feature.binning { &own[..] } else { &[] }));
        cuts.sort_unstable_by(f64::total_cmp);
        cuts.dedup();
        let (title, is_lost) =
            (model.schema().title(column), |cut: &f64| cut.abs() < f64::MAX && (*cut as f32).is_infinite());
        if cuts.windows(2).any(|pair| pair[0] as f32 == pair[1] as f32) || cuts.iter().any(is_lost) {
            return Err(format!(
                "32 bits cannot tell the values of column {title} apart; centre or scale it, or export to ONNX"
            ));
        }
        if model.schema().fields()[column].convention.missing == Missing::Zero {
            return Err(format!("zero is missing in column {title}; train without zero_as_missing, or export to ONNX"));
        }
    }
    Ok(())
}

/// One with the model's link, and the base score that adds nothing under it.
fn objective(model: &Model) -> Result<(Map<String, Value>, f64), Misfit> {
    let plain = ("reg_loss_param", json!({"scale_pos_weight": "1"}));
    let classes = model.baseline().len().to_string();
    let (name, (group, settings), base_score) = match (model.parts.link, model.goal()) {
        (Link::Sorted, _) => {
            return Err("not every XGBoost keeps quantiles in order; set one quantile, or export to ONNX".into());
        }
        (Link::Identity, Goal::Order) => ("rank:ndcg", ("lambdarank_param", json!({})), 0.0),
        (Link::Identity | Link::Probability, _) => ("reg:squarederror", plain, 0.0),
        (Link::Sigmoid, Goal::Probability) => ("reg:logistic", plain, 0.5),
        (Link::Logit | Link::Sigmoid, _) => ("binary:logistic", plain, 0.5),
        (Link::Softmax, _) => ("multi:softprob", ("softmax_multiclass_param", json!({"num_class": classes})), 0.0),
        (Link::Log, &Goal::Mean { power: power @ 1.0..2.0 }) => {
            ("reg:tweedie", ("tweedie_regression_param", json!({"tweedie_variance_power": power.to_string()})), 1.0)
        }
        (Link::Log, Goal::Hazard) => ("survival:cox", plain, 1.0),
        (Link::Log, _) => ("reg:gamma", plain, 1.0),
    };
    Ok((Map::from_iter([("name".into(), name.into()), (group.into(), settings)]), base_score))
}

/// The numbers that XGBoost knows the levels by.
#[derive(Default)]
struct Coding<'a> {
    codes: HashMap<(usize, &'a str), u32>,
    categories: Categories,
}

impl<'a> Coding<'a> {
    fn new(model: &'a Model, addends: &[Addend<'a>]) -> Result<Self, Misfit> {
        let (mut coding, known) = (Self::default(), Vec::from_iter(addends.iter().map(|addend| addend.model.levels())));
        coding.categories.feature_segments.push(0);
        for (column, field) in model.schema().fields().iter().enumerate() {
            let title = || model.schema().title(column);
            let differs = |Addend { model, .. }: &Addend| {
                let own = &model.schema().fields()[column];
                own.categorical != field.categorical || (own.kind == Kind::Category) != (field.kind == Kind::Category)
            };
            if addends.iter().any(differs) {
                return Err(format!(
                    "it and its init read column {} differently; give both the same categorical_features",
                    title()
                ));
            }
            let levels: BTreeSet<&str> =
                known.iter().flat_map(|levels| levels[column].iter().flatten().copied()).collect();
            let levels = match field.categorical && field.kind != Kind::Category {
                true => coding.number_by_value(column, levels).ok_or_else(|| {
                    format!(
                        "the levels of column {} are not whole numbers from 0 to {LARGEST_CODE}; pass them as text",
                        title()
                    )
                })?,
                false => coding.number_in_order(column, levels, field.convention.codes.as_ref()),
            };
            let count = levels.offsets.as_ref().map_or(levels.values.len(), |offsets| offsets.len().saturating_sub(1));
            let Categories { enc, feature_segments, sorted_idx } = &mut coding.categories;
            // XGBoost searches text by signed bytes.
            let mut order: Vec<usize> = (0..count).collect();
            levels.offsets.iter().for_each(|ends| order.sort_by_key(|&at| &levels.values[ends[at]..ends[at + 1]]));
            sorted_idx.extend(order);
            feature_segments.push(sorted_idx.len());
            enc.push(levels);
        }
        if coding.categories.sorted_idx.is_empty() {
            coding.categories = Categories::default();
        }
        Ok(coding)
    }

    /// In an array, XGBoost takes a number for a code. So each must be its own.
    fn number_by_value(&mut self, column: usize, levels: BTreeSet<&'a str>) -> Option<Levels> {
        let mut count = 0;
        for level in levels {
            let code =
                value_of(level).filter(|value| value.fract() == 0.0 && (0.0..=LARGEST_CODE).contains(value))? as u32;
            self.codes.insert((column, level), code);
            count = count.max(code + 1);
        }
        Some(Levels { offsets: None, kind: Some(INT64), values: (0..count.into()).collect() })
    }

    /// As an imported model does, or else as pandas would. Text that spells whole numbers most likely came from a category of those.
    fn number_in_order(&mut self, column: usize, levels: BTreeSet<&'a str>, own: Option<&'a Codes>) -> Levels {
        let whole = |level: &str| level.parse::<i64>().ok().filter(|number| number.to_string() == level);
        let (are_numbers, mut levels) = (levels.iter().all(|level| whole(level).is_some()), Vec::from_iter(levels));
        match own {
            Some(Codes::Named(own)) => levels = own.iter().map(String::as_str).collect(),
            _ => levels.sort_by_key(|level| whole(level).filter(|_| are_numbers)),
        }
        self.codes.extend(levels.iter().map(|&level| (column, level)).zip(0..));
        if are_numbers && !levels.is_empty() {
            return Levels { offsets: None, kind: Some(INT64), values: levels.into_iter().flat_map(whole).collect() };
        }
        let ends = levels.iter().scan(0, |end, level| {
            *end += level.len();
            Some(*end)
        });
        let offsets = levels.first().map(|_| 0).into_iter().chain(ends).collect();
        Levels {
            offsets: Some(offsets),
            kind: None,
            values: levels.concat().bytes().map(|byte| (byte as i8).into()).collect(),
        }
    }
}

fn ensemble(model: &Model, addends: &[Addend], coding: Coding) -> Result<Ensemble, Misfit> {
    let baseline =
        |output| Some(addends.iter().map(|addend| addend.scale * addend.model.baseline()[output]).sum::<f64>());
    let mut unfolded: Vec<Option<f64>> = (0..model.baseline().len()).map(baseline).collect();
    let mut ensemble = Ensemble { iteration_indptr: vec![0], ..Ensemble::default() };
    let constants = crate::tree::Tree::constants(&vec![0.0; unfolded.len()]);
    let rounds = addends.iter().flat_map(|addend| {
        addend.model.parts.members.as_trees().unwrap_or_default().1.iter().map(move |trees| (addend, trees))
    });
    for (Addend { model, scale, .. }, trees) in rounds.chain([(&addends[0], &constants)]) {
        // The constants are for outputs that no tree has added to.
        if std::ptr::eq(trees, &constants) && unfolded.iter().all(Option::is_none) {
            break;
        }
        for nodes in trees.iter().flat_map(|tree| (0..tree.width()).map(|output| model.tree_nodes(tree, output))) {
            let shift = unfolded[nodes[0].output].take().unwrap_or(0.0);
            let tree = tree(&nodes, |value| shift + scale * value, &coding)?;
            let (columns, id) = (model.schema().fields().len(), ensemble.trees.len());
            let tree_param = texts([
                ("num_deleted", &0),
                ("num_feature", &columns),
                ("num_nodes", &nodes.len()),
                ("size_leaf_vector", &1),
            ]);
            ensemble.trees.push(Tree { id, tree_param, ..tree });
            ensemble.tree_info.push(nodes[0].output);
        }
        ensemble.iteration_indptr.push(ensemble.trees.len());
    }
    let gbtree_model_param = texts([("num_parallel_tree", &1), ("num_trees", &ensemble.trees.len())]);
    Ok(Ensemble { cats: coding.categories, gbtree_model_param, ..ensemble })
}

fn tree(nodes: &[Node], adjust: impl Fn(f64) -> f64, coding: &Coding) -> Result<Tree, Misfit> {
    let mut tree = Tree { parents: vec![i32::MAX], ..Tree::default() };
    // XGBoost needs the left child to come first, so where a split is turned round its children change places.
    let mut order = vec![0];
    while let Some(node) = order.get(tree.left_children.len()).map(|&at| &nodes[at]) {
        let (id, value) = (tree.left_children.len(), leaf_value(adjust(node.value))?);
        let (mut condition, mut missing_left, mut places) = (value, false, [-1; 2]);
        if let Some(NodeSplit { column, test, children, .. }) = &node.split {
            let mut children = *children;
            match test {
                Test::Threshold { threshold, missing_left: is_left } => {
                    // What is below the condition goes left, once it has been rounded to 32 bits.
                    let rounded = if threshold.is_nan() { f32::NEG_INFINITY } else { *threshold as f32 };
                    (condition, missing_left) = (rounded.next_up().min(f32::MAX), *is_left);
                }
                Test::Levels { levels, listed_left } => {
                    let codes: BTreeSet<_> = levels
                        .iter()
                        .flatten()
                        .filter_map(|&level| coding.codes.get(&(*column, level)).copied())
                        .collect();
                    (condition, missing_left) = (0.0, !levels.contains(&None));
                    children.rotate_left(usize::from(*listed_left));
                    // A split may not list no codes, but all of them are below this.
                    if codes.is_empty() {
                        condition = f32::MAX;
                    } else {
                        tree.categories_nodes.push(id);
                        tree.categories_segments.push(tree.categories.len());
                        tree.categories_sizes.push(codes.len());
                        tree.categories.extend(codes);
                    }
                }
            }
            places = [0, 1].map(|side| (order.len() + side) as i32);
            order.extend(children);
            tree.parents.extend([id as i32; 2]);
        }
        tree.base_weights.push(value);
        tree.default_left.push(missing_left.into());
        tree.left_children.push(places[0]);
        tree.loss_changes.push(node.split.as_ref().map_or(0.0, |split| (split.gain as f32).min(f32::MAX)));
        tree.right_children.push(places[1]);
        tree.split_conditions.push(condition);
        tree.split_indices.push(node.split.as_ref().map_or(0, |split| split.column));
        tree.split_type.push((tree.categories_nodes.last() == Some(&id)).into());
        tree.sum_hessian.push((node.hessian as f32).min(f32::MAX));
    }
    Ok(tree)
}
