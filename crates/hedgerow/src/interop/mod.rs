//! Other libraries' model formats: theirs in, and ours out.

#[cfg(feature = "export")]
mod export;
mod import;
mod xgboost;

#[cfg(feature = "export")]
pub use export::ExportFormat;
