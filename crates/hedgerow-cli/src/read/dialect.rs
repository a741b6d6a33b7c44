//! What the first lines of delimited text show of how it is written: its delimiter, any titles, and its header.
//!
//! A wrong guess about the header cannot pass unseen: it is remarked on, and the columns that are asked for are not found.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, bail, ensure};
use foldhash::HashMap;
use hedgerow::table::text::boolean;

use super::cells::{Decimal, Notation, Sign, is_amount, is_missing};
use super::records::{Records, count_lines, record_end, unquote};
use super::{FileFlags, Options, dates};
use crate::output::{counted, remark};

/// The lines that are looked at. If they are long, a few will do.
const MOST_LINES: usize = 100;
const FEW_LINES: usize = 5;
const ENOUGH_BYTES: usize = 1 << 18;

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

/// A record that is not blank.
struct Line {
    cells: Vec<String>,
    bytes: std::ops::Range<usize>,
}

impl Line {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn starts_with_word(&self) -> bool {
        self.cells.iter().find(|cell| !cell.is_empty()).is_some_and(|cell| shape(cell) != Shape::Number)
    }
}

/// The lines from some byte on, up to any quote that is left open.
fn sample(text: &str, start: usize, delimiter: u8) -> Vec<Line> {
    let (mut records, mut lines, mut cells) =
        (Records::new(text, start..text.len(), delimiter), Vec::new(), Vec::new());
    while lines.len() < if records.position() - start < ENOUGH_BYTES { MOST_LINES } else { FEW_LINES }
        && matches!(records.read(&mut cells), Ok(true))
    {
        let bytes = cells[0].start..records.position();
        let line = Line { cells: cells.drain(..).map(|cell| unquote(&text[cell]).trim().to_owned()).collect(), bytes };
        lines.extend(Some(line).filter(|line| line.filled() > 0));
    }
    lines
}

/// How many lines have the commonest number of cells, and that number.
fn usual_width(lines: &[Line]) -> (usize, usize) {
    let mut counts = HashMap::default();
    lines.iter().for_each(|line| *counts.entry(line.cells.len()).or_insert(0) += 1);
    counts.into_iter().map(|(width, count)| (count, width)).max().unwrap_or_default()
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

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Number,
    Time,
    Boolean,
    Word,
}

fn shape(cell: &str) -> Shape {
    match cell {
        _ if dates::is_shaped_so(cell) => Shape::Time,
        _ if cell.parse::<f64>().is_ok() || is_amount(cell) => Shape::Number,
        _ if boolean(cell).is_some() => Shape::Boolean,
        _ => Shape::Word,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Data,
    /// Nothing shows that it is data.
    LikelyHeader,
    /// It has something else on top of a column of numbers or times.
    Header,
}

/// What the first of some lines is.
fn role(lines: &[Line]) -> Role {
    let Some((top, body)) = lines.split_first() else { return Role::Data };
    let (mut values, mut words, mut recurring) = (Vec::new(), 0, 0);
    for (at, name) in top.cells.iter().enumerate().filter(|(_, name)| !is_missing(name)) {
        let below = Vec::from_iter(body.iter().filter_map(|line| line.cells.get(at)).filter(|cell| !is_missing(cell)));
        let shapes = Vec::from_iter(below.iter().map(|cell| shape(cell)));
        let is_usual = |usual: &Shape| shapes.iter().filter(|&shape| shape == usual).count() * 10 > shapes.len() * 8;
        match ([Shape::Number, Shape::Time, Shape::Boolean].into_iter().find(is_usual), shape(name)) {
            (Some(usual), own) if usual != own => return Role::Header,
            (None, Shape::Word) => (words, recurring) = (words + 1, recurring + usize::from(below.contains(&name))),
            _ => values.push(name),
        }
    }
    let is_data = if values.is_empty() { 2 * recurring > words } else { recurring > 0 || !count_up(&values) };
    if is_data { Role::Data } else { Role::LikelyHeader }
}

/// Whether some cells are numbers that would serve as names: positions, years or wavelengths, in even steps.
fn count_up(cells: &[&String]) -> bool {
    let numbers: Vec<i64> = cells.iter().map_while(|cell| cell.parse::<u32>().ok().map(i64::from)).collect();
    let is_even = |step: i64| step > 0 && numbers.array_windows().all(|[a, b]| b - a == step);
    numbers.len() == cells.len()
        && match numbers[..] {
            [0] | [0, 1, ..] | [1, 2, 3, ..] | [1900..2100, _, ..] if is_even(1) => true,
            [first, second, _, _, ..] => is_even(second - first),
            _ => false,
        }
}

/// How many of the first lines are titles or remarks, if there is no header. One that has all its cells may be a row
/// that is mostly missing.
fn short_titles(lines: &[Line]) -> usize {
    let (_, width) = usual_width(lines);
    lines
        .iter()
        .take_while(|line| line.cells.len() < width && 2 * line.filled() <= width && line.starts_with_word())
        .count()
}

/// The same, if there may be a header.
fn titles(lines: &[Line]) -> usize {
    let ((_, width), fullest) = (usual_width(lines), lines.iter().map(Line::filled).max().unwrap_or(0));
    // R and pandas leave the name of their row labels blank.
    let lacks_one_name = |line: &Line| line.cells.len() == width && line.cells[1..].iter().all(|cell| !cell.is_empty());
    let is_whole = |line: &Line| line.cells.len() == width && (line.filled() == fullest || lacks_one_name(line));
    let sparse = lines.iter().take_while(|line| 2 * line.filled() <= fullest && !lacks_one_name(line)).count();
    let is_all_words = |line: &Line| line.cells.iter().all(|cell| shape(cell) == Shape::Word);
    match lines.iter().position(is_whole) {
        Some(whole) if is_all_words(&lines[whole]) && role(&lines[whole..]) == Role::Header => whole,
        _ if role(&lines[sparse..]) != Role::Data && lines[..sparse].iter().all(Line::starts_with_word) => sparse,
        _ => short_titles(lines),
    }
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

enum Header {
    Read(Vec<String>),
    MadeUp(Vec<String>),
}

/// The columns' names, given the table's lines and the number of the first.
fn header(lines: &[Line], flags: &FileFlags, number: usize) -> Result<Header> {
    let (top, (_, width)) = (&lines[0].cells, usual_width(lines));
    let positions = || (0..top.len()).map(|at| at.to_string()).collect();
    if !flags.names.is_empty() {
        ensure!(
            flags.names.len() == top.len(),
            "--names has {}, but line {number} has {}",
            counted(flags.names.len(), "name"),
            counted(top.len(), "cell")
        );
        ensure!(role(lines) != Role::Header, "line {number} is a header, so --names is not needed");
        Ok(Header::MadeUp(flags.names.iter().map(|name| name.trim().to_owned()).collect()))
    } else if flags.no_header {
        Ok(Header::MadeUp(positions()))
    } else if flags.header.is_none() && role(lines) == Role::Data {
        remark(&format!(
            "note: line {number} looks like data, so the columns are called 0, 1 and so on; if it is a header, say --header {number}"
        ));
        Ok(Header::MadeUp(positions()))
    } else {
        if flags.header.is_none() && top.iter().all(|name| shape(name) == Shape::Number) {
            remark(&format!("note: line {number} is taken for a header; if it is data, say --no-header"));
        }
        // A delimiter at the end of the header alone makes no column.
        let named = top.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        Ok(Header::Read(top[..width.clamp(named, top.len())].to_vec()))
    }
}
