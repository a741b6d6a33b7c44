//! Getting results out safely: to the terminal, to spreadsheets and to files.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use atomic_write_file::AtomicWriteFile;
use comfy_table::{Table, presets};
use hedgerow::Metric;
use serde_json::Value;

/// Text with its control characters spelled out, so that a file's contents cannot steer the terminal.
pub fn printable(text: &str) -> String {
    text.chars().flat_map(|c| if c.is_control() { c.escape_debug().collect() } else { vec![c] }).collect()
}

/// Text that a spreadsheet shows as it is, and never runs as a formula.
pub fn inert(text: &str) -> Cow<'_, str> {
    let formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r'])
        && text.len() > 1
        && text.trim().parse::<f64>().is_err();
    if formula { format!("'{text}").into() } else { text.into() }
}

/// A number to five significant digits.
pub fn rounded(number: f64) -> String {
    match number.abs() {
        0.0 => "0".into(),
        size @ 1e-4..1e9 => format!("{number:.*}", (4 - size.log10().floor() as i32).max(0) as usize),
        _ => format!("{number:.4e}"),
    }
}

/// "1 row", "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Aligned columns, without borders.
pub fn aligned<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows.into_iter().map(|row| row.map(|cell| printable(&cell))));
    table.trim_fmt()
}

pub fn scores_text(scores: &[(Metric, f64)]) -> String {
    aligned(scores.iter().map(|(metric, value)| [metric.to_string(), rounded(*value)]))
}

pub fn scores_json(scores: &[(Metric, f64)]) -> Value {
    scores.iter().map(|(metric, value)| (metric.to_string(), *value)).collect()
}

/// Prints a result, for programs or for people.
pub fn print(as_json: bool, json: impl FnOnce() -> Value, text: impl FnOnce() -> String) -> Result<()> {
    Ok(writeln!(io::stdout(), "{}", if as_json { format!("{:#}", json()) } else { text() })?)
}

/// Tells the user something beside the result. Nothing is lost if standard error is closed.
pub fn remark(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

/// Finds out now, and not after the work, whether an output can be written.
pub fn check<'a>(path: Option<&Path>, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    path.map_or(Ok(()), |path| Ok(create(path, inputs)?.discard()?))
}

/// Starts a file that appears, whole, only when it is committed. It may not replace one of the inputs.
pub fn create<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<AtomicWriteFile> {
    let is_named = |extension: &str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(extension));
    ensure!(
        !["xlsx", "xls", "ods", "parquet", "gz"].into_iter().any(is_named),
        "cannot write {}: tables are written as CSV, which spreadsheets open; name it .csv",
        path.display()
    );
    if let Ok(existing) = path.metadata() {
        ensure!(existing.is_file(), "cannot write {}: it is not an ordinary file", path.display());
        let is_input = |input: &Path| input.is_file() && same_file::is_same_file(input, path).unwrap_or(false);
        ensure!(
            !inputs.into_iter().any(is_input),
            "the output {} is also an input; choose another --output",
            path.display()
        );
    }
    AtomicWriteFile::open(path).with_context(|| format!("cannot write {}", path.display()))
}

/// Writes such a file.
pub fn save<'a>(path: &Path, inputs: impl IntoIterator<Item = &'a Path>, contents: &[u8]) -> Result<()> {
    let mut file = create(path, inputs)?;
    file.write_all(contents).and_then(|()| file.commit()).with_context(|| format!("cannot write {}", path.display()))
}
