//! Writes a model in another library's format.

mod graph;
mod onnx;
mod onnx_inputs;
mod onnx_trees;
mod proto;
mod xgboost;

use std::path::Path;
use std::str::FromStr;

use crate::model::write_whole;
use crate::{Error, Model, Result};

/// Why a format cannot hold a model, and what would make it fit.
type Misfit = String;

/// A format that other programs read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExportFormat {
    /// ONNX, with version 4 of its machine-learning operators.
    Onnx,
    /// XGBoost's JSON.
    XgBoost,
}

impl FromStr for ExportFormat {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "onnx" => Ok(Self::Onnx),
            "xgboost" => Ok(Self::XgBoost),
            _ => Err(Error::parameter("format", format!("must be \"onnx\" or \"xgboost\", not {name:?}"))),
        }
    }
}

impl Model {
    /// Writes the model for another program. If that fails or is interrupted, any earlier file is left whole.
    pub fn export(&self, format: ExportFormat, path: impl AsRef<Path>) -> Result<()> {
        let bytes = self.export_to_bytes(format)?;
        write_whole(path.as_ref(), |file| file.write_all(&bytes))
    }

    /// The contents of that file.
    pub fn export_to_bytes(&self, format: ExportFormat) -> Result<Vec<u8>> {
        let addends = self.addends().map_err(Misfit::from);
        let (name, written) = match format {
            ExportFormat::Onnx => ("ONNX", addends.and_then(|addends| onnx::write(self, &addends))),
            ExportFormat::XgBoost => ("XGBoost's format", addends.and_then(|addends| xgboost::write(self, &addends))),
        };
        written.map_err(|misfit| Error::Unsupported(format!("{name} cannot hold the model: {misfit}")))
    }
}

/// Both formats keep a leaf's value in 32 bits, and add up many.
fn leaf_value(value: f64) -> Result<f32, Misfit> {
    let misfit = || "its scores are too large for 32 bits; scale the target down".into();
    (value.abs() < 1e32).then_some(value as f32).ok_or_else(misfit)
}
