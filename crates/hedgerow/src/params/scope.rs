//! The ways of learning, and which parameters each of them reads.

use serde::{Deserialize, Serialize};

/// A way of learning from a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// Gradient boosting.
    #[default]
    Boosting,
    /// AdaBoost: discrete or real for classes, and AdaBoost.R2 for numbers.
    AdaBoost,
    /// A random forest: bagged trees that try a few columns at each split.
    Forest,
    /// Bagging.
    Bagging,
    /// A linear model.
    Linear,
}

impl Method {
    /// Every method.
    pub const ALL: [Self; 5] = [Self::Boosting, Self::AdaBoost, Self::Forest, Self::Bagging, Self::Linear];

    /// What its members can be.
    pub(super) fn bases(self) -> &'static [Base] {
        match self {
            Self::Forest => &[Base::Trees],
            Self::Linear => &[Base::Linear],
            _ => &[Base::Trees, Base::Linear, Base::Custom],
        }
    }
}

impl std::fmt::Display for Method {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(match self {
            Self::Boosting => "gradient boosting",
            Self::AdaBoost => "AdaBoost",
            Self::Forest => "a random forest",
            Self::Bagging => "bagging",
            Self::Linear => "a linear model",
        })
    }
}

/// What a model's members are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Trees,
    Linear,
    Custom,
}

/// Whether a parameter is read.
pub type Scope = fn(Method, Base) -> bool;

pub const ALL: Scope = |_, _| true;
pub const BOOSTING: Scope = |method, _| method == Method::Boosting;
pub const ADABOOST: Scope = |method, _| method == Method::AdaBoost;
pub const BAGGING: Scope = |method, _| matches!(method, Method::Forest | Method::Bagging);
pub const LINEAR: Scope = |method, _| method == Method::Linear;
pub const ENSEMBLES: Scope = |method, _| method != Method::Linear;
pub const ANY_MEMBER: Scope = |method, _| method.bases().len() > 1;
pub const IN_ROUNDS: Scope = |method, _| matches!(method, Method::Boosting | Method::AdaBoost);
pub const IN_STEPS: Scope = |method, base| !BAGGING(method, base);
pub const ANY_LOSS: Scope = |method, _| matches!(method, Method::Boosting | Method::Linear);
pub const SAMPLED: Scope = |method, base| BOOSTING(method, base) || BAGGING(method, base);
pub const TREES: Scope = |_, base| base == Base::Trees;
pub const BOOSTED_TREES: Scope = |method, base| BOOSTING(method, base) && TREES(method, base);
pub const PENALIZED: Scope = |method, base| BOOSTED_TREES(method, base) || base == Base::Linear;
/// AdaBoost's own reweighing would undo a class's weight.
pub const CLASS_WEIGHTED: Scope = |method, base| !ADABOOST(method, base);
pub const BUILT_IN: Scope = |_, base| base != Base::Custom;
