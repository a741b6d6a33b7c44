//! The model files of earlier releases.

use serde::Deserialize;

use super::{Classes, Combination, Members, Parts, Training};
use crate::features::Feature;
use crate::loss::Link;
use crate::table::Schema;
use crate::tree::Tree;

/// Format 1 holds boosted trees alone.
#[derive(Deserialize)]
pub struct Version1 {
    schema: Schema,
    classes: Option<Classes>,
    link: Link,
    baseline: Vec<f64>,
    features: Vec<Feature>,
    rounds: Vec<Vec<Tree>>,
    training: Training,
}

impl From<Version1> for Parts {
    fn from(Version1 { schema, classes, link, baseline, features, rounds, training }: Version1) -> Self {
        let members = Members::Trees { features, rounds };
        Self { schema, classes, link, baseline, combination: Combination::Sum, members, training }
    }
}
