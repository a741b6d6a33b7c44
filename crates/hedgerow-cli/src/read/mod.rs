//! Data files as columns.

pub mod arrow;
mod batches;
mod blocks;
mod cells;
mod chunk;
mod csv;
mod dates;
mod decimal;
mod dialect;
mod excel;
mod header;
mod input;
pub mod libsvm;
mod options;
mod parquet;
mod parquet_parts;
mod pieces;
mod records;
mod request;
mod stream;
mod text;
mod text_file;
mod text_pipe;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail, ensure};
pub use batches::Batches;
use foldhash::{HashMap, HashSet};
use hedgerow::table::Kind;
use hedgerow::{Column, Error, Label, Model};
use input::{Access, Input};
pub use options::{FileFlags, Options};
pub use request::{Data, Request, Roles};
pub use stream::{Opened, Stream};

/// How to read a column from a format that has no types of its own.
#[derive(Clone)]
pub enum Reading {
    /// As whatever kind the whole column turns out to be.
    Inferred,
    /// As numbers, booleans or times.
    As(Kind),
    /// As the numbers, booleans or times that other rows turned out to be.
    Like(Kind),
    /// As text. A cell is trimmed, and `NA` and its like are missing, unless it is one of these known levels.
    Text(HashSet<String>),
}

impl Reading {
    pub fn text<'a>(known: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Text(known.into_iter().map(str::to_owned).collect())
    }
}

trait Format: Send + Sync {
    fn names(&self) -> &[String];

    /// The position of a column that is there although it is not among the names.
    fn unlisted(&self, _name: &str) -> Option<usize> {
        None
    }

    /// The names of so many columns to predict from, if the format numbers them.
    fn in_order(&self, _count: usize) -> Option<Result<Vec<String>>> {
        None
    }

    /// Reads the columns at some positions.
    fn columns(&self, wanted: &[(usize, Reading)]) -> Result<Vec<Column<'static>>>;

    /// A column's cells as the file has them.
    fn verbatim(&self, position: usize) -> Result<Vec<String>>;

    /// Where a person would look for a row.
    fn place(&self, row: usize) -> String;
}

/// An open file, or one batch of its rows.
pub struct Source {
    path: PathBuf,
    format: Box<dyn Format>,
    /// Each name's position, unless it appears twice.
    positions: HashMap<String, Option<usize>>,
    /// The same, by [`loose`] names. Most batches never ask.
    loosely: OnceLock<HashMap<String, Option<usize>>>,
    pool: Arc<rayon::ThreadPool>,
}

/// A name as it is matched where no column has it exactly. People vary the case, and LightGBM saves spaces as underscores.
fn loose(name: &str) -> String {
    name.trim().to_lowercase().replace(char::is_whitespace, "_")
}

fn positions(names: impl Iterator<Item = String>) -> HashMap<String, Option<usize>> {
    let mut positions = HashMap::default();
    for (position, name) in names.enumerate() {
        positions.entry(name).and_modify(|twice| *twice = None).or_insert(Some(position));
    }
    positions
}

fn pool(threads: usize) -> Result<Arc<rayon::ThreadPool>> {
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.into())
}

impl Source {
    pub fn open(path: &Path, options: Options) -> Result<Self> {
        Self::of(path, Input::open(path, options.flags).with_context(|| path.display().to_string())?, options)
    }

    fn of(path: &Path, input: Input, options: Options) -> Result<Self> {
        let pool = pool(options.threads)?;
        let format = pool.install(|| -> Result<Box<dyn Format>> {
            Ok(match input {
                Input::Parquet(parquet) => Box::new(parquet),
                Input::Libsvm(text) => Box::new(libsvm::Libsvm::open(text)?),
                Input::Text(_, Access::InPlace(bytes)) => {
                    Box::new(csv::Csv::of_file(text_file::TextFile::open(path, bytes, options)?))
                }
                Input::Text(text, _) => Box::new(csv::Csv::of_pipe(text_pipe::Pipe::open(text, options)?)?),
            })
        });
        Ok(Self::new(path, format.with_context(|| path.display().to_string())?, pool))
    }

    fn new(path: &Path, format: Box<dyn Format>, pool: Arc<rayon::ThreadPool>) -> Self {
        let positions = positions(format.names().iter().cloned());
        Self { path: path.into(), format, positions, loosely: OnceLock::new(), pool }
    }

    pub fn is_libsvm(&self) -> bool {
        self.format.in_order(0).is_some()
    }

    pub fn names(&self) -> &[String] {
        self.format.names()
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        let index = || positions(self.names().iter().map(|name| loose(name)));
        let loosely = || self.loosely.get_or_init(index).get(&loose(name)).copied().filter(Option::is_some);
        match self.positions.get(name).copied().or_else(|| self.format.unlisted(name).map(Some)).or_else(loosely) {
            Some(Some(position)) => Ok(position),
            Some(None) => bail!("{}: column {name:?} appears twice", self.path.display()),
            None => {
                let shown: Vec<_> = self.names().iter().take(20).map(|name| format!("{name:?}")).collect();
                let more = if self.names().len() > shown.len() { ", ..." } else { "" };
                bail!(
                    "{}: there is no column {name:?}; the columns are {}{more}",
                    self.path.display(),
                    shown.join(", ")
                )
            }
        }
    }

    /// The file's own spelling of a column's name, or else the one given.
    pub fn spelling<'a>(&'a self, name: &'a String) -> &'a String {
        self.position(name).ok().and_then(|position| self.names().get(position)).unwrap_or(name)
    }

    /// The columns that some arguments list, separated by commas. A name that itself has a comma is taken whole.
    pub fn listed(&self, arguments: &[String]) -> Result<Vec<String>> {
        let split = |argument: &String| match self.names().contains(argument) {
            true => vec![argument.clone()],
            false => argument.split(',').map(|name| name.trim().to_owned()).collect(),
        };
        let checked =
            |name: String| if self.names().contains(&name) { Ok(name) } else { self.position(&name).map(|_| name) };
        arguments.iter().flat_map(split).map(checked).collect()
    }

    /// The columns that a model needs. A model trained without names takes all but `others`, in order.
    pub fn features_for(&self, model: &Model, others: &[&String]) -> Result<Vec<(String, Reading)>> {
        let fields = model.schema().fields();
        let rest = if fields[0].name.is_none() { self.in_order(fields.len(), others)? } else { Vec::new() };
        let (past_the_last, has) = (format!("f{}", fields.len()), |name: &str| self.positions.contains_key(name));
        let is_shifted =
            self.is_libsvm() && fields[0].name.as_deref() == Some("f0") && !has("f0") && has(&past_the_last);
        ensure!(
            !is_shifted,
            "{}: its indices seem to count from 1, and the model's columns count from f0",
            self.path.display()
        );
        let levels = model.levels();
        let feature = |(at, field): (usize, &hedgerow::table::Field)| {
            let reading = if field.kind == Kind::Category {
                Reading::text(levels[at].iter().flatten().copied())
            } else {
                Reading::As(field.kind)
            };
            (field.name.clone().unwrap_or_else(|| rest[at].clone()), reading)
        };
        let features: Vec<_> = fields.iter().enumerate().map(feature).collect();
        let mut taken = HashMap::default();
        for (name, _) in features.iter().filter(|_| !self.is_libsvm()) {
            if let Some(other) = taken.insert(self.spelling(name), name).filter(|&other| other != name) {
                bail!("{}: it has one column for both {other:?} and {name:?}", self.path.display());
            }
        }
        Ok(features)
    }

    /// The names of the columns that a model without names takes.
    fn in_order(&self, count: usize, others: &[&String]) -> Result<Vec<String>> {
        let listed = || {
            let others: Vec<_> = others.iter().map(|name| self.spelling(name)).collect();
            let rest: Vec<_> = self.names().iter().filter(|name| !others.contains(name)).cloned().collect();
            ensure!(
                rest.len() == count,
                "it has {} columns to predict from, but the model has {count} without names",
                rest.len()
            );
            Ok(rest)
        };
        self.format.in_order(count).unwrap_or_else(listed).with_context(|| self.path.display().to_string())
    }

    /// A request for a model's columns, and targets of its kind.
    pub fn request_for(&self, model: &Model, mut roles: Roles) -> Result<Request> {
        let labels = model.classes().map(|classes| Reading::Text(classes.iter().map(Label::to_string).collect()));
        // Between the classes 0 and 1, a target may be a probability.
        let is_binary = model.classes().is_some_and(|classes| **classes == [Label::Integer(0), Label::Integer(1)]);
        let reading = labels.filter(|_| !is_binary).unwrap_or(Reading::As(Kind::Number));
        roles.targets.iter_mut().for_each(|(_, own)| *own = reading.clone());
        let features = self.features_for(model, &roles.columns().map(|(name, _)| name).collect::<Vec<_>>())?;
        Ok(Request { features, roles })
    }

    /// Has a request start with a model's own columns, read as the model reads them.
    pub fn follow(&self, model: &Model, request: &mut Request) -> Result<()> {
        let Request { features: known, roles } = self.request_for(model, request.roles.clone())?;
        let names: HashSet<_> = known.iter().map(|(name, _)| self.spelling(name).clone()).collect();
        request.features.retain(|(name, _)| !names.contains(name));
        request.features.splice(..0, known);
        request.roles = roles;
        Ok(())
    }

    pub fn read(&self, request: &Request) -> Result<Data> {
        let wanted =
            request.features.iter().map(|(name, reading)| (name, reading.clone())).chain(request.roles.columns());
        let wanted = wanted.map(|(name, reading)| Ok((self.position(name)?, reading))).collect::<Result<Vec<_>>>()?;
        let columns =
            self.pool.install(|| self.format.columns(&wanted)).with_context(|| self.path.display().to_string())?;
        request.assemble(columns.into_iter()).map_err(|error| self.explain(error))
    }

    /// Some columns' cells as the file has them, each with its name.
    pub fn verbatim(&self, names: Vec<String>) -> Result<Vec<(String, Vec<String>)>> {
        let cells =
            |name: &str| self.format.verbatim(self.position(name)?).with_context(|| self.path.display().to_string());
        names.into_iter().map(|name| cells(&name).map(|cells| (name, cells))).collect()
    }

    /// A library error about this file's data, in terms of the file.
    pub fn explain(&self, error: Error) -> anyhow::Error {
        match error {
            Error::Row { row, problem } => anyhow!("{}: {} {problem}", self.path.display(), self.format.place(row)),
            Error::Column { .. } | Error::Data(_) => anyhow!("{}: {error}", self.path.display()),
            other => crate::flags::in_flag_terms(other),
        }
    }

    /// Runs parallel work on as many threads as the file is read with.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }
}
