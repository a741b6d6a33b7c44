//! The `hedgerow` command as a library, so that the Python wheel can install it too.

mod commands;
mod flags;
mod output;
mod read;

use std::ffi::OsString;
use std::io::{self, Write};

use clap::Parser;
pub use read::arrow;

/// Gradient descent and gradient boosting for tables.
#[derive(Parser)]
#[command(name = "hedgerow", bin_name = "hedgerow", version, max_term_width = 110)]
enum Command {
    /// Train a model on a CSV, Excel, Parquet or LIBSVM file
    Train(Box<commands::Train>),
    /// Score a way of training by cross-validation
    Cv(Box<commands::Cv>),
    /// Write a model's predictions for a file, as CSV
    Predict(commands::Predict),
    /// Write what each column adds to each row's raw score (its SHAP value), as CSV
    Explain(commands::Explain),
    /// Score a model on a file that has the target
    Evaluate(commands::Evaluate),
    /// Describe a model: its columns, parameters and scores
    Inspect(commands::Inspect),
    /// Write a web page that shows how a model does on a file, and why
    Report(commands::Report),
    /// Write a model as ONNX, or as XGBoost's JSON
    Export(commands::Export),
}

/// Runs the command with these arguments, the program's name first, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Command::try_parse_from(arguments) {
        Ok(Command::Train(command)) => command.run(),
        Ok(Command::Cv(command)) => command.run(),
        Ok(Command::Predict(command)) => command.run(),
        Ok(Command::Explain(command)) => command.run(),
        Ok(Command::Evaluate(command)) => command.run(),
        Ok(Command::Inspect(command)) => command.run(),
        Ok(Command::Report(command)) => command.run(),
        Ok(Command::Export(command)) => command.run(),
        Err(mut error) => {
            flags::suggest_our_name(&mut error);
            // If the message cannot be printed, neither can that failure.
            let _ = error.print();
            return error.exit_code() as u8;
        }
    };
    match outcome {
        Ok(()) => 0,
        Err(error)
            if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {}", output::printable(&format!("{error:#}")));
            1
        }
    }
}
