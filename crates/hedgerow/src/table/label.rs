//! A value of a column of classes.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The name of a class.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Label {
    /// True or false.
    Boolean(bool),
    /// A whole number.
    Integer(i64),
    /// Text.
    Text(String),
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Boolean(label) => label.fmt(formatter),
            Self::Integer(label) => label.fmt(formatter),
            Self::Text(label) => label.fmt(formatter),
        }
    }
}
