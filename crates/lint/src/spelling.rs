//! What a misspelt name was meant to be.

/// Longer texts are no names, and comparing them would take long.
const LONGEST: usize = 320;

/// The closest of some names, if it is close enough to be a slip.
pub fn nearest<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    within((word.len() / 4).clamp(1, 3), word, names)
}

/// The same, at most so many edits away. Case counts for nothing.
pub fn within<'a>(edits: usize, word: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let lower = word.to_lowercase();
    let is_comparable =
        |name: &&str| *name != word && name.len() <= LONGEST && name.len().abs_diff(word.len()) <= edits;
    let measured =
        names.into_iter().filter(is_comparable).map(|name| (strsim::osa_distance(&lower, &name.to_lowercase()), name));
    measured.filter(|(distance, _)| *distance <= edits).min().map(|(_, name)| name)
}

/// A fix: the nearest name, or else some advice.
pub fn suggest<'a>(word: &str, names: impl IntoIterator<Item = &'a str>, otherwise: &str) -> String {
    nearest(word, names).map_or_else(|| otherwise.to_owned(), did_you_mean)
}

pub fn did_you_mean(name: &str) -> String {
    format!("did you mean {name}?")
}
