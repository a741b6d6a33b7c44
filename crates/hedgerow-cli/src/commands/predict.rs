//! `hedgerow predict`.

use std::io::{self, Write};
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use hedgerow::Predictions;
use rayon::prelude::*;
use serde_json::{Map, Value};

use super::Application;
use crate::output::{self, inert};
use crate::read::{Request, Source};

/// Rows are formatted in parallel, this many to a task.
const BLOCK_ROWS: usize = 4096;

#[derive(clap::Args)]
pub struct Predict {
    #[command(flatten)]
    application: Application,
    /// Columns to copy to the output, such as an id, separated by commas
    #[arg(long, value_name = "COLUMNS")]
    keep: Vec<String>,
    /// Where to write the predictions [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write one JSON object a line instead of CSV
    #[arg(long)]
    json: bool,
}

/// The table to write: kept columns, the prediction, then a classifier's probabilities.
struct Results {
    header: Vec<String>,
    kept: Vec<Vec<String>>,
    /// A classifier's labels, and the position of each row's among them.
    labels: Option<(Vec<hedgerow::Label>, Vec<usize>)>,
    predictions: Predictions,
}

impl Predict {
    pub fn run(self) -> Result<()> {
        let Application { model: model_path, file, .. } = &self.application;
        let create = |path| output::create(path, [model_path.as_path(), file.as_path()]);
        self.output.as_deref().map(create).transpose()?.map(|file| file.discard()).transpose()?;

        let (model, source) = self.application.open(true)?;
        let mut header = source.listed(&self.keep)?;
        let features =
            source.features_for(&model, &header.iter().chain(&model.training().target).collect::<Vec<_>>())?;
        let data = source.read(&Request { features, target: None, weight: None })?;
        let predictions =
            self.application.predictor(&model)?.predict(&data.table).map_err(|error| source.explain(error))?;

        let kept = header.iter().map(|name| source.verbatim(name)).collect::<Result<_>>()?;
        let probabilities =
            model.classes().into_iter().flat_map(|classes| classes.iter()).map(|label| format!("probability_{label}"));
        for name in ["prediction".to_owned()].into_iter().chain(probabilities) {
            ensure!(!header.contains(&name), "cannot --keep {name:?}: the output has a column of that name");
            header.push(name);
        }
        let labels = model.classes().map(|classes| (classes.to_vec(), predictions.likeliest().collect()));
        let results = Results { header, kept, labels, predictions };

        let Some(path) = &self.output else { return Ok(results.write(self.json, &source, &mut io::stdout().lock())?) };
        let mut file = create(path)?;
        let written = results.write(self.json, &source, &mut file).and_then(|()| file.commit());
        written.with_context(|| format!("cannot write {}", path.display()))
    }
}

impl Results {
    fn write(&self, as_json: bool, source: &Source, out: &mut impl Write) -> io::Result<()> {
        let rows = self.predictions.rows().len();
        let blocks: Vec<_> =
            (0..rows.max(1)).step_by(BLOCK_ROWS).map(|start| start..rows.min(start + BLOCK_ROWS)).collect();
        for blocks in blocks.chunks(256) {
            let format = |rows: &Range<usize>| if as_json { self.json(rows.clone()) } else { self.csv(rows.clone()) };
            for text in source.install(|| blocks.par_iter().map(format).collect::<Vec<_>>()) {
                out.write_all(&text?)?;
            }
        }
        out.flush()
    }

    fn label(&self, row: usize) -> Option<&hedgerow::Label> {
        self.labels.as_ref().map(|(labels, likeliest)| &labels[likeliest[row]])
    }

    fn numbers(&self, row: usize) -> &[f64] {
        &self.predictions.values[row * self.predictions.width..][..self.predictions.width]
    }

    fn csv(&self, rows: Range<usize>) -> io::Result<Vec<u8>> {
        let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(Vec::new());
        if rows.start == 0 {
            writer.write_record(self.header.iter().map(|name| inert(name).into_owned()))?;
        }
        for row in rows {
            let label = self.label(row).map(ToString::to_string);
            for text in self.kept.iter().map(|cells| &cells[row]).chain(&label) {
                writer.write_field(inert(text).as_bytes())?;
            }
            writer.serialize(self.numbers(row))?;
        }
        writer.into_inner().map_err(|error| error.into_error())
    }

    fn json(&self, rows: Range<usize>) -> io::Result<Vec<u8>> {
        let mut text = Vec::new();
        for row in rows {
            let kept = self.kept.iter().map(|cells| Value::from(cells[row].as_str()));
            let label = self.label(row).map(|label| serde_json::json!(label));
            let values = kept.chain(label).chain(self.numbers(row).iter().map(|&number| number.into()));
            writeln!(text, "{}", Value::from(self.header.iter().cloned().zip(values).collect::<Map<_, _>>()))?;
        }
        Ok(text)
    }
}
