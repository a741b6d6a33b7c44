//! What a fit takes over from an earlier model besides its scores: its problem, and its knowledge of the rows.

use super::fit::Wishes;
use super::holdout;
use crate::model::{Fingerprint, Labelled, Model, Training};
use crate::params::{Base, Settings, TUNINGS};
use crate::table::{Schema, Table};
use crate::threads::Team;
use crate::tree::Constraints;
use crate::{ColumnId, Error, Goal, Interactions, Method, Monotonic, Params, Result};

/// The parameters, with what defined an earlier model's problem filled in where they are silent.
pub fn inherit(
    Wishes { params, loss: custom, .. }: &Wishes,
    base: Base,
    earlier: &Model,
    table: &Table,
) -> Result<Params> {
    let Training { params: recorded, method: their_method, .. } = earlier.training();
    let is_their_loss = |name: String| recorded.get("loss").is_some_and(|theirs| *theirs == name);
    let keeps_loss = custom.is_none() && params.asked_loss().is_none_or(|asked| is_their_loss(asked.to_string()));
    if keeps_loss && is_their_loss("custom".into()) {
        return Err(Error::parameter("loss", "must be given, since the earlier model was trained on a user's own"));
    }
    let is_of_loss = |name: &str| {
        name == "loss" || TUNINGS.iter().any(|&(tuning, loss)| tuning == name && is_their_loss(loss.to_string()))
    };
    let keeps_loss = keeps_loss && matches!(their_method, Method::Boosting | Method::Linear);
    let mut of_columns = of_columns(earlier, table)?;
    of_columns.categorical_features.take_if(|_| base == Base::Custom);
    Ok(params.or(&of_columns).or(&earlier.training().recorded(|name| keeps_loss && is_of_loss(name))?))
}

/// A model's parameters that point at columns. If a table has those elsewhere, they point by name.
pub fn of_columns(model: &Model, table: &Table) -> Result<Params> {
    let mut params = model
        .training()
        .recorded(|name| ["categorical_features", "monotonic_cst", "interaction_cst"].contains(&name))?;
    let (schema, fields) = (model.schema(), model.schema().fields());
    if schema.locate(table)?.into_iter().eq(0..table.columns().len()) {
        return Ok(params);
    }
    let name_of = |column: usize| fields[column].name.clone().unwrap_or_default();
    let groups =
        if let Some(Interactions::Groups(groups)) = &mut params.interaction_cst { &mut groups[..] } else { &mut [] };
    for id in groups.iter_mut().chain(&mut params.categorical_features).flatten() {
        *id = ColumnId::Name(name_of(schema.position(id, "init")?));
    }
    if params.monotonic_cst.is_some() {
        let constraints = Constraints::new(params.monotonic_cst.as_ref(), None, schema)?;
        let signs = (0..fields.len()).map(|column| (name_of(column), constraints.direction(column) as i8));
        params.monotonic_cst = Some(Monotonic::ByColumn(signs.filter(|&(_, sign)| sign != 0).collect()));
    }
    Ok(params)
}

/// Whether a model is an average of folds of these very rows, so that each can go on from its own trees.
pub fn has_folded(earlier: &Model, all: &Labelled, team: &Team) -> Result<bool> {
    let Some(theirs) = earlier.training().fingerprint.filter(|_| earlier.training().has_own_folds()) else {
        return Ok(false);
    };
    Ok(theirs.rows == all.total() && theirs.hash == Fingerprint::of(all, theirs.rows, team)?.hash)
}

/// What an earlier model knows of the rows that would be held out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Acquaintance {
    /// Nothing: there is no such model, or it held the very same rows out.
    None,
    /// It has learned from them. The rows are those that it was given, or start with those.
    Learned,
    Unknown,
}

impl Acquaintance {
    pub fn of(
        earlier: &Model,
        all: &Labelled,
        (settings, schema): (&Settings, &Schema),
        goal: &Goal,
        team: &Team,
    ) -> Result<Self> {
        let Training { fingerprint, held_out, split_by, params, .. } = earlier.training();
        let Some(theirs) = fingerprint.filter(|theirs| theirs.rows <= all.total()) else { return Ok(Self::Unknown) };
        if Fingerprint::of(all, theirs.rows, team)?.hash != theirs.hash {
            return Ok(Self::Unknown);
        }
        let ours = settings.record(Method::Boosting, Base::Trees);
        let is_same_split = *held_out
            && theirs.rows == all.total()
            && theirs.with_units(all, team)? == theirs
            && all.times.is_none()
            && *split_by == holdout::shapers(all, goal)
            && earlier.training().averaged_folds() == settings.averaged_folds
            && (settings.averaged_folds == 1 || (earlier.schema() == schema && earlier.training().has_own_folds()))
            && ["random_state", "validation_fraction"].iter().all(|&name| params.get(name) == ours.get(name));
        Ok(match (is_same_split, &earlier.parts.calibration) {
            (true, None) if settings.averaged_folds == 1 => Self::Unknown,
            (true, _) => Self::None,
            (false, _) => Self::Learned,
        })
    }
}
