//! Trains a linear model on a file that is read a batch at a time.

use anyhow::{Context, Result, bail, ensure};
use hedgerow::table::Kind;
use hedgerow::table::text::boolean;
use hedgerow::{Column, Model, Online, Params, Task};
use indicatif::{ProgressBar, ProgressStyle};

use super::Train;
use crate::flags::in_flag_terms;
use crate::output::{self, counted};
use crate::read::{Data, Request, Source, Stream};

/// Unless the user says how many passes to take, a file is read again until about this many rows have been seen.
const ENOUGH_ROWS: u64 = 1_000_000;
const MOST_PASSES: u64 = 20;

impl Train {
    /// Goes on from an earlier model, if there is one.
    pub(super) fn learn_stream(&self, mut stream: Stream, earlier: Option<&Model>) -> Result<Model> {
        let is_one_pass = self.problem.params().max_iter.is_none_or(|passes| passes == 1);
        ensure!(
            stream.repeats() || is_one_pass,
            "--max-iter must be 1, since a pipe, or a file that must be unpacked or decoded, is read only once"
        );
        self.problem.roles(&stream.header()?)?;
        stream.attempt(|stream| self.take_passes(stream, earlier))
    }

    fn take_passes(&self, stream: &mut Stream, earlier: Option<&Model>) -> Result<Model> {
        let Params { max_iter, verbose, .. } = *self.problem.params();
        let (mut learner, request) = self.start(stream.peek()?, earlier)?;
        let valid = self.valid.as_ref().map(|path| self.load_more(path, &request)).transpose()?;

        let bar = ProgressBar::new_spinner().with_style(ProgressStyle::with_template("{human_pos} rows  {elapsed}")?);
        let mut batches = 0usize;
        let mut learn = |learner: &mut Online, source: &Source, data: Data| {
            learner.learn(data.dataset()).map_err(|error| source.explain(error))?;
            bar.inc(data.table.rows() as u64);
            batches += 1;
            if batches.is_multiple_of(verbose) {
                bar.suspend(|| {
                    output::remark(&format!("batch {batches}: {} so far", counted(bar.position() as usize, "row")))
                });
            }
            Ok(())
        };
        stream.pass(&request, |source, data| learn(&mut learner, source, data))?;
        // More passes over the newest rows alone would drown what an earlier model knows.
        let wanted = if stream.repeats() && earlier.is_none() {
            ENOUGH_ROWS.div_ceil(bar.position().max(1)).min(MOST_PASSES)
        } else {
            1
        };
        for _ in 1..max_iter.unwrap_or(wanted as usize) {
            learner.end_pass();
            stream.pass(&request, |source, data| learn(&mut learner, source, data))?;
        }
        bar.finish_and_clear();

        let model = learner.model()?;
        let Some((source, data)) = valid else { return Ok(model) };
        model.validated(data.dataset()).map_err(|error| source.explain(error))
    }

    /// `--classes`, as a column of the target's kind.
    fn labels(&self, kind: Kind) -> Result<Column<'static>> {
        let labels = self.classes.iter().map(|label| label.trim());
        let numbers = labels.clone().map(|label| boolean(label).or_else(|| label.parse().ok()));
        let numbers = || {
            numbers
                .collect::<Option<Vec<f64>>>()
                .with_context(|| format!("--classes must be {kind}s, as the target is"))
        };
        Ok(match kind {
            Kind::Category => Column::text(labels.map(Some)),
            Kind::Boolean => Column::booleans(numbers()?),
            _ => Column::numbers(numbers()?),
        })
    }

    /// The learner, and how every batch is to be read. Unless a model has settled them, the first batch decides the
    /// task and the columns' kinds.
    fn start(&self, first: &Source, earlier: Option<&Model>) -> Result<(Online<'static>, Request)> {
        let (problem, roles) = (&self.problem, self.problem.roles(first)?);
        let names = roles.names();
        let (learner, request) = if let Some(model) = earlier {
            let fixed = problem.task.is_some()
                || !problem.ignore.is_empty()
                || !self.classes.is_empty()
                || problem.params().categorical_features.is_some();
            ensure!(!fixed, "with --resume, the model decides the task, the classes and the columns");
            let known = &model.training().names.targets;
            if !known.is_empty() && *known != names.targets {
                bail!(
                    "the model predicts {:?}, so it cannot go on with --target {:?}",
                    known.join(","),
                    names.targets.join(",")
                );
            }
            (Online::resume(model, problem.params())?, first.request_for(model, roles)?)
        } else {
            let (request, params) = problem.request(first, roles)?;
            let data = first.read(&request)?;
            let (task, target) =
                (problem.task(&data, (!self.classes.is_empty()).then_some(Task::Classification))?, &data.targets[0]);
            ensure!(!target.is_empty(), "{}: the table has no rows", problem.file.display());
            let mut learner = Online::new(task, params);
            if !self.classes.is_empty() {
                learner = learner.with_classes(&self.labels(target.kind())?).map_err(in_flag_terms)?;
            }
            // A sample from all over the file may show a class that the first batch lacks.
            let learner = if task == Task::Classification && data.targets.len() == 1 {
                learner.with_classes(target)
            } else {
                Ok(learner)
            };
            (learner.map_err(|error| first.explain(error))?, request.alike(&data))
        };
        Ok((learner.column_names(names).with_estimate(), request))
    }
}
