//! Large zeroed arrays, on huge pages where the system offers them.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use bytemuck::Pod;
use memmap2::MmapMut;

use crate::{Error, Result};

pub const HUGE_PAGE: usize = 2 << 20;

/// A page-aligned array. Reads that hop between rows miss the TLB far less often on huge pages, and the
/// pages are zeroed by whichever thread first touches them.
pub struct Buffer<T> {
    pages: MmapMut,
    bytes: usize,
    element: PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub fn zeroed(length: usize) -> Result<Self> {
        let bytes = length.saturating_mul(size_of::<T>());
        let pages = MmapMut::map_anon(bytes.max(1)).map_err(|_| Error::OutOfMemory(bytes))?;
        // Only a hint: without huge pages the array is slower, and otherwise the same.
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        Ok(Self { pages, bytes, element: PhantomData })
    }
}

impl<T: Pod> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        bytemuck::cast_slice(&self.pages[..self.bytes])
    }
}

impl<T: Pod> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        bytemuck::cast_slice_mut(&mut self.pages[..self.bytes])
    }
}

/// A plain vector of so many rows, for a result that may not fit in memory.
pub fn zeros<T: Pod>(rows: usize, width: usize) -> Result<Vec<T>> {
    let length = rows.saturating_mul(width);
    let values =
        bytemuck::try_zeroed_vec(length).map_err(|()| Error::OutOfMemory(length.saturating_mul(size_of::<T>())))?;
    #[cfg(target_os = "linux")]
    advise_huge_pages(bytemuck::cast_slice(&values));
    Ok(values)
}

/// A large result is otherwise slowed by a fault for each small page.
#[cfg(target_os = "linux")]
fn advise_huge_pages(bytes: &[u8]) {
    let aligned = bytes.get(bytes.as_ptr().align_offset(HUGE_PAGE)..).unwrap_or_default();
    if let length @ 1.. = aligned.len() / HUGE_PAGE * HUGE_PAGE {
        // SAFETY: the pages lie within the slice, and this advice changes neither their contents nor their protection.
        unsafe { libc::madvise(aligned.as_ptr().cast_mut().cast(), length, libc::MADV_HUGEPAGE) };
    }
}
