//! Carries edits out on a text. Whatever an edit does not name stays byte for byte, and no comment is lost.
//!
//! What cannot be reached, as it comes by way of an alias or a merge key, is passed over: the edit of the anchored
//! value may well see to it, and the result is checked.

use std::ops::Range;

use serde_json::Value;
use serde_saphyr::granit_parser::ScalarStyle;

use super::lines::Lines;
use super::style;
use super::tree::{Entry, Key, Node, Shape};
use crate::edit::{Edit, Fate, Member};
use crate::report::Finding;

/// Collects the changes to a text.
pub struct Splicer<'a> {
    pub lines: &'a Lines<'a>,
    splices: Vec<(Range<usize>, String)>,
    /// The changes, in words.
    findings: Vec<Finding>,
}

/// A node and what is around it.
#[derive(Clone, Copy)]
struct Site<'a> {
    node: &'a Node,
    key: Option<&'a Key>,
    in_flow: bool,
}

impl<'a> Site<'a> {
    fn of(entry: &'a Entry, parent: &Node) -> Self {
        Self { node: &entry.value, key: entry.key.as_ref(), in_flow: parent.is_flow() }
    }

    fn start(&self) -> usize {
        self.key.map_or(self.node, |key| &key.node).span.start
    }

    fn name(&self) -> &str {
        self.key.map_or("this item", |key| &key.name)
    }

    /// Quoted keys are a sign of JSON.
    fn key_style(&self) -> ScalarStyle {
        match self.key.map(|key| &key.node.shape) {
            Some(Shape::Scalar(style)) => *style,
            _ => ScalarStyle::Plain,
        }
    }
}

impl<'a> Splicer<'a> {
    pub fn new(lines: &'a Lines<'a>) -> Self {
        Self { lines, splices: Vec::new(), findings: Vec::new() }
    }

    /// The new text, and what was changed. Removals may overlap.
    pub fn finish(mut self) -> (String, Vec<Finding>) {
        self.splices.sort_by_key(|(range, _)| (range.start, range.end));
        let (mut text, mut done) = (String::with_capacity(self.lines.text.len()), 0);
        for (range, new) in &self.splices {
            text.extend([self.lines.text.get(done..range.start).unwrap_or_default(), new]);
            done = done.max(range.end);
        }
        (text + &self.lines.text[done..], self.findings)
    }

    /// `new` has `\n` for its line breaks.
    pub fn insert(&mut self, offset: usize, new: &str) {
        self.splice(offset..offset, new);
    }

    pub fn note(&mut self, offset: usize, advice: String) {
        self.findings.push(Finding { line: self.lines.number(offset), advice });
    }

    pub fn edit_document(&mut self, root: &Node, edit: &Edit) {
        self.edit(Site { node: root, key: None, in_flow: false }, Some(edit));
    }

    fn splice(&mut self, range: Range<usize>, new: &str) {
        self.splices.push((range, new.replace('\n', self.lines.line_break())));
    }

    fn edit(&mut self, site: Site, edit: Option<&Edit>) {
        match edit.filter(|_| !matches!(site.node.shape, Shape::Alias)) {
            None => {}
            Some(Edit::Replace(value)) => self.replace(site, value),
            Some(Edit::Members(fates)) => self.members(site.node, fates),
            Some(Edit::Extend(fates, added)) => {
                self.members(site.node, fates);
                self.extend(site.node, fates, added);
            }
            Some(Edit::Unwrap(inner)) => {
                if let [only @ Entry { key: Some(key), .. }] = site.node.entries() {
                    self.unwrap(site.node, key, &only.value);
                    self.edit(Site::of(only, site.node), inner.as_deref());
                }
            }
            Some(Edit::Wrap(key, inner)) => {
                self.wrap(site, key);
                self.edit(site, inner.as_deref());
            }
        }
    }

    fn members(&mut self, parent: &Node, fates: &[(Member, Fate)]) {
        let mut removed = vec![false; parent.entries().len()];
        for (at, fate) in fates.iter().filter_map(|(member, fate)| Some((parent.position(*member)?, fate))) {
            let site = Site::of(&parent.entries()[at], parent);
            match fate {
                Fate::Removed => {
                    self.note(site.start(), format!("remove {}", site.name()));
                    removed[at] = true;
                }
                Fate::Edited(edit) => self.edit(site, Some(edit)),
                Fate::Renamed(name, edit) => {
                    self.note(site.start(), format!("rename {} to {name}", site.name()));
                    if let Some(key) = site.key {
                        self.splice(key.node.span.clone(), &style::string(name, site.key_style(), true));
                    }
                    self.edit(site, edit.as_ref());
                }
            }
        }
        let mut first = 0;
        for run in removed.chunk_by(PartialEq::eq) {
            if run[0] {
                self.remove(parent, first..first + run.len());
            }
            first += run.len();
        }
    }

    /// New entries go on lines of their own after the last, or in brackets before the first that stays.
    fn extend(&mut self, parent: &Node, fates: &[(Member, Fate)], added: &[(&String, &Value)]) {
        let is_removed = |entry: &Entry| {
            fates.iter().any(|(member, fate)| *fate == Fate::Removed && entry.name().map(Member::Key) == Some(*member))
        };
        let (lines, entries) = (self.lines, parent.entries());
        let Some((kept, last)) = entries.iter().find(|entry| !is_removed(entry)).zip(entries.last()) else { return };
        let (start, style) = (kept.span().start, Site::of(kept, parent).key_style());
        let line = lines.whole(last.span().end.saturating_sub(1));
        for (key, value) in added {
            let entry = format!("{}: {}", style::string(key, style, true), style::inline(value, style));
            self.note(start, format!("add {entry}"));
            let indentation = " ".repeat(lines.column(start));
            match lines.text[..line.end].ends_with(['\n', '\r']) {
                _ if parent.is_flow() => self.insert(start, &format!("{entry}, ")),
                true => self.insert(line.end, &format!("{indentation}{entry}\n")),
                false => self.insert(line.end, &format!("\n{indentation}{entry}")),
            }
        }
    }

    /// Removes some neighbouring entries, with their dashes or commas.
    fn remove(&mut self, parent: &Node, run: Range<usize>) {
        let entries = parent.entries();
        if !parent.is_flow() {
            for entry in &entries[run] {
                let start = if entry.key.is_some() { entry.span().start } else { self.dash_before(entry.span().start) };
                self.erase(parent, start..entry.span().end);
            }
            return;
        }
        let (start, end) = (entries[run.start].span().start, entries[run.end - 1].span().end);
        let comma_before = run.start.checked_sub(1).and_then(|previous| self.comma_at(entries[previous].span().end));
        match (self.comma_at(end), comma_before) {
            (Some(comma), _) => self.erase(parent, start..comma + 1),
            (None, Some(comma)) if self.lines.number(comma) == self.lines.number(start) => {
                self.erase(parent, comma..end);
            }
            (None, comma) => {
                comma.inspect(|comma| self.splice(*comma..comma + 1, ""));
                self.erase(parent, start..end);
            }
        }
    }

    /// The dash of the item that starts at an offset. It is on that line, or alone on an earlier one.
    fn dash_before(&self, offset: usize) -> usize {
        let line_of = |offset| self.lines.whole(offset).start;
        let lines = std::iter::successors(Some(line_of(offset)), |start| start.checked_sub(1).map(line_of));
        let mut firsts = lines.map(|start| self.lines.after_blanks(start));
        firsts.find(|first| self.lines.text[*first..].starts_with('-')).unwrap_or(offset)
    }

    /// The next token after a value, if it is a comma.
    fn comma_at(&self, mut offset: usize) -> Option<usize> {
        loop {
            offset = match self.lines.text[offset..].chars().next()? {
                ',' => return Some(offset),
                '#' => self.lines.content(offset).end,
                ' ' | '\t' | '\r' | '\n' => offset + 1,
                _ => return None,
            };
        }
    }

    /// The comment that starts in a range of one line of a node.
    fn comment(&self, node: &Node, range: Range<usize>) -> Option<usize> {
        let mut signs = self.lines.text.get(range.clone())?.match_indices('#').map(|(at, _)| range.start + at);
        signs.find(|sign| !node.has_content_at(*sign))
    }

    /// A range, line by line and without the line breaks.
    fn pieces(&self, range: Range<usize>) -> Vec<Range<usize>> {
        let starts = std::iter::once(range.start).chain(self.lines.starts_within(range.clone()));
        starts.map(|start| start..self.lines.content(start).end.min(range.end).max(start)).collect()
    }

    /// Removes all but the comments from part of a node, and then the lines and spaces that are left with no purpose.
    fn erase(&mut self, node: &Node, range: Range<usize>) {
        let lines = self.lines;
        for piece in self.pieces(range) {
            let start = lines.after_blanks(piece.start);
            let end = self.comment(node, piece.clone()).map_or(piece.end, |comment| lines.before_blanks(comment));
            if start >= end {
                continue;
            }
            let is_last = lines.ends_line(end) || lines.text[lines.after_blanks(end)..].starts_with('#');
            let range = match (lines.begins_line(start), is_last) {
                (true, _) if lines.ends_line(end) => lines.whole(start),
                (false, true) => lines.before_blanks(start)..end,
                (false, false) if !lines.text[..end].ends_with([',', '{']) => start..end,
                _ => start..lines.after_blanks(end),
            };
            self.splice(range, "");
        }
    }

    fn replace(&mut self, site: Site, value: &Value) {
        let mut span = site.node.span.clone();
        // The dashes of a sequence may be as far left as its key, where no other value can stand.
        let has_dashes = !site.node.is_flow() && site.node.entries().first().is_some_and(|it| it.key.is_none());
        if let Some(key) = site.key.filter(|_| has_dashes) {
            span.start = self.lines.text.ceil_char_boundary(self.lines.after_blanks(key.node.span.end) + 1);
        }
        let new = match (&site.node.shape, value) {
            (Shape::Scalar(ScalarStyle::Literal | ScalarStyle::Folded), Value::String(new)) => {
                return self.replace_block(span, new);
            }
            (Shape::Scalar(style), Value::String(new)) => style::string(new, *style, site.in_flow),
            _ => style::inline(value, site.key_style()),
        };
        self.note(span.start, format!("change {} to {new}", site.name()));
        let comments = self.pieces(span.clone()).into_iter().filter_map(|piece| self.comment(site.node, piece));
        let comments: Vec<_> = comments.map(|start| &self.lines.text[start..self.lines.content(start).end]).collect();
        // What was a block of its own now fits beside its key.
        let is_bare = |end: &usize| self.lines.text.get(*end..span.start).is_some_and(|gap| gap.trim() == ":");
        let colon = site.key.map(|key| key.node.span.end).filter(is_bare).filter(|_| !site.node.entries().is_empty());
        let mut text = if colon.is_some() { format!(": {new}") } else { new };
        if !comments.is_empty() {
            let next_line = format!("\n{}", self.lines.indentation(site.start()));
            text.extend([
                " ",
                &comments.join(&next_line),
                if self.lines.ends_line(span.end) { "" } else { &next_line },
            ]);
        }
        self.splice(colon.unwrap_or(span.start)..span.end, &text);
    }

    /// Rewrites the lines of a block scalar from the first that differs to the last.
    fn replace_block(&mut self, span: Range<usize>, new: &str) {
        let (lines, indentation) = (self.lines, self.lines.indentation(span.start));
        let old = self.pieces(lines.whole(span.start).start..lines.content(span.end).end);
        let new: Vec<_> = new.trim_matches('\n').lines().collect();
        let is_same = |(old, new): &(&Range<usize>, &&str)| {
            lines.text[(*old).clone()].strip_prefix(indentation).unwrap_or_default() == **new
        };
        let head = old.iter().zip(&new).take_while(is_same).count();
        let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(is_same).count();
        let start = old.get(head).map_or(lines.whole(span.end).end, |line| line.start);
        let end = old.get(old.len() - tail).map_or(lines.whole(span.end).end, |line| line.start);
        let indented = |line: &&str| if line.is_empty() { "\n".to_owned() } else { format!("{indentation}{line}\n") };
        let mut text: String = new[head..new.len() - tail].iter().map(indented).collect();
        if !lines.text[..end].ends_with(['\n', '\r']) {
            text.pop();
        }
        self.note(start, "update the text that starts here".to_owned());
        self.splice(start..end, &text);
    }

    /// In brackets it is the inner pair that goes, as the outer one is laid out for its place.
    fn unwrap(&mut self, outer: &Node, key: &Key, inner: &Node) {
        let start = key.node.span.start;
        self.note(start, format!("move the fields of {} up a level", key.name));
        let is_bracketed = outer.is_flow() && inner.is_flow();
        if is_bracketed {
            self.erase(outer, start..inner.span.start + 1);
            let end = self.comma_at(inner.span.end).map_or(inner.span.end, |comma| comma + 1);
            self.erase(outer, inner.span.end - 1..end);
        } else {
            let colon = self.lines.after_blanks(key.node.span.end);
            self.erase(outer, start..self.lines.text.ceil_char_boundary(colon + 1));
        }
        let first = inner.entries().first().filter(|_| is_bracketed).map_or(inner.span.start, |it| it.span().start);
        if self.lines.begins_line(first) && self.lines.begins_line(start) {
            let step = self.lines.column(first).saturating_sub(self.lines.column(start));
            for line in self.lines.starts_within(start..inner.span.end) {
                let spare = self.lines.indentation(line).len().saturating_sub(self.lines.column(start));
                self.splice(line..line + step.min(spare), "");
            }
        }
    }

    fn wrap(&mut self, site: Site, key: &str) {
        let (span, lines) = (site.node.span.clone(), self.lines);
        self.note(site.start(), format!("move the fields of {} under {key}", site.name()));
        let key = style::string(key, site.key_style(), true);
        if site.node.is_flow() {
            self.insert(span.start, &format!("{{{key}: "));
            return self.insert(span.end, "}");
        }
        let step = " ".repeat(lines.column(span.start).saturating_sub(lines.column(site.start())).max(1));
        self.insert(span.start, &format!("{key}:\n{}{step}", lines.indentation(span.start)));
        for line in lines.starts_within(span).filter(|line| !lines.ends_line(*line)) {
            self.insert(line, &step);
        }
    }
}
