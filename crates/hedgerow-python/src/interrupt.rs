//! Runs long work without the GIL while Python goes on hearing Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use pyo3::prelude::*;

use crate::errors::to_python;

/// Up to this many rows take too little time to be worth a thread that listens for Ctrl-C.
const BRIEF_ROWS: usize = 2048;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(20);

/// Runs `work` on another thread, since only the calling one can handle signals. It is given a flag that says when
/// to stop, and a way to print a line to `sys.stderr`.
///
/// On a worker, `hear` is given the lines instead. Between them it is given `None`, and may raise to stop the work.
pub fn run<T: Send>(
    py: Python,
    hear: Option<&Py<PyAny>>,
    work: impl FnOnce(&AtomicBool, &dyn Fn(String)) -> hedgerow::Result<T> + Send,
) -> PyResult<T> {
    let (cancel, (sender, lines)) = (&AtomicBool::new(false), mpsc::channel());
    py.detach(move || {
        thread::scope(|scope| {
            // The listener only goes away once the work has been told to stop.
            let worker =
                thread::Builder::new().spawn_scoped(scope, move || work(cancel, &|line| _ = sender.send(line)))?;
            let listened = listen(&lines, hear);
            cancel.store(listened.is_err(), Ordering::Relaxed);
            let outcome = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            listened.and_then(|()| outcome.map_err(to_python))
        })
    })
}

/// The same for work on so many rows, which is done on the calling thread if they are few.
pub fn run_rows<T: Send>(
    py: Python,
    rows: usize,
    work: impl FnOnce(&AtomicBool) -> hedgerow::Result<T> + Send,
) -> PyResult<T> {
    match rows {
        ..=BRIEF_ROWS => py.detach(|| work(&AtomicBool::new(false))).map_err(to_python),
        _ => run(py, None, |cancel, _| work(cancel)),
    }
}

/// Prints lines and handles signals until the work ends or Python raises.
fn listen(lines: &mpsc::Receiver<String>, hear: Option<&Py<PyAny>>) -> PyResult<()> {
    loop {
        let line = match lines.recv_timeout(SIGNAL_INTERVAL) {
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            line => line.ok(),
        };
        Python::attach(|py| {
            if let Some(hear) = hear {
                hear.call1(py, (line,))?;
            } else if let Some(line) = line {
                py.import("sys")?.getattr("stderr")?.call_method1("write", (line + "\n",))?;
            }
            py.check_signals()
        })?;
    }
}
