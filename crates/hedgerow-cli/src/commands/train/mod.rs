//! `hedgerow train`.

mod load;
mod stream;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, ensure};
use hedgerow::{Error, Learner, Method, Metric, Model, Params, Solver};
use indicatif::{ProgressBar, ProgressStyle};

use super::problem::Problem;
use super::summary;
use crate::flags::in_flag_terms;
use crate::output;
use crate::read::Opened;

#[derive(clap::Args)]
pub struct Train {
    #[command(flatten)]
    problem: Problem,
    /// A file to validate on, instead of holding rows out
    #[arg(long, value_name = "FILE")]
    valid: Option<PathBuf>,
    /// Whether a linear model reads the file a batch at a time, in little memory [default: if it is large]
    #[arg(long, value_name = "BOOLEAN")]
    stream: Option<bool>,
    /// The labels of a streamed target, separated by commas, in case the first rows have only one
    #[arg(long, value_name = "LABELS", value_delimiter = ',', allow_hyphen_values = true)]
    classes: Vec<String>,
    /// A model to go on from: a linear one learns more, and any other gets more rounds of boosting
    #[arg(long, value_name = "MODEL")]
    resume: Option<PathBuf>,
    /// Where to save the model
    #[arg(long, short, value_name = "FILE", default_value = "model.hedgerow")]
    output: PathBuf,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
}

impl Train {
    pub fn run(self) -> Result<()> {
        let Problem { file, .. } = &self.problem;
        ensure!(
            file != Path::new("-") || self.valid.as_ref() != Some(file),
            "standard input cannot be --valid as well"
        );
        let earlier = self.resume.as_deref().map(super::load).transpose()?;
        let is_linear = earlier.as_ref().is_some_and(|model| model.training().method == Method::Linear);
        let method = self.problem.method().unwrap_or(if is_linear { Method::Linear } else { Method::Boosting });
        self.problem.params().check_for(method).map_err(in_flag_terms)?;
        output::check(Some(&self.output), [file].into_iter().chain(&self.valid).map(PathBuf::as_path))?;
        ensure!(
            self.problem.params().checkpoint.as_ref() != Some(&self.output),
            "--checkpoint and --output name the same file"
        );

        let started = Instant::now();
        let model = match self.open(method)? {
            Opened::Stream(stream) if method == Method::Linear => self.learn_stream(*stream, earlier.as_ref()),
            opened => self.learn(method, opened, earlier.as_ref()),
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

    fn open(&self, method: Method) -> Result<Opened> {
        let (problem, &Params { solver, random_state, .. }) = (&self.problem, self.problem.params());
        let may_stream = method == Method::Linear
            && solver != Solver::Gd
            && self.stream != Some(false)
            && problem.has_independent_rows();
        let must_stream = self.stream == Some(true)
            || (self.resume.is_some() && method != Method::Boosting)
            || !self.classes.is_empty();
        ensure!(
            may_stream || !must_stream,
            "--stream, --classes and (except in boosting) --resume need a linear model that is streamed: with --solver \
             auto or sgd, and without queries, groups, times or Cox's loss"
        );
        match may_stream {
            true => Opened::open(&problem.file, problem.options(), must_stream, Some(random_state.unwrap_or(0))),
            false => self.open_in_order(&problem.file),
        }
    }

    fn learn(&self, method: Method, opened: Opened, earlier: Option<&Model>) -> Result<Model> {
        let (source, data, request, params) = self.load(opened, earlier)?;
        let (task, verbose) = (self.problem.task(&data, earlier.map(Model::task))?, params.verbose);
        let valid = self.valid.as_ref().map(|path| self.load_more(path, &request.alike(&data)));
        let (valid_source, valid) = valid.transpose()?.unzip();

        let bar = ProgressBar::no_length().with_style(ProgressStyle::with_template("{bar:24} {msg}  {elapsed}")?);
        let mut learner = Learner::new(method, task, params).column_names(request.roles.names()).on_round(|progress| {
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
        if method != Method::Boosting {
            learner = learner.with_estimate();
        }
        if let Some(valid) = &valid {
            learner = learner.validation(valid.dataset());
        }
        if let Some(model) = earlier {
            learner = learner.init(model);
        }
        let fitted = learner.fit(data.dataset());
        bar.finish_and_clear();
        fitted.map_err(|error| match (error, &valid_source) {
            (Error::Validation(error), Some(source)) => source.explain(*error),
            (Error::Parameter { name: "init", problem }, _) if earlier.is_some() => {
                source.explain(Error::Parameter { name: "resume", problem })
            }
            (error, _) => source.explain(error),
        })
    }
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
