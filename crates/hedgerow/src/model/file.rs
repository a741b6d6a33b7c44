//! The model file: a signature, a version, then JSON in one checksummed Zstandard frame. See `docs/model-format.md`.

use std::io::{BufWriter, Read, Write};
use std::path::Path;
use std::sync::Arc;

use atomic_write_file::AtomicWriteFile;

use super::migrate::{Version1, Version2, align_bases};
use super::validate::validate;
use super::{Fitted, Model, Parts};
use crate::{Error, Result};

pub const SIGNATURE: &[u8; 8] = b"HEDGEROW";

/// The version of the model file that this release writes. It reads this one and all before it.
pub const FORMAT_VERSION: u32 = 5;

/// A model may unpack to this much JSON, or to this many times the size of its file, as a large forest does.
const MAX_JSON_BYTES: u64 = 4 << 30;
const MAX_UNPACKING: u64 = 200;

/// Writes a file beside its destination, and renames it once it is whole.
pub fn write_whole(path: &Path, write: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    let attempt = || {
        if path.metadata().is_ok_and(|existing| !existing.is_file()) {
            return Err(std::io::Error::other("it is not an ordinary file"));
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
        let damaged = |problem: &dyn std::fmt::Display| Error::Model(format!("it is damaged: {problem}"));
        let rest = bytes.strip_prefix(SIGNATURE).ok_or_else(|| Error::Model("it is not a hedgerow model".into()))?;
        let (version, frame) = rest.split_first_chunk().ok_or_else(|| damaged(&"it is cut short"))?;
        let version = u32::from_le_bytes(*version);
        if !(1..=FORMAT_VERSION).contains(&version) {
            let reads = format!("this release reads up to {FORMAT_VERSION}; upgrade hedgerow");
            return Err(Error::Model(format!("its format is version {version}, and {reads}")));
        }
        let (mut json, limit) = (Vec::new(), MAX_JSON_BYTES.max(MAX_UNPACKING * frame.len() as u64));
        let unpacked = zstd::Decoder::with_buffer(frame).and_then(|decoder| decoder.take(limit).read_to_end(&mut json));
        if unpacked.map_err(|error| damaged(&error))? as u64 == limit {
            return Err(Error::Model("it unpacks to more than the limit of 4 GiB, and of 200 times its size".into()));
        }
        let parts = match version {
            1 => serde_json::from_slice::<Version1>(&json).map(Version2::from).map(Parts::from),
            2 => serde_json::from_slice::<Version2>(&json).map(Parts::from),
            _ => serde_json::from_slice(&json),
        };
        let mut parts = parts.map_err(|error| damaged(&error))?;
        if version == 3 {
            align_bases(&mut parts).map_err(|problem| damaged(&problem))?;
        }
        validate(&parts, custom.len()).map_err(|problem| damaged(&problem))?;
        Ok(Self::new(parts, custom))
    }

    fn write(&self, mut out: impl Write) -> std::io::Result<()> {
        out.write_all(SIGNATURE)?;
        out.write_all(&FORMAT_VERSION.to_le_bytes())?;
        let mut encoder = zstd::Encoder::new(out, 1)?;
        encoder.include_checksum(true)?;
        let mut buffered = BufWriter::new(encoder);
        serde_json::to_writer(&mut buffered, &self.parts)?;
        buffered.into_inner()?.finish().map(drop)
    }
}
