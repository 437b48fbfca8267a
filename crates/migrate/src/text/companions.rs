//! New documents, each put before the one that needs it.

use serde_json::{Value, json};

use super::splice::Splicer;
use super::style;
use super::tree::Node;
use crate::edit::Member;

/// What a file is written in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Yaml,
    Json,
}

/// Returns the documents that the text then has in place of `document`. JSON stays one value, by way of a List.
pub fn insert(
    splicer: &mut Splicer,
    syntax: Syntax,
    root: &Node,
    mut new: Vec<Value>,
    mut document: Value,
) -> Vec<Value> {
    if new.is_empty() {
        return vec![document];
    }
    for companion in &new {
        let (kind, name) = (companion["kind"].as_str(), companion["metadata"]["name"].as_str());
        splicer.note(root.span.start, format!("add the {} {}", kind.unwrap_or_default(), name.unwrap_or_default()));
    }
    if syntax == Syntax::Yaml {
        before_document(splicer, root, &new);
        new.push(document);
        return new;
    }
    let items = root.position(Member::Key("items")).filter(|_| document["kind"] == "List");
    let list = items.map(|at| &root.entries()[at].value).or(Some(root).filter(|_| document.is_array()));
    match list.and_then(|list| list.entries().first()) {
        Some(first) => {
            before_item(splicer, first.span().start, &new);
            let items = if items.is_some() { &mut document["items"] } else { &mut document };
            items.as_array_mut().into_iter().for_each(|items| _ = items.splice(..0, new.drain(..)));
            vec![document]
        }
        None => {
            splicer.insert(root.span.start, "{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [\n");
            before_item(splicer, root.span.start, &new);
            splicer.insert(root.span.end, "\n]}");
            new.push(document);
            vec![json!({"apiVersion": "v1", "kind": "List", "items": new})]
        }
    }
}

fn before_item(splicer: &mut Splicer, offset: usize, new: &[Value]) {
    let next_line = format!("\n{}", splicer.lines.indentation(offset));
    let text: String = new.iter().map(|value| format!("{value:#},\n")).collect();
    splicer.insert(offset, &text.replace('\n', &next_line));
}

/// The comments right above a document are about it, and stay with it.
fn before_document(splicer: &mut Splicer, root: &Node, new: &[Value]) {
    let lines = splicer.lines;
    let line_of = |offset| lines.whole(offset).start;
    let first = line_of(root.span.start);
    let documents = new.iter().map(style::document);
    if lines.text[first..].starts_with("---") {
        return splicer.insert(first, &documents.map(|text| format!("---\n{text}")).collect::<String>());
    }
    let is_attached = |start: &usize| lines.text[lines.after_blanks(*start)..].starts_with(['#', '&', '!']);
    let above = std::iter::successors(Some(first), |start| start.checked_sub(1).map(line_of).filter(is_attached));
    splicer.insert(above.last().unwrap_or(first), &documents.map(|text| text + "---\n").collect::<String>());
}
