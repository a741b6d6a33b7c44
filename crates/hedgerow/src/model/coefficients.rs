//! A linear model's weights in the user's terms.

use super::{Members, Model};
use crate::linear::Value;

/// One of the terms of a linear model.
#[derive(Clone, Debug, PartialEq)]
pub struct Coefficient<'a> {
    /// The column's position in the schema.
    pub column: usize,
    /// What the weights multiply.
    pub of: Factor<'a>,
    /// A weight for each raw score.
    pub weights: Vec<f64>,
}

/// What a [`Coefficient`] multiplies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Factor<'a> {
    /// The column's number, in its own units.
    Number {
        /// What a missing number counts as.
        fill: f64,
    },
    /// 1 where the number is missing.
    Missing,
    /// 1 where the column has this level. `None` is the missing level.
    Level(Option<&'a str>),
}

impl Model {
    /// Each raw score's intercept, and the terms in the order of their columns. `None` unless it is a linear model.
    pub fn coefficients(&self) -> Option<(Vec<f64>, Vec<Coefficient<'_>>)> {
        let Members::Linear { terms, rounds, progress: Some(_), .. } = &self.parts.members else { return None };
        let outputs = &rounds[0][0].function.weights;
        let (mut intercepts, mut coefficients): (Vec<f64>, _) =
            (outputs.iter().map(|weights| weights[0]).collect(), Vec::new());
        for (term, slot) in terms.iter().zip(1..) {
            let weights: Vec<f64> = outputs.iter().map(|weights| weights[slot]).collect();
            let of = match &term.value {
                &Value::Centred(centre) => {
                    intercepts.iter_mut().zip(&weights).for_each(|(intercept, weight)| *intercept -= weight * centre);
                    Factor::Number { fill: centre }
                }
                Value::Sparse => Factor::Number { fill: 0.0 },
                Value::Missing => Factor::Missing,
                Value::Level(level) => Factor::Level(level.as_deref()),
            };
            coefficients.push(Coefficient { column: term.column, of, weights });
        }
        coefficients.sort_by_key(|coefficient| (coefficient.column, coefficient.of.level()));
        Some((intercepts, coefficients))
    }
}

impl<'a> Factor<'a> {
    /// Sorts levels by name, with the missing one last.
    fn level(self) -> Option<(bool, Option<&'a str>)> {
        if let Self::Level(level) = self { Some((level.is_none(), level)) } else { None }
    }
}
