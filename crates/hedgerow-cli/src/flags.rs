//! The library's parameters as flags, in kebab case.

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{Arg, ArgMatches, Command};
use hedgerow::{Error, Params, Spec};
use serde_json::{Value, json};

/// A flag for every parameter.
pub struct ParamFlags(pub Params);

fn flag(name: &str) -> String {
    name.replace('_', "-")
}

/// A flag's text as the JSON value that the parameter expects.
fn value(spec: &Spec, text: &str) -> Value {
    let scalar = |text: &str| {
        let number = || text.parse().ok().and_then(serde_json::Number::from_f64).map(Value::Number);
        serde_json::from_str(text).ok().or_else(number).unwrap_or_else(|| text.into())
    };
    let column = |text: &str| Some(scalar(text)).filter(Value::is_u64).unwrap_or_else(|| text.into());
    let entry = |entry: &str| entry.rsplit_once('=').map(|(key, value)| (key.to_owned(), scalar(value)));
    let columns = |text: &str| text.split(',').map(column).collect::<Value>();
    let parts = || text.split(',').map(|part| scalar(part.trim()));
    match scalar(text) {
        _ if spec.rust_type.contains("Path") => text.into(),
        json @ (Value::Array(_) | Value::Object(_)) => json,
        _ if spec.rust_type.contains("Vec") => columns(text),
        _ if spec.rust_type.contains("Interactions") && !["pairwise", "no_interactions"].contains(&text) => {
            text.split(';').map(columns).collect()
        }
        _ if text.contains(',') && parts().all(|part| part.is_number()) => parts().collect(),
        plain => text.split(',').map(entry).collect::<Option<_>>().map_or(plain, Value::Object),
    }
}

impl clap::Args for ParamFlags {
    fn augment_args(command: Command) -> Command {
        command.args(Params::specs().into_iter().map(|spec| {
            let default = match &spec.default {
                Value::Null => String::new(),
                Value::String(text) => format!(" [default: {text}]"),
                other => format!(" [default: {other}]"),
            };
            let learners: Vec<_> =
                spec.methods.iter().filter_map(|method| Some(json!(method).as_str()?.to_owned())).collect();
            let summary = spec.doc.split(". ").next().unwrap_or_default().trim_end_matches('.');
            Arg::new(spec.name)
                .long(flag(spec.name))
                .value_name("VALUE")
                .allow_hyphen_values(spec.rust_type.contains("Monotonic"))
                .allow_negative_numbers(true)
                .help_heading(format!("{:?}", spec.topic))
                .help(format!("{summary}{default}"))
                .long_help(format!("{} It takes {}. For {}.{default}", spec.doc, spec.expected, learners.join(", ")))
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for ParamFlags {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let mut flags = Self(Params::default());
        flags.update_from_arg_matches(matches).map(|()| flags)
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        for spec in Params::specs() {
            if let Some(text) = matches.get_one::<String>(spec.name) {
                let set = self.0.set(spec.name, &value(&spec, text));
                set.map_err(|error| clap::Error::raw(ErrorKind::ValueValidation, in_flag_terms(error)))?;
            }
        }
        Ok(())
    }
}

/// An error that calls a parameter by its flag.
pub fn in_flag_terms(error: Error) -> anyhow::Error {
    match error {
        Error::Parameter { name, problem } => anyhow::anyhow!("--{} {problem}", flag(name)),
        other => other.into(),
    }
}

/// Where an unknown flag is another library's name for a parameter, has the error suggest ours.
pub fn suggest_our_name(error: &mut clap::Error) {
    if let (ErrorKind::UnknownArgument, Some(ContextValue::String(given))) =
        (error.kind(), error.get(ContextKind::InvalidArg))
    {
        let name = given.trim_start_matches('-').replace('-', "_");
        if let Err(Error::UnknownParameter { meant: Some(ours), .. }) = Params::default().set(&name, &Value::Null) {
            error.insert(ContextKind::SuggestedArg, ContextValue::String(format!("--{}", flag(ours))));
            error.remove(ContextKind::Suggested);
        }
    }
}
