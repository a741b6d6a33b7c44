//! Targets and weights: reading them, checking them, and a classifier's labels.

use std::fmt;
use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use crate::kernel::TILE;
use crate::table::{Column, Kind, LevelIndex, Reader, Rows, Table, tally};
use crate::threads::Team;
use crate::{Error, Result};

/// The most classes of a classifier.
pub const MAX_CLASSES: usize = 4096;

/// The largest target or weight. Their squares and sums must stay finite.
const MAX_MAGNITUDE: f64 = 1e100;

/// A table with a target for each row, and perhaps a weight.
#[derive(Clone, Copy)]
pub struct Dataset<'a> {
    /// The columns to learn from.
    pub table: &'a Table<'a>,
    /// Numbers for regression, or labels for classification.
    pub target: &'a Column<'a>,
    /// Only their proportions matter. A row of weight zero is left out altogether.
    pub weights: Option<&'a Column<'a>>,
}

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

/// A classifier's labels, in ascending order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Classes(Vec<Label>);

impl std::ops::Deref for Classes {
    type Target = [Label];

    fn deref(&self) -> &[Label] {
        &self.0
    }
}

impl Classes {
    /// The labels among some rows. A missing one is left for [`Weighted::labelled`] to refuse by its row.
    pub(crate) fn of(target: &Column, rows: &Rows, team: &Team) -> Result<Self> {
        let counts = tally(target, rows, team)?.map_err(|problem| Error::Data(format!("the target {problem}")))?;
        let label = |text: String| match target.kind() {
            Kind::Category => Ok(Label::Text(text)),
            Kind::Boolean => Ok(Label::Boolean(text == "true")),
            Kind::Number => text.parse().map(Label::Integer).map_err(|_| {
                Error::Data(format!("the target is continuous: {text} is not a class label; use regression"))
            }),
            Kind::Time => Err(Error::Data("the target holds dates or times, not class labels".into())),
        };
        let mut names: Vec<_> = counts.into_keys().flatten().collect();
        names.sort_unstable();
        Self::sorted(names.into_iter().map(|name| label(name.into_owned())).collect::<Result<_>>()?)
    }

    /// These and any of the others that are new, in order.
    pub(crate) fn union(&self, others: &Self) -> Result<Self> {
        let index = self.index();
        let new = others.iter().filter(|label| index.of_text(&label.to_string()).is_none());
        if let Some((new, old)) =
            new.clone().zip(self.iter()).find(|(new, old)| discriminant(*new) != discriminant(*old))
        {
            let [new, old] = [new, old].map(|label| serde_json::json!(label));
            return Err(Error::Data(format!("the target has the label {new}, but earlier ones were like {old}")));
        }
        Self::sorted(self.iter().chain(new).cloned().collect())
    }

    fn sorted(mut labels: Vec<Label>) -> Result<Self> {
        if labels.len() > MAX_CLASSES {
            return Err(Error::Data(format!(
                "the target has {} classes, and the limit is {MAX_CLASSES}",
                labels.len()
            )));
        }
        labels.sort_unstable();
        Ok(Self(labels))
    }

    pub(crate) fn index(&self) -> LevelIndex {
        let names: Vec<String> = self.iter().map(Label::to_string).collect();
        LevelIndex::new(names.iter().map(|name| Some(name.as_str())))
    }
}

/// The rows of a dataset that have weight.
pub(crate) struct Weighted {
    rows: Rows,
    weights: Option<Vec<f64>>,
}

/// Those rows with their targets: numbers, or the positions of classes.
pub(crate) struct Labelled {
    pub rows: Rows,
    pub targets: Vec<f64>,
    pub weights: Option<Vec<f64>>,
}

/// Reads some rows, and fails at the first value that is not allowed.
fn read_checked(
    reader: &Reader,
    rows: &Rows,
    allowed: std::ops::RangeInclusive<f64>,
    fault: impl Fn(Option<String>) -> String + Sync,
    team: &Team,
) -> Result<Vec<f64>> {
    const PART: usize = 64 * TILE;
    let mut values = vec![0.0; rows.len()];
    team.try_map(values.chunks_mut(PART).enumerate(), |(part, values), _| {
        reader.read(rows, part * PART, values);
        let faulty = values.iter().position(|value| !allowed.contains(value)).map(|at| rows.row(part * PART + at));
        faulty.map_or(Ok(()), |row| Err(Error::row(row, fault(reader.quote(row)))))
    })?;
    Ok(values)
}

impl<'a> Dataset<'a> {
    /// A dataset without weights.
    pub fn new(table: &'a Table<'a>, target: &'a Column<'a>) -> Self {
        Self { table, target, weights: None }
    }

    pub(crate) fn weighted(&self, team: &Team) -> Result<Weighted> {
        self.any_weighted(team)?.ok_or_else(|| Error::Data("every weight is zero".into()))
    }

    /// `None` if every weight is zero.
    pub(crate) fn any_weighted(&self, team: &Team) -> Result<Option<Weighted>> {
        let rows = Rows::all(self.table.rows());
        if rows.len() == 0 {
            return Err(Error::Data("the table has no rows".into()));
        }
        for (name, column) in [("targets", Some(self.target)), ("weights", self.weights)] {
            if let Some(length) = column.map(Column::len).filter(|&length| length != rows.len()) {
                return Err(Error::Data(format!("the table has {} rows, but there are {length} {name}", rows.len())));
            }
        }
        let Some(weights) = self.weights else { return Ok(Some(Weighted { rows, weights: None })) };
        let reader =
            Reader::numbers(weights, Kind::Number).map_err(|problem| Error::Data(format!("the weight {problem}")))?;
        let fault = |weight| match weight {
            Some(weight) => format!("has weight {weight}; weights must be from 0 to 1e100"),
            None => "has no weight".into(),
        };
        let mut weights = read_checked(&reader, &rows, 0.0..=MAX_MAGNITUDE, fault, team)?;
        let rows = rows.select((0..rows.len()).filter(|&row| weights[row] > 0.0));
        weights.retain(|&weight| weight > 0.0);
        Ok((!weights.is_empty()).then_some(Weighted { rows, weights: Some(weights) }))
    }
}

impl Weighted {
    pub fn rows(&self) -> &Rows {
        &self.rows
    }

    /// Reads the targets, as numbers if there are no classes.
    pub fn labelled(self, target: &Column, classes: Option<&Classes>, team: &Team) -> Result<Labelled> {
        let index = classes.map(Classes::index);
        let reader =
            index.as_ref().map_or_else(|| Reader::numbers(target, Kind::Number), |index| Reader::levels(target, index));
        let reader = reader.map_err(|problem| Error::Data(format!("the target {problem}")))?;
        let fault = |target| match (target, classes) {
            (None, _) => "has no target: it is null or NaN".into(),
            (Some(target), None) => format!("has target {target}; targets must be within ±1e100"),
            (Some(target), Some(classes)) => {
                let shown: Vec<_> = classes.iter().take(10).map(|label| serde_json::json!(label).to_string()).collect();
                let more = if classes.len() > shown.len() { ", ..." } else { "" };
                format!("has target {target}, which is not one of the model's classes ({}{more})", shown.join(", "))
            }
        };
        let targets = read_checked(&reader, &self.rows, -MAX_MAGNITUDE..=MAX_MAGNITUDE, fault, team)?;
        Ok(Labelled { rows: self.rows, targets, weights: self.weights })
    }
}

impl Labelled {
    pub fn len(&self) -> usize {
        self.targets.len()
    }

    /// Each row's target and weight.
    pub fn iter(&self) -> impl Iterator<Item = (f64, f64)> {
        let weight = |at: usize| self.weights.as_ref().map_or(1.0, |weights| weights[at]);
        self.targets.iter().enumerate().map(move |(at, &target)| (target, weight(at)))
    }

    /// The rows whose positions pass a test.
    pub fn filter(&self, keep: impl Fn(usize) -> bool) -> Self {
        let positions = || (0..self.len()).filter(|&at| keep(at));
        let pick = |values: &Vec<f64>| positions().map(|at| values[at]).collect();
        Self {
            rows: self.rows.select(positions()),
            targets: pick(&self.targets),
            weights: self.weights.as_ref().map(pick),
        }
    }
}
