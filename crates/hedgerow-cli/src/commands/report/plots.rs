//! What the report's charts show.

use hedgerow::table::Kind;
use hedgerow::{Cells, Comparison, Dependence, Goal, Model};

use super::chart::{COLOURS, Chart, Mark, Scale, Series};

/// The most points of a line or a cloud.
const MOST_POINTS: usize = 1500;

/// Predictions are averaged in about this many groups, each of at least so many.
const GROUPS: usize = 15;
const FEWEST_A_GROUP: usize = 25;

fn chart(caption: &str, titles: [&str; 2], series: Vec<Series>) -> Chart {
    Chart { caption: caption.into(), axes: titles.map(|title| (title.into(), Scale::Numbers)), series }
}

fn unnamed(mark: Mark, points: Vec<[f64; 2]>) -> Series {
    Series { name: String::new(), mark, points }
}

fn thinned(points: impl ExactSizeIterator<Item = [f64; 2]>) -> Vec<[f64; 2]> {
    let step = points.len().div_ceil(MOST_POINTS).max(1);
    points.step_by(step).collect()
}

/// The first rounds' fall hides how the curves end, so a long run has a second chart without them.
pub fn learning(model: &Model) -> Vec<Chart> {
    let history = &model.training().history;
    let curves = [("training", &history.training_loss), ("validation", &history.validation_loss)];
    let rounds = history.training_loss.len().max(history.validation_loss.len());
    let from = |caption, first: usize| {
        let series = curves.iter().filter(|(_, losses)| !losses.is_empty()).map(|&(name, losses)| {
            let points =
                thinned(losses.iter().enumerate().skip(first).map(|(round, &loss)| [round as f64 + 1.0, loss]));
            Series { name: name.into(), mark: Mark::Line, points }
        });
        chart(caption, ["round", "loss"], series.collect())
    };
    let (all, later) =
        ((rounds > 0).then(|| from("Learning curve", 0)), (rounds > 50).then(|| from("Later rounds", rounds / 4)));
    all.into_iter().chain(later).collect()
}

/// Calibration, and for numbers residuals too.
pub fn fit(model: &Model, mut comparisons: Vec<Comparison>) -> Vec<Chart> {
    comparisons.sort_by(|a, b| a.predicted.total_cmp(&b.predicted));
    let [Some(low), Some(high)] = [comparisons.first(), comparisons.last()].map(|end| end.map(|end| end.predicted))
    else {
        return Vec::new();
    };
    let means = group_means(&comparisons);
    let calibration = |titles| {
        // Where a classifier is nearly always sure, a close view would make much of nothing.
        let start = if *model.goal() == Goal::Class { means[0][0].min(0.5) } else { means[0][0] };
        let ends = [start, means[means.len() - 1][0]].map(|end| [end; 2]);
        chart("Calibration", titles, vec![unnamed(Mark::LineAndDots, means.clone()), unnamed(Mark::Guide, ends.into())])
    };
    let residuals = || {
        let points = thinned(comparisons.iter().map(|each| [each.predicted, each.observed - each.predicted]));
        let series = vec![unnamed(Mark::Cloud, points), unnamed(Mark::Guide, vec![[low, 0.0], [high, 0.0]])];
        chart("Residuals", ["prediction", "target less prediction"], series)
    };
    match model.goal() {
        Goal::Class if model.baseline().len() > 1 => vec![calibration(["likeliest class's chance", "share right"])],
        Goal::Class | Goal::Labels => vec![calibration(["predicted probability", "observed share"])],
        Goal::Quantiles(levels) if levels.len() > 1 => vec![calibration(["quantile", "share of targets within it"])],
        Goal::Quantiles(_) => vec![residuals()],
        Goal::Order => {
            vec![chart("Relevance", ["score", "mean relevance"], vec![unnamed(Mark::LineAndDots, means.clone())])]
        }
        _ => vec![residuals(), calibration(["mean prediction", "mean target"])],
    }
}

/// The weighted means of runs of sorted comparisons. Equal predictions stay together.
fn group_means(mut rest: &[Comparison]) -> Vec<[f64; 2]> {
    let (size, mut means) = (rest.len().div_ceil(GROUPS).max(FEWEST_A_GROUP), Vec::new());
    while !rest.is_empty() {
        let last = rest[if rest.len() < size + size / 2 { rest.len() } else { size } - 1].predicted;
        let group;
        (group, rest) = rest.split_at(rest.partition_point(|each| each.predicted.total_cmp(&last).is_le()));
        let sum = |of: fn(&Comparison) -> f64| group.iter().map(|each| each.weight * of(each)).sum::<f64>();
        means.push([sum(|each| each.predicted), sum(|each| each.observed)].map(|total| total / sum(|_| 1.0)));
    }
    means
}

pub fn dependence(model: &Model, column: usize, Dependence { grid, means }: Dependence) -> Chart {
    let (label, names) = (model.schema().label(column), model.prediction_names());
    // Of two classes the second says all, and of many predictions those that move most are shown.
    let mut shown: Vec<usize> = (usize::from(means.width > model.baseline().len())..means.width).collect();
    let values = |at: usize| means.rows().map(move |row| row[at]);
    let reach = |&at: &usize| values(at).fold(f64::MIN, f64::max) - values(at).fold(f64::MAX, f64::min);
    shown.sort_by(|a, b| reach(b).total_cmp(&reach(a)));
    shown.truncate(COLOURS);
    shown.sort_unstable();
    let series = |mark: Mark, point: &dyn Fn((usize, f64)) -> [f64; 2]| {
        let name = |at: usize| if means.width > 1 { names[at].clone() } else { String::new() };
        shown
            .iter()
            .map(|&at| Series { name: name(at), mark, points: values(at).enumerate().map(point).collect() })
            .collect()
    };
    let is_chance = matches!(model.goal(), Goal::Class | Goal::Labels);
    let mean = (if is_chance { "mean probability" } else { "mean prediction" }.to_owned(), Scale::Numbers);
    let kind = model.schema().fields()[column].kind;
    let levels: Vec<String> = match grid {
        Cells::Levels(levels) => levels.into_iter().map(|level| level.unwrap_or("(missing)".into())).collect(),
        Cells::Numbers(values) if kind == Kind::Boolean => {
            values.iter().map(|&value| (value != 0.0).to_string()).collect()
        }
        Cells::Numbers(values) => {
            let scale = if kind == Kind::Time { Scale::Times } else { Scale::Numbers };
            let mark = if values.len() <= 12 { Mark::LineAndDots } else { Mark::Line };
            let series = series(mark, &|(at, mean)| [values[at], mean]);
            return Chart { caption: label.clone(), axes: [(label, scale), mean], series };
        }
    };
    let mut order: Vec<usize> = (0..levels.len()).collect();
    order.sort_by(|&a, &b| means.row(b)[shown[0]].total_cmp(&means.row(a)[shown[0]]));
    let series =
        series(Mark::Dots, &|(at, mean)| [mean, -(order.iter().take_while(|&&other| other != at).count() as f64)]);
    let levels = Scale::Names(order.iter().map(|&at| levels[at].clone()).collect());
    Chart { caption: label, axes: [mean, (String::new(), levels)], series }
}
