//! Puts the kernels' source together, and has NVRTC compile it.

use std::ffi::{CStr, CString};

use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::{Ptx, sys};

use super::interface;
use crate::kernel::math::{EXP_SERIES, LN_SERIES};
use crate::{Error, Result};

fn source() -> String {
    let list =
        |name: &str, terms: &[f64]| format!("#define {name} {}\n", format!("{terms:?}").trim_matches(['[', ']']));
    [
        include_str!("prelude.cu"),
        &interface::header(),
        &list("EXP_SERIES", &EXP_SERIES),
        &list("LN_SERIES", &LN_SERIES),
        include_str!("block.cu"),
        include_str!("math.cu"),
        include_str!("bins.cu"),
        include_str!("route.cu"),
        include_str!("losses.cu"),
        include_str!("partition.cu"),
        include_str!("histogram.cu"),
        include_str!("search.cu"),
    ]
    .concat()
}

/// Machine code for a card of some compute capability. Unlike PTX, it loads under a driver that is a little older than NVRTC.
pub fn compile((major, minor): (i32, i32)) -> Result<Ptx> {
    let source = CString::new(source()).expect("the source has no zero byte");
    let architecture = format!("--gpu-architecture=sm_{major}{minor}");
    let options = [&architecture, "--std=c++17", "--device-as-default-execution-space", "--fmad=false"];
    let failure =
        |error: NvrtcError, log: &str| Error::Card(format!("NVRTC cannot compile for it ({:?}) {log}", error.0));
    let program = result::create_program(&source, Some(c"hedgerow.cu")).map_err(|error| failure(error, ""))?;
    // SAFETY: the program lives until the last call, as does its source. The code's buffer is as long as NVRTC asks, and
    // the log is only read up to its own zero byte.
    unsafe {
        let code = result::compile_program(program, &options).and_then(|()| {
            let mut size = 0;
            sys::nvrtcGetCUBINSize(program, &raw mut size).result()?;
            let mut code = vec![0u8; size];
            sys::nvrtcGetCUBIN(program, code.as_mut_ptr().cast()).result().map(|()| code)
        });
        let log = result::get_program_log(program).unwrap_or_default();
        let log = CStr::from_bytes_until_nul(bytemuck::cast_slice(&log)).unwrap_or_default().to_string_lossy();
        code.and_then(|code| result::destroy_program(program).map(|()| Ptx::from_binary(code)))
            .map_err(|error| failure(error, log.trim()))
    }
}
