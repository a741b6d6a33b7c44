//! The types of the parameters that are more than a number.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ColumnId;

/// A recipe for the parameters that the user leaves open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    /// A low loss without tuning.
    Auto,
    /// A blend of several recipes, for a lower loss in up to ten times the time.
    Best,
    /// Textbook boosting: a fixed number of rounds on every row and column.
    Plain,
}

/// One number, or a list of them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "OneOrMore", into = "OneOrMore")]
pub struct Numbers(pub Vec<f64>);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum OneOrMore {
    One(f64),
    More(Vec<f64>),
}

impl From<OneOrMore> for Numbers {
    fn from(given: OneOrMore) -> Self {
        Self(match given {
            OneOrMore::One(number) => vec![number],
            OneOrMore::More(numbers) => numbers,
        })
    }
}

impl From<Numbers> for OneOrMore {
    fn from(Numbers(numbers): Numbers) -> Self {
        if let [number] = numbers[..] { Self::One(number) } else { Self::More(numbers) }
    }
}

/// The noise on the logarithm of a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Distribution {
    /// The times are log-normal.
    Normal,
    /// They are log-logistic.
    Logistic,
    /// They are Weibull.
    Extreme,
}

/// What a boosted member is fitted to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// The negative gradient over the hessian, weighted by the hessian.
    Newton,
    /// The negative gradient.
    Gradient,
}

/// What is searched for, once a round's members have been fitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum LineSearch {
    /// Nothing.
    None,
    /// The best length of the whole step.
    Round,
    /// The best value of each leaf.
    Leaf,
}

impl TryFrom<Value> for LineSearch {
    type Error = Value;

    fn try_from(value: Value) -> Result<Self, Value> {
        let mut known = [Self::None, Self::Round, Self::Leaf].into_iter();
        if value == true { Ok(Self::Round) } else { known.find(|&search| Value::from(search) == value).ok_or(value) }
    }
}

impl From<LineSearch> for Value {
    fn from(search: LineSearch) -> Self {
        match search {
            LineSearch::None => false.into(),
            LineSearch::Round => "round".into(),
            LineSearch::Leaf => "leaf".into(),
        }
    }
}

/// How the learning rate changes from round to round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    /// It does not.
    Constant,
    /// It falls in a straight line, to reach zero after the last round.
    Linear,
    /// It falls along half a cosine.
    Cosine,
    /// It halves after each quarter of `n_iter_no_change` rounds without improvement.
    Adaptive,
}

/// The raw scores before the first round.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Init {
    /// The constants with the least loss.
    Best,
    /// Zero.
    Zero,
    /// This for every output, or one of these for each.
    #[serde(untagged)]
    Constant(Numbers),
}

/// The way that predictions may go with each column: 1, -1, or 0 for either.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Monotonic {
    /// One for every column.
    Each(Vec<i8>),
    /// By name or, where no column has that name, by position written as text.
    ByColumn(BTreeMap<String, i8>),
}

impl Monotonic {
    pub(super) fn is_valid(&self) -> bool {
        let is_sign = |sign: &i8| (-1..=1).contains(sign);
        match self {
            Self::Each(signs) => signs.iter().all(is_sign),
            Self::ByColumn(signs) => signs.values().all(is_sign),
        }
    }
}

/// Which columns may be on one path through a tree.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interactions {
    /// Only one.
    NoInteractions,
    /// Any two.
    Pairwise,
    /// Those of one group. The columns that no group lists make one more.
    #[serde(untagged)]
    Groups(Vec<Vec<ColumnId>>),
}

/// A built-in weak learner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Estimator {
    /// A decision tree.
    Tree,
    /// A tree of one split.
    Stump,
    /// A linear model.
    Linear,
}

/// How the members of an AdaBoost classifier vote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Algorithm {
    /// Each for one class (SAMME).
    Discrete,
    /// By the logarithms of their probabilities (SAMME.R).
    Real,
}

/// How the members of a bagged classifier vote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Voting {
    /// With their probabilities.
    Soft,
    /// Each for its likeliest class.
    Hard,
}

/// How much each bagged member counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Weighting {
    /// All alike.
    Uniform,
    /// By the inverse of its squared error on the rows that it did not learn from.
    OutOfBag,
}

/// How a linear model is fitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Solver {
    /// L-BFGS, preconditioned by the columns' correlations.
    Auto,
    /// Full-batch gradient descent.
    Gd,
    /// Mini-batch gradient descent.
    Sgd,
}

/// How rows are drawn for a tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sampling {
    /// With equal chances.
    Uniform,
    /// With chances that grow with the gradient and the hessian.
    Gradient,
}

/// How many columns are tried at each split.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MaxFeatures {
    /// The square root of the number of columns.
    Sqrt,
    /// The base-2 logarithm of the number of columns.
    Log2,
    /// This many.
    #[serde(untagged)]
    Count(usize),
    /// This share, rounded up.
    #[serde(untagged)]
    Share(f64),
}

impl MaxFeatures {
    pub(super) fn is_valid(&self) -> bool {
        match *self {
            Self::Sqrt | Self::Log2 => true,
            Self::Count(count) => count > 0,
            Self::Share(share) => share > 0.0 && share <= 1.0,
        }
    }

    pub(crate) fn of(self, columns: usize) -> usize {
        let count = match self {
            Self::Sqrt => columns.isqrt(),
            Self::Log2 => columns.ilog2() as usize,
            Self::Count(count) => count,
            Self::Share(share) => (share * columns as f64).ceil() as usize,
        };
        count.clamp(1, columns)
    }
}

/// A weight for each class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ClassWeight {
    /// Inversely proportional to the class's total weight.
    Balanced,
    /// By label, written as text. A class that is left out has weight 1.
    #[serde(untagged)]
    ByLabel(BTreeMap<String, f64>),
}

impl ClassWeight {
    pub(super) fn is_valid(&self) -> bool {
        match self {
            Self::Balanced => true,
            Self::ByLabel(weights) => weights.values().all(|weight| (0.0..f64::INFINITY).contains(weight)),
        }
    }
}

/// An amount of memory. It is read from a number, or from text such as "2GB".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "serde_json::Value")]
pub struct Bytes(pub usize);

impl TryFrom<serde_json::Value> for Bytes {
    type Error = String;

    fn try_from(value: serde_json::Value) -> Result<Self, String> {
        let size: bytesize::ByteSize = value.as_str().map_or_else(|| value.to_string(), String::from).trim().parse()?;
        Ok(Self(size.0.try_into().unwrap_or(usize::MAX)))
    }
}

impl std::fmt::Display for Bytes {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        bytesize::ByteSize(self.0 as u64).display().si().fmt(formatter)
    }
}
