//! YAML and JSON as text: where each value is written, and how to change values and nothing else.

mod companions;
mod lines;
mod splice;
mod style;
mod tree;

use std::sync::Arc;

use muster_api::document::{self, Origin};
use serde_json::Value;

use self::companions::Syntax;
pub use self::lines::Lines;
use self::splice::Splicer;
pub use self::style::document as to_yaml;
pub use self::tree::Node;
use crate::edit::Hints;
use crate::report::{Finding, Remark};
use crate::rules::Converted;

const UNREACHABLE: &str = "cannot be rewritten as it is written: spell out its anchors, aliases, merge keys and tags";

/// A text, and those of its documents that are mappings or sequences.
pub struct Source {
    pub text: String,
    syntax: Syntax,
    documents: Vec<(Node, Value)>,
}

/// What became of a text.
pub struct Rewrite {
    /// `None` if a remark is an error.
    pub text: Option<String>,
    /// The changes, in words.
    pub findings: Vec<Finding>,
    /// Each with its line.
    pub remarks: Vec<(usize, Remark)>,
}

fn values(name: &Arc<str>, text: &str) -> Result<Vec<Value>, document::Error> {
    let values = document::parse_text(name, text)?.into_iter().map(|document| document.value);
    Ok(values.filter(|value| value.is_object() || value.is_array()).collect())
}

impl Source {
    /// `name` is for errors.
    pub fn parse(name: &str, text: String) -> Result<Self, document::Error> {
        let name = Arc::from(name);
        let values = values(&name, &text)?;
        let json = document::split_json(&text);
        let syntax = if json.is_some() { Syntax::Json } else { Syntax::Yaml };
        let (mut roots, mut start) = (Vec::new(), 0);
        for piece in json.unwrap_or_else(|| vec![&text]) {
            roots.extend(tree::parse(&text, start..start + piece.len()).into_iter().flatten());
            start += piece.len();
        }
        if roots.len() != values.len() {
            let (origin, cause) = (Origin { source: name, line: 1 }, "its documents cannot be told apart".to_owned());
            return Err(document::Error::Malformed { origin, cause });
        }
        Ok(Self { text, syntax, documents: roots.into_iter().zip(values).collect() })
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.documents.iter().map(|(_, value)| value)
    }

    /// The offset of a field in the document at a position.
    pub fn locate(&self, document: usize, field: &str) -> Option<usize> {
        self.documents.get(document).map(|(root, _)| root.locate(&self.text, field))
    }

    /// The document that holds an offset.
    pub fn root_at(&self, offset: usize) -> Option<&Node> {
        let (root, _) = self.documents.get(self.documents.partition_point(|(root, _)| root.span.end <= offset))?;
        root.span.contains(&offset).then_some(root)
    }

    /// Changes the text so that it has these documents, one for each of its own, and parses the result to be sure.
    pub fn rewrite(&self, converted: Vec<Converted>, hints: &Hints) -> Rewrite {
        let lines = Lines::new(&self.text);
        let line_of =
            |root: &Node, remark: Remark| (lines.number(root.locate(&self.text, &remark.about.field)), remark);
        let (mut splicer, mut remarks, mut expected) = (Splicer::new(&lines), Vec::new(), Vec::new());
        let mut is_changed = false;
        for ((root, old), new) in self.documents.iter().zip(converted) {
            if let Some(edit) = hints.diff(old, &new.value).filter(|_| !new.remarks.iter().any(Remark::is_error)) {
                splicer.edit_document(root, &edit);
                is_changed = true;
            }
            remarks.extend(new.remarks.into_iter().map(|remark| line_of(root, remark)));
            let documents = companions::insert(&mut splicer, self.syntax, root, new.companions, new.value);
            expected.extend(documents.into_iter().map(|value| (root, value)));
        }
        let (text, findings) = splicer.finish();
        let has_error = |remarks: &[(usize, Remark)]| remarks.iter().any(|(_, remark)| remark.is_error());
        if is_changed && !has_error(&remarks) {
            match values(&Arc::from(""), &text) {
                Ok(actual) if actual.len() == expected.len() => {
                    let wrong = expected.iter().zip(&actual).filter(|((_, wanted), actual)| wanted != *actual);
                    remarks.extend(wrong.map(|((root, wanted), actual)| line_of(root, mismatch(wanted, actual))));
                }
                // An anchor has gone with the field that held it, or the like. The last change is as good a guess as any.
                _ => remarks.push((findings.last().map_or(1, |last| last.line), Remark::error("", UNREACHABLE))),
            }
        }
        Rewrite { text: (!has_error(&remarks)).then_some(text), findings, remarks }
    }

    /// The same documents as part of a YAML stream, in which JSON values cannot simply follow one another.
    pub fn separated(text: String) -> String {
        let pieces = document::split_json(&text).filter(|pieces| pieces.len() > 1);
        pieces.map(|pieces| pieces.iter().map(|piece| piece.trim()).collect::<Vec<_>>().join("\n---\n")).unwrap_or(text)
    }
}

/// Names the first field at which two values differ.
pub fn mismatch(wanted: &Value, actual: &Value) -> Remark {
    let deeper = match actual {
        Value::Object(fields) if wanted.is_object() => {
            let differing = fields.iter().find(|(key, value)| wanted.get(key) != Some(value));
            differing.map(|(key, value)| mismatch(&wanted[key], value).about.under(key))
        }
        Value::Array(items) if wanted.is_array() => {
            let differing = items.iter().enumerate().find(|(index, item)| wanted.get(index) != Some(item));
            differing.map(|(index, item)| mismatch(&wanted[index], item).about.under(&format!("[{index}]")))
        }
        _ => None,
    };
    deeper.map_or_else(|| Remark::error("", UNREACHABLE), Remark::from)
}
