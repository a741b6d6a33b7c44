//! Reads the commonest kind of number, a short decimal, with no branch that depends on its sign or length.

use std::ops::Range;

const ONES: u64 = u64::MAX / 255;
const POWERS_OF_TEN: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];

/// Up to eight digits and points.
struct Word {
    /// Of the digits alone.
    value: u64,
    has_point: bool,
    /// The digits after the point, or 0.
    decimals: usize,
}

/// Reads the last 1 to 8 bytes of some text, all at once, if they are digits and at most one point.
#[inline(always)]
fn last_word(text: &[u8], length: usize, mark: u8) -> Option<Word> {
    // What comes before them turns into leading zeros.
    let bytes = (u64::from_le_bytes(*text.last_chunk()?) ^ (ONES * u64::from(b'0'))) & (u64::MAX << (8 * (8 - length)));
    // Bit 4 is now set in a point, and in no digit.
    let point = (bytes >> 4) & ONES;
    let digits = bytes ^ (point * u64::from(mark ^ b'0'));
    let strays = (digits | digits.wrapping_add(6 * ONES)) & (0xf0 * ONES)
        | digits & (point * 255)
        | point & point.wrapping_sub(1);

    // The digits before the point move up into its place. Then neighbours are joined into pairs, fours and eight.
    let before = point.saturating_sub(1);
    let digits = (digits & before) << 8 | (digits & !before);
    let pairs = (digits.wrapping_mul(10 << 8 | 1) >> 8) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs.wrapping_mul(100 << 16 | 1) >> 16) & 0x0000_ffff_0000_ffff;
    let value = fours.wrapping_mul(10_000 << 32 | 1) >> 32;
    (strays == 0).then_some(Word {
        value,
        has_point: point != 0,
        decimals: (point.swap_bytes() | u64::from(point == 0)).trailing_zeros() as usize / 8,
    })
}

/// The number in a cell, if it is up to 16 digits and points after an optional minus sign, with at most one point and
/// no padding of zeros; and how many digits follow the point, which `mark` may spell as a comma. It is exactly what
/// `str::parse` gives, since only the last operation rounds.
#[inline(always)]
pub fn short_decimal(text: &[u8], cell: Range<usize>, mark: u8) -> Option<(f64, usize)> {
    let (first, text) = (*text.get(cell.start)?, text.get(..cell.end)?);
    let length = cell.len().wrapping_sub(usize::from(first == b'-'));
    let Word { value, has_point, decimals } = match length {
        1..=8 => last_word(text, length, mark)?,
        9..=16 => {
            let (low, high) = (last_word(text, 8, mark)?, last_word(&text[..cell.end - 8], length - 8, mark)?);
            let value = high.value * if low.has_point { 10_000_000 } else { 100_000_000 } + low.value;
            let decimals = if high.has_point { high.decimals + 8 } else { low.decimals };
            (!(low.has_point & high.has_point)).then_some(Word {
                value,
                has_point: low.has_point | high.has_point,
                decimals,
            })?
        }
        _ => return None,
    };
    let is_padded = !has_point & (length > 1) & (first == b'0');
    let size = value.cast_signed() as f64 / POWERS_OF_TEN[decimals % 16];
    (!is_padded & (length > usize::from(has_point)))
        .then_some((f64::from_bits(size.to_bits() | u64::from(first == b'-') << 63), decimals))
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn what_it_reads_is_what_the_standard_library_does() {
        let (rng, mut read) = (&mut Xoshiro256PlusPlus::seed_from_u64(0), 0);
        for _ in 0..300_000 {
            let length = rng.random_range(0..19);
            let mut byte = |_| match rng.random_range(0..30) {
                0 => rng.random(),
                1 => b'-',
                2 | 3 => b'.',
                digit => b'0' + digit % 10,
            };
            let text: Vec<u8> = (0..16 + length + 1).map(&mut byte).collect();
            if let Some((number, decimals)) = short_decimal(&text, 16..16 + length, b'.') {
                let cell = str::from_utf8(&text[16..16 + length]).unwrap();
                assert_eq!(cell.parse().map(f64::to_bits), Ok(number.to_bits()), "{cell}");
                assert!(!hedgerow::table::text::is_code(cell));
                let with_comma = Vec::from_iter(text.iter().map(|&byte| if byte == b'.' { b',' } else { byte }));
                assert_eq!(short_decimal(&with_comma, 16..16 + length, b','), Some((number, decimals)));
                assert_eq!(decimals, cell.split_once('.').map_or(0, |(_, fraction)| fraction.len()));
                read += 1;
            }
        }
        assert!(read > 100_000);
    }
}
