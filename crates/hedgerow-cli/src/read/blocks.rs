//! Cuts delimited text into blocks of whole records, without parsing them.

use std::io::Read;

use anyhow::{Result, bail};

use super::records::{OpenQuote, count_lines, record_end};

/// The longest record. Without a limit, a stray quote would swallow the rest of a file.
pub const MAX_RECORD_BYTES: usize = 16 << 20;

/// Whole records.
pub struct Block {
    pub text: Vec<u8>,
    /// The number of the line that it starts on.
    pub line: usize,
}

/// The blocks of a stream of text, which starts with a record.
pub struct Blocks<R> {
    stream: R,
    /// What has been read, and not yet handed out.
    ahead: Vec<u8>,
    line: usize,
    block_bytes: usize,
    delimiter: u8,
}

impl<R: Read> Blocks<R> {
    pub fn new(stream: R, line: usize, block_bytes: usize, delimiter: u8) -> Self {
        Self { stream, ahead: Vec::new(), line, block_bytes, delimiter }
    }

    fn read_block(&mut self) -> Result<Option<Block>> {
        let mut beyond = 1 << 12;
        let end = loop {
            let wanted = (self.block_bytes + beyond).saturating_sub(self.ahead.len());
            self.ahead.reserve_exact(wanted + 1);
            let is_over = self.stream.by_ref().take(wanted as u64).read_to_end(&mut self.ahead)? < wanted;
            match record_end(&self.ahead, self.block_bytes, self.delimiter) {
                Ok(end) if end < self.ahead.len() || is_over => break end,
                Err(OpenQuote(quote)) if is_over || beyond >= MAX_RECORD_BYTES => {
                    bail!("line {} opens a quote that is never closed", self.line + count_lines(&self.ahead[..quote]))
                }
                _ if beyond >= MAX_RECORD_BYTES => {
                    bail!("line {} is longer than the limit of 16 MB", self.line + count_lines(&self.ahead))
                }
                _ => beyond *= 4,
            }
        };
        let rest = self.ahead.split_off(end);
        let block = Block { text: std::mem::replace(&mut self.ahead, rest), line: self.line };
        self.line += count_lines(&block.text);
        Ok((end > 0).then_some(block))
    }
}

impl<R: Read> Iterator for Blocks<R> {
    type Item = Result<Block>;

    fn next(&mut self) -> Option<Result<Block>> {
        self.read_block().transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_of_any_size_hold_whole_records() {
        let records = ["a,b\r\n", "\"x\ny\",2\n", "5\" nail,\"\"\"\n\"\n", "\"\",\"p,\r\nq\"\r\n", "last,1"];
        let text = records.concat();
        for size in 0..=text.len() {
            let blocks: Vec<_> = Blocks::new(text.as_bytes(), 1, size, b',').map(Result::unwrap).collect();
            let mut start = 0;
            for Block { text: block, line } in blocks {
                assert!((0..records.len()).any(|count| records[..count].concat().len() == start));
                assert_eq!(
                    (&block[..], line),
                    (&text.as_bytes()[start..start + block.len()], 1 + text[..start].matches('\n').count())
                );
                start += block.len();
            }
            assert_eq!(start, text.len());
        }
    }
}
