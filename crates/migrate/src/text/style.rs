//! New text, in the style of what is around it.

use serde_json::Value;
use serde_saphyr::granit_parser::ScalarStyle;

/// A string in a style, or in double quotes where that style cannot hold it. `in_flow` is whether it is in brackets.
pub fn string(text: &str, style: ScalarStyle, in_flow: bool) -> String {
    let is_safe = |letter: char| {
        letter.is_ascii_alphanumeric() || "./=_-".contains(letter) || (!in_flow && ", ".contains(letter))
    };
    match style {
        ScalarStyle::Plain if text.starts_with(char::is_alphabetic) && text.chars().all(is_safe) => text.to_owned(),
        ScalarStyle::SingleQuoted if !text.contains(['\'', '\n']) => format!("'{text}'"),
        _ => Value::from(text).to_string(),
    }
}

/// A value on one line, with its keys and strings in a style.
pub fn inline(value: &Value, style: ScalarStyle) -> String {
    match value {
        Value::String(text) => string(text, style, true),
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| format!("{}: {}", string(key, style, true), inline(value, style));
            format!("{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        Value::Array(items) => {
            format!("[{}]", items.iter().map(|item| inline(item, style)).collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

/// A YAML document, with its last line break.
pub fn document(value: &Value) -> String {
    // JSON is YAML too, and can always be written.
    serde_saphyr::to_string(value).unwrap_or_else(|_| format!("{value:#}\n"))
}
