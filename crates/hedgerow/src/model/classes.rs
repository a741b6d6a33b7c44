//! A classifier's labels.

use std::fmt;
use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use crate::table::{Column, Kind, Label, LevelIndex, Reader, Rows, tally};
use crate::threads::Team;
use crate::{Error, Result};

/// The most classes of a classifier.
pub const MAX_CLASSES: usize = 4096;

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
    /// The classes 0, 1 and so on.
    pub(crate) fn numbered(count: usize) -> Self {
        Self((0..count as i64).map(Label::Integer).collect())
    }

    /// The classes 0 and 1, between which a target may be a probability.
    pub(crate) fn binary() -> Self {
        Self::numbered(2)
    }

    /// The labels among some rows. A missing one is left to be refused by its row, when the targets are read.
    pub(crate) fn of(target: &Column, rows: &Rows, may_be_soft: bool, team: &Team) -> Result<Self> {
        if let Some(reader) =
            Reader::numbers(target, Kind::Number).ok().filter(|_| may_be_soft && target.kind() == Kind::Number)
        {
            let mut values = vec![0.0; rows.len()];
            reader.read(rows, 0, &mut values);
            if rows.peers().any(values.iter().any(|&value| 0.0 < value && value < 1.0))? {
                return Ok(Self::binary());
            }
        }
        let counts = tally(target, rows, team)?.map_err(|problem| Error::Data(format!("the target {problem}")))?;
        let label = |text: String| {
            match target.kind() {
            Kind::Category => Ok(Label::Text(text)),
            Kind::Boolean => Ok(Label::Boolean(text == "true")),
            Kind::Number => text.parse().map(Label::Integer).map_err(|_| {
                Error::Data(format!("the target is continuous: {text} is not a class label; use regression or, if it is a probability, loss \"log_loss\""))
            }),
            Kind::Time => Err(Error::Data("the target holds dates or times, not class labels".into())),
        }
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

impl fmt::Display for Classes {
    /// The first few, for a message.
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let shown: Vec<_> = self.iter().take(10).map(|label| serde_json::json!(label).to_string()).collect();
        write!(formatter, "{}{}", shown.join(", "), if self.len() > shown.len() { ", ..." } else { "" })
    }
}
