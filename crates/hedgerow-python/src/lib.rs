//! The compiled part of the Python package. `python/hedgerow/_core.pyi` gives its signatures.

mod arrays;
mod cluster;
mod descent;
mod errors;
mod fit;
mod hooks;
mod input;
mod interrupt;
mod model;
mod parts;
mod rows;
mod weak;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `hedgerow` command and returns its exit status.
#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| hedgerow_cli::main(arguments))
}

#[pyfunction]
fn instruction_set() -> &'static str {
    hedgerow::instruction_set()
}

#[pymodule]
mod _core {
    #[pymodule_export]
    use super::descent::minimize;
    #[pymodule_export]
    use super::fit::{check_name, check_params, cross_validate, fit, param_specs, partial_fit};
    #[pymodule_export]
    use super::model::{Model, Stages};
    #[pymodule_export]
    use super::parts::{Spooled, spool};
    #[pymodule_export]
    use super::{command, instruction_set};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
