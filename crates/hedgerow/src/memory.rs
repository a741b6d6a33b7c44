//! Finds out before some work whether there is the memory for it. Running out half way would end the process.

use crate::{Error, Result};

/// Less than this is not worth asking about.
const TRIFLE: usize = 16 << 20;

/// Fails unless the operating system would grant so many more bytes. It touches none of them, and so costs nothing.
pub fn afford(bytes: usize) -> Result<()> {
    if bytes < TRIFLE {
        return Ok(());
    }
    memmap2::MmapMut::map_anon(bytes.saturating_add(TRIFLE)).map(drop).map_err(|_| Error::OutOfMemory(bytes))
}
