//! LightGBM's text format: blocks of `key=value` lines, one for the model and one a tree, and then its parameters.

use std::str::FromStr;

use foldhash::HashMap;
use serde_json::Value;

use super::Problem;
use super::draft::{Draft, MAX_WIDTH, Node, Sketch, Test, field};
use super::pandas::{self, Clue};
use crate::loss::{Goal, Link};
use crate::table::{Codes, Convention, Field, Missing, NEARLY_ZERO};

fn damaged(problem: impl std::fmt::Display) -> Problem {
    format!("it is a damaged LightGBM model: {problem}")
}

fn refusal(feature: impl std::fmt::Display) -> Problem {
    format!("it is a LightGBM model with {feature}, which hedgerow cannot reproduce")
}

struct Block<'a>(HashMap<&'a str, &'a str>);

impl<'a> Block<'a> {
    fn new(text: &'a str) -> Self {
        Self(text.lines().map(|line| line.split_once('=').unwrap_or((line, ""))).collect())
    }

    fn words(&self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.0.get(key).unwrap_or(&"").split(' ').filter(|word| !word.is_empty())
    }

    fn all<T: FromStr>(&self, key: &str) -> Result<Vec<T>, Problem> {
        self.words(key).map(|word| word.parse().map_err(|_| damaged(format_args!("its {key} has {word:?}")))).collect()
    }

    fn list<T: FromStr>(&self, key: &str, length: usize) -> Result<Vec<T>, Problem> {
        let values = self.all(key)?;
        if values.len() == length {
            Ok(values)
        } else {
            Err(damaged(format_args!("its {key} does not have {length} values")))
        }
    }

    /// A list that prediction does without, and that some files lack.
    fn optional<T: FromStr + Default + Clone>(&self, key: &str, length: usize) -> Result<Vec<T>, Problem> {
        if self.words(key).next().is_none() { Ok(vec![T::default(); length]) } else { self.list(key, length) }
    }

    fn count(&self, key: &str) -> Result<usize, Problem> {
        let count = self.list(key, 1)?[0];
        if count <= MAX_WIDTH { Ok(count) } else { Err(damaged(format_args!("its {key} is above {MAX_WIDTH}"))) }
    }
}

/// The lines after the trees.
struct Tail<'a>(&'a str);

impl Tail<'_> {
    fn after(&self, start: &str) -> Option<&str> {
        self.0.lines().rev().find_map(|line| line.strip_prefix(start))
    }

    fn parameter(&self, name: &str) -> Option<&str> {
        self.after(&format!("[{name}: "))?.strip_suffix(']')
    }

    fn number(&self, name: &str, default: f64) -> f64 {
        self.parameter(name)
            .and_then(|text| text.parse().ok())
            .filter(|number: &f64| number.is_finite())
            .unwrap_or(default)
    }
}

pub fn read(bytes: &[u8]) -> Result<Draft, Problem> {
    let text = str::from_utf8(bytes).map_err(|_| damaged("it is not UTF-8"))?;
    let (body, tail) = text.split_once("\nend of trees").ok_or_else(|| damaged("it is cut short"))?;
    // The levels come last, and without them a column of levels would be taken for one of codes.
    if tail.contains("\nparameters:") && !tail.contains("\nend of parameters") {
        return Err(damaged("it is cut short"));
    }
    let (mut blocks, tail) = (body.split("\nTree=").map(Block::new), Tail(tail));
    let header = blocks.next().ok_or_else(|| damaged("it is empty"))?;
    if let Some(version) = header.words("version").find(|version| !["v2", "v3", "v4"].contains(version)) {
        return Err(refusal(format_args!("format {version}")));
    }
    let outputs = header.count("num_tree_per_iteration")?.max(1);
    let (goal, link, scale) = objective(&header, &tail, outputs)?;
    let trees = blocks.map(|block| Stored::new(&block)).collect::<Result<Vec<_>, _>>()?;
    if !trees.len().is_multiple_of(outputs) {
        return Err(damaged("its last round lacks trees"));
    }
    let fields = fields(&header, &tail, &trees)?;
    let round =
        |trees: &[Stored]| trees.iter().zip(0..).map(|(tree, output)| tree.sketch(output, scale, &fields)).collect();
    let rounds = trees.chunks(outputs).map(round).collect::<Result<_, _>>()?;
    let is_mean = header.0.contains_key("average_output") && !trees.is_empty();
    Ok(Draft { library: "LightGBM", fields, goal, link, baseline: vec![0.0; outputs], is_mean, rounds })
}

/// The goal and link, and the factor on the raw scores that comes before the link.
fn objective(header: &Block, tail: &Tail, outputs: usize) -> Result<(Goal, Link, f64), Problem> {
    let (mut words, mut scale) = (header.words("objective"), 1.0);
    let name = words.next().unwrap_or("custom");
    for word in words {
        match word.split_once(':') {
            Some(("sigmoid", factor)) => scale = factor.parse().map_err(damaged)?,
            Some(("num_class", _)) => {}
            _ if word == "sqrt" => return Err(refusal("reg_sqrt")),
            _ => return Err(refusal(format_args!("the option {word:?} of its objective"))),
        }
    }
    let (goal, link) = match name {
        "regression" | "regression_l1" | "huber" | "fair" | "mape" | "custom" => {
            (Goal::Mean { power: 0.0 }, Link::Identity)
        }
        "quantile" => (Goal::Quantiles(vec![tail.number("alpha", 0.9)]), Link::Identity),
        "poisson" => (Goal::Mean { power: 1.0 }, Link::Log),
        "gamma" => (Goal::Mean { power: 2.0 }, Link::Log),
        "tweedie" => (Goal::Mean { power: tail.number("tweedie_variance_power", 1.5) }, Link::Log),
        "binary" => (Goal::Class, Link::Logit),
        "multiclass" => (Goal::Class, Link::Softmax),
        "multiclassova" if outputs > 2 => (Goal::Class, Link::Sigmoid),
        "multiclassova" => (Goal::Labels, Link::Sigmoid),
        "cross_entropy" | "xentropy" => (Goal::Probability, Link::Sigmoid),
        "lambdarank" | "rank_xendcg" => (Goal::Order, Link::Identity),
        _ => return Err(refusal(format_args!("the objective {name:?}"))),
    };
    Ok((goal, link, scale))
}

fn fields(header: &Block, tail: &Tail, trees: &[Stored]) -> Result<Vec<Field>, Problem> {
    let columns = header.count("max_feature_idx")? + 1;
    let names: Vec<String> = header.list("feature_names", columns)?;
    let mut clues: Vec<_> =
        header.list::<String>("feature_infos", columns)?.iter().map(|info| Clue::new(info)).collect();
    let declared =
        tail.parameter("categorical_feature").unwrap_or_default().split(',').filter_map(|at| at.parse().ok());
    let mut missing = vec![Missing::Nothing; columns];
    for (column, decision) in trees.iter().flat_map(|tree| tree.columns.iter().zip(&tree.decisions)) {
        let missing = missing.get_mut(*column).ok_or_else(|| damaged("a tree splits on a column that is not there"))?;
        if !decision.is_categorical() && decision.missing() == Decision::ZERO {
            *missing = Missing::Zero;
        }
    }
    declared.filter(|&column: &usize| column < columns).for_each(|column| clues[column].is_categorical = true);

    let lists = tail.after("pandas_categorical:").map(serde_json::from_str::<Option<Vec<Vec<Value>>>>);
    let lists = lists.transpose().map_err(damaged)?.flatten().unwrap_or_default();
    let levels = pandas::levels(&clues, &lists);
    let levels = levels.ok_or(
        "it is a LightGBM model that does not show which columns its pandas categories belong to; train it with those \
         columns, and no others, as categorical_feature",
    )?;
    let has_names = names.iter().enumerate().any(|(at, name)| *name != format!("Column_{at}"));
    let each = names.into_iter().zip(levels).zip(clues).zip(missing).map(|(((name, levels), clue), missing)| {
        let convention = match levels.map(Codes::Named).or(clue.is_categorical.then_some(Codes::Bare)) {
            None => Convention { missing, codes: None, numbers_alone: pandas::is_doubtful(&clue, &lists) },
            codes => Convention { missing: Missing::Nothing, codes, numbers_alone: false },
        };
        field(has_names.then_some(name), convention)
    });
    Ok(each.collect())
}

/// A split's `decision_type`.
#[derive(Clone, Copy)]
struct Decision(u8);

impl Decision {
    /// What goes the default way. With neither, NaN counts as zero.
    const ZERO: u8 = 1;
    const NAN: u8 = 2;

    fn is_categorical(self) -> bool {
        self.0 & 1 != 0
    }

    fn missing(self) -> u8 {
        self.0 >> 2 & 3
    }

    /// Whether a number goes left.
    fn sends_left(self, number: f64, threshold: f64) -> bool {
        let number = if number.is_nan() && self.missing() != Self::NAN { 0.0 } else { number };
        let is_missing = number.is_nan() || (self.missing() == Self::ZERO && number == 0.0);
        if is_missing { self.0 & 2 != 0 } else { number <= threshold }
    }
}

/// A tree as the file has it. A negative child is the complement of a leaf's number.
struct Stored {
    columns: Vec<usize>,
    gains: Vec<f64>,
    thresholds: Vec<f64>,
    decisions: Vec<Decision>,
    children: [Vec<i32>; 2],
    values: Vec<f64>,
    hessians: Vec<f64>,
    rows: Vec<u32>,
    /// A categorical split's threshold is the number of its bitset, and these are where each starts among the words.
    bitset_starts: Vec<usize>,
    bitset_words: Vec<u32>,
}

impl Stored {
    fn new(block: &Block) -> Result<Self, Problem> {
        if block.words("is_linear").any(|flag| flag != "0") {
            return Err(refusal("linear_tree"));
        }
        let values: Vec<f64> = block.list("leaf_value", block.count("num_leaves")?.max(1))?;
        let (leaves, splits) = (values.len(), values.len() - 1);
        Ok(Self {
            columns: block.list("split_feature", splits)?,
            gains: block.optional("split_gain", splits)?,
            thresholds: block.list("threshold", splits)?,
            decisions: block.list("decision_type", splits)?.into_iter().map(Decision).collect(),
            children: [block.list("left_child", splits)?, block.list("right_child", splits)?],
            values,
            hessians: block.optional("leaf_weight", leaves)?,
            rows: block.optional("leaf_count", leaves)?,
            bitset_starts: block.all("cat_boundaries")?,
            bitset_words: block.all("cat_threshold")?,
        })
    }

    fn sketch(&self, first_output: usize, scale: f64, fields: &[Field]) -> Result<Sketch, Problem> {
        let place = |child: i32| if child < 0 { self.columns.len() + !child as usize } else { child as usize };
        let forks = self.columns.iter().enumerate().map(|(at, &column)| {
            let children = self.children.each_ref().map(|children| place(children[at]));
            Ok(Node::Fork { column, test: self.test(at, &fields[column].convention)?, gain: self.gains[at], children })
        });
        let leaf = |at| Ok(Node::Leaf { first_value: at, rows: self.rows[at], hessian: self.hessians[at] });
        let nodes = forks.chain((0..self.values.len()).map(leaf)).collect::<Result<_, Problem>>()?;
        Ok(Sketch { first_output, width: 1, nodes, values: self.values.iter().map(|value| value * scale).collect() })
    }

    fn test(&self, split: usize, convention: &Convention) -> Result<Test, Problem> {
        let (decision, threshold) = (self.decisions[split], self.thresholds[split]);
        if decision.is_categorical() {
            let bounds = self.bitset_starts.get(threshold as usize..).and_then(<[usize]>::first_chunk);
            let words = bounds.and_then(|&[start, end]| self.bitset_words.get(start..end));
            let words = words.ok_or_else(|| damaged("a split has no categories"))?.iter().zip(0..1 << 26);
            let bits = |(&word, at): (&u32, u32)| {
                (0..32).filter(move |bit| word >> bit & 1 == 1).map(move |bit| Some(32 * at + bit))
            };
            return Ok(Test::Among {
                codes: words.filter(|(word, _)| **word != 0).flat_map(bits).collect(),
                listed_left: true,
            });
        }
        let missing_left = decision.sends_left(f64::NAN, threshold);
        // An ordered category is split as a number. A level that it has not seen is missing.
        if let Some(Codes::Named(levels)) = &convention.codes {
            let codes =
                (0..levels.len() as u32).filter(|&code| decision.sends_left(code.into(), threshold) != missing_left);
            return Ok(Test::Among { codes: codes.map(Some).collect(), listed_left: !missing_left });
        }
        if convention.missing == Missing::Zero && decision.sends_left(0.0, threshold) != missing_left {
            return Err(refusal("zero_as_missing in some of its trees alone"));
        }
        // Numbers that are nearly zero all go the way of zero.
        let threshold = match threshold {
            0.0..NEARLY_ZERO => NEARLY_ZERO,
            _ if (-NEARLY_ZERO..0.0).contains(&threshold) => (-NEARLY_ZERO).next_down(),
            _ => threshold,
        };
        Ok(Test::AtMost { threshold, missing_left })
    }
}
