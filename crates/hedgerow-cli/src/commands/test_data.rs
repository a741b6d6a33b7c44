//! What the commands that judge a model on a file have in common.

use anyhow::{Result, ensure};
use hedgerow::{Metric, Model, Task};

use super::Application;
use super::strangers::Strangers;
use crate::read::{Data, Reading, Roles, Source, libsvm};

#[derive(clap::Args)]
pub struct TestData {
    #[command(flatten)]
    pub(super) application: Application,
    /// The columns with the true values, separated by commas [default: those that the model was trained on]
    #[arg(long, value_name = "COLUMN")]
    target: Vec<String>,
    /// For a ranker, the column of query ids [default: the one that it was trained with]
    #[arg(long, value_name = "COLUMN")]
    qid: Option<String>,
    /// A column of row weights
    #[arg(long, value_name = "COLUMN")]
    weight: Option<String>,
    /// Metrics besides the usual ones, separated by commas, such as ndcg@5 or f1
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub metrics: Vec<Metric>,
}

impl TestData {
    pub fn read(&self) -> Result<(Model, Source, Data)> {
        let model = self.application.model.load()?;
        let source = Source::open(&self.application.file, self.application.options(false)?)?;
        let (names, own) = (&model.training().names, |name: &str| source.is_libsvm().then(|| name.to_owned()));
        let mut targets = match own(libsvm::LABEL) {
            Some(label) if self.target.is_empty() => vec![label],
            _ => source.listed(if self.target.is_empty() { &names.targets } else { &self.target })?,
        };
        ensure!(!targets.is_empty(), "the model does not know what its target was called; name it with --target");
        if targets.iter().all(|target| names.targets.contains(target)) {
            targets.sort_by_key(|target| names.targets.iter().position(|name| name == target));
        }
        let roles = Roles {
            targets: targets.into_iter().map(|name| (name, Reading::Inferred)).collect(),
            offsets: self.application.offsets(&model, &source)?,
            weight: self.weight.clone(),
            qid: self
                .qid
                .clone()
                .or(own(libsvm::QID).or(names.queries.clone()).filter(|_| model.task() == Task::Ranking)),
            ..Roles::default()
        };
        let data = source.read(&source.request_for(&model, roles)?)?;
        let mut strangers = Strangers::default();
        strangers.add(
            data.table.rows(),
            model.vocabulary().count_unknown(&data.table).map_err(|error| source.explain(error))?,
        );
        strangers.remark(&model);
        Ok((model, source, data))
    }
}
