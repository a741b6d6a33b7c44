//! Charts as inline SVG. The page's style sheet colours them.

use hedgerow::table::time;
use maud::{Markup, html};

use crate::output::rounded;

const WIDTH: f64 = 460.0;
const HEIGHT: f64 = 280.0;

/// About how wide a character is.
const CHARACTER: f64 = 6.8;
const LONGEST_LABEL: usize = 22;
const LONGEST_TITLE: usize = 40;

/// The number of colours in the style sheet.
pub const COLOURS: usize = 6;

pub enum Scale {
    Numbers,
    /// Seconds since 1970.
    Times,
    /// A name for each whole number from 0 down.
    Names(Vec<String>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    Dots,
    LineAndDots,
    /// Many faint dots.
    Cloud,
    /// A dashed line to compare with.
    Guide,
}

pub struct Series {
    /// It is in the legend unless this is empty.
    pub name: String,
    pub mark: Mark,
    pub points: Vec<[f64; 2]>,
}

pub struct Chart {
    pub caption: String,
    /// The title and scale of the horizontal axis, then of the vertical.
    pub axes: [(String, Scale); 2],
    pub series: Vec<Series>,
}

struct Axis {
    ends: [f64; 2],
    ticks: Vec<(f64, String)>,
}

/// The least of 1, 2 or 5 times a power of ten that is at least so large.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powi(least.log10().floor() as i32);
    [1.0, 2.0, 5.0].map(|digit| digit * power).into_iter().find(|&step| step >= least).unwrap_or(10.0 * power)
}

fn shortened(name: &str, longest: usize) -> String {
    match name.char_indices().nth(longest) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name.into(),
    }
}

impl Axis {
    fn new(values: impl Iterator<Item = f64> + Clone, scale: &Scale) -> Self {
        let are_whole = values.clone().all(|value| value.fract() == 0.0);
        let (low, high) = (values.clone().reduce(f64::min).unwrap_or(0.0), values.reduce(f64::max).unwrap_or(1.0));
        let is_flat = high - low <= 1e-9 * high.abs();
        let margin = if is_flat { (0.05 * high.abs()).max(1e-3) } else { 0.04 * (high - low) };
        let (ends, span) = ([low - margin, high + margin], high - low + 2.0 * margin);
        let step = match scale {
            Scale::Names(names) => {
                let ticks =
                    names.iter().zip(0..).map(|(name, at)| (-f64::from(at), shortened(name, LONGEST_LABEL))).collect();
                return Self { ends: [0.5 - names.len() as f64, 0.5], ticks };
            }
            Scale::Times => {
                let unit = [86_400.0, 3600.0, 60.0].into_iter().find(|unit| span > 2.0 * unit).unwrap_or(1.0);
                unit * (span / unit / if unit > 3600.0 { 4.0 } else { 2.0 }).ceil()
            }
            Scale::Numbers => {
                let most_ticks = if low.abs().max(high.abs()) < 1e6 { 7.0 } else { 5.0 };
                round_step(span / most_ticks).max(if are_whole && high > low + 1.0 { 1.0 } else { 0.0 })
            }
        };
        let spell = |value: f64| match (scale, step.log10().floor()) {
            (Scale::Times, _) => time::format(value),
            (_, place @ -6.0..9.0) => format!("{value:.*}", -place as usize),
            _ => rounded(value),
        };
        let ticks = (0..8).map(|at| ((ends[0] / step).ceil() + f64::from(at)) * step).filter(|&value| value <= ends[1]);
        Self { ends, ticks: ticks.map(|value| (value, spell(value))).collect() }
    }

    fn place(&self, value: f64, [from, to]: [f64; 2]) -> f64 {
        (10.0 * (from + (to - from) * (value - self.ends[0]) / (self.ends[1] - self.ends[0]))).round() / 10.0
    }
}

impl Chart {
    pub fn render(mut self) -> Markup {
        self.series
            .iter_mut()
            .for_each(|series| series.points.retain(|point| point.iter().all(|value| value.abs() < 1e300)));
        let points = self.series.iter().flat_map(|series| &series.points);
        let [across, up] = [0, 1].map(|at| Axis::new(points.clone().map(|point| point[at]), &self.axes[at].1));
        let widest = up.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0);
        let left = (CHARACTER * widest as f64 + if self.axes[1].0.is_empty() { 12.0 } else { 32.0 }).round();
        let (right, top, bottom) = (WIDTH - 30.0, 8.0, HEIGHT - 42.0);
        let (x, y) = (|value| across.place(value, [left, right]), |value| up.place(value, [bottom, top]));
        let colour = |at: usize| format!("colour-{}", at % COLOURS);
        html! {
            figure {
                figcaption { (self.caption) }
                svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label=(self.caption) {
                    @for &(value, ref label) in &across.ticks {
                        line.grid x1=(x(value)) x2=(x(value)) y1=(top) y2=(bottom) {}
                        text x=(x(value)) y=(bottom + 16.0) text-anchor="middle" { (label) }
                    }
                    @for &(value, ref label) in &up.ticks {
                        line.grid x1=(left) x2=(right) y1=(y(value)) y2=(y(value)) {}
                        text x=(left - 6.0) y=(y(value) + 4.0) text-anchor="end" { (label) }
                    }
                    text x=(left.midpoint(right)) y=(HEIGHT - 6.0) text-anchor="middle" { (shortened(&self.axes[0].0, LONGEST_TITLE)) }
                    text transform={ "translate(12 " (top.midpoint(bottom)) ") rotate(-90)" } text-anchor="middle" { (self.axes[1].0) }
                    @for (at, Series { mark, points, .. }) in self.series.iter().enumerate() {
                        g class=(colour(at)) {
                            @if matches!(mark, Mark::Line | Mark::LineAndDots | Mark::Guide) {
                                polyline.guide[*mark == Mark::Guide] points={ @for &[a, b] in points { (x(a)) "," (y(b)) " " } } {}
                            }
                            @for &[a, b] in points {
                                @match mark {
                                    Mark::Cloud => { circle.faint cx=(x(a)) cy=(y(b)) r="2" {} }
                                    Mark::Dots | Mark::LineAndDots => { circle cx=(x(a)) cy=(y(b)) r="3.5" {} }
                                    _ => { @if points.len() == 1 { circle cx=(x(a)) cy=(y(b)) r="3.5" {} } }
                                }
                            }
                        }
                    }
                }
                p.legend {
                    @for (at, series) in self.series.iter().enumerate().filter(|(_, series)| !series.name.is_empty()) {
                        span { i class=(colour(at)) {} (series.name) }
                    }
                }
            }
        }
    }
}
