//! Arguments in the syntax of Go's `flag` package: `-name value`, `--name=value`, and a bare switch.

use std::fmt::Display;

use crate::validation::{FieldError, syntax};

/// Where the value of a flag goes.
pub(super) enum Slot<'a> {
    Text(&'a mut String),
    Port(&'a mut u16),
    Seconds(&'a mut u32),
    Switch(&'a mut bool),
}

impl Slot<'_> {
    /// No cause quotes a text, which may be a private key.
    fn fill(&mut self, text: &str) -> Result<(), &'static str> {
        match self {
            Self::Text(slot) => text.clone_into(slot),
            Self::Port(slot) => **slot = text.parse().ok().filter(|port| *port > 0).ok_or("a port from 1 to 65535")?,
            Self::Seconds(slot) => **slot = text.parse().or(Err("a whole number of seconds"))?,
            Self::Switch(slot) => **slot = syntax::boolean(text).or(Err("true or false"))?,
        }
        Ok(())
    }
}

/// Fills in the slots, and stops at the first fault. Its path is relative to the arguments.
pub(super) fn parse(arguments: &[String], slots: &mut [(&str, Slot)]) -> Result<(), FieldError> {
    let mut rest = arguments.iter().enumerate();
    while let Some((i, argument)) = rest.next() {
        let fault = |cause: &dyn Display| FieldError::new(format_args!("[{i}]"), cause);
        let flag = argument.strip_prefix("--").or(argument.strip_prefix('-')).unwrap_or_default();
        let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let Some(position) = slots.iter().position(|(known, _)| *known == name) else {
            let known: Vec<String> = slots.iter().map(|(known, _)| format!("--{known}")).collect();
            return Err(match known.is_empty() {
                true => fault(&"the plugin takes no flags"),
                false => fault(&format_args!("must be one of the flags {}", known.join(", "))),
            });
        };
        let slot = &mut slots[position].1;
        let value = match (value, &slot) {
            (Some(value), _) => value,
            (None, Slot::Switch(_)) => "true",
            (None, _) => rest.next().ok_or_else(|| fault(&format_args!("--{name} needs a value")))?.1,
        };
        slot.fill(value).map_err(|expected| fault(&format_args!("--{name} must be {expected}")))?;
    }
    Ok(())
}
