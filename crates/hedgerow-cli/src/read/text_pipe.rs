//! Delimited text that is read once, from its first line to its last.

use std::io::{Cursor, Read};

use anyhow::{Result, ensure};

use super::Options;
use super::blocks::{Block, Blocks, MAX_RECORD_BYTES};
use super::chunk::Chunk;
use super::dialect::{BATCH_BYTES, Dialect};
use super::input::{Bytes, as_text};
use super::records::count_lines;

/// Reads the header. Returns the bytes up to the body, and those of the body that were read too.
pub fn read_header(mut text: impl Read, options: Options) -> Result<(Dialect, Vec<u8>, Vec<u8>)> {
    let mut head = Vec::new();
    let whole_lines = loop {
        if text.by_ref().take(BATCH_BYTES as u64).read_to_end(&mut head)? < BATCH_BYTES {
            break head.len();
        }
        match memchr::memrchr2(b'\n', b'\r', &head) {
            Some(at) => break at + 1,
            None => ensure!(head.len() < MAX_RECORD_BYTES, "its first line is longer than the limit of 16 MB"),
        }
    };
    let lines = &head[..whole_lines];
    let (dialect, body) = Dialect::of(&as_text(lines.to_vec())?, options)?;
    let rest = head.split_off(body);
    Ok((dialect, head, rest))
}

pub struct Pipe {
    pub dialect: Dialect,
    blocks: Blocks<Bytes>,
}

impl Pipe {
    pub fn open(mut text: Bytes, options: Options) -> Result<Self> {
        let (dialect, header, rest) = read_header(&mut text, options)?;
        let body = Box::new(Cursor::new(rest).chain(text));
        Ok(Self {
            blocks: Blocks::new(body, 1 + count_lines(&header), dialect.batch_bytes(), dialect.delimiter),
            dialect,
        })
    }

    pub fn next_chunk(&mut self) -> Option<Result<Chunk>> {
        Some(self.blocks.next()?.and_then(|Block { text, line }| Chunk::new(text, vec![(0, line)])))
    }
}
