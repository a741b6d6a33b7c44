//! The model files of earlier releases.

use serde::Deserialize;

use super::{Classes, Combination, Members, Parts, Training};
use crate::features::Feature;
use crate::loss::{Goal, Link};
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
    training: WithOneTarget,
}

/// Format 2 holds models of one number or one class.
#[derive(Deserialize)]
pub struct Version2 {
    schema: Schema,
    classes: Option<Classes>,
    link: Link,
    baseline: Vec<f64>,
    combination: Combination,
    members: Members,
    training: WithOneTarget,
}

#[derive(Deserialize)]
struct WithOneTarget {
    target: Option<String>,
    #[serde(flatten)]
    rest: Training,
}

impl From<Version1> for Version2 {
    fn from(Version1 { schema, classes, link, baseline, features, rounds, training }: Version1) -> Self {
        let members = Members::Trees { features, rounds };
        Self { schema, classes, link, baseline, combination: Combination::Sum, members, training }
    }
}

impl From<Version2> for Parts {
    fn from(Version2 { schema, classes, link, baseline, combination, members, training }: Version2) -> Self {
        let WithOneTarget { target, rest: mut training } = training;
        training.names.targets.extend(target);
        let goal = if classes.is_some() { Goal::Class } else { Goal::Mean { power: 0.0 } };
        let (takes_offset, bases, calibration) = (false, Vec::new(), None);
        Self { schema, classes, goal, link, baseline, takes_offset, bases, combination, members, calibration, training }
    }
}

/// In format 3, a base kept its own columns, in its own order.
pub fn align_bases(parts: &mut Parts) -> Result<(), String> {
    for base in std::mem::take(&mut parts.bases).into_iter().map(Parts::from) {
        super::validate(&base, 0)?;
        parts.bases.push(base.rearranged(&parts.schema).map_err(|error| error.to_string())?.into());
    }
    Ok(())
}
