//! Opens a file, unpacks and decodes it, and tells its format by its first bytes.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::parquet::Parquet;
use super::{FileFlags, excel, libsvm};

const NOT_TEXT: &str =
    "it is not text in UTF-8, Parquet or a workbook; if it is text, name its --encoding, such as windows-1252";

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub type Bytes = Box<dyn Read + Send>;

/// A file whose format is known. Its text is in UTF-8.
pub enum Input {
    Parquet(Parquet),
    Libsvm(Bytes),
    Text(Bytes, Access),
}

/// Whether text can be read out of order.
pub enum Access {
    /// It is these bytes of the file.
    InPlace(std::ops::Range<u64>),
    /// It is unpacked, decoded or exported from a file.
    Converted,
    Pipe,
}

/// The first bytes, and all of them again.
fn peek(mut bytes: impl Read + Send + 'static) -> Result<(Vec<u8>, Bytes)> {
    let mut start = Vec::new();
    bytes.by_ref().take(4096).read_to_end(&mut start)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}

pub fn as_text(bytes: Vec<u8>) -> Result<String> {
    String::from_utf8(bytes).map_err(|_| anyhow!(NOT_TEXT))
}

impl Input {
    /// The path "-" is standard input, and a folder holds the parts of a Parquet table.
    pub fn open(path: &Path, flags: &FileFlags) -> Result<Self> {
        if path != "-" && path.is_dir() {
            return Parquet::open(path).map(Self::Parquet);
        }
        let size = if path == "-" {
            None
        } else {
            Some(path.metadata()?).filter(|about| about.is_file()).map(|about| about.len())
        };
        let (stored, bytes) = if path == "-" { peek(io::stdin()) } else { peek(File::open(path)?) }?;
        let (start, mut bytes) = match stored[..] {
            [0x1f, 0x8b, ..] => peek(flate2::read::MultiGzDecoder::new(bytes))?,
            [0x28, 0xb5, 0x2f, 0xfd, ..] => peek(zstd::Decoder::new(bytes)?)?,
            _ => (stored.clone(), bytes),
        };
        match start[..] {
            [b'P', b'A', b'R', b'1', ..] if size.is_some() && start == stored => {
                return Parquet::open(path).map(Self::Parquet);
            }
            [b'P', b'A', b'R', b'1', ..] => {
                bail!("Parquet cannot be read from a pipe or an archive; give the file itself")
            }
            [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
                let mut workbook = Vec::new();
                bytes.read_to_end(&mut workbook)?;
                return Ok(Self::Text(Box::new(Cursor::new(excel::sheet(&workbook, flags)?)), Access::Converted));
            }
            _ => {}
        }

        let encoding = flags.encoding.filter(|&encoding| encoding != encoding_rs::UTF_8);
        let mut decoder = DecodeReaderBytesBuilder::new();
        let (text, bytes) =
            peek(decoder.encoding(encoding).bom_override(true).utf8_passthru(true).strip_bom(true).build(bytes))?;
        if text.iter().filter(|&&byte| byte == 0).count() * 4 > text.len() {
            bail!(NOT_TEXT);
        }
        let unmarked = stored.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&stored);
        Ok(match size {
            _ if libsvm::is_start(&String::from_utf8_lossy(&text)) => Self::Libsvm(bytes),
            Some(size) if encoding.is_none() && text.starts_with(unmarked) => {
                Self::Text(bytes, Access::InPlace((stored.len() - unmarked.len()) as u64..size))
            }
            Some(_) => Self::Text(bytes, Access::Converted),
            None => Self::Text(bytes, Access::Pipe),
        })
    }
}
