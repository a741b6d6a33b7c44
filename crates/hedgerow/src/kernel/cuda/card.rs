//! Opens the card, once a process.

use std::sync::{Arc, Mutex};

use cudarc::driver::sys::{CUdevice_attribute, CUfunction_attribute, CUresult};
use cudarc::driver::{CudaContext, CudaFunction, DriverError};
use foldhash::HashMap;

use super::declare::Kernel;
use super::interface::{Fill, KERNELS};
use super::program;
use crate::threads::lock;
use crate::{Error, Result};

/// The first card that the driver shows, with the kernels loaded.
pub struct Card {
    pub(super) context: Arc<CudaContext>,
    pub(super) functions: HashMap<&'static str, CudaFunction>,
    pub multiprocessors: usize,
    /// The most shared memory that a block may have.
    pub shared_bytes: usize,
}

/// The oldest cards whose blocks have the shared memory for a histogram.
const LEAST_CAPABILITY: (i32, i32) = (7, 0);

impl Card {
    pub fn open() -> Result<Arc<Self>> {
        static OPENED: Mutex<Option<Arc<Card>>> = Mutex::new(None);
        let mut opened = lock(&OPENED);
        let card = opened.clone().map_or_else(|| Self::new().map(Arc::new), Ok)?;
        Ok(Arc::clone(opened.insert(card)))
    }

    fn new() -> Result<Self> {
        let refuse =
            |need: &str| Err(Error::parameter("device", format!("\"cuda\" needs {need}; or else use \"cpu\"")));
        // SAFETY: these load NVIDIA's own libraries, which may be loaded at any time. cudarc would panic without them.
        let (has_driver, has_compiler) =
            unsafe { (cudarc::driver::sys::is_culib_present(), cudarc::nvrtc::sys::is_culib_present()) };
        if !has_driver {
            return refuse("an NVIDIA driver, and none is installed");
        }
        let context = match CudaContext::new(0) {
            Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE)) => {
                return refuse("an NVIDIA card, and the driver shows none (see CUDA_VISIBLE_DEVICES)");
            }
            context => context.map_err(failure)?,
        };
        let capability @ (major, minor) = context.compute_capability().map_err(failure)?;
        if capability < LEAST_CAPABILITY {
            return refuse(&format!("a card of compute capability 7.0 or later, and this one has {major}.{minor}"));
        } else if !has_compiler {
            return refuse(
                "the NVRTC library, which comes with the CUDA toolkit and with pip install \"hedgerow[cuda]\"",
            );
        }
        // SAFETY: each `Memory` is used in the order of one queue, or else after that queue has been waited for.
        unsafe { context.disable_event_tracking() };
        Self::load(context, program::compile(capability)?).map_err(failure)
    }

    fn load(context: Arc<CudaContext>, code: cudarc::nvrtc::Ptx) -> Result<Self, DriverError> {
        let module = context.load_module(code)?;
        let functions = KERNELS.iter().map(|&name| Ok((name, module.load_function(name)?)));
        let functions: HashMap<_, _> = functions.collect::<Result<_, DriverError>>()?;
        let multiprocessors = context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
        let shared = context.attribute(CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?;
        functions[Fill::NAME]
            .set_attribute(CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared)?;
        Ok(Self { context, functions, multiprocessors: multiprocessors as usize, shared_bytes: shared as usize })
    }

    pub fn free_bytes(&self) -> Result<usize> {
        self.context.mem_get_info().map(|(free, _)| free).map_err(failure)
    }
}

pub(super) fn failure(error: DriverError) -> Error {
    let cause = error.error_string().unwrap_or_default().to_string_lossy();
    let hint = match error.0 {
        CUresult::CUDA_ERROR_NOT_INITIALIZED => {
            "; a process that is forked from one that has used it cannot use it too"
        }
        _ => "",
    };
    Error::Card(format!("{cause} ({:?}){hint}", error.0))
}
