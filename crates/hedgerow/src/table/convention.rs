//! How another library reads the columns of a model that it trained, where that is not our way.

use serde::{Deserialize, Serialize};

/// LightGBM takes any number up to this size for zero.
pub const NEARLY_ZERO: f64 = 1e-35f32 as f64;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Convention {
    pub missing: Missing,
    /// How the levels are numbered, if the column is categorical.
    pub codes: Option<Codes>,
    /// Whether a category is refused, since the library may have read its codes rather than its numbers.
    #[serde(default)]
    pub numbers_alone: bool,
}

/// What counts as missing, besides NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    #[default]
    Nothing,
    /// An entry that a sparse matrix leaves out.
    Absent,
    /// Zero, stored or not.
    Zero,
}

/// A code is a whole number, and any fraction is dropped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Codes {
    /// The model knows the levels by their codes alone.
    Bare,
    /// Each code's level. A frame holds the levels, but an array of numbers holds the codes.
    Named(Vec<String>),
}

impl Convention {
    pub const OURS: &Self = &Self { missing: Missing::Nothing, codes: None, numbers_alone: false };

    pub fn is_ours(&self) -> bool {
        self == Self::OURS
    }
}
