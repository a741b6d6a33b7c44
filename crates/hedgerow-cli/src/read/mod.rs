//! Data files as columns.

pub mod arrow;
mod blocks;
mod cells;
mod csv;
mod decimal;
mod parquet;
mod pieces;
mod records;
mod stream;
mod text;
mod text_stream;

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
pub use cells::Decimal;
use foldhash::HashSet;
use hedgerow::table::Kind;
use hedgerow::{Column, Dataset, Error, Label, Model, Table};
pub use stream::{Opened, Stream};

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

trait Format: Send + Sync {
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

/// An open CSV or Parquet file, or one batch of its rows.
pub struct Source {
    path: PathBuf,
    format: Box<dyn Format>,
    pool: Arc<rayon::ThreadPool>,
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

/// A file whose format is known.
enum Input {
    Parquet(parquet::Parquet),
    /// With its size, unless it is a pipe.
    Text(Box<dyn Read + Send>, Option<u64>),
}

impl Input {
    /// The path "-" is standard input.
    fn open(path: &Path) -> Result<Self> {
        let (mut text, size): (Box<dyn Read + Send>, _) = if path == "-" {
            (Box::new(io::stdin()), None)
        } else {
            let (file, metadata) = (File::open(path)?, path.metadata()?);
            (Box::new(file), metadata.is_file().then_some(metadata.len()))
        };
        let mut start = Vec::new();
        text.by_ref().take(4).read_to_end(&mut start)?;
        Ok(match (&start[..], size) {
            (b"PAR1", None) => bail!("Parquet cannot be read from a pipe; give the file"),
            (b"PAR1", _) => Self::Parquet(parquet::Parquet::open(path)?),
            _ => Self::Text(Box::new(Cursor::new(start).chain(text)), size),
        })
    }
}

fn pool(threads: usize) -> Result<Arc<rayon::ThreadPool>> {
    Ok(rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.into())
}

impl Source {
    pub fn open(path: &Path, options: Options) -> Result<Self> {
        Self::of(path, Input::open(path).with_context(|| path.display().to_string())?, options)
    }

    fn of(path: &Path, input: Input, options: Options) -> Result<Self> {
        let format: Box<dyn Format> = match input {
            Input::Parquet(parquet) => Box::new(parquet),
            Input::Text(text, _) => {
                Box::new(csv::Csv::open(text, options).with_context(|| path.display().to_string())?)
            }
        };
        Ok(Self { path: path.into(), format, pool: pool(options.threads)? })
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

    /// A request for a model's columns, and a target of its kind.
    pub fn request_for(&self, model: &Model, target: String, weight: Option<String>) -> Result<Request> {
        let labels = model.classes().map(|classes| Reading::Text(classes.iter().map(Label::to_string).collect()));
        let features = self.features_for(model, &[&target].into_iter().chain(&weight).collect::<Vec<_>>())?;
        Ok(Request { features, target: Some((target, labels.unwrap_or(Reading::As(Kind::Number)))), weight })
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
