//! Refuses what would overflow the parser's stack, whose own limit does not count a chain of operators.

use std::sync::LazyLock;

use regex::Regex;

use super::cost::{MOST_DEPTH, too_deep};

/// Each takes the parser some 80 KiB of stack in a debug build.
const MOST_BRACKETS: usize = 12;

/// A comment, a string, a word, or an operator of two characters, as CEL's grammar has them.
static TOKEN: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    let escape = r#"\\(?:[abfnrtv"'\\?`]|[xX][[:xdigit:]]{2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8}|[0-3][0-7]{2})"#;
    let strings = ['"', '\''].map(|q| {
        let raw = format!(r"[rR](?:{q}{{3}}(?s:.*?){q}{{3}}|{q}[^{q}\r\n]*{q})");
        format!(r"[bB]?(?:{raw}|{q}{{3}}(?:{escape}|[^\\])*?{q}{{3}}|{q}(?:{escape}|[^\\{q}\r\n])*{q})")
    });
    let number = r"0[xX][[:xdigit:]]+[uU]?|[0-9]+(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?[uU]?";
    Regex::new(&format!(r"//[^\n]*|{}|{number}|[[:word:]]+|[=!<>]=|&&|\|\||(?s:.)", strings.join("|")))
});

pub fn check(source: &str) -> Result<(), String> {
    // For each open bracket, the depth of the chain at hand and of the deepest so far.
    let mut levels = vec![(0, 0)];
    for token in TOKEN.as_ref().map_err(ToString::to_string)?.find_iter(source).map(|found| found.as_str()) {
        let inner = if matches!(token, ")" | "]" | "}") && levels.len() > 1 { levels.pop() } else { None };
        let open = levels.len();
        let (chain, deepest) = &mut levels[open - 1];
        match token {
            "\"" | "'" => return Err("a string is not closed, or has an unknown escape".to_owned()),
            "&&" | "||" | "," => *chain = 0,
            "+" | "-" | "*" | "/" | "%" | "." | "[" | "<" | ">" | "<=" | ">=" | "==" | "!=" | "in" | "?" | "!" => {
                *chain += 1
            }
            _ => *chain = inner.map_or(*chain, |(_, inner)| inner.max(*chain)),
        }
        *deepest = (*chain).max(*deepest);
        if *deepest + open - 1 > MOST_DEPTH {
            return Err(too_deep());
        } else if open - 1 > MOST_BRACKETS {
            return Err(format!("its brackets are nested more than {MOST_BRACKETS} deep"));
        }
        levels.extend(matches!(token, "(" | "[" | "{").then_some((0, 0)));
    }
    Ok(())
}
