//! The model file: a signature, a version, then JSON and blocks of trees in Zstandard frames. See `docs/model-format.md`.

use std::fmt::Display;
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;

use atomic_write_file::AtomicWriteFile;
use zstd::zstd_safe::{find_frame_compressed_size, get_frame_content_size};

use super::migrate::{Version1, Version2, align_bases};
use super::validate::validate;
use super::{Fitted, Model, Parts, blocks};
use crate::threads::{self, Team};
use crate::{Error, Result};

pub const SIGNATURE: &[u8; 8] = b"HEDGEROW";

/// The version of the model file that this release writes. It reads this one and all before it.
pub const FORMAT_VERSION: u32 = 6;

/// The JSON and the blocks may unpack to this much, or else to this many times their size in the file.
const MAX_JSON_BYTES: usize = 4 << 30;
const MAX_BLOCK_BYTES: usize = 256 << 20;
const MAX_UNPACKING: usize = 200;

/// Writes a file beside its destination, and renames it once it is whole.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let attempt = || {
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return Err(io::Error::other("it is not an ordinary file"));
        }
        let mut file = AtomicWriteFile::open(path)?;
        write(&mut file)?;
        file.commit()
    };
    attempt().map_err(|error| Error::Io { path: path.into(), error })
}

impl Model {
    /// Writes the model to a file. If that fails or is interrupted, any earlier file is left whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.check_savable()?;
        write_whole(path.as_ref(), |file| self.write(file))
    }

    /// The contents of the model's file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.check_savable().map(|()| self.frame())
    }

    fn check_savable(&self) -> Result<()> {
        let problem = "a model file cannot hold members that your own estimator fitted; pickle the model, \
                       or use estimator \"tree\", \"stump\" or \"linear\"";
        if self.custom.is_empty() { Ok(()) } else { Err(Error::Unsupported(problem.into())) }
    }

    /// All of the model but its [`custom_members`](Self::custom_members), for a caller that can store those itself.
    pub fn frame(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).expect("writing to memory cannot fail");
        bytes
    }

    /// Puts a model's [`frame`](Self::frame) and its custom members together again.
    pub fn from_frame(bytes: &[u8], custom: Vec<Arc<dyn Fitted>>) -> Result<Self> {
        let mut rest =
            bytes.strip_prefix(SIGNATURE).ok_or_else(|| Error::Model("it is not a hedgerow model".into()))?;
        let version = take_number(&mut rest)?;
        if !(1..=FORMAT_VERSION).contains(&version) {
            let reads = format!("this release reads up to {FORMAT_VERSION}; upgrade hedgerow");
            return Err(Error::Model(format!("its format is version {version}, and {reads}")));
        }
        let count = if version >= 6 { take_number(&mut rest)? } else { 0 };
        let json = unpack_json(take_frame(&mut rest)?)?;
        let parts = match version {
            1 => serde_json::from_slice::<Version1>(&json).map(Version2::from).map(Parts::from),
            2 => serde_json::from_slice::<Version2>(&json).map(Parts::from),
            _ => serde_json::from_slice(&json),
        };
        let mut parts = parts.map_err(damaged)?;
        if version == 3 {
            align_bases(&mut parts).map_err(damaged)?;
        }
        for block in unpack_blocks(rest, count)? {
            blocks::restore(&mut parts, block).map_err(damaged)?;
        }
        validate(&parts, custom.len()).map_err(damaged)?;
        Ok(Self::new(parts, custom))
    }

    fn write(&self, mut out: impl Write) -> io::Result<()> {
        let blocks = blocks::cut(self);
        out.write_all(&[SIGNATURE, &FORMAT_VERSION.to_le_bytes()[..], &(blocks.len() as u32).to_le_bytes()].concat())?;
        out.write_all(&pack(&[serde_json::to_vec(&self.parts)?, vec![b'\n']].concat())?)?;
        let frames = team(blocks.len()).map(blocks, |block| pack(&blocks::encode(block))).map_err(io::Error::other)?;
        frames.into_iter().try_for_each(|frame| out.write_all(&frame?))
    }
}

fn damaged(problem: impl Display) -> Error {
    Error::Model(format!("it is damaged: {problem}"))
}

fn too_large(what: &str, limit: &str) -> Error {
    Error::Model(format!("{what} unpacks to more than the limit of {limit}, and of {MAX_UNPACKING} times its size"))
}

fn team(blocks: usize) -> Team<'static> {
    Team::new(if blocks > 1 { threads::count(None).min(blocks) } else { 1 }, None)
}

fn pack(bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(1)?;
    compressor.include_checksum(true)?;
    compressor.compress(bytes)
}

fn take_number(rest: &mut &[u8]) -> Result<u32> {
    let (number, later) = rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
    *rest = later;
    Ok(u32::from_le_bytes(*number))
}

fn take_frame<'a>(rest: &mut &'a [u8]) -> Result<&'a [u8]> {
    let length = find_frame_compressed_size(rest).ok();
    length.and_then(|length| rest.split_off(..length)).ok_or_else(|| damaged("it is cut short or altered"))
}

/// Older formats do not say how long it is.
fn unpack_json(frame: &[u8]) -> Result<Vec<u8>> {
    let (mut json, limit) = (Vec::new(), MAX_JSON_BYTES.max(MAX_UNPACKING * frame.len()));
    let decoder = zstd::Decoder::with_buffer(frame).map_err(damaged)?;
    let length = decoder.take(limit as u64).read_to_end(&mut json).map_err(damaged)?;
    if length < limit { Ok(json) } else { Err(too_large("it", "4 GiB")) }
}

/// The rest of a file, which must be so many blocks.
fn unpack_blocks(mut rest: &[u8], count: u32) -> Result<Vec<blocks::Block>> {
    let (mut frames, mut room) = (Vec::new(), MAX_BLOCK_BYTES.max(MAX_UNPACKING * rest.len()));
    for _ in 0..count {
        let frame = take_frame(&mut rest)?;
        let length = get_frame_content_size(frame).ok().flatten().ok_or_else(|| damaged("a block has no length"))?;
        room = room.checked_sub(length as usize).ok_or_else(|| too_large("its list of trees", "256 MiB"))?;
        frames.push((frame, length as usize));
    }
    if !rest.is_empty() {
        return Err(damaged("it goes on past its end"));
    }
    team(frames.len()).try_map(frames, |(frame, length), _| {
        crate::afford(length)?;
        blocks::decode(&zstd::bulk::decompress(frame, length).map_err(damaged)?).map_err(damaged)
    })
}
