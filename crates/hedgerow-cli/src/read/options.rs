//! What the user can say about a file, where the file itself leaves it open.

use encoding_rs::Encoding;

use super::cells::Decimal;
use super::dates::Order;

const HEADING: &str = "Reading files";

#[derive(Clone, Default, clap::Args)]
pub struct FileFlags {
    /// What separates cells: one character, or "tab" [default: a comma, semicolon, tab or bar, as the file shows]
    #[arg(long, value_name = "CHARACTER", value_parser = delimiter, help_heading = HEADING)]
    pub delimiter: Option<u8>,
    /// The decimal mark [default: what each column shows]
    #[arg(long, value_name = "MARK", help_heading = HEADING)]
    pub decimal: Option<Decimal>,
    /// How to read a date such as 01/02/2024 [default: what each column shows]
    #[arg(long, value_name = "ORDER", help_heading = HEADING)]
    pub dates: Option<Order>,
    /// The encoding of text, such as windows-1252 or shift_jis [default: UTF-8, or what a byte-order mark says]
    #[arg(long, value_name = "NAME", value_parser = encoding, help_heading = HEADING)]
    pub encoding: Option<&'static Encoding>,
    /// The line that names the columns, counting from 1 [default: the first after any titles]
    #[arg(long, value_name = "LINE", value_parser = clap::value_parser!(u32).range(1..), help_heading = HEADING)]
    pub header: Option<u32>,
    /// The file has no header, so its columns are called 0, 1, 2 and so on
    #[arg(long, conflicts_with = "header", help_heading = HEADING)]
    pub no_header: bool,
    /// Names for the columns of a file that has no header, separated by commas
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with = "header", help_heading = HEADING)]
    pub names: Vec<String>,
    /// The sheet of a workbook [default: the only one that has cells]
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    pub sheet: Option<String>,
}

fn delimiter(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\t" | b"\\t" => Ok(b'\t'),
        &[byte] if byte.is_ascii_punctuation() && byte != b'"' => Ok(byte),
        _ => Err("it must be one mark of punctuation, or \"tab\""),
    }
}

fn encoding(name: &str) -> Result<&'static Encoding, &'static str> {
    Encoding::for_label_no_replacement(name.as_bytes())
        .ok_or("it must be a name such as windows-1252, latin1 or shift_jis")
}

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub flags: &'a FileFlags,
    pub threads: usize,
    /// Whether a row of nothing but blank cells counts. It must when each row is to get a prediction; elsewhere it
    /// is a spreadsheet's spacing.
    pub keeps_empty_rows: bool,
}

impl FileFlags {
    pub fn options(&self, threads: usize) -> Options<'_> {
        Options { flags: self, threads, keeps_empty_rows: false }
    }
}
