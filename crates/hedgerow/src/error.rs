//! Everything that can go wrong, worded for the person who has to put it right.

use std::path::PathBuf;

/// The result of any fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// No parameter has this name.
    #[error("unknown parameter '{name}'{}", .meant.map(|ours| format!("; did you mean '{ours}'?")).unwrap_or_default())]
    UnknownParameter {
        /// The name as given.
        name: String,
        /// Our name for it, when it is a misspelling or another library's word.
        meant: Option<&'static str>,
    },
    /// A parameter's value cannot be used.
    #[error("{name} {problem}")]
    Parameter {
        /// The parameter.
        name: &'static str,
        /// The rest of the sentence.
        problem: String,
    },
    /// A column is absent or cannot be used.
    #[error("column {column} {problem}")]
    Column {
        /// The column's quoted name, or its position.
        column: String,
        /// The rest of the sentence.
        problem: String,
    },
    /// A row's target or weight cannot be used.
    #[error("row {row} (counting from 0) {problem}")]
    Row {
        /// The first such row, counting from 0.
        row: usize,
        /// The rest of the sentence.
        problem: String,
    },
    /// The data as a whole cannot be used.
    #[error("{0}")]
    Data(String),
    /// The validation data is at fault, and not the training data.
    #[error("in the validation data, {0}")]
    Validation(Box<Error>),
    /// The bytes are not a model that this version can read.
    #[error("cannot read the model: {0}")]
    Model(String),
    /// A file could not be read or written.
    #[error("{}: {error}", .path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        error: std::io::Error,
    },
    /// What does not fit in memory could not be kept on disk.
    #[error("cannot keep scratch data in {}: {error}. Set TMPDIR to another folder", .folder.display())]
    Scratch {
        /// The folder for temporary files.
        folder: PathBuf,
        /// What the operating system said.
        error: std::io::Error,
    },
    /// The operating system refused memory.
    #[error("out of memory: about {} MB more are needed", .0.div_ceil(1_000_000))]
    OutOfMemory(usize),
    /// The model cannot do what was asked of it.
    #[error("{0}")]
    Unsupported(String),
    /// A descent ran away instead of settling.
    #[error("the descent diverged at step {step}: {cause}")]
    Diverged {
        /// The steps taken.
        step: usize,
        /// The likely cause, and the remedy.
        cause: String,
    },
    /// The caller's own function or weak learner failed.
    #[error(transparent)]
    Custom(Box<dyn std::error::Error + Send + Sync>),
    /// The caller raised the cancellation flag.
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn parameter(name: &'static str, problem: impl Into<String>) -> Self {
        Self::Parameter { name, problem: problem.into() }
    }

    pub(crate) fn diverging_rate(rate: f64) -> Self {
        Self::parameter("learning_rate", format!("of {rate} makes training diverge; lower it"))
    }

    pub(crate) fn row(row: usize, problem: impl Into<String>) -> Self {
        Self::Row { row, problem: problem.into() }
    }

    pub(crate) fn in_validation(self) -> Self {
        match self {
            Self::Column { .. } | Self::Row { .. } | Self::Data(_) => Self::Validation(Box::new(self)),
            other => other,
        }
    }
}
