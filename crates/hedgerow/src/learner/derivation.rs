//! Turns ideas into derived features, on one run's training rows.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::course::Course;
use super::heritage::Acquaintance;
use super::ideas::Idea;
use super::statistic::{Blocks, Coded, Evidence, StandIns, Statistic};
use crate::features::{Feature, Formula, cut_derived};
use crate::kernel::random::Key;
use crate::model::Labelled;
use crate::table::Rows;
use crate::threads::Team;
use crate::{Model, Result};

/// Finer bins would cost time, and only help trees to remember rows.
const MOST_BINS: usize = 63;

#[derive(Default)]
pub struct Derivation {
    features: Vec<Feature>,
    /// The columns that trees no longer split on directly.
    replaced: Vec<usize>,
    /// Those among the features, and an earlier model's as these rows would give them.
    statistics: Option<(Vec<Statistic>, Evidence)>,
    /// Whether any earlier model held the same rows out.
    is_same_split: bool,
    /// For a model that learns from all the training rows.
    pub for_all_rows: StandIns,
}

impl Derivation {
    pub fn fit(
        ideas: &[Idea],
        course: &Course,
        training: &Labelled,
        earlier: Option<&Model>,
        max_bins: usize,
        team: &Team,
    ) -> Result<Self> {
        let (statistics, is_same_split) =
            (statistics(ideas, course, training, earlier, team)?, course.acquaintance == Acquaintance::None);
        let mut derivation = Self { statistics, is_same_split, ..Self::default() };
        derivation.for_all_rows = derivation.stand_ins(training, &training.rows, course.key().child(3), team)?;
        let mut statistics = derivation.statistics.iter().flat_map(|(statistics, _)| statistics);
        for idea in ideas {
            derivation.replaced.extend(idea.replaces());
            derivation.features.extend(match *idea {
                Idea::Formula(column, ref formula) => Some(Feature::derived(column, formula.clone())),
                Idea::Clock(column) => {
                    Some(Feature::derived(column, Formula::Until(latest(course, column, &training.rows)?)))
                }
                Idea::Statistic(..) => statistics.next().map(|statistic| statistic.feature.clone()),
            });
        }
        derivation.features.sort_by_key(|feature| feature.column);
        let mut as_learned = derivation.for_all_rows.in_plan(&derivation.features).into_owned();
        cut_derived(&mut as_learned, (course.table, &course.schema), &training.rows, max_bins.min(MOST_BINS), team)?;
        derivation.features.iter_mut().zip(as_learned).for_each(|(feature, cut)| feature.binning = cut.binning);
        Ok(derivation)
    }

    pub fn is_empty(&self) -> bool {
        self.features.is_empty()
    }

    /// A plan of plain features, with these among them.
    pub fn extend<'a>(&self, mut plan: Cow<'a, [Feature]>) -> Cow<'a, [Feature]> {
        if !self.is_empty() {
            let plan = plan.to_mut();
            plan.retain(|feature| !self.replaced.contains(&feature.column));
            plan.extend_from_slice(&self.features);
            plan.sort_by_key(|feature| feature.column);
        }
        plan
    }

    /// For a model that learns from some of the training rows, and is validated on the rest.
    pub fn stand_ins(&self, training: &Labelled, learned: &Rows, key: Key, team: &Team) -> Result<StandIns> {
        let Some((statistics, evidence)) = &self.statistics else { return Ok(StandIns::default()) };
        StandIns::new(
            statistics,
            (&training.rows, &Blocks::deal(training, learned, key)),
            evidence,
            self.is_same_split,
            team,
        )
    }
}

/// The ideas' statistics in order, and then an earlier model's other ones.
fn statistics(
    ideas: &[Idea],
    course: &Course,
    training: &Labelled,
    earlier: Option<&Model>,
    team: &Team,
) -> Result<Option<(Vec<Statistic>, Evidence)>> {
    let of_idea = |idea: &Idea| if let &Idea::Statistic(column, other) = idea { Some((column, other)) } else { None };
    let mut wanted: Vec<_> = ideas.iter().filter_map(of_idea).collect();
    let theirs = earlier.into_iter().flat_map(Model::derived_features).filter(|own| own.formula.levels().is_some());
    let theirs =
        BTreeSet::from_iter(theirs.map(|own| (own.column, own.formula.other())).filter(|key| !wanted.contains(key)));
    wanted.extend(theirs);
    if wanted.is_empty() {
        return Ok(None);
    }
    let columns = BTreeSet::from_iter(wanted.iter().flat_map(|&(column, other)| [Some(column), other]).flatten());
    let code = |column, _| Ok((column, Coded::new(course.table, column, &training.rows, &team.alone())?));
    let (coded, evidence) = (BTreeMap::from_iter(team.try_map(columns, code)?), Evidence::new(training));
    let operand = |column: usize| (column, &coded[&column]);
    let statistics =
        team.map(wanted, |(column, other)| Statistic::new(operand(column), other.map(operand), &evidence))?;
    Ok(Some((statistics, evidence)))
}

/// The largest value of a column of numbers.
fn latest(course: &Course, column: usize, rows: &Rows) -> Result<f64> {
    let mut values = vec![0.0; rows.len()];
    course.table.columns()[column].read(rows, 0, &mut values);
    rows.peers().combine(values.into_iter().fold(f64::MIN, f64::max).min(f64::MAX), f64::max)
}
