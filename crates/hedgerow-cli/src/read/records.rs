//! The grammar of delimited text: where its records and cells end.
//!
//! A cell ends at a delimiter, and a record at a line break, unless that is within quotes. Only a cell that starts with
//! a quote, after any spaces, is quoted, and there two quotes stand for one. Cells are found in place, rather than copied out a byte
//! at a time. The tests compare this with the `csv` crate.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

/// The text is searched for delimiters and line breaks this many bytes at a time.
const WINDOW: usize = 1 << 12;

/// The position of a quote that is never closed.
#[derive(Debug)]
pub struct OpenQuote(pub usize);

/// The position after the quote that closes one.
fn after_quotes(text: &[u8], opening: usize) -> Result<usize, OpenQuote> {
    let mut from = opening + 1;
    loop {
        from += memchr::memchr(b'"', &text[from..]).ok_or(OpenQuote(opening))? + 1;
        if text.get(from) != Some(&b'"') {
            return Ok(from);
        }
        from += 1;
    }
}

/// The first end of a record at or after `from`, in text that starts with a record; or the end of the text.
pub fn record_end(text: &[u8], from: usize, delimiter: u8) -> Result<usize, OpenQuote> {
    let next_break = |from: usize| {
        let at = text.get(from..).and_then(|rest| memchr::memchr2(b'\n', b'\r', rest));
        at.map_or(text.len(), |at| from + at + 1 + usize::from(text[from + at..].starts_with(b"\r\n")))
    };
    let (mut end, mut seen) = (next_break(from), 0);
    while let Some(quote) = memchr::memchr(b'"', &text[seen..end]).map(|at| seen + at) {
        let before = text[..quote].iter().rfind(|&&byte| byte != b' ');
        let opens = before.is_none_or(|byte| [delimiter, b'\n', b'\r'].contains(byte));
        seen = if opens { after_quotes(text, quote)? } else { quote + 1 };
        end = if seen < end { end } else { next_break(seen) };
    }
    Ok(end)
}

/// The number of line ends in some text, of whichever kind.
pub fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count().max(memchr::memchr_iter(b'\r', text).count())
}

/// A cell without its quotes.
#[inline(always)]
pub fn unquote(cell: &str) -> Cow<'_, str> {
    opening_quote(cell.as_bytes(), 0).map_or(cell.into(), |quote| without_quotes(&cell[quote..]))
}

/// Where the cell that starts at some byte has its opening quote, if it has one.
#[inline(always)]
fn opening_quote(text: &[u8], mut start: usize) -> Option<usize> {
    // One comparison passes over nearly every cell.
    while *text.get(start)? <= b'"' {
        match text[start] {
            b'"' => return Some(start),
            b' ' => start += 1,
            _ => break,
        }
    }
    None
}

fn without_quotes(cell: &str) -> Cow<'_, str> {
    let end = after_quotes(cell.as_bytes(), 0).unwrap_or(cell.len());
    match (cell.get(1..end - 1).unwrap_or_default(), &cell[end..]) {
        (inside, "") if !inside.contains('"') => inside.into(),
        (inside, after) => (inside.replace("\"\"", "\"") + after).into(),
    }
}

/// Reads the records in a range of some text.
pub struct Records<'a> {
    /// It ends where the range does.
    text: &'a [u8],
    delimiter: u8,
    /// Whether a blank line is a record of one empty cell.
    pub keeps_blank_lines: bool,
    /// Where the next cell starts.
    position: usize,
    level: Level,
    /// The last window that was searched, the bytes in it that end a cell, and which of them have not been passed.
    window: Range<usize>,
    stops: Box<[u16; WINDOW + 24]>,
    ahead: Range<usize>,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, range: Range<usize>, delimiter: u8) -> Self {
        let (text, position) = (&text.as_bytes()[..range.end], range.start);
        Self {
            text,
            delimiter,
            keeps_blank_lines: false,
            position,
            level: Level::new(),
            window: position..position,
            stops: Box::new([0; _]),
            ahead: 0..0,
        }
    }

    pub fn position(&self) -> usize {
        self.position.min(self.text.len())
    }

    /// Appends the places of the next record's cells, quotes included. Returns false at the end of the text.
    #[inline]
    pub fn read(&mut self, cells: &mut Vec<Range<usize>>) -> Result<bool, OpenQuote> {
        while matches!(self.text.get(self.position), Some(b'\n' | b'\r')) {
            let line_break = self.next_stop();
            self.position = line_break + 1;
            if self.keeps_blank_lines && !self.text[..self.position].ends_with(b"\r\n") {
                cells.push(line_break..line_break);
                return Ok(true);
            }
        }
        if self.position >= self.text.len() {
            return Ok(false);
        }
        loop {
            let (start, mut end) = (self.position, self.next_stop());
            if let Some(quote) = opening_quote(self.text, start) {
                let closed = after_quotes(self.text, quote)?;
                while end < closed {
                    end = self.next_stop();
                }
                // A stray quote that a later line's happens to close would swallow the rows between them.
                if !self.text[closed..end].trim_ascii().is_empty() && count_lines(&self.text[quote..closed]) > 0 {
                    return Err(OpenQuote(quote));
                }
            }
            cells.push(start..end);
            self.position = end + 1;
            if self.text.get(end) != Some(&self.delimiter) {
                return Ok(true);
            }
        }
    }

    /// The end of the text is a stop too.
    #[inline(always)]
    fn next_stop(&mut self) -> usize {
        while self.ahead.is_empty() {
            if self.window.end == self.text.len() {
                return self.text.len();
            }
            self.search();
        }
        self.ahead.start += 1;
        self.window.start + usize::from(self.stops[self.ahead.start - 1])
    }

    fn search(&mut self) {
        self.window = self.window.end..self.text.len().min(self.window.end + WINDOW);
        let ((runs, rest), mut count) = (self.text[self.window.clone()].as_chunks::<64>(), 0);
        let (mut last, delimiter, stops) = ([0; 64], self.delimiter, &mut *self.stops);
        last[..rest.len()].copy_from_slice(rest);
        dispatch!(self.level, simd => for (run, first) in runs.iter().chain([&last]).zip((0..).step_by(64)) {
            let bytes = u8x64::load_array_ref(simd, run);
            let mut found = (bytes.simd_eq(delimiter) | bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r')).to_bitmask();
            let end = count + found.count_ones() as usize;
            // Writing past the last stop costs less than a loop whose length cannot be predicted.
            for stops in stops[count..].as_chunks_mut::<12>().0 {
                for stop in stops {
                    (*stop, found) = (first + found.trailing_zeros() as u16, found & found.wrapping_sub(1));
                }
                if found == 0 {
                    break;
                }
            }
            count = end;
        });
        self.ahead = 0..count;
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    fn parse(text: &str, range: Range<usize>) -> Result<Vec<Vec<String>>, OpenQuote> {
        let (mut records, mut cells, mut all) = (Records::new(text, range, b','), Vec::new(), Vec::new());
        while records.read(&mut cells)? {
            all.push(cells.drain(..).map(|cell| unquote(&text[cell]).into_owned()).collect());
        }
        Ok(all)
    }

    #[test]
    fn any_text_gives_what_the_csv_crate_does_wherever_it_is_cut() {
        let (rng, mut compared) = (&mut Xoshiro256PlusPlus::seed_from_u64(0), 0);
        for length in (0..3000).map(|case| if case % 100 == 0 { 3 * WINDOW } else { case % 30 }) {
            let text: String =
                (0..length).map(|_| ["a", "é", " ", ",", ",", "\"", "\n", "\r"][rng.random_range(0..8)]).collect();
            let Ok(ours) = parse(&text, 0..text.len()) else { continue };
            let cut = record_end(text.as_bytes(), rng.random_range(0..=text.len()), b',').unwrap();
            assert_eq!(
                [parse(&text, 0..cut).unwrap(), parse(&text, cut..text.len()).unwrap()].concat(),
                ours,
                "{text:?}"
            );

            // The crate takes a quote after a space for text.
            let text = text.replace(' ', "_");
            let Ok(ours) = parse(&text, 0..text.len()) else { continue };
            let theirs = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
            let theirs: Vec<Vec<String>> =
                theirs.into_records().map(|record| record.unwrap().iter().map(String::from).collect()).collect();
            assert_eq!(ours, theirs, "{text:?}");
            compared += 1;
        }
        assert!(compared > 1500);
    }
}
