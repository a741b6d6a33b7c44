//! What `train` and `inspect` say about a model.

use hedgerow::table::{Field, Kind};
use hedgerow::{Estimate, EstimateKind, Goal, Label, Method, Metric, Model, Training};
use serde_json::{Value, json};

use crate::output::{aligned, counted, printable, scores_json, scores_text};

/// A longer list of columns or classes is cut short for people, but not for programs.
pub const MOST_LISTED: usize = 30;

fn kind(field: &Field) -> Kind {
    if field.categorical { Kind::Category } else { field.kind }
}

pub fn json(model: &Model) -> Value {
    let (training, targets) = (model.training(), &model.training().names.targets);
    let column =
        |(field, importance): (&Field, f64)| json!({"name": field.name, "kind": kind(field), "importance": importance});
    let estimate =
        |Estimate { kind, rows, scores }: &Estimate| json!({"kind": kind, "rows": rows, "scores": scores_json(scores)});
    json!({
        "learner": training.method,
        "library": training.library,
        "task": model.task(),
        "target": if let [target] = &targets[..] { json!(target) } else { json!((!targets.is_empty()).then_some(targets)) },
        "offset": model.takes_offset().then_some(&training.names.offsets),
        "classes": model.classes(),
        "columns": model.schema().fields().iter().zip(model.importances()).map(column).collect::<Value>(),
        "derived_features": model.derived_features().map(|derived| derived.to_string()).collect::<Value>(),
        "blend": training.blend,
        "rounds": model.rounds(),
        "training_rows": training.rows,
        "validation_rows": training.validation_rows,
        "held_out": training.held_out,
        "split_by": training.split_by,
        "validation": scores_json(&training.validation),
        "estimate": training.estimate.as_ref().map(estimate),
        "params": training.params,
    })
}

pub fn text(model: &Model) -> String {
    let outcome = model.training().library.is_none().then(|| outcome(model));
    [format!("{}\n{}", headline(model), origin(model)), columns(model)]
        .into_iter()
        .chain(choices(model))
        .chain(outcome)
        .collect::<Vec<_>>()
        .join("\n\n")
}

/// What the model learned from, and how.
pub fn origin(model: &Model) -> String {
    let (training, columns) = (model.training(), counted(model.schema().fields().len(), "column"));
    let offset = if model.takes_offset() { " and an offset" } else { "" };
    match &training.library {
        Some(library) => {
            printable(&format!("Trained by {library} on {columns}, for {}", counted(model.rounds(), "round")))
        }
        None => {
            format!("Learned from {} and {columns}, with {}{offset}", counted(training.rows, "row"), training.method)
        }
    }
}

/// What the model predicts.
pub fn headline(model: &Model) -> String {
    let targets: Vec<_> =
        model.training().names.targets.iter().take(MOST_LISTED).map(|name| format!("{name:?}")).collect();
    let targets = if targets.is_empty() { String::new() } else { format!(" of {}", targets.join(", ")) };
    let classes = model.classes().map(|classes| {
        let shown: Vec<String> = classes.iter().take(MOST_LISTED).map(Label::to_string).collect();
        format!(
            " into {} classes: {}{}",
            classes.len(),
            shown.join(", "),
            if classes.len() > shown.len() { ", ..." } else { "" }
        )
    });
    let task = match model.goal() {
        Goal::Class | Goal::Labels => "Classification",
        Goal::Order => "Ranking",
        Goal::Quantiles(_) => "Quantile regression",
        Goal::Hazard | Goal::Lifetime => "Survival analysis",
        Goal::Mean { .. } | Goal::Probability => "Regression",
    };
    printable(&format!("{task}{targets}{}", classes.unwrap_or_default()))
}

/// How rows are chosen to be held out.
pub fn split(model: &Model) -> String {
    match &model.training().split_by[..] {
        [] if model.classes().is_some() => "at random, class by class".into(),
        [] => "at random".into(),
        shapers => format!("by {}", shapers.join(" and ")),
    }
}

fn columns(model: &Model) -> String {
    let mut columns: Vec<_> = model.schema().fields().iter().enumerate().zip(model.importances()).collect();
    columns.sort_by(|a, b| b.1.total_cmp(&a.1));
    let rows = columns.iter().take(MOST_LISTED).map(|((position, field), importance)| {
        [model.schema().label(*position), kind(field).to_string(), format!("{:5.1}%", 100.0 * importance)]
    });
    let table = aligned([["column", "kind", "importance"].map(String::from)].into_iter().chain(rows));
    match columns.len().saturating_sub(MOST_LISTED) {
        0 => table,
        more => format!("{table}\n and {more} more, which --json lists"),
    }
}

/// The choices that a preset may have made by validation.
fn choices(model: &Model) -> Option<String> {
    let Training { params, blend, .. } = model.training();
    params.get("preset").filter(|&preset| preset != "plain")?;
    let trees = format!(
        "trees of up to {} leaves at rate {}",
        params.get("max_leaf_nodes")?.as_u64()?,
        params.get("learning_rate")?
    );
    let grown = match &blend[..] {
        [first, _, ..] => format!("Blended {} recipes ({:.0}% is {trees})", blend.len(), 100.0 * first.weight),
        _ => format!("Grew {trees}"),
    };
    let derived: Vec<_> = model.derived_features().map(|derived| printable(&format!("  {derived}"))).collect();
    let more =
        derived.len().checked_sub(MOST_LISTED + 1).map(|more| format!(" and {} more, which --json lists", more + 1));
    let heading = match derived.len() {
        0 => format!("{grown}, on the columns alone."),
        count => format!("{grown}, on the columns and {}:", counted(count, "derived feature")),
    };
    Some(Vec::from_iter([heading].into_iter().chain(derived.into_iter().take(MOST_LISTED)).chain(more)).join("\n"))
}

/// The best evidence that there is of how the model does on rows that it has not seen.
pub fn scores(model: &Model) -> &[(Metric, f64)] {
    let training = model.training();
    training
        .estimate
        .as_ref()
        .filter(|_| training.validation_rows == 0)
        .map_or(&training.validation, |estimate| &estimate.scores)
}

fn outcome(model: &Model) -> String {
    let (training, kept) = (model.training(), counted(model.rounds(), "round"));
    let tried = training.history.training_loss.len().max(training.history.validation_loss.len());
    let work = match training.method {
        Method::Linear if tried == 0 && training.params.get("solver").is_some_and(|solver| solver == "sgd") => {
            "Streamed the rows".into()
        }
        Method::Linear => format!("Took {}", counted(tried, "step")),
        Method::Forest | Method::Bagging => format!("Fitted {}", counted(model.rounds(), "member")),
        _ if tried > model.rounds() => format!("Kept the best {kept} of {tried}"),
        _ => format!("Ran {kept}"),
    };
    let rows = counted(training.validation_rows, "row");
    let folds = training.averaged_folds();
    let judged_on = match (training.validation_rows, &training.estimate) {
        (0, None) => {
            return format!(
                "{work}. No rows were held out; for a score, train with --valid or run `hedgerow evaluate`."
            );
        }
        (0, Some(Estimate { kind, rows, .. })) => match kind {
            EstimateKind::OutOfBag => format!("{} out of bag", counted(*rows, "row")),
            EstimateKind::Trial => format!("{} held out of a trial model", counted(*rows, "row")),
            EstimateKind::Progressive => {
                format!("{} near the end, before they were learned from", counted(*rows, "row"))
            }
        },
        _ if folds > 1 => format!("{rows}, each held out {} from one of {folds} averaged models", split(model)),
        _ if !training.held_out => format!("{rows} of validation data"),
        _ if training.split_by.iter().any(|by| by == "time") => {
            format!("{rows} held out {}, before all were learned from", split(model))
        }
        _ => format!("{rows} held out {}", split(model)),
    };
    format!("{work}. Scores on {judged_on}:\n{}", scores_text(scores(model)))
}
