//! The arguments that say what is to be learned from a file, which `train` and `cv` share.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashSet;
use hedgerow::{ColumnId, Interactions, LossName, Method, Monotonic, Params, Task};

use crate::flags::ParamFlags;
use crate::output;
use crate::read::{Data, FileFlags, Options, Reading, Request, Roles, Source, arrow, libsvm};

#[derive(clap::Args)]
pub struct Problem {
    /// A CSV, Excel, Parquet or LIBSVM file, a folder of Parquet files, or - for standard input
    pub file: PathBuf,
    /// The column to predict, or several separated by commas [default: a LIBSVM file's label]
    #[arg(long, value_name = "COLUMN")]
    target: Vec<String>,
    /// For survival: a column that is 1 where the target is the time of an event, and 0 where it is censored
    #[arg(long, value_name = "COLUMN")]
    event: Option<String>,
    /// What to train [default: boosting]
    #[arg(long)]
    learner: Option<LearnerName>,
    /// What kind of prediction to make [default: what the target calls for]
    #[arg(long)]
    pub task: Option<TaskName>,
    /// A column of query ids, to rank the rows within [default: a LIBSVM file's]
    #[arg(long, value_name = "COLUMN")]
    qid: Option<String>,
    /// A column of row weights
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// A column of raw scores to add to, such as the logarithm of an exposure
    #[arg(long, value_name = "COLUMN")]
    offset: Vec<String>,
    /// A column of groups, such as customers, that validation must keep whole
    #[arg(long, value_name = "COLUMN")]
    groups: Option<String>,
    /// A column of times, so that validation is on later rows
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// Columns not to learn from, separated by commas
    #[arg(long, value_name = "COLUMNS")]
    pub ignore: Vec<String>,
    #[command(flatten)]
    reading: FileFlags,
    #[command(flatten)]
    params: ParamFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum TaskName {
    Regression,
    Classification,
    Ranking,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LearnerName {
    Boosting,
    Adaboost,
    Forest,
    Bagging,
    Linear,
}

impl Problem {
    /// The learner that was named, if one was.
    pub fn method(&self) -> Option<Method> {
        Some(match self.learner? {
            LearnerName::Boosting => Method::Boosting,
            LearnerName::Adaboost => Method::AdaBoost,
            LearnerName::Forest => Method::Forest,
            LearnerName::Bagging => Method::Bagging,
            LearnerName::Linear => Method::Linear,
        })
    }

    pub fn params(&self) -> &Params {
        &self.params.0
    }

    pub fn options(&self) -> Options<'_> {
        self.reading.options(self.params().threads())
    }

    /// Whether its rows can be learned from a batch at a time.
    pub fn has_independent_rows(&self) -> bool {
        let is_cox = self.event.is_some() && self.params().asked_loss().is_none_or(|loss| loss == LossName::Cox);
        !is_cox && [&self.qid, &self.groups, &self.time].iter().all(|column| column.is_none())
    }

    pub fn roles(&self, source: &Source) -> Result<Roles> {
        let mut targets = source.listed(&self.target)?;
        if targets.is_empty() {
            ensure!(source.is_libsvm(), "name the column to predict with --target");
            targets.push(libsvm::LABEL.into());
        }
        let may_rank = matches!(self.task, None | Some(TaskName::Ranking));
        let own_qid =
            (may_rank && source.is_libsvm() && source.position(libsvm::QID).is_ok()).then(|| libsvm::QID.into());
        let roles = Roles {
            targets: targets.into_iter().chain(self.event.clone()).map(|name| (name, Reading::Inferred)).collect(),
            offsets: source.listed(&self.offset)?,
            weight: self.weight.clone(),
            qid: self.qid.clone().or(own_qid),
            groups: self.groups.clone(),
            time: self.time.clone(),
            fold: None,
        };
        let names: Vec<_> = roles.columns().map(|(name, _)| source.spelling(name)).collect();
        for (at, name) in names.iter().enumerate().take(roles.targets.len()) {
            ensure!(!names[at + 1..].contains(name), "the target {name:?} is named twice, or for another purpose too");
        }
        Ok(roles)
    }

    /// Which columns to read, and the parameters with columns called by their names.
    pub fn request(&self, source: &Source, mut roles: Roles) -> Result<(Request, Params)> {
        // The file has more columns than the table, so a position is the file's; a name may be all digits.
        let named = |id: &ColumnId| {
            let position = match id {
                ColumnId::Name(name) => source.position(name)?,
                ColumnId::Position(at) => source.position(&at.to_string()).unwrap_or(*at),
            };
            source.names().get(position).cloned().with_context(|| format!("there is no column {position}"))
        };
        let mut params = self.params().clone();
        if let Some(Interactions::Groups(groups)) = &mut params.interaction_cst {
            groups.iter_mut().flatten().try_for_each(|id| named(id).map(|name| *id = ColumnId::Name(name)))?;
        }
        if let Some(Monotonic::ByColumn(signs)) = &mut params.monotonic_cst {
            let id = |key: &String| key.parse().map_or(ColumnId::Name(key.clone()), ColumnId::Position);
            *signs =
                signs.iter().map(|(key, &sign)| Ok((named(&id(key))?, sign))).collect::<Result<BTreeMap<_, _>>>()?;
        }
        let categorical =
            params.categorical_features.take().iter().flatten().map(named).collect::<Result<HashSet<_>>>()?;
        let reading = |name: &String| if categorical.contains(name) { Reading::text([]) } else { Reading::Inferred };
        roles.targets.iter_mut().for_each(|(name, own)| *own = reading(source.spelling(name)));

        let mut left_out: HashSet<_> =
            roles.columns().map(|(name, _)| name.clone()).filter(|name| roles.time.as_ref() != Some(name)).collect();
        left_out.extend(source.listed(&self.ignore)?.into_iter().chain(source.is_libsvm().then(|| libsvm::QID.into())));
        let left_out: HashSet<_> = left_out.iter().map(|name| source.spelling(name)).collect();
        // An unnamed column is the row labels that R and pandas write, and that pandas may have read and written again.
        let is_unnamed = |name: &String| name.is_empty() || name == "Unnamed: 0";
        let names = source
            .names()
            .iter()
            .filter(|&name| !left_out.contains(name) && !is_unnamed(name) && !arrow::is_pandas_index(name));
        let features: Vec<_> = names.map(|name| (name.clone(), reading(name))).collect();
        if source.names().iter().any(is_unnamed) {
            output::remark("note: a column without a name is left out");
        }
        ensure!(!features.is_empty(), "{}: there is no column to learn from besides the target", self.file.display());
        let listed = features
            .iter()
            .filter(|(name, _)| categorical.contains(name))
            .map(|(name, _)| ColumnId::Name(name.clone()));
        params.categorical_features = Some(listed.collect::<Vec<_>>()).filter(|listed| !listed.is_empty());
        params.loss = params
            .asked_loss()
            .filter(|_| params.loss.is_some() || self.event.is_some())
            .or(self.event.as_ref().map(|_| LossName::Cox));
        ensure!(
            self.event.is_none() || params.loss.is_some_and(LossName::is_survival),
            "--event needs --loss cox or --loss aft"
        );
        let loss = params.asked_loss();
        ensure!(
            roles.targets.len() == 2 || !loss.is_some_and(LossName::is_survival),
            "survival needs one --target, the time, and an --event"
        );
        ensure!(
            roles.qid.is_some()
                || !(loss.is_some_and(LossName::is_ranking) || matches!(self.task, Some(TaskName::Ranking))),
            "ranking needs each row's query id; name their column with --qid"
        );
        Ok((Request { features, roles }, params))
    }

    /// `usual` is the task where no flag names one, if that is known without looking at the target.
    pub fn task(&self, data: &Data, usual: Option<Task>) -> Result<Task> {
        let loss = self.params().asked_loss();
        Ok(match (self.task, usual, loss) {
            (Some(TaskName::Regression), ..) => Task::Regression,
            (Some(TaskName::Classification), ..) => Task::Classification,
            (Some(TaskName::Ranking), ..) => Task::Ranking,
            _ if data.dataset().queries.is_some() || loss.is_some_and(LossName::is_ranking) => Task::Ranking,
            (_, Some(task), _) => task,
            (.., Some(loss)) if loss.is_for_classes() => Task::Classification,
            (.., Some(loss)) if loss != LossName::Exponential => Task::Regression,
            _ if self.event.is_some() => Task::Regression,
            _ => {
                let tasks: Vec<_> = data.targets.iter().map(Task::infer).collect();
                match tasks[0] {
                    _ if tasks.contains(&Some(Task::Regression)) => Task::Regression,
                    Some(task) if !tasks.contains(&None) => task,
                    _ => bail!(
                        "the target {:?} has a few whole numbers, which could be amounts or labels; \
                         say --task regression or --task classification",
                        self.target.first().map_or(libsvm::LABEL, String::as_str)
                    ),
                }
            }
        })
    }
}
