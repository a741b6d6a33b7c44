//! A model's derived features, in the user's terms.

use std::fmt;

use super::Model;
use crate::features::{DatePart, Formula};
use crate::table::{Kind, Schema, time};

/// A number that a model works out from one or two columns, and splits on. It displays as its formula.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Derived<'a> {
    /// Its position among the model's features.
    pub(crate) feature: usize,
    pub(crate) column: usize,
    pub(crate) formula: &'a Formula,
    schema: &'a Schema,
}

impl Derived<'_> {
    /// The positions in the schema of the columns that it reads.
    pub fn columns(&self) -> impl Iterator<Item = usize> + use<> {
        [self.column].into_iter().chain(self.formula.other())
    }
}

impl fmt::Display for Derived<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let fields = self.schema.fields();
        let name = |column: usize| fields[column].name.clone().unwrap_or_else(|| format!("column {column}"));
        let (x, y) = (name(self.column), self.formula.other().map(name).unwrap_or_default());
        match *self.formula {
            Formula::Sum { factor, .. } => {
                let sign = if factor < 0.0 { '-' } else { '+' };
                match factor.abs() {
                    1.0 => write!(formatter, "{x} {sign} {y}"),
                    size => write!(formatter, "{x} {sign} {size:?} * {y}"),
                }
            }
            Formula::Product { .. } => write!(formatter, "{x} * {y}"),
            Formula::Ratio { .. } => write!(formatter, "{x} / {y}"),
            Formula::Calendar(DatePart::Hour) => write!(formatter, "hour({x})"),
            Formula::Calendar(DatePart::Weekday) => write!(formatter, "weekday({x})"),
            Formula::Calendar(DatePart::DayOfMonth) => write!(formatter, "day_of_month({x})"),
            Formula::Calendar(DatePart::DayOfYear) => write!(formatter, "day_of_year({x})"),
            Formula::Until(limit) if fields[self.column].kind == Kind::Time => {
                write!(formatter, "until({x}, {})", time::format(limit))
            }
            Formula::Until(limit) => write!(formatter, "until({x}, {limit})"),
            Formula::Statistic { other: Some(_), .. } => write!(formatter, "target_by({x}, {y})"),
            Formula::Statistic { other: None, .. } | Formula::Given(_) => write!(formatter, "target_by({x})"),
        }
    }
}

impl Model {
    /// The derived features that its trees split on.
    pub fn derived_features(&self) -> impl Iterator<Item = Derived<'_>> {
        // A blend may bin one formula in several ways.
        let all = self.derived_by_feature();
        all.clone().filter(move |own| {
            let mut before = all.clone().take_while(|other| other.feature < own.feature);
            !before.any(|other| (other.column, other.formula) == (own.column, own.formula))
        })
    }

    pub(crate) fn derived_by_feature(&self) -> impl Iterator<Item = Derived<'_>> + Clone {
        (0..self.features().len()).filter_map(|feature| self.derived(feature))
    }

    pub(super) fn derived(&self, feature: usize) -> Option<Derived<'_>> {
        let own = &self.features()[feature];
        Some(Derived { feature, column: own.column, formula: own.formula.as_ref()?, schema: self.schema() })
    }
}
