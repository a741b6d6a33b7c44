//! Spellings that a reader of text files and the matching of levels must agree on. The text must be trimmed.

/// Whether digits follow a leading zero, as in a postcode. A code keeps its zeros: "010" is not the text "10".
#[inline]
pub fn is_code(text: &str) -> bool {
    text.len() > 1 && text.starts_with('0') && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// 1 for "true" and 0 for "false", in either case.
pub fn boolean(text: &str) -> Option<f64> {
    ["false", "true"].iter().position(|word| text.eq_ignore_ascii_case(word)).map(|truth| truth as f64)
}
