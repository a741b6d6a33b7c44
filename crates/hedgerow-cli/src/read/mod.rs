//! Data files as columns.

pub mod arrow;
mod cells;
mod csv;
mod parquet;
mod text;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
pub use cells::Decimal;
use foldhash::HashSet;
use hedgerow::table::Kind;
use hedgerow::{Column, Dataset, Error, Model, Table};

/// How to read a column from a format that has no types of its own.
#[derive(Clone)]
pub enum Reading {
    /// As whatever kind the whole column turns out to be.
    Inferred,
    /// As numbers, booleans or times.
    As(Kind),
    /// As text. A cell is trimmed, and `NA` and its like are missing, unless it is one of these known levels.
    Text(HashSet<String>),
}

impl Reading {
    pub fn text<'a>(known: impl IntoIterator<Item = &'a str>) -> Self {
        Self::Text(known.into_iter().map(str::to_owned).collect())
    }
}

trait Format: Sync {
    fn names(&self) -> &[String];

    /// Reads the columns at some positions.
    fn columns(&self, wanted: &[(usize, Reading)]) -> Result<Vec<Column<'static>>>;

    /// A column's cells as the file has them.
    fn verbatim(&self, position: usize) -> Result<Vec<String>>;

    /// Where a person would look for a row.
    fn place(&self, row: usize) -> String;
}

#[derive(Clone, Copy)]
pub struct Options {
    pub threads: usize,
    pub decimal: Option<Decimal>,
    /// Whether a row of nothing but blank cells counts. It must when each row is to get a prediction; elsewhere it
    /// is a spreadsheet's spacing.
    pub keeps_empty_rows: bool,
}

/// An open CSV or Parquet file.
pub struct Source {
    path: PathBuf,
    format: Box<dyn Format>,
    pool: rayon::ThreadPool,
}

/// What to read from a file.
#[derive(Clone)]
pub struct Request {
    pub features: Vec<(String, Reading)>,
    pub target: Option<(String, Reading)>,
    pub weight: Option<String>,
}

/// What was read.
pub struct Data {
    pub table: Table<'static>,
    pub target: Option<Column<'static>>,
    pub weights: Option<Column<'static>>,
}

impl Data {
    pub fn dataset(&self) -> Result<Dataset<'_>> {
        let target = self.target.as_ref().context("no target was read")?;
        Ok(Dataset { table: &self.table, target, weights: self.weights.as_ref() })
    }
}

impl Source {
    pub fn open(path: &Path, options: Options) -> Result<Self> {
        let open = || -> Result<Box<dyn Format>> {
            let (mut file, mut start) = (File::open(path)?, Vec::new());
            file.by_ref().take(4).read_to_end(&mut start)?;
            Ok(if start == b"PAR1" {
                Box::new(parquet::Parquet::open(path)?)
            } else {
                Box::new(csv::Csv::open(start.chain(file), options)?)
            })
        };
        let format = open().with_context(|| path.display().to_string())?;
        Ok(Self {
            path: path.into(),
            format,
            pool: rayon::ThreadPoolBuilder::new().num_threads(options.threads).build()?,
        })
    }

    pub fn names(&self) -> &[String] {
        self.format.names()
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        // A header's names are trimmed as they are read, but a model trained elsewhere may have kept the spaces.
        let name = if self.names().iter().any(|other| other == name) { name } else { name.trim() };
        let mut matches = self.names().iter().enumerate().filter(|(_, other)| *other == name);
        match (matches.next(), matches.next()) {
            (Some((position, _)), None) => Ok(position),
            (Some(_), Some(_)) => bail!("{}: column {name:?} appears twice", self.path.display()),
            (None, _) => {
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
        let rest: Vec<_> = self.names().iter().filter(|name| !others.contains(name)).collect();
        if fields[0].name.is_none() && rest.len() != fields.len() {
            let (given, expected) = (rest.len(), fields.len());
            bail!(
                "{}: it has {given} columns to predict from, but the model has {expected} without names",
                self.path.display()
            );
        }
        let is_data = |(at, name): (usize, &String)| name.parse::<f64>().is_ok() && *name != at.to_string();
        if fields[0].name.is_none() && self.names().iter().enumerate().any(is_data) {
            bail!("{}: its first line holds numbers, but must be a header", self.path.display());
        }
        let levels = model.levels();
        let feature = |(at, field): (usize, &hedgerow::table::Field)| {
            let reading = if field.kind == Kind::Category {
                Reading::text(levels[at].iter().flatten().copied())
            } else {
                Reading::As(field.kind)
            };
            (field.name.clone().unwrap_or_else(|| rest[at].clone()), reading)
        };
        Ok(fields.iter().enumerate().map(feature).collect())
    }

    pub fn read(&self, request: &Request) -> Result<Data> {
        let weight = request.weight.clone().map(|name| (name, Reading::As(Kind::Number)));
        let wanted = request.features.iter().chain(&request.target).chain(&weight);
        let wanted =
            wanted.map(|(name, reading)| Ok((self.position(name)?, reading.clone()))).collect::<Result<Vec<_>>>()?;
        let columns = self.pool.install(|| self.format.columns(&wanted));
        let mut columns = columns.with_context(|| self.path.display().to_string())?.into_iter();
        let table = Table::new(request.features.iter().map(|(name, _)| name).zip(&mut columns));
        let table = table.map_err(|error| self.explain(error))?;
        let target = request.target.as_ref().and_then(|_| columns.next());
        Ok(Data { table, target, weights: columns.next() })
    }

    pub fn verbatim(&self, name: &str) -> Result<Vec<String>> {
        self.format.verbatim(self.position(name)?).with_context(|| self.path.display().to_string())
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
