//! The recipes that a preset follows: the one that does best in audition and, for a blend, some variations on it.

use std::time::Instant;

use super::course::Course;
use super::ideas::Idea;
use super::selection::{self, Selection};
use crate::kernel::random::Key;
use crate::model::Labelled;
use crate::params::{Base, Settings};
use crate::threads::Team;
use crate::{Error, Goal, LossName, MaxFeatures, Method, Params, Preset, Result, Step};

/// All that decides one run, besides the rows.
#[derive(Clone)]
pub struct Recipe {
    pub settings: Settings,
    pub ideas: Vec<Idea>,
    /// Draws its rows and columns.
    pub key: Key,
}

impl Recipe {
    pub fn with(&self, ideas: &[Idea]) -> Self {
        Self { ideas: [&self.ideas, ideas].concat(), ..self.clone() }
    }

    pub fn changed(&self, change: impl FnOnce(&mut Settings)) -> Self {
        let mut recipe = self.clone();
        change(&mut recipe.settings);
        recipe
    }
}

/// What a preset may vary, because the user has left it open. None of it depends on `n_estimators`, which may change
/// before a run goes on.
#[derive(Clone, Copy)]
pub struct Latitude {
    pub leaves: bool,
    pub rate: bool,
    /// Whether a ranker may predict the relevances instead.
    pub pointwise: bool,
}

impl Latitude {
    pub fn of(Course { wishes, settings, loss, table, .. }: &Course) -> Self {
        let Params { preset, max_leaf_nodes, max_depth, estimator, learning_rate, .. } = wishes.params;
        let is_judged = preset != Preset::Plain && settings.early_stopping;
        let starts_afresh = wishes.init.or(wishes.warm_start).is_none() && table.offsets().is_empty();
        let is_loss_open = wishes.params.asked_loss().is_none() && wishes.loss.is_none() && starts_afresh;
        Self {
            leaves: is_judged && max_leaf_nodes.or(max_depth).is_none() && estimator.is_none(),
            rate: is_judged && learning_rate.is_none() && wishes.schedule.is_none(),
            pointwise: is_judged && is_loss_open && loss.goal == Goal::Order && settings.step == Step::Newton,
        }
    }
}

/// The recipes to follow, with the most promising first.
pub fn choose(course: &Course, all: &Labelled, started: Instant, team: &Team) -> Result<Vec<Recipe>> {
    let usual = Recipe { settings: course.settings.clone(), ideas: Vec::new(), key: course.key().child(1) };
    if course.wishes.method != Method::Boosting || course.base != Base::Trees {
        return Ok(vec![usual]);
    }
    let selection = match selection::select(course, &usual, all, started, team) {
        // Half of the rows may not be fit to learn from. If the fault is in all of them, the full run will say so.
        Err(Error::Data(_) | Error::Validation(_) | Error::Parameter { .. }) => Selection::of(&usual),
        selection => selection?,
    };
    let params = &course.wishes.params;
    let mut recipes =
        if params.preset == Preset::Best { variations(selection, course) } else { vec![selection.recipe] };
    for (at, Recipe { settings, ideas, key }) in recipes.iter_mut().enumerate() {
        settings.derived_features = params.derived_features.unwrap_or(!ideas.is_empty());
        if at > 0 {
            *key = course.key().child(7).child(at);
            settings.checkpoint.iter_mut().for_each(|path| path.as_mut_os_string().push(format!(".{at}")));
        }
    }
    Ok(recipes)
}

/// The selected recipe, and others that err in other ways.
fn variations(Selection { recipe: first, passed_over }: Selection, course: &Course) -> Vec<Recipe> {
    let (params, usual, latitude) = (&course.wishes.params, &course.settings, Latitude::of(course));
    let chosen = first.changed(|own| (own.loss, own.max_leaf_nodes) = (usual.loss, usual.max_leaf_nodes));
    // The opposite choice of features. Clocks are about the future, which held rows cannot judge, so they stay.
    let mut other = chosen.with(&passed_over);
    other.ideas.retain(|idea| matches!(idea, Idea::Clock(_)) || !passed_over.is_empty());
    if latitude.pointwise {
        other.settings.loss = LossName::SquaredError;
    }
    let sized = |recipe: &Recipe, leaves: usize| {
        recipe.changed(|settings| settings.max_leaf_nodes = if latitude.leaves { leaves } else { usual.max_leaf_nodes })
    };
    let blurred = |recipe: &Recipe| {
        recipe.changed(|settings| {
            settings.max_features = params.max_features.unwrap_or(MaxFeatures::Share(0.25));
            settings.max_bins = if params.is_set("max_bins") { usual.max_bins } else { 31 };
        })
    };
    let (small, large) = (usual.max_leaf_nodes / 5 + 1, usual.max_leaf_nodes * 3);
    vec![
        first,
        other.clone(),
        blurred(&sized(&chosen, large)),
        sized(&other, small),
        blurred(&other),
        sized(&chosen, small),
    ]
}
