//! The columns that a model was trained on, and how a new table's are matched to them.

use std::borrow::Cow;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Convention, Kind, Table};
use crate::{Error, Result};

/// Points at a column of a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum ColumnId {
    /// By position, counting from 0.
    Position(usize),
    /// By name.
    Name(String),
}

/// One of the columns that a model was trained on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// Its name, if the training table had names.
    pub name: Option<String>,
    /// What its values meant.
    pub kind: Kind,
    /// Whether its values are levels with no order: text, or numbers listed in `categorical_features`.
    pub categorical: bool,
    #[serde(default, skip_serializing_if = "Convention::is_ours")]
    pub(crate) convention: Convention,
}

/// The columns that a model was trained on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Schema {
    fields: Vec<Field>,
}

impl Schema {
    pub(crate) fn new(fields: Vec<Field>) -> Self {
        Self { fields }
    }

    pub(crate) fn of(table: &Table, categorical: &[ColumnId]) -> Result<Self> {
        let field = |(position, column): (usize, &super::Column)| Field {
            name: table.names().map(|names| names[position].clone()),
            kind: column.kind(),
            categorical: column.kind() == Kind::Category,
            convention: Convention::default(),
        };
        let mut schema = Self { fields: table.columns().iter().enumerate().map(field).collect() };
        for id in categorical {
            let position = schema.position(id, "categorical_features")?;
            schema.fields[position].categorical = true;
        }
        Ok(schema)
    }

    /// Where the column is that a parameter points at.
    pub(crate) fn position(&self, id: &ColumnId, parameter: &'static str) -> Result<usize> {
        let found = match id {
            ColumnId::Position(position) => Some(*position).filter(|&position| position < self.fields.len()),
            ColumnId::Name(name) => self.fields.iter().position(|field| field.name.as_ref() == Some(name)),
        };
        let absent = || format!("lists column {}, which the table does not have", serde_json::json!(id));
        found.ok_or_else(|| Error::parameter(parameter, absent()))
    }

    /// A column's name or, if it has none, its position.
    pub fn label(&self, position: usize) -> String {
        self.fields[position].name.clone().unwrap_or_else(|| position.to_string())
    }

    /// What a message calls a column.
    pub(crate) fn title(&self, position: usize) -> String {
        self.fields[position].name.as_ref().map_or_else(|| position.to_string(), |name| format!("{name:?}"))
    }

    /// An error about one of the columns.
    pub(crate) fn fault(&self, position: usize, problem: String) -> Error {
        Error::Column { column: self.title(position), problem }
    }

    /// The columns, in the order of the training table.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// Where each field is in a table: by name if both have names, or else by position.
    pub(crate) fn locate(&self, table: &Table) -> Result<Vec<usize>> {
        self.locate_among(table.names().map(|names| names.iter().map(String::as_str)), table.columns().len())
    }

    /// Where each field is in another schema, likewise.
    pub(crate) fn locate_in(&self, other: &Self) -> Result<Vec<usize>> {
        self.locate_among(other.names().map(Vec::into_iter), other.fields.len())
    }

    /// The columns' names, if they have any.
    pub fn names(&self) -> Option<Vec<&str>> {
        self.fields.iter().map(|field| field.name.as_deref()).collect()
    }

    fn locate_among<'n>(
        &self,
        names: Option<impl Iterator<Item = &'n str> + Clone>,
        given: usize,
    ) -> Result<Vec<usize>> {
        if let Some((ours, theirs)) = self.names().zip(names) {
            // LightGBM saves names with underscores for spaces. An exact match comes later, so it wins.
            let spaced = theirs.clone().zip(0..).filter(|(name, _)| name.contains(' '));
            let respelled = spaced.map(|(name, at)| (name.replace(' ', "_").into(), at));
            let positions: HashMap<Cow<str>, usize> = respelled.chain(theirs.map(Cow::from).zip(0..)).collect();
            let absent =
                |name| Error::Column { column: format!("{name:?}"), problem: "is missing; the model needs it".into() };
            return ours.into_iter().map(|name| positions.get(name).copied().ok_or_else(|| absent(name))).collect();
        }
        let expected = self.fields.len();
        if expected != given {
            return Err(Error::Data(format!("the table has {given} columns, but the model was trained on {expected}")));
        }
        Ok((0..given).collect())
    }
}
