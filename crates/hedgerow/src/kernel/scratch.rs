//! Bytes that are kept on disk. Their file has no name, so it goes when the process does, however that ends.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::{Deref, Range};
use std::sync::Mutex;

use memmap2::{Mmap, MmapOptions};
use positioned_io::ReadAt;

use super::buffer::{Buffer, HUGE_PAGE};
use crate::threads::{Team, lock};
use crate::{Error, Result};

/// It is written first, and then only read.
pub struct Scratch {
    file: File,
    /// Where the furthest write ended.
    end: Mutex<usize>,
}

fn fault(error: io::Error) -> Error {
    Error::Scratch { folder: tempfile::env::temp_dir(), error }
}

impl Scratch {
    pub fn new() -> Result<Self> {
        Ok(Self { file: tempfile::tempfile().map_err(fault)?, end: Mutex::new(0) })
    }

    /// Writes at some place or else at the end, and returns where.
    pub fn write(&self, place: Option<usize>, bytes: &[u8]) -> Result<usize> {
        let (mut end, mut file) = (lock(&self.end), &self.file);
        let start = place.unwrap_or(*end);
        file.seek(SeekFrom::Start(start as u64)).and_then(|_| file.write_all(bytes)).map_err(fault)?;
        *end = end.max(start + bytes.len());
        Ok(start)
    }

    pub fn read(&self, start: usize, bytes: &mut [u8]) -> Result<()> {
        self.file.read_exact_at(start as u64, bytes).map_err(fault)
    }

    fn map(&self, bytes: Range<usize>) -> Result<Mmap> {
        // SAFETY: no other process can open a file without a name, and this one has finished writing it.
        unsafe { MmapOptions::new().offset(bytes.start as u64).len(bytes.len()).map(&self.file) }.map_err(fault)
    }
}

/// Where a table's bins are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Memory,
    /// With the bytes that all threads together may have open.
    Disk(usize),
}

/// Blocks of bytes in memory or on disk, which are written once.
pub struct Shelf {
    store: Store,
    blocks: Vec<Range<usize>>,
}

enum Store {
    Memory(Buffer<u8>),
    Disk(Scratch),
}

/// Some of a shelf's bytes. Those from a disk count as the process's memory only until this is dropped.
pub enum Opened<'a> {
    Borrowed(&'a [u8]),
    /// With how many of the bytes are not padding.
    Mapped(Mmap, usize),
}

impl Deref for Opened<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Mapped(pages, length) => &pages[..*length],
        }
    }
}

impl Opened<'_> {
    /// Says that it will be read all over. Prefetches are lost on pages that have not been mapped yet.
    pub fn in_full(self) -> Self {
        #[cfg(target_os = "linux")]
        if let Self::Mapped(pages, _) = &self {
            let _ = pages.advise(memmap2::Advice::PopulateRead);
        }
        self
    }
}

/// What a block takes on disk. One that fills whole huge pages can be mapped by them, which makes a pass a fifth quicker.
fn padded(length: usize) -> usize {
    Some(length.next_multiple_of(HUGE_PAGE)).filter(|padded| 3 * padded <= 4 * length).unwrap_or(length)
}

impl Shelf {
    /// Each block is an item and a length, and `fill(item, zeros)` writes it.
    pub fn filled<T: Send>(
        storage: Storage,
        blocks: Vec<(T, usize)>,
        team: &Team,
        fill: impl Fn(T, &mut [u8]) -> Result<()> + Sync,
    ) -> Result<Self> {
        let mut end = 0usize;
        let place = |(item, length): (T, usize)| {
            let is_aligned = storage != Storage::Memory && padded(length) >= HUGE_PAGE;
            let start = end.next_multiple_of(if is_aligned { HUGE_PAGE } else { 1 });
            end = start + if is_aligned { padded(length) } else { length };
            (item, start..start + length)
        };
        let (items, blocks): (Vec<_>, Vec<_>) = blocks.into_iter().map(place).unzip();
        let store = if storage == Storage::Memory {
            let mut buffer = Buffer::zeroed(end)?;
            let mut rest = &mut buffer[..];
            let pieces = blocks.iter().map(|block| rest.split_off_mut(..block.len()).unwrap_or_default());
            team.try_map(items.into_iter().zip(pieces), |(item, bytes), _| fill(item, bytes))?;
            Store::Memory(buffer)
        } else {
            let scratch = Scratch::new()?;
            team.try_map(items.into_iter().zip(&blocks), |(item, block), _| {
                let mut bytes = vec![0; padded(block.len())];
                fill(item, &mut bytes[..block.len()]).and_then(|()| scratch.write(Some(block.start), &bytes))
            })?;
            Store::Disk(scratch)
        };
        Ok(Self { store, blocks })
    }

    /// One block or, if they are in memory, a run of them.
    #[inline]
    pub fn open(&self, blocks: Range<usize>) -> Result<Opened<'_>> {
        let blocks = &self.blocks[blocks];
        let bytes = blocks.first().zip(blocks.last()).map_or(0..0, |(first, last)| first.start..last.end);
        Ok(match &self.store {
            Store::Memory(buffer) => Opened::Borrowed(&buffer[bytes]),
            Store::Disk(_) if bytes.is_empty() => Opened::Borrowed(&[]),
            Store::Disk(scratch) => {
                Opened::Mapped(scratch.map(bytes.start..bytes.start + padded(bytes.len()))?, bytes.len())
            }
        })
    }
}
