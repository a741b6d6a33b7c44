//! `hedgerow train`.

mod stream;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use hedgerow::table::Kind;
use hedgerow::{ColumnId, Error, Learner, LossName, Method, Metric, Model, Params, Solver, Task};
use indicatif::{ProgressBar, ProgressStyle};

use super::{CsvFlags, summary};
use crate::flags::{ParamFlags, in_flag_terms};
use crate::output;
use crate::read::{Data, Opened, Options, Reading, Request, Source, arrow};

#[derive(clap::Args)]
pub struct Train {
    /// A CSV or Parquet file, or - for CSV on standard input
    file: PathBuf,
    /// The column to predict
    #[arg(long, value_name = "COLUMN")]
    target: String,
    /// What to train [default: boosting]
    #[arg(long)]
    learner: Option<LearnerName>,
    /// What kind of prediction to make [default: what the target calls for]
    #[arg(long)]
    task: Option<TaskName>,
    /// A column of row weights
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// Columns not to learn from, separated by commas
    #[arg(long, value_name = "COLUMNS")]
    ignore: Vec<String>,
    /// A file to validate on, instead of holding rows out
    #[arg(long, value_name = "FILE")]
    valid: Option<PathBuf>,
    /// Whether a linear model reads the file a batch at a time, in little memory [default: if it is large]
    #[arg(long, value_name = "BOOLEAN")]
    stream: Option<bool>,
    /// The labels of a streamed target, separated by commas, in case the first rows have only one
    #[arg(long, value_name = "LABELS", value_delimiter = ',', allow_hyphen_values = true)]
    classes: Vec<String>,
    /// A linear model to go on learning from
    #[arg(long, value_name = "MODEL")]
    resume: Option<PathBuf>,
    /// Where to save the model
    #[arg(long, short, value_name = "FILE", default_value = "model.hedgerow")]
    output: PathBuf,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    csv: CsvFlags,
    #[command(flatten)]
    params: ParamFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum TaskName {
    Regression,
    Classification,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LearnerName {
    Boosting,
    Adaboost,
    Forest,
    Bagging,
    Linear,
}

impl Train {
    pub fn run(self) -> Result<()> {
        ensure!(
            self.file != Path::new("-") || self.valid.as_ref() != Some(&self.file),
            "standard input cannot be --valid as well"
        );
        self.params.0.check_for(self.method()).map_err(in_flag_terms)?;
        // Finds out now, and not after training, whether the model can be saved.
        output::create(&self.output, [&self.file].into_iter().chain(&self.valid).map(PathBuf::as_path))?.discard()?;
        let (earlier, started) = (self.resume.as_deref().map(super::load).transpose()?, Instant::now());
        let model = match self.open()? {
            Opened::Whole(source) => self.learn(&source),
            Opened::Stream(stream) => self.learn_stream(*stream, earlier.as_ref()),
        }?;
        let seconds = started.elapsed().as_secs_f64();
        model.save(&self.output)?;

        remark_on_giveaway(&model);
        if model.training().out_of_steps {
            output::remark("note: the solver had not converged; raise --max-iter, or --tol");
        }
        let json = || {
            let mut json = summary::json(&model);
            (json["seconds"], json["output"]) = (seconds.into(), self.output.to_string_lossy().into());
            json
        };
        let text =
            || format!("{}\n\nTrained in {seconds:.2} s and saved to {}", summary::text(&model), self.output.display());
        output::print(self.json, json, text)
    }

    fn method(&self) -> Method {
        match self.learner {
            Some(LearnerName::Adaboost) => Method::AdaBoost,
            Some(LearnerName::Forest) => Method::Forest,
            Some(LearnerName::Bagging) => Method::Bagging,
            Some(LearnerName::Linear) => Method::Linear,
            None if self.resume.is_some() => Method::Linear,
            Some(LearnerName::Boosting) | None => Method::Boosting,
        }
    }

    fn options(&self) -> Options {
        self.csv.options(self.params.0.threads())
    }

    fn open(&self) -> Result<Opened> {
        let Params { solver, random_state, .. } = self.params.0;
        let may_stream = self.method() == Method::Linear && solver != Solver::Gd && self.stream != Some(false);
        let must_stream = self.stream == Some(true) || self.resume.is_some() || !self.classes.is_empty();
        ensure!(
            may_stream || !must_stream,
            "--stream, --classes and --resume need a linear model that is streamed, with --solver auto or sgd"
        );
        match may_stream {
            true => Opened::open(&self.file, self.options(), must_stream, random_state.unwrap_or(0)),
            false => Source::open(&self.file, self.options()).map(Opened::Whole),
        }
    }

    fn valid_source(&self) -> Result<Option<Source>> {
        self.valid.as_ref().map(|path| Source::open(path, self.options())).transpose()
    }

    fn learn(&self, source: &Source) -> Result<Model> {
        let (request, params) = self.request(source)?;
        let data = source.read(&request)?;
        let (task, verbose, valid_source) = (self.task(&data)?, params.verbose, self.valid_source()?);
        let valid = valid_source.as_ref().map(|source| source.read(&read_alike(&request, &data))).transpose()?;

        let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template("{bar:24} {msg}  {elapsed}")?);
        let mut learner = Learner::new(self.method(), task, params).target_name(&self.target).on_round(|progress| {
            bar.update(|state| {
                state.set_len(progress.max_rounds as u64);
                state.set_pos(progress.round as u64);
            });
            bar.set_message(progress.to_string());
            if progress.round.is_multiple_of(verbose) {
                bar.suspend(|| output::remark(&progress.to_string()));
            }
        });
        // Boosting holds rows out unless the user has said not to.
        if self.method() != Method::Boosting {
            learner = learner.with_estimate();
        }
        if let Some(valid) = &valid {
            learner = learner.validation(valid.dataset()?);
        }
        let fitted = learner.fit(data.dataset()?);
        bar.finish_and_clear();
        fitted.map_err(|error| match (error, &valid_source) {
            (Error::Validation(error), Some(source)) => source.explain(*error),
            (error, _) => source.explain(error),
        })
    }

    /// Which columns to read, and the parameters with `categorical_features` in terms of their names.
    fn request(&self, source: &Source) -> Result<(Request, Params)> {
        let ignored = source.listed(&self.ignore)?;
        source.position(&self.target)?;
        ensure!(self.weight.as_ref() != Some(&self.target), "--weight and --target name the same column");
        let mut params = self.params.0.clone();
        let mut categorical = Vec::new();
        for id in params.categorical_features.take().into_iter().flatten() {
            // The file has more columns than the table, so a position is the file's; a name may be all digits.
            let position = match id {
                ColumnId::Name(name) => source.position(&name)?,
                ColumnId::Position(at) => source.position(&at.to_string()).unwrap_or(at),
            };
            categorical.push(source.names().get(position).with_context(|| format!("there is no column {position}"))?);
        }
        let column = |name: &String| {
            (name.clone(), if categorical.contains(&name) { Reading::text([]) } else { Reading::Inferred })
        };
        let is_feature =
            |&name: &&String| *name != self.target && self.weight.as_ref() != Some(name) && !ignored.contains(name);
        // An unnamed column is the row labels that R and pandas write.
        let names =
            source.names().iter().filter(is_feature).filter(|name| !name.is_empty() && !arrow::is_pandas_index(name));
        let features: Vec<_> = names.map(column).collect();
        if source.names().contains(&String::new()) {
            output::remark("note: a column without a name is left out");
        }
        ensure!(!features.is_empty(), "{}: there is no column to learn from besides the target", self.file.display());
        let listed = features
            .iter()
            .filter(|(name, _)| categorical.contains(&name))
            .map(|(name, _)| ColumnId::Name(name.clone()));
        params.categorical_features = Some(listed.collect::<Vec<_>>()).filter(|listed| !listed.is_empty());
        Ok((Request { features, target: Some(column(&self.target)), weight: self.weight.clone() }, params))
    }

    fn task(&self, data: &Data) -> Result<Task> {
        Ok(match (self.task, self.params.0.loss) {
            (Some(TaskName::Regression), _) | (None, Some(LossName::SquaredError)) => Task::Regression,
            (Some(TaskName::Classification), _) | (None, Some(LossName::LogLoss)) => Task::Classification,
            (None, _) if !self.classes.is_empty() => Task::Classification,
            (None, _) => match Task::infer(data.dataset()?.target) {
                Some(task) => task,
                None => bail!(
                    "the target {:?} has a few whole numbers, which could be amounts or labels; \
                     say --task regression or --task classification",
                    self.target
                ),
            },
        })
    }
}

/// A request that reads another file's columns as the same kinds that these turned out to be.
fn read_alike(request: &Request, data: &Data) -> Request {
    let mut alike = request.clone();
    let readings = alike.features.iter_mut().chain(&mut alike.target).map(|(_, reading)| reading);
    for (reading, column) in readings.zip(data.table.columns().iter().chain(&data.target)) {
        *reading = if column.kind() == Kind::Category { Reading::text([]) } else { Reading::As(column.kind()) };
    }
    alike
}

/// One column that predicts unseen rows almost perfectly is usually the answer under another name.
fn remark_on_giveaway(model: &Model) {
    let nearly_perfect =
        |&(metric, value): &(Metric, f64)| matches!((metric, value), (Metric::R2, 0.99..) | (Metric::Auc, 0.999..));
    let leader = model.importances().into_iter().position(|share| share > 0.6);
    if let Some(name) = leader.and_then(|column| model.schema().fields()[column].name.as_ref())
        && summary::scores(model).iter().any(nearly_perfect)
    {
        output::remark(&format!(
            "note: the score is almost perfect, mostly thanks to column {name:?}. If it gives the target away, and \
             will not be known when you predict, train again with --ignore."
        ));
    }
}
