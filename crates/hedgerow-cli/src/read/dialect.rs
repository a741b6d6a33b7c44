//! How a file of delimited text is written: its delimiter, its notation, its columns and where its rows start.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};

use super::Options;
use super::cells::{Decimal, Notation, Sign, is_missing};
use super::header::{Header, Line, header, sample, short_titles, titles, usual_width};
use super::records::{count_lines, record_end};
use crate::output::remark;

/// The text in a batch. A wide table gets more, so that its batches still have some hundreds of rows.
pub const BATCH_BYTES: usize = 2 << 20;
const BYTES_A_COLUMN: usize = 2 << 10;

#[derive(Clone)]
pub struct Dialect {
    pub delimiter: u8,
    pub notation: Notation,
    pub keeps_empty_rows: bool,
    pub names: Arc<[String]>,
    /// For each [`Sign`], a column that has shown it in any of the file's batches.
    signs: Arc<Mutex<[Option<String>; 2]>>,
}

/// The delimiter that gives the most lines equally many cells. Commas lose a tie, since they may be decimal marks.
fn delimiter(text: &str, start: usize, decimal: Option<Decimal>) -> u8 {
    let is_number =
        |line: &Line| matches!(&line.cells[..], [cell] if is_missing(cell) || Decimal::Comma.parse(cell).is_some());
    if let [top, rest @ ..] = &sample(text, start, b'\t')[..]
        && !rest.is_empty()
        && rest.iter().all(is_number)
        && if is_number(top) { decimal == Some(Decimal::Comma) } else { !top.cells[0].contains([',', ';', '|']) }
    {
        // It has one column.
        return b'\t';
    }
    let merit = |&delimiter: &u8| match usual_width(&sample(text, start, delimiter)) {
        (_, ..=1) => (0, false, 0),
        (lines, width) => (lines, matches!(delimiter, b'\t' | b';'), width),
    };
    [b'|', b';', b'\t', b','].into_iter().max_by_key(merit).unwrap_or(b',')
}

/// The byte after a line's end, of which a record's own range has only the first.
fn after(text: &str, line: &Line) -> usize {
    line.bytes.end + usize::from(text[..line.bytes.end].ends_with('\r') && text[line.bytes.end..].starts_with('\n'))
}

fn start_of_line(text: &str, number: u32) -> Result<usize> {
    let ends =
        text.match_indices(['\n', '\r']).map(|(at, _)| at + 1).filter(|&end| !text[end - 1..].starts_with("\r\n"));
    [0].into_iter()
        .chain(ends)
        .nth(number as usize - 1)
        .with_context(|| format!("--header is {number}, but there is no such line"))
}

impl Dialect {
    /// With the byte where the rows start.
    pub fn of(text: &str, Options { flags, keeps_empty_rows, .. }: Options) -> Result<(Self, usize)> {
        let start = flags.header.map_or(Ok(0), |number| start_of_line(text, number))?;
        let delimiter = flags.delimiter.unwrap_or_else(|| delimiter(text, start, flags.decimal));
        let lines = sample(text, start, delimiter);
        if lines.is_empty() {
            ensure!(
                record_end(text.as_bytes(), text.len(), delimiter).is_ok(),
                "the header opens a quote that is never closed"
            );
            bail!("the file is empty");
        }
        let (titles, lines) = lines.split_at(match flags.header {
            Some(_) => 0,
            None if flags.no_header || !flags.names.is_empty() => short_titles(&lines),
            None => titles(&lines),
        });
        let number = 1 + count_lines(&text.as_bytes()[..lines[0].bytes.start]);
        if !titles.is_empty() {
            remark(&format!(
                "note: the table is taken to start on line {number}, after a title; --header can name another line"
            ));
        }
        let (names, body) = match header(lines, flags, number)? {
            Header::Read(names) => (names, after(text, &lines[0])),
            Header::MadeUp(names) => (names, if titles.is_empty() { 0 } else { lines[0].bytes.start }),
        };
        let notation = Notation { decimal: flags.decimal, doubts_points: delimiter == b';', dates: flags.dates };
        Ok((Self { delimiter, notation, keeps_empty_rows, names: names.into(), signs: Arc::default() }, body))
    }

    /// Fails once a file has shown both signs, in whichever columns and batches.
    pub fn note(&self, sign: Sign, column: &str) -> Result<()> {
        let mut signs = self.signs.lock().unwrap_or_else(PoisonError::into_inner);
        signs[sign as usize].get_or_insert_with(|| column.into());
        match (&*signs, self.notation.decimal) {
            ([Some(comma), Some(point)], None) => bail!(
                "column {point:?} has numbers such as 1.234, whose point may separate thousands, since column {comma:?} \
                 has decimal commas: say --decimal point or --decimal comma"
            ),
            _ => Ok(()),
        }
    }

    pub fn columns(&self) -> usize {
        self.names.len()
    }

    pub fn batch_bytes(&self) -> usize {
        (BYTES_A_COLUMN * self.columns()).clamp(BATCH_BYTES, 8 * BATCH_BYTES)
    }
}
