//! Reads a model from any library whose files we know.

mod codes;
mod draft;
mod lightgbm;
mod pandas;
mod ubjson;
mod xgboost;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::model::SIGNATURE;
use crate::{Error, Model, Result};

/// What is wrong with a file, or cannot be reproduced.
type Problem = String;

/// This many bytes tell the formats apart.
const START_BYTES: u64 = 64;

enum Format {
    Hedgerow,
    LightGbm,
    XgBoostJson,
    XgBoostUbjson,
}

fn without_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_start()
}

impl Format {
    fn of(start: &[u8]) -> Result<Self> {
        let refusal = |problem: &str| Err(Error::Model(problem.into()));
        match without_mark(start) {
            _ if start.starts_with(SIGNATURE) => Ok(Self::Hedgerow),
            [b't', b'r', b'e', b'e', b'\n' | b'\r', ..] => Ok(Self::LightGbm),
            [b'{', b'i' | b'U' | b'I' | b'l' | b'L', ..] => Ok(Self::XgBoostUbjson),
            [b'{', ..] => Ok(Self::XgBoostJson),
            [b'b', b'i', b'n', b'f', ..] => {
                refusal("it is in XGBoost's old binary format; have XGBoost save it as .json")
            }
            [0x80, 2..=5, ..] => {
                refusal("it is a pickle; unpickle it, and call its `save` or its booster's `save_model`")
            }
            _ => refusal("it is not a hedgerow model, a LightGBM text model, or an XGBoost JSON or UBJSON model"),
        }
    }
}

impl Model {
    /// Reads and checks a model file: hedgerow's own, LightGBM's text, or XGBoost's JSON or UBJSON.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let (mut bytes, path) = (Vec::new(), path.as_ref());
        let read = File::open(path).and_then(|mut file| {
            // A large file of some other kind is refused by its first bytes.
            file.by_ref().take(START_BYTES).read_to_end(&mut bytes)?;
            if Format::of(&bytes).is_ok() { file.read_to_end(&mut bytes) } else { Ok(0) }
        });
        read.map_err(|error| Error::Io { path: path.into(), error })?;
        Self::from_bytes(&bytes)
    }

    /// Reads and checks the contents of such a file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let draft = match Format::of(bytes)? {
            Format::Hedgerow => return Self::from_frame(bytes, Vec::new()),
            Format::LightGbm => lightgbm::read(without_mark(bytes)),
            Format::XgBoostJson => xgboost::read_json(without_mark(bytes)),
            Format::XgBoostUbjson => xgboost::read_ubjson(bytes),
        };
        draft.and_then(draft::Draft::finish).map_err(Error::Model)
    }
}
