//! Another library's model in that library's terms, and its translation into ours.

use std::collections::BTreeMap;

use super::Problem;
use super::codes::{Code, Packer};
use crate::features::{Binning, Feature, MAX_BINS};
use crate::kernel::route::Split;
use crate::kernel::rule::Rule;
use crate::loss::{Goal, Link};
use crate::model::{Classes, Combination, MAX_CLASSES, Members, Parts, Training, validate};
use crate::table::{Codes, Convention, Field, Kind, Schema};
use crate::tree::Tree;
use crate::{Method, Model};

/// The most columns or raw scores. A file only states these numbers, and memory must not be taken on its word.
pub const MAX_WIDTH: usize = 1 << 24;

/// The most cuts of one feature.
const MAX_CUTS: usize = MAX_BINS - 1;

pub struct Draft {
    pub library: &'static str,
    pub fields: Vec<Field>,
    pub goal: Goal,
    pub link: Link,
    pub baseline: Vec<f64>,
    /// Whether the rounds are averaged rather than added up.
    pub is_mean: bool,
    pub rounds: Vec<Vec<Sketch>>,
}

/// A tree whose nodes point at their children. The first is the root.
pub struct Sketch {
    pub first_output: usize,
    /// The number of values in a leaf.
    pub width: usize,
    pub nodes: Vec<Node>,
    pub values: Vec<f64>,
}

pub enum Node {
    Fork {
        column: usize,
        test: Test,
        gain: f64,
        children: [usize; 2],
    },
    /// Its values are the tree's from `first_value` on.
    Leaf {
        first_value: usize,
        rows: u32,
        hessian: f64,
    },
}

/// Which rows go left.
pub enum Test {
    AtMost {
        threshold: f64,
        missing_left: bool,
    },
    /// The codes ascend. They go one way, and all others the other.
    Among {
        codes: Vec<Code>,
        listed_left: bool,
    },
}

pub fn field(name: Option<String>, convention: Convention) -> Field {
    let kind = if matches!(convention.codes, Some(Codes::Named(_))) { Kind::Category } else { Kind::Number };
    Field { name, kind, categorical: convention.codes.is_some(), convention }
}

fn are_distinct(levels: &[String]) -> bool {
    foldhash::HashSet::from_iter(levels).len() == levels.len()
}

/// What the splits ask of one column.
#[derive(Default)]
struct Needs<'a> {
    cuts: Vec<f64>,
    sets: Packer<'a>,
    first_feature: usize,
}

/// The cut for a threshold. Only missing values can be above an infinite one, and they need no cut.
fn cut(threshold: f64, missing_left: bool) -> Option<f64> {
    (threshold < f64::INFINITY || missing_left).then(|| threshold.clamp(f64::MIN, f64::MAX) + 0.0)
}

impl Draft {
    pub fn finish(mut self) -> Result<Model, Problem> {
        // A threshold above every code sets the missing level apart.
        for node in self.rounds.iter_mut().flatten().flat_map(|sketch| &mut sketch.nodes) {
            if let Node::Fork { column, test: test @ Test::AtMost { threshold: 1e38.., missing_left: false }, .. } =
                node
                && self.fields.get(*column).is_some_and(|field| field.categorical)
            {
                *test = Test::Among { codes: vec![None], listed_left: false };
            }
        }
        if self.goal == Goal::Class && self.baseline.len() == 2 {
            self.merge_two_classes();
        }
        for (at, field) in self.fields.iter().enumerate() {
            if matches!(&field.convention.codes, Some(Codes::Named(levels)) if !are_distinct(levels)) {
                let column = field.name.as_ref().map_or(at.to_string(), |name| format!("{name:?}"));
                return Err(format!(
                    "the levels of column {column} cannot be told apart as text; train with strings for levels"
                ));
            }
        }
        let damaged = |problem: &str| format!("it is a damaged {} model: {problem}", self.library);
        let (features, rounds) = self.translate().map_err(damaged)?;
        let classes = self.baseline.len().max(2);
        if self.goal == Goal::Class && classes > MAX_CLASSES {
            return Err(format!("it has {classes} classes, and the limit is {MAX_CLASSES}"));
        }
        let training = Training {
            method: if self.is_mean { Method::Forest } else { Method::Boosting },
            library: Some(self.library.into()),
            rows: rounds.iter().flatten().take(1).flat_map(|tree| &tree.rows).map(|&rows| rows as usize).sum(),
            ..Training::default()
        };
        let parts = Parts {
            schema: Schema::new(self.fields),
            classes: (self.goal == Goal::Class).then(|| Classes::numbered(classes)),
            goal: self.goal,
            link: self.link,
            baseline: self.baseline,
            takes_offset: false,
            bases: Vec::new(),
            combination: if self.is_mean { Combination::Mean(vec![1.0; rounds.len()]) } else { Combination::Sum },
            members: Members::Trees { features, rounds },
            calibration: None,
            training,
        };
        validate(&parts, 0).map_err(|problem| damaged(&problem))?;
        Ok(Model::new(parts, Vec::new()))
    }

    /// A softmax of two scores is the logistic function of their difference.
    fn merge_two_classes(&mut self) {
        (self.baseline, self.link) = (vec![self.baseline[1] - self.baseline[0]], Link::Logit);
        for sketch in self.rounds.iter_mut().flatten() {
            for at in 0..sketch.values.len() {
                let (value, next) = (sketch.values[at], sketch.values.get(at + 1).copied().unwrap_or(0.0));
                sketch.values[at] = match (sketch.first_output, sketch.width) {
                    (0, 2) => next - value,
                    (0, _) => -value,
                    _ => value,
                };
            }
            (sketch.first_output, sketch.width) = (0, 1);
        }
    }

    fn translate(&self) -> Result<(Vec<Feature>, Vec<Vec<Tree>>), &'static str> {
        if !self.baseline.iter().all(|score| score.is_finite()) {
            return Err("its base score is out of range");
        }
        let (mut needs, mut features) = (self.needs()?, Vec::new());
        for (&column, needs) in needs.iter_mut() {
            needs.first_feature = features.len();
            let binnings = match &self.fields[column].convention.codes {
                Some(codes) => needs.sets.pack(codes),
                None if needs.cuts.is_empty() => vec![Binning::Cuts(Vec::new())],
                None => {
                    needs.cuts.sort_unstable_by(f64::total_cmp);
                    needs.cuts.dedup();
                    needs.cuts.chunks(MAX_CUTS).map(|cuts| Binning::Cuts(cuts.to_vec())).collect()
                }
            };
            features.extend(binnings.into_iter().map(|binning| Feature::plain(column, binning)));
        }
        let round = |sketches: &Vec<Sketch>| sketches.iter().map(|sketch| sketch.translate(&needs)).collect();
        Ok((features, self.rounds.iter().map(round).collect::<Result<_, _>>()?))
    }

    fn needs(&self) -> Result<BTreeMap<usize, Needs<'_>>, &'static str> {
        let mut all = BTreeMap::<usize, Needs>::new();
        for node in self.rounds.iter().flatten().flat_map(|sketch| &sketch.nodes) {
            let Node::Fork { column, test, .. } = node else { continue };
            let field = self.fields.get(*column).ok_or("a tree splits on a column that is not there")?;
            let needs = all.entry(*column).or_default();
            match test {
                &Test::AtMost { threshold, missing_left } if !field.categorical && !threshold.is_nan() => {
                    needs.cuts.extend(cut(threshold, missing_left))
                }
                Test::Among { codes, .. } if field.categorical => needs.sets.ask(codes),
                _ => return Err("a split does not fit its column"),
            }
        }
        Ok(all)
    }
}

impl Needs<'_> {
    /// A test's feature and rule, and whether the rule sends right what the test sends left.
    fn meet(&self, test: &Test) -> (usize, Rule, bool) {
        let (feature, rule, is_reversed) = match *test {
            Test::AtMost { threshold, missing_left } => match cut(threshold, missing_left) {
                Some(cut) => {
                    let at = self.cuts.partition_point(|&other| other < cut);
                    (at / MAX_CUTS, Rule::threshold((at % MAX_CUTS + 1) as u8, !missing_left), false)
                }
                None => (0, Rule::Above(0), true),
            },
            Test::Among { ref codes, listed_left } => {
                let (feature, bins) = self.sets.find(codes);
                (feature, Rule::Among(Box::new(bins)), listed_left)
            }
        };
        (self.first_feature + feature, rule, is_reversed)
    }
}

impl Sketch {
    fn translate(&self, needs: &BTreeMap<usize, Needs>) -> Result<Tree, &'static str> {
        // Each of our leaves stands on a node, and is split until that is a leaf too.
        let (mut places, mut splits, mut gains, mut leaves) = (vec![0], Vec::new(), Vec::new(), Vec::new());
        while let Some(&place) = places.get(leaves.len()) {
            match self.nodes.get(place).filter(|_| splits.len() <= self.nodes.len() / 2) {
                Some(&Node::Fork { column, ref test, gain, children }) => {
                    let (feature, rule, is_reversed) = needs[&column].meet(test);
                    places[leaves.len()] = children[usize::from(is_reversed)];
                    places.push(children[usize::from(!is_reversed)]);
                    splits.push(Split { leaf: leaves.len() as u32, feature: feature as u32, rule });
                    gains.push(gain.clamp(0.0, f64::MAX).max(0.0));
                }
                Some(&Node::Leaf { first_value, rows, hessian }) => {
                    let values = self.values.get(first_value..).and_then(|values| values.get(..self.width));
                    let values = values.filter(|values| values.iter().chain([&hessian]).all(|value| value.is_finite()));
                    leaves.push((values.ok_or("a leaf has no finite value")?, rows, hessian));
                }
                None => return Err("a tree's nodes do not make a tree"),
            }
        }
        Ok(Tree {
            first_output: self.first_output,
            splits,
            gains,
            values: (0..self.width).flat_map(|output| leaves.iter().map(move |leaf| leaf.0[output])).collect(),
            rows: leaves.iter().map(|leaf| leaf.1).collect(),
            hessians: leaves.iter().map(|leaf| leaf.2).collect(),
        })
    }
}
