//! Where each key and value of a document is in its text.

use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Options, Parser, ScalarStyle, StructureStyle};

use crate::edit::Member;

/// A value as it is written.
#[derive(Debug)]
pub struct Node {
    /// Without its anchor and tag. That of a block scalar is its content, without the header.
    pub span: Range<usize>,
    pub shape: Shape,
}

#[derive(Debug)]
pub enum Shape {
    Scalar(ScalarStyle),
    Alias,
    Collection(StructureStyle, Vec<Entry>),
}

/// A member of a mapping, or one of a sequence, which has no key.
#[derive(Debug)]
pub struct Entry {
    pub key: Option<Key>,
    pub value: Node,
}

#[derive(Debug)]
pub struct Key {
    pub name: String,
    pub node: Node,
}

impl Entry {
    pub fn span(&self) -> Range<usize> {
        self.key.as_ref().map_or(self.value.span.start, |key| key.node.span.start)..self.value.span.end
    }

    pub fn name(&self) -> Option<&str> {
        self.key.as_ref().map(|key| key.name.as_str())
    }
}

/// A collection whose end has not come yet.
struct Open {
    start: usize,
    style: StructureStyle,
    is_mapping: bool,
    entries: Vec<Entry>,
    key: Option<Key>,
}

/// The documents in part of a text that are mappings or sequences. The text has been parsed before, within the limits.
pub fn parse(text: &str, part: Range<usize>) -> Option<Vec<Node>> {
    let mut options = Options::default();
    options.set_emit_comments(false);
    let (mut documents, mut open) = (Vec::new(), Vec::<Open>::new());
    for event in Parser::new_from_str_with_options(&text[part.clone()], options) {
        let (event, span) = event.ok()?;
        let span = span.byte_range().map(|range| part.start + range.start..part.start + range.end)?;
        let (node, name) = match event {
            Event::MappingStart(style, ..) | Event::SequenceStart(style, ..) => {
                let is_mapping = matches!(event, Event::MappingStart(..));
                open.push(Open { start: span.start, style, is_mapping, entries: Vec::new(), key: None });
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => (open.pop()?.close(span), "".into()),
            Event::Scalar(name, style, ..) => (scalar(text, span, style)?, name),
            Event::Alias(_) => (Node { span, shape: Shape::Alias }, "".into()),
            _ => continue,
        };
        match open.last_mut() {
            Some(Open { is_mapping: true, key: key @ None, .. }) => *key = Some(Key { name: name.into_owned(), node }),
            Some(parent) => parent.entries.push(Entry { key: parent.key.take(), value: node }),
            None => documents.extend(Some(node).filter(|node| matches!(node.shape, Shape::Collection(..)))),
        }
    }
    Some(documents)
}

fn scalar(text: &str, span: Range<usize>, style: ScalarStyle) -> Option<Node> {
    let span = match text.get(span.clone())? {
        // The parser puts a value that is left out before its colon.
        "" if text[span.start..].starts_with(':') => span.start + 1..span.start + 1,
        written => span.start..span.start + written.trim_end_matches([' ', '\t', '\r', '\n']).len(),
    };
    Some(Node { span, shape: Shape::Scalar(style) })
}

impl Open {
    /// The parser ends a collection without brackets at the next token, which may be past comments.
    fn close(self, bracket: Range<usize>) -> Node {
        let content = self.entries.first().zip(self.entries.last()).filter(|_| bracket.is_empty());
        let span = content.map_or(self.start..bracket.end, |(first, last)| first.span().start..last.span().end);
        Node { span, shape: Shape::Collection(self.style, self.entries) }
    }
}

impl Node {
    pub fn entries(&self) -> &[Entry] {
        match &self.shape {
            Shape::Collection(_, entries) => entries,
            Shape::Scalar(_) | Shape::Alias => &[],
        }
    }

    pub fn is_flow(&self) -> bool {
        matches!(self.shape, Shape::Collection(StructureStyle::Flow, _))
    }

    /// `None` if the member comes by way of an alias or a merge key.
    pub fn position(&self, member: Member) -> Option<usize> {
        match member {
            Member::Key(name) => self.entries().iter().position(|entry| entry.name() == Some(name)),
            Member::Index(index) => (index < self.entries().len()).then_some(index),
        }
    }

    /// The entries that hold an offset, from the outermost in.
    pub fn entries_at<'a>(&'a self, offset: usize) -> impl Iterator<Item = &'a Entry> {
        let within = move |node: &'a Self| {
            let entries = node.entries();
            let next = entries.get(entries.partition_point(|entry| entry.value.span.end <= offset));
            next.filter(|entry| entry.span().contains(&offset))
        };
        std::iter::successors(within(self), move |entry| within(&entry.value))
    }

    /// Whether an offset is in a key or a scalar, where `#` starts no comment.
    pub fn has_content_at(&self, offset: usize) -> bool {
        let holds = |node: &Self| !matches!(node.shape, Shape::Collection(..)) && node.span.contains(&offset);
        let innermost = self.entries_at(offset).last();
        innermost.map_or(holds(self), |entry| holds(&entry.value) || entry.key.iter().any(|key| holds(&key.node)))
    }

    /// The offset of a field such as `spec.podGroups[0].policy`, or of as much of it as is written here.
    pub fn locate(&self, text: &str, field: &str) -> usize {
        let (mut node, mut offset, mut rest) = (self, self.span.start, field);
        while let Some((entry, deeper)) = node.step(rest) {
            (node, offset, rest) = (&entry.value, entry.span().start, deeper.trim_start_matches('.'));
        }
        // What is left may be inside a string.
        let last = rest.rsplit('.').next().filter(|last| !last.is_empty());
        last.and_then(|last| text.get(node.span.clone())?.find(last)).map_or(offset, |at| node.span.start + at)
    }

    fn step<'a>(&self, path: &'a str) -> Option<(&Entry, &'a str)> {
        if let Some((index, rest)) = path.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            return Some((self.entries().get(index.parse::<usize>().ok()?)?, rest));
        }
        self.entries().iter().find_map(|entry| {
            let rest = path.strip_prefix(entry.name().filter(|name| !name.is_empty())?)?;
            (rest.is_empty() || rest.starts_with(['.', '['])).then_some((entry, rest))
        })
    }
}
