//! A model's first rounds, as a model.

use super::{Combination, Members, Model, Training};
use crate::{Error, Result};

impl Model {
    /// The model as it was after so many rounds. It keeps no calibration or scores, which were those of the whole.
    pub fn first_rounds(&self, count: usize) -> Result<Self> {
        let (rounds, mut parts) = (self.rounds(), self.parts.clone());
        if !(1..=rounds).contains(&count) {
            return Err(Error::parameter("rounds", format!("must be from 1 to the model's {rounds}, not {count}")));
        }
        if count == rounds {
            return Ok(self.clone());
        }
        match &mut parts.members {
            Members::Trees { rounds, .. } => rounds.truncate(count),
            Members::Linear { rounds, .. } => rounds.truncate(count),
            Members::Custom { rounds } => rounds.truncate(count),
        }
        if let Combination::Mean(weights) | Combination::Median(weights) = &mut parts.combination {
            weights.truncate(count);
        }
        let mut training = Training { validation: Vec::new(), estimate: None, standing: None, ..parts.training };
        training.estimator_weights.truncate(count);
        training.estimator_errors.truncate(count);
        (parts.training, parts.calibration) = (training, None);
        Ok(Self::new(parts, self.custom.clone()))
    }
}
