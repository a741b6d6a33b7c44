//! The layout of XGBoost's model files, for reading and for writing. It spells the numbers in parameters as text.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

#[derive(Serialize, Deserialize)]
pub struct File {
    pub learner: Learner,
    pub version: [u32; 3],
}

#[derive(Serialize, Deserialize)]
pub struct Learner {
    #[serde(default)]
    pub attributes: BTreeMap<String, String>,
    #[serde(default)]
    pub feature_names: Vec<String>,
    /// "c" marks a categorical column.
    #[serde(default)]
    pub feature_types: Vec<String>,
    pub gradient_booster: Booster,
    pub learner_model_param: BTreeMap<String, String>,
    pub objective: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Booster {
    pub name: String,
    pub model: Ensemble,
    /// Until version 3.3, DART is a booster around another.
    #[serde(skip_serializing)]
    pub gbtree: Option<Box<Booster>>,
    /// DART's factor on each tree. From version 3.4, it is the ensemble that has them.
    #[serde(skip_serializing)]
    pub weight_drop: Vec<f32>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ensemble {
    pub cats: Categories,
    pub gbtree_model_param: BTreeMap<String, String>,
    /// Where each round's trees start, and last where they end. Version 1 lacks it.
    pub iteration_indptr: Vec<usize>,
    /// Each tree's output.
    pub tree_info: Vec<usize>,
    pub trees: Vec<Tree>,
    #[serde(skip_serializing)]
    pub weight_drop: Vec<f32>,
}

/// The levels that the codes stand for. A model has them from version 3.1, if it was trained on a frame.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Categories {
    /// Column by column.
    pub enc: Vec<Levels>,
    /// Where each column's levels start, were they laid end to end, and last where they end.
    pub feature_segments: Vec<usize>,
    /// Each column's codes, in the order of their levels.
    pub sorted_idx: Vec<usize>,
}

/// Text is signed bytes of UTF-8, cut at the offsets. Whole numbers have the number of their type instead.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Levels {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub offsets: Option<Vec<usize>>,
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub kind: Option<u8>,
    pub values: Vec<i64>,
}

/// Most lists have an entry for each node. A leaf's left child is -1.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tree {
    pub base_weights: Vec<f32>,
    /// The codes that go right, and for each categorical split its node and where its codes are.
    pub categories: Vec<u32>,
    pub categories_nodes: Vec<usize>,
    pub categories_segments: Vec<usize>,
    pub categories_sizes: Vec<usize>,
    #[serde(deserialize_with = "flags")]
    pub default_left: Vec<u8>,
    pub id: usize,
    /// If leaves hold vectors. A leaf's right child is then its place among them.
    #[serde(skip_serializing)]
    pub leaf_weights: Vec<f32>,
    pub left_children: Vec<i32>,
    pub loss_changes: Vec<f32>,
    pub parents: Vec<i32>,
    pub right_children: Vec<i32>,
    /// A number below this goes left. In a leaf, it is the value.
    pub split_conditions: Vec<f32>,
    pub split_indices: Vec<usize>,
    /// 1 for a categorical split.
    pub split_type: Vec<u8>,
    pub sum_hessian: Vec<f32>,
    pub tree_param: BTreeMap<String, String>,
}

/// Early versions wrote booleans.
fn flags<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    Ok(Vec::<Value>::deserialize(deserializer)?.iter().map(|flag| u8::from(*flag == true || *flag == 1)).collect())
}

/// The largest number that is still below a condition once XGBoost has rounded it to 32 bits.
pub fn last_below(condition: f32) -> f64 {
    let middle = f64::midpoint(condition.next_down().into(), condition.into());
    if (middle as f32) < condition { middle } else { middle.next_down() }
}
