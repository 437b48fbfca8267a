//! A mutation that keeps the syntax of YAML, JSON and CSV whole, which few changes to bytes do.

use std::ops::Range;

use fastrand::Rng;

const EXTREMES: &str = "0 -1 1 2 0.5 1e-9 1e30 1e308 -1e308 .nan .inf NaN inf 65536 1000000 2147483647 -2147483648 \
    4294967295 9223372036854775807 -9223372036854775808 18446744073709551615 '2147483647' '-1' '0' 8Ei 1n 0s 1ns \
    2562047h 9999-12-30T00:00:00Z null true false 'true' '' [] {} [null] [{}] [[]] '*' é ß İ 😀";

fn word_at(text: &[u8], at: usize) -> Range<usize> {
    let is_inside = |byte: &&u8| !b" \t\r\n,;|:={}[]".contains(byte);
    at - text[..at].iter().rev().take_while(is_inside).count()..at + text[at..].iter().take_while(is_inside).count()
}

/// For half of all seeds, replaces a word of the first `size` bytes by an extreme value or by another of their words.
/// Returns the new size, which is no more than `most`.
pub fn mutate(buffer: &mut [u8], size: usize, most: usize, seed: u32) -> Option<usize> {
    let (text, mut rng) = (&buffer[..size], Rng::with_seed(seed.into()));
    let word = match rng.u8(..6) {
        0 | 1 => rng.choice(Vec::from_iter(EXTREMES.split(' ')))?.as_bytes(),
        2 => &text[word_at(text, rng.usize(..=size))],
        _ => return None,
    };
    // A value is a better place than its key.
    let first = word_at(text, rng.usize(..=size));
    let place = if text[first.end..].starts_with(b": ") { word_at(text, first.end + 2) } else { first };
    let mutant = [&text[..place.start], word, &text[place.end..]].concat();
    buffer.get_mut(..mutant.len()).filter(|room| room.len() <= most)?.copy_from_slice(&mutant);
    Some(mutant.len())
}
