//! Writes values as people do: in any style and order, with comments anywhere.

use fastrand::Rng;
use serde_json::Value;

/// What each comment starts with. A number follows.
pub const COMMENT: &str = "# é, {note}: ";

pub struct Writer<'a> {
    dice: &'a mut Rng,
    text: String,
    comments: usize,
}

/// A stream of YAML, or of JSON.
pub fn write(dice: &mut Rng, documents: &[Value]) -> String {
    let line_break = if dice.u8(..4) == 0 { "\r\n" } else { "\n" };
    let text = match dice.u8(..10) {
        0 => documents.iter().map(|value| format!("{value:#}\n")).collect(),
        1 => documents.iter().map(Value::to_string).collect(),
        _ => {
            let mut writer = Writer { dice, text: String::new(), comments: 0 };
            documents.iter().for_each(|value| writer.document(value));
            writer.text
        }
    };
    if dice.bool() { &text } else { text.trim_end() }.replace('\n', line_break)
}

fn members(value: &Value) -> Vec<(Option<&str>, &Value)> {
    let fields = value.as_object().into_iter().flatten().map(|(key, value)| (Some(key.as_str()), value));
    fields.chain(value.as_array().into_iter().flatten().map(|item| (None, item))).collect()
}

impl Writer<'_> {
    fn one_in(&mut self, chances: u8) -> bool {
        self.dice.u8(..chances) == 0
    }

    fn document(&mut self, value: &Value) {
        if !self.text.is_empty() || self.dice.bool() {
            self.text += "---";
            self.new_line(0);
        }
        if self.one_in(8) {
            self.flow(value, 1)
        } else {
            self.block(value, 0)
        }
        self.new_line(0);
    }

    fn comment(&mut self, spaces: usize) {
        self.comments += 1;
        self.text += &format!("{:spaces$}{COMMENT}{}", "", self.comments);
    }

    fn new_line(&mut self, indentation: usize) {
        if self.one_in(4) {
            self.comment(1);
        }
        while self.one_in(6) {
            self.text.push('\n');
            let spaces = self.dice.usize(..indentation + 3);
            if self.dice.bool() {
                self.comment(spaces);
            }
        }
        self.text += &format!("\n{:indentation$}", "");
    }

    fn shuffled<'v>(&mut self, value: &'v Value) -> Vec<(Option<&'v str>, &'v Value)> {
        let mut members = members(value);
        if value.is_object() {
            self.dice.shuffle(&mut members);
        }
        members
    }

    fn string(&mut self, text: &str) {
        let is_plain = text.starts_with(char::is_alphabetic) && !text.contains([',', '#']) && text != "true";
        self.text += &match self.dice.u8(..6) {
            0 => format!("'{text}'"),
            2.. if is_plain => text.to_owned(),
            _ => format!("\"{text}\""),
        };
    }

    fn block(&mut self, value: &Value, indentation: usize) {
        for (index, (key, member)) in self.shuffled(value).into_iter().enumerate() {
            if index > 0 {
                self.new_line(indentation);
            }
            key.inspect(|key| self.string(key));
            self.text += if key.is_some() { ":" } else { "-" };
            let deeper = indentation + self.dice.usize(usize::from(!member.is_array())..5);
            if members(member).is_empty() || self.one_in(4) {
                if self.one_in(8) {
                    self.new_line(deeper + 1)
                } else {
                    self.text.push(' ')
                }
                self.flow(member, deeper + 1);
            } else if key.is_none() && !self.one_in(4) {
                self.text.push(' ');
                self.block(member, indentation + 2);
            } else {
                self.new_line(deeper);
                self.block(member, deeper);
            }
        }
    }

    fn flow(&mut self, value: &Value, indentation: usize) {
        let (open, close) = match value {
            Value::Object(_) => ('{', '}'),
            Value::Array(_) => ('[', ']'),
            Value::String(text) => return self.string(text),
            other => return self.text += &other.to_string(),
        };
        self.text.push(open);
        let members = self.shuffled(value);
        for (index, (key, member)) in members.iter().enumerate() {
            self.gap(indentation);
            if let Some(key) = key {
                self.string(key);
                self.text += ": ";
            }
            self.flow(member, indentation + 2);
            if index + 1 < members.len() || self.one_in(5) {
                self.text += [",", ",", " ,"][self.dice.usize(..3)];
            }
        }
        self.gap(indentation);
        self.text.push(close);
    }

    fn gap(&mut self, indentation: usize) {
        match self.dice.u8(..4) {
            0 => self.new_line(indentation),
            1 => {}
            _ => self.text.push(' '),
        }
    }
}
