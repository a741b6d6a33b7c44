//! `hedgerow report`: one web page, with no scripts and nothing to fetch.

mod chart;
mod plots;

use std::path::PathBuf;

use anyhow::Result;
use hedgerow::{ColumnId, Dataset, Error, Metric, Model, Permutation, Predictor};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::summary;
use super::test_data::TestData;
use crate::output::{self, counted, rounded};

/// The most columns in the table of importances, and with a plot of their own.
const LISTED: usize = 15;
const PLOTTED: usize = 8;

/// The most values of a number, and levels of a category, in a plot.
const NUMBERS: usize = 50;
const LEVELS: usize = 12;

#[derive(clap::Args)]
pub struct Report {
    #[command(flatten)]
    test: TestData,
    /// Where to write the page
    #[arg(long, short, value_name = "FILE", default_value = "report.html")]
    output: PathBuf,
}

impl Report {
    pub fn run(self) -> Result<()> {
        let application = &self.test.application;
        output::check(Some(&self.output), application.inputs())?;
        let (model, source, data) = self.test.read()?;
        let page = self.page(application.predictor(&model)?, data.dataset()).map_err(|error| source.explain(error))?;
        output::save(&self.output, application.inputs(), page.into_string().as_bytes())?;
        output::remark(&format!("Wrote {}", self.output.display()));
        Ok(())
    }

    fn page(&self, predictor: Predictor, data: Dataset) -> hedgerow::Result<Markup> {
        let (model, scores) = (predictor.model, predictor.evaluate(data, &self.test.metrics)?);
        let [model_file, file] =
            self.test.application.inputs().map(|path| path.file_name().unwrap_or_default().display());
        let (fit, learning) = (plots::fit(model, predictor.compare(data)?), plots::learning(model));
        let (metric, columns) = importances(predictor, data, &scores)?;
        let mut dependences = Vec::new();
        for &Importance { column, .. } in columns.iter().take(PLOTTED) {
            let points = if model.schema().fields()[column].categorical { LEVELS } else { NUMBERS };
            match predictor.partial_dependence(data.table, &ColumnId::Position(column), points) {
                // The file has no values in that column.
                Err(Error::Column { .. }) => {}
                found => dependences.push(plots::dependence(model, column, found?)),
            }
        }
        Ok(html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { (model_file) " on " (file) }
                    style { (PreEscaped(include_str!("style.css"))) }
                }
                body {
                    h1 { (summary::headline(model)) }
                    p { (model_file) ". " (summary::origin(model)) "." }
                    h2 { "Scores" }
                    p { "On " (counted(data.table.rows(), "row")) " of " (file) ". They flatter the model if it learned from those rows." }
                    (score_cards(model, &scores))
                    (charts("Predictions against outcomes", "Points on the dashed line are right on average.", fit))
                    (charts("Learning", "The loss after each round of training.", learning))
                    h2 { "Importance" }
                    p { "What training gained from each column, and what the model loses on this file without it." }
                    (importance_table(model, metric, &columns))
                    (charts("Dependence", "The mean prediction, were every row to have one value in the column.", dependences))
                }
            }
        })
    }
}

fn charts(heading: &str, explanation: &str, charts: Vec<chart::Chart>) -> Markup {
    html! {
        @if !charts.is_empty() {
            h2 { (heading) }
            p { (explanation) }
            div.charts { @for chart in charts { (chart.render()) } }
        }
    }
}

fn score_cards(model: &Model, scores: &[(Metric, f64)]) -> Markup {
    html! {
        dl {
            @for (metric, value) in scores {
                div {
                    dt { (metric) }
                    dd {
                        (rounded(*value))
                        @for (_, earlier) in summary::scores(model).iter().filter(|(other, _)| other == metric) {
                            small { (rounded(*earlier)) " held out in training" }
                        }
                    }
                }
            }
        }
    }
}

struct Importance {
    column: usize,
    share: f64,
    /// How much worse the metric is once the column is shuffled.
    loss: f64,
}

/// The columns that matter most, the most important first.
fn importances(
    predictor: Predictor,
    data: Dataset,
    scores: &[(Metric, f64)],
) -> hedgerow::Result<(Option<Metric>, Vec<Importance>)> {
    let shares = predictor.model.importances().into_iter().enumerate();
    let mut columns: Vec<_> = shares.map(|(column, share)| Importance { column, share, loss: 0.0 }).collect();
    columns.sort_by(|a, b| b.share.total_cmp(&a.share));
    columns.truncate(LISTED);
    let metric = scores.first().map(|&(metric, _)| metric);
    if metric.is_some() {
        let (listed, repeats) =
            (columns.iter().map(|each| each.column).collect(), (100_000 / data.table.rows()).clamp(1, 5));
        let how = Permutation { columns: Some(listed), metric, repeats, ..Permutation::default() };
        let (_, losses) = predictor.permutation_importances(data, how)?;
        columns.iter_mut().for_each(|each| each.loss = losses.row(each.column).iter().sum::<f64>() / repeats as f64);
        columns.sort_by(|a, b| b.loss.total_cmp(&a.loss));
    }
    Ok((metric, columns))
}

fn importance_table(model: &Model, metric: Option<Metric>, columns: &[Importance]) -> Markup {
    let bar = |of: fn(&Importance) -> f64, each: &Importance, text: String| {
        let largest = columns.iter().map(of).fold(f64::MIN_POSITIVE, f64::max);
        html! { td.bar style={ "--share: " (format!("{:.1}%", 100.0 * of(each).max(0.0) / largest)) } { (text) } }
    };
    html! {
        table {
            tr { th { "Column" } th { "Share in training" } @if let Some(metric) = metric { th { "Shuffled, " (metric) " is worse by" } } }
            @for each in columns {
                tr {
                    td { (model.schema().label(each.column)) }
                    (bar(|each| each.share, each, format!("{:.1}%", 100.0 * each.share)))
                    @if metric.is_some() { (bar(|each| each.loss, each, rounded(each.loss))) }
                }
            }
        }
        @if let more @ 1.. = model.schema().fields().len() - columns.len() { p { "And " (counted(more, "more column")) "." } }
    }
}
