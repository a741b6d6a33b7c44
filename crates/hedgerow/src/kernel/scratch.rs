//! Bytes that are kept on disk. Their file has no name, so it goes when the process does, however that ends.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::ops::{Deref, Range};
use std::sync::Mutex;

use memmap2::{Mmap, MmapOptions};
use positioned_io::ReadAt;

use super::buffer::Buffer;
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

/// Bytes in memory or on disk, which are written once.
pub enum Shelf {
    Memory(Buffer<u8>),
    Disk(Scratch),
}

/// Some of a shelf's bytes. Those from a disk count as the process's memory only until this is dropped.
pub enum Opened<'a> {
    Borrowed(&'a [u8]),
    Mapped(Mmap),
}

impl Deref for Opened<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Self::Borrowed(bytes) => bytes,
            Self::Mapped(pages) => pages,
        }
    }
}

impl Shelf {
    /// Lays blocks end to end. Each is an item and a length, and `fill(item, zeros)` writes it.
    pub fn filled<T: Send>(
        storage: Storage,
        blocks: Vec<(T, usize)>,
        team: &Team,
        fill: impl Fn(T, &mut [u8]) -> Result<()> + Sync,
    ) -> Result<Self> {
        if storage == Storage::Memory {
            let mut buffer = Buffer::zeroed(blocks.iter().map(|(_, length)| length).sum())?;
            let mut rest = &mut buffer[..];
            let blocks =
                blocks.into_iter().map(|(item, length)| (item, rest.split_off_mut(..length).unwrap_or_default()));
            team.try_map(blocks, |(item, bytes), _| fill(item, bytes))?;
            return Ok(Self::Memory(buffer));
        }
        let (scratch, mut end) = (Scratch::new()?, 0);
        let blocks = blocks.into_iter().map(|(item, length)| {
            end += length;
            (item, end - length..end)
        });
        team.try_map(blocks, |(item, place), _| {
            let mut bytes = vec![0; place.len()];
            fill(item, &mut bytes).and_then(|()| scratch.write(Some(place.start), &bytes))
        })?;
        Ok(Self::Disk(scratch))
    }

    #[inline]
    pub fn open(&self, bytes: Range<usize>) -> Result<Opened<'_>> {
        match self {
            Self::Memory(buffer) => Ok(Opened::Borrowed(&buffer[bytes])),
            Self::Disk(_) if bytes.is_empty() => Ok(Opened::Borrowed(&[])),
            Self::Disk(scratch) => scratch.map(bytes).map(Opened::Mapped),
        }
    }
}
