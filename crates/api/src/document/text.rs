//! From bytes to values.

use std::borrow::Cow;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Budget, MessageFormatter, Options, Spanned, UserMessageFormatter};

use super::{Document, Error, MAX_ALIAS_EXPANSION, MAX_BYTES, MAX_DEPTH, MAX_VALUES, Origin};

/// Decodes UTF-8 or UTF-16. As in YAML, the latter shows by a byte order mark or a zero in its first two bytes.
pub fn decode<'a>(source: &Arc<str>, bytes: &'a [u8]) -> Result<Cow<'a, str>, Error> {
    let decoded = match bytes {
        [0xff, 0xfe, rest @ ..] | rest @ [_, 0, ..] => decode_utf16(rest, u16::from_le_bytes).map(Cow::Owned),
        [0xfe, 0xff, rest @ ..] | rest @ [0, _, ..] => decode_utf16(rest, u16::from_be_bytes).map(Cow::Owned),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => {
            str::from_utf8(rest).map(Cow::Borrowed).map_err(|error| line_breaks(&rest[..error.valid_up_to()]))
        }
    };
    decoded.map_err(|lines_before| {
        Error::malformed(Origin { source: source.clone(), line: lines_before + 1 }, "the text is not UTF-8 or UTF-16")
    })
}

/// Fails with the number of lines before the fault.
fn decode_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, u64> {
    let (pairs, odd_byte) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| line_breaks(text.as_bytes()))?);
    }
    if odd_byte.is_empty() { Ok(text) } else { Err(line_breaks(text.as_bytes())) }
}

fn line_breaks(bytes: &[u8]) -> u64 {
    bytes.iter().filter(|byte| **byte == b'\n').count() as u64
}

/// The documents of a text as they are written: lists stay whole, and a document need not be a mapping.
///
/// JSON goes through the YAML parser too, so that both have the same limits and refuse duplicate keys.
pub fn parse(source: &Arc<str>, text: &str) -> Result<Vec<Document>, Error> {
    let mut documents = Vec::new();
    let mut lines_before = 0;
    for piece in split_json(text).unwrap_or_else(|| vec![text]) {
        let origin = |line: u64| Origin { source: source.clone(), line: lines_before + line.max(1) };
        let values: Vec<Spanned<Value>> = serde_saphyr::from_multiple_with_options(piece, options())
            .map_err(|error| refusal(origin(error.location().map_or(1, |location| location.line())), &error))?;
        for Spanned { value, referenced, .. } in values {
            documents.push(Document { origin: origin(referenced.line()), value });
        }
        lines_before += line_breaks(piece.as_bytes());
    }
    Ok(documents)
}

/// Splits JSON objects that follow one another, as `jq` prints them: that is the one form of JSON that is not YAML.
pub fn split_json(text: &str) -> Option<Vec<&str>> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    let mut stream = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut pieces = Vec::new();
    let mut start = 0;
    while let Some(value) = stream.next() {
        value.ok()?;
        pieces.push(text.get(start..stream.byte_offset())?);
        start = stream.byte_offset();
    }
    Some(pieces)
}

fn options() -> Options {
    let mut budget = Budget::default();
    budget.max_depth = MAX_DEPTH;
    budget.max_nodes = MAX_VALUES;
    budget.max_total_scalar_bytes = MAX_BYTES;
    // The limits above bound all of these, whose defaults are too low for the dump of a cluster.
    budget.max_documents = usize::MAX;
    budget.max_events = usize::MAX;
    budget.max_aliases = usize::MAX;
    budget.max_anchors = usize::MAX;
    budget.max_merge_keys = usize::MAX;
    budget.enforce_alias_anchor_ratio = false;

    let mut options = Options::default();
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = MAX_ALIAS_EXPANSION;
    options.legacy_octal_numbers = true;
    options.emit_comments = false;
    options.with_snippet = false;
    options
}

fn refusal(origin: Origin, error: &serde_saphyr::Error) -> Error {
    use serde_saphyr::Error::{AliasError, AliasReplayLimitExceeded, Budget};
    let cause = match error {
        AliasError { error, .. } => return refusal(origin, error),
        AliasReplayLimitExceeded { .. } => format!("aliases expand beyond the limit of {MAX_ALIAS_EXPANSION} values"),
        Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            format!("nesting is deeper than the limit of {MAX_DEPTH} levels")
        }
        Budget { breach: BudgetBreach::Nodes { .. }, .. } => {
            format!("there are more values than the limit of {MAX_VALUES}")
        }
        Budget { breach: BudgetBreach::ScalarBytes { .. }, .. } => {
            format!("aliases expand beyond the limit of {} MiB", MAX_BYTES >> 20)
        }
        _ => return Error::malformed(origin, UserMessageFormatter.format_message(error)),
    };
    Error::OverLimit { origin, cause }
}
