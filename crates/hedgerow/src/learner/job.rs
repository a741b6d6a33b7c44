//! What every way of learning is given, and what it gives back.

use std::sync::Arc;

use super::examples::Part;
use crate::kernel::random::Key;
use crate::loss::{Link, Targets};
use crate::model::{Combination, Fitted, Members, Predictions, Training, Vote};
use crate::params::Settings;
use crate::table::Schema;
use crate::threads::Team;
use crate::{Error, Result};

#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub settings: &'a Settings,
    pub schema: &'a Schema,
    /// 0 for regression.
    pub classes: usize,
    pub training: &'a Part<'a>,
    pub validation: Option<&'a Part<'a>>,
    pub key: Key,
    pub team: &'a Team<'a>,
}

impl<'a> Job<'a> {
    pub fn rows(&self) -> usize {
        self.training.labelled.len()
    }

    /// The training rows' targets and weights.
    pub fn targets(&self) -> Targets<'a> {
        self.training.targets(self.team)
    }

    /// A score of zero for each output.
    pub fn zeros(&self) -> Vec<f64> {
        vec![0.0; Vote::outputs(self.classes.max(1))]
    }

    /// Makes something of the validation rows, if there are any, and blames them for what goes wrong.
    pub fn with_validation<T>(&self, make: impl FnOnce(&'a Part<'a>) -> Result<T>) -> Result<Option<T>> {
        self.validation.map(make).transpose().map_err(Error::in_validation)
    }
}

/// A model's members, ready to be put in it.
pub struct Assembly {
    pub members: Members,
    pub custom: Vec<Arc<dyn Fitted>>,
}

impl From<Members> for Assembly {
    fn from(members: Members) -> Self {
        Self { members, custom: Vec::new() }
    }
}

pub struct Outcome {
    pub link: Link,
    pub baseline: Vec<f64>,
    pub combination: Combination,
    pub assembly: Assembly,
    /// Whatever of the record is particular to the method.
    pub training: Training,
    pub out_of_bag: Option<Predictions>,
}

impl Outcome {
    /// A sum of members.
    pub fn sum(link: Link, baseline: Vec<f64>, assembly: Assembly) -> Self {
        Self {
            link,
            baseline,
            combination: Combination::Sum,
            assembly,
            training: Training::default(),
            out_of_bag: None,
        }
    }
}
