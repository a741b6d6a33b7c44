//! What a preset chooses by validation: the size of the trees, the derived features, and the recipes to blend.

use std::cmp::Reverse;
use std::time::Instant;

use super::audition::{self, Audition, Hearing, tune};
use super::course::Course;
use super::holdout;
use super::ideas::{Idea, Prospects};
use super::job::Binned;
use super::preset::FEWEST_ROWS_TO_HOLD_OUT;
use crate::kernel::random::Key;
use crate::model::Labelled;
use crate::params::{Base, Settings};
use crate::threads::Team;
use crate::{Error, Goal, MaxFeatures, Method, Params, Preset, Result};

/// Arithmetic is tried on so many columns, and so many of its formulas are kept.
const ARITHMETIC_COLUMNS: usize = 10;
const ARITHMETIC_KEPT: usize = 12;

/// A statistic can have an entry for every row, and a larger table's would swell the model.
const MOST_ROWS_FOR_STATISTICS: usize = 200_000;

/// All that decides one run, besides the rows.
#[derive(Clone)]
pub struct Recipe {
    pub settings: Settings,
    pub ideas: Vec<Idea>,
    /// Draws its rows and columns.
    pub key: Key,
}

impl Recipe {
    fn with(&self, ideas: &[Idea]) -> Self {
        Self { ideas: [&self.ideas, ideas].concat(), ..self.clone() }
    }

    fn with_leaves(&self, max_leaf_nodes: usize) -> Self {
        Self { settings: Settings { max_leaf_nodes, ..self.settings.clone() }, ..self.clone() }
    }
}

/// The recipes to follow, with the most promising first.
pub fn choose(course: &Course, all: &Labelled, started: Instant, team: &Team) -> Result<Vec<Recipe>> {
    let (params, usual) = (
        &course.wishes.params,
        Recipe { settings: course.settings.clone(), ideas: Vec::new(), key: course.key().child(1) },
    );
    if course.wishes.method != Method::Boosting || course.base != Base::Trees {
        return Ok(vec![usual]);
    }
    let Choice { recipe, passed_over } = match try_out(course, &usual, all, started, team) {
        Err(Error::Cancelled) => return Err(Error::Cancelled),
        // Half of the rows may not be fit to learn from. If the fault is in all of them, the full run will say so.
        choice => choice.unwrap_or(Choice { recipe: usual, passed_over: Vec::new() }),
    };
    let mut recipes =
        if params.preset == Preset::Best { variations(recipe, passed_over, course) } else { vec![recipe] };
    for (at, Recipe { settings, ideas, .. }) in recipes.iter_mut().enumerate() {
        settings.derived_features = params.derived_features.unwrap_or(!ideas.is_empty());
        settings
            .checkpoint
            .iter_mut()
            .filter(|_| at > 0)
            .for_each(|path| path.as_mut_os_string().push(format!(".{at}")));
    }
    Ok(recipes)
}

struct Choice {
    recipe: Recipe,
    /// Kinds of derived features that did not clearly help.
    passed_over: Vec<Vec<Idea>>,
}

/// Whether the user has left the trees' size open, and the rounds that smaller trees would need more of.
fn is_size_open(Course { wishes, settings, .. }: &Course) -> bool {
    let Params { preset, max_leaf_nodes, max_depth, estimator, .. } = wishes.params;
    preset != Preset::Plain && settings.early_stopping && max_leaf_nodes.or(max_depth).is_none() && estimator.is_none()
}

fn try_out(course: &Course, usual: &Recipe, all: &Labelled, started: Instant, team: &Team) -> Result<Choice> {
    let (Course { wishes, settings, loss, .. }, mut choice) =
        (course, Choice { recipe: usual.clone(), passed_over: Vec::new() });
    let is_paced =
        wishes.params.n_estimators.is_some() || wishes.params.learning_rate.is_some() || wishes.schedule.is_some();
    let sizes = is_size_open(course) && !is_paced && wishes.loss.is_none() && loss.goal != Goal::Order;
    if !sizes && !settings.derived_features {
        return Ok(choice);
    }
    let sample = audition::sample(course, all);
    if sample.len() < FEWEST_ROWS_TO_HOLD_OUT || !holdout::fills_folds(&sample, &loss.goal, 4) {
        return Ok(choice);
    }
    let binned = Binned::new(course, &sample.rows, settings.max_bins.min(63), team)?;
    let audition = Audition::new(course, &sample, &binned, started, team)?;

    let mut small = usual.with_leaves(settings.max_leaf_nodes / 4 + 1);
    small.settings.learning_rate = tune("SMALLRATE", 0.1);
    // A sample would favour trees that are too small for the whole.
    let candidates = if sizes && sample.len() == all.len() { vec![usual, &small] } else { vec![usual] };
    let heard = audition.hear(candidates.len(), |at, _| candidates[at].clone())?;
    let winner = usize::from(heard.last().is_some_and(|small| small.beats(&heard[0])));
    choice.recipe = candidates[winner].clone();
    if settings.derived_features {
        let prospects = Prospects::new(course, &binned.plan, heard.iter().flat_map(|heard| &heard.models));
        derive(&mut choice, &audition, &prospects, &heard[winner], all)?;
        choice.recipe.ideas.extend(clocks(&audition, &prospects, candidates[winner], (&sample, &loss.goal))?);
    }
    Ok(choice)
}

/// Adds each kind of derived feature that beats the recipe without it.
fn derive(
    choice: &mut Choice,
    audition: &Audition,
    prospects: &Prospects,
    plain: &Hearing,
    all: &Labelled,
) -> Result<()> {
    let (base, formulas) =
        (choice.recipe.clone(), prospects.arithmetic(tune("COLS", ARITHMETIC_COLUMNS as f64) as usize, &all.rows));
    let gains = if formulas.is_empty() { Vec::new() } else { audition.scout(&base, &formulas)? };
    let leading = |gains: &[Vec<f64>]| {
        let total = |at: usize| gains.iter().map(|gains| gains[at]).sum::<f64>();
        let mut order: Vec<usize> = (0..formulas.len()).filter(|&at| total(at) > 0.0).collect();
        order.sort_by_key(|&at| Reverse(total(at).to_bits()));
        Vec::from_iter(
            order.into_iter().take(tune("KEPT", ARITHMETIC_KEPT as f64) as usize).map(|at| formulas[at].clone()),
        )
    };
    let statistics = |with_pairs| match all.len() {
        ..=MOST_ROWS_FOR_STATISTICS => prospects.statistics(with_pairs, all),
        _ => Vec::new(),
    };
    // Only the best of a kind's variants is taken.
    let kinds = [vec![leading(&gains)], vec![prospects.calendar()], vec![statistics(false), statistics(true)]];
    let variants =
        kinds.iter().enumerate().flat_map(|(kind, variants)| variants.iter().map(move |ideas| (kind, ideas)));
    let variants: Vec<_> = variants.filter(|(_, ideas)| !ideas.is_empty()).collect();
    let heard = audition.hear(variants.len(), |at, split| match variants[at] {
        // The rows that judge formulas must have had no part in picking them.
        (0, _) => base.with(&leading(&gains[split..=split])),
        (_, ideas) => base.with(ideas),
    })?;
    for kind in 0..kinds.len() {
        let own = variants.iter().zip(&heard).filter(|((own, _), _)| *own == kind);
        let best = own.min_by(|a, b| a.1.loss().total_cmp(&b.1.loss()));
        if tune("TELL", 0.0) > 0.0 {
            best.inspect(|b| eprintln!("kind {kind} z {:.1}", b.1.lead_over(plain)));
        }
        match best {
            Some((&(_, ideas), heard)) if heard.beats(plain) => choice.recipe.ideas.extend_from_slice(ideas),
            Some((&(_, ideas), _)) => choice.passed_over.push(ideas.clone()),
            None => {}
        }
    }
    Ok(())
}

/// Trees take a time beyond their rows for the latest that they know. If the last fifth of the rows shows that an
/// unknown time serves better, this gives the columns to treat so. Rows without times are taken in the table's order.
fn clocks(
    audition: &Audition,
    prospects: &Prospects,
    base: &Recipe,
    (rows, goal): (&Labelled, &Goal),
) -> Result<Vec<Idea>> {
    let times = rows.times.clone().unwrap_or_else(|| (0..rows.len()).map(|at| at as f64).collect());
    let mut order: Vec<usize> = (0..rows.len()).collect();
    order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    let clocks = prospects.clocks(&Vec::from_iter(order.into_iter().map(|at| rows.rows.row(at))));
    let timed = || Labelled { times: Some(times), ..rows.clone() };
    let split = if clocks.is_empty() { None } else { holdout::hold_out(&timed(), goal, 0.2, base.key)? };
    let Some(split) = split else { return Ok(Vec::new()) };
    let heard = audition.on(split).hear(2, |at, _| base.with(if at == 0 { &[] } else { &clocks }))?;
    if tune("TELL", 0.0) > 0.0 {
        eprintln!("clocks {clocks:?} z {:.1} {:.3}", heard[1].lead_over(&heard[0]), heard[1].loss() / heard[0].loss());
    }
    Ok(if heard[1].beats(&heard[0]) { clocks } else { Vec::new() })
}

/// A recipe, and others that err in other ways. What the user has set stays as it is.
fn variations(first: Recipe, passed_over: Vec<Vec<Idea>>, course: &Course) -> Vec<Recipe> {
    let (params, usual) = (&course.wishes.params, &course.settings);
    let base = Recipe { settings: usual.clone(), ..first.clone() };
    let rich = base.with(&passed_over.concat());
    let plain = Recipe {
        ideas: base.ideas.iter().filter(|idea| matches!(idea, Idea::Clock(_))).cloned().collect(),
        ..base.clone()
    };
    let other = if passed_over.is_empty() { &plain } else { &rich };
    let resized =
        |recipe: &Recipe, leaves| if is_size_open(course) { recipe.with_leaves(leaves) } else { recipe.clone() };
    let blurred = |recipe: &Recipe| {
        let max_features = params.max_features.unwrap_or(MaxFeatures::Share(0.25));
        let max_bins = if params.is_set("max_bins") { usual.max_bins } else { 31 };
        Recipe { settings: Settings { max_features, max_bins, ..recipe.settings.clone() }, ..recipe.clone() }
    };
    let (small, large) = (usual.max_leaf_nodes / 5 + 1, usual.max_leaf_nodes * 3);
    let mut recipes = vec![
        first,
        other.clone(),
        blurred(&resized(&base, large)),
        resized(other, small),
        blurred(other),
        resized(&base, small),
    ];
    recipes.iter_mut().enumerate().skip(1).for_each(|(at, recipe)| recipe.key = course.key().child(7).child(at));
    recipes
}
