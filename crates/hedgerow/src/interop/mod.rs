//! Other libraries' model formats: theirs in, and ours out.

mod import;
mod xgboost;
