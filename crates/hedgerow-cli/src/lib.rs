//! The `hedgerow` command as a library, so that the Python wheel can install it too.

mod commands;
mod flags;
mod output;
mod read;

use std::ffi::OsString;
use std::io::{self, Write};
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use clap::{Arg, ArgAction, CommandFactory, Parser};
pub use read::arrow;

const HELP: &str = "Print a summary. `hedgerow help COMMAND` says more";
const EXAMPLES: &str = "Examples:
  hedgerow train sales.xlsx --target revenue
  hedgerow predict model.hedgerow new.csv --keep id --output predictions.csv
  hedgerow report model.hedgerow later.csv --output report.html";

/// Gradient descent and gradient boosting for tables.
#[derive(Parser)]
#[command(name = "hedgerow", bin_name = "hedgerow", version, max_term_width = 110, after_help = EXAMPLES, disable_help_flag = true)]
#[command(arg = Arg::new("help").short('h').long("help").global(true).action(ArgAction::HelpShort).help(HELP))]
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
    /// Write a script with which a shell completes commands and flags
    Completions {
        /// For example: source <(hedgerow completions bash)
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Train(command) => command.run(),
            Self::Cv(command) => command.run(),
            Self::Predict(command) => command.run(),
            Self::Explain(command) => command.run(),
            Self::Evaluate(command) => command.run(),
            Self::Inspect(command) => command.run(),
            Self::Report(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Completions { shell } => {
                // The generator panics if it cannot write.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "hedgerow", &mut script);
                Ok(io::stdout().write_all(&script)?)
            }
        }
    }
}

/// Runs the command as a process's whole work. The readers of Parquet and workbooks panic at some damaged files, so a panic
/// is reported as any other failure is.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    static REPORT: Once = Once::new();
    panic::set_hook(Box::new(|panic| {
        let (what, place) = (panic.payload_as_str().unwrap_or_default(), panic.location().map(ToString::to_string));
        let place = place.as_deref().and_then(|place| place.rsplit(['/', '\\']).next()).unwrap_or_default();
        REPORT.call_once(|| {
            output::remark(&format!("error: an input is damaged, or else hedgerow has a fault ({place}: {what})"))
        });
    }));
    panic::catch_unwind(AssertUnwindSafe(|| run(arguments))).unwrap_or(1)
}

/// Runs the command with these arguments, the program's name first, and returns its exit status.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let outcome = match Command::try_parse_from(arguments) {
        Ok(command) => command.run(),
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
