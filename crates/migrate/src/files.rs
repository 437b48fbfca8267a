//! Migrating files, and checking whether they need it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use muster_api::document::{self, Error};
use muster_api::text::counted;

use crate::input::{self, Content, Manifest};
use crate::report::{Console, Finding};
use crate::rules::{self, Groups, HINTS, Inventory, Made};
use crate::text::{Rewrite, Source};
use crate::{Target, disk, scan};

/// Where migrated files go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// To standard output, as one stream.
    Output,
    /// Back where they came from.
    InPlace,
}

/// Migrates files, the manifests in folders, and standard input (`-`). A file with an error is left out.
pub fn migrate(paths: &[PathBuf], target: Target, destination: Destination, console: &mut Console) {
    let read = |file: PathBuf| {
        let content = Content::read(&file)?;
        match content.parse() {
            Err(_) if destination == Destination::InPlace && is_a_current_template(&content, target) => Ok(None),
            parsed => Ok(Some((parsed?, file))),
        }
    };
    let files = input::files(paths, document::expand).into_iter().filter_map(|file| file.and_then(read).transpose());
    let files: Vec<_> = files.collect();
    let mut inventory = inventory(files.iter().flatten().map(|(manifest, _)| manifest));
    let (mut stream, mut changed) = (Stream::default(), 0);
    for file in &files {
        let Ok((manifest, path)) = file.as_ref().inspect_err(|error| console.error(error)) else { continue };
        let (rewrite, made) = convert(manifest, target, &inventory, console);
        let Some(text) = rewrite.text else { continue };
        warn_of_leftovers(manifest, &text, target, console);
        match destination {
            Destination::Output if files.len() == 1 => console.output(&manifest.encoding.encode(&text)),
            Destination::Output => console.output(stream.append(text).as_bytes()),
            Destination::InPlace if text == manifest.source.text => {}
            Destination::InPlace => {
                if let Err(error) = disk::replace(path, &manifest.encoding.encode(&text)) {
                    console.error(format_args!("{}: cannot write it: {error}", manifest.name));
                    continue;
                }
                console.say(format_args!("migrated {}", manifest.name));
                changed += 1;
            }
        }
        inventory.absorb(made);
    }
    if destination == Destination::InPlace {
        console.say(format_args!("Changed {changed} of {}.", counted(files.len(), "file")));
    }
}

/// A chart's template is no YAML, which does not matter unless it has an old name.
fn is_a_current_template(content: &Content, target: Target) -> bool {
    let text = content.lossy_text();
    text.contains("{{") && scan::text(&text, target).is_empty()
}

fn inventory<'a>(manifests: impl IntoIterator<Item = &'a Manifest>) -> Inventory {
    let mut inventory = Inventory::default();
    for manifest in manifests {
        manifest.source.values().for_each(|document| inventory.add(document, &manifest.folder));
    }
    inventory
}

/// Reports the remarks. Returns the new PodGroups too, which count once the file is written.
fn convert(manifest: &Manifest, target: Target, inventory: &Inventory, console: &mut Console) -> (Rewrite, Made) {
    let mut groups = Groups { inventory, folder: &manifest.folder, made: Made::default() };
    let converted = manifest.source.values().map(|document| rules::convert(document, target, &mut groups));
    let rewrite = manifest.source.rewrite(converted.map(rules::kueue::convert).collect(), &HINTS);
    for (line, remark) in &rewrite.remarks {
        console.remark(format_args!("{}:{line}", manifest.name), remark);
    }
    (rewrite, groups.made)
}

/// An old name may be where no rule reaches, such as in a container's arguments.
fn warn_of_leftovers(manifest: &Manifest, text: &str, target: Target, console: &mut Console) {
    let mut leftovers = scan::text(text, target);
    if !leftovers.is_empty() && manifest.source.values().any(|value| value.is_object() || value.is_array()) {
        let source = Source::parse(&manifest.name, text.to_owned());
        leftovers = source.map(|source| scan::manifest(&source, target)).unwrap_or_default();
    }
    for Finding { line, advice } in leftovers {
        console.warn(format_args!("{}:{line}: left for you to edit: {advice}", manifest.name));
    }
}

/// Several files as one stream of YAML.
#[derive(Default)]
struct Stream {
    has_begun: bool,
}

impl Stream {
    /// What to write for the next file.
    fn append(&mut self, text: String) -> String {
        let text = Source::separated(text);
        let first = text.lines().find(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        let separator = match first.unwrap_or_default() {
            _ if text.is_empty() => return text,
            directive if directive.starts_with('%') && self.has_begun => "...\n",
            marker if marker.starts_with("---") && text.starts_with(marker) => "",
            // kubectl takes a stream that starts with a brace for JSON.
            line if self.has_begun || line.trim_start().starts_with('{') => "---\n",
            _ => "",
        };
        self.has_begun = true;
        format!("{separator}{text}{}", if text.ends_with('\n') { "" } else { "\n" })
    }
}

/// A file that is being checked.
enum Checked {
    Manifest(Manifest),
    Text { name: String, findings: Vec<Finding> },
}

impl Checked {
    fn read(file: &Path, target: Target, console: &mut Console) -> Result<Self, Error> {
        let content = Content::read(file)?;
        let text = content.lossy_text();
        // Prose and source code can be valid YAML, in which their headings would be comments.
        let is_named_so = document::is_manifest(file);
        let has_object = |manifest: &Manifest| manifest.source.values().any(|value| value["kind"].is_string());
        match (is_named_so || file == "-" || text.contains("kind")).then(|| content.parse()) {
            Some(Ok(manifest)) if is_named_so || has_object(&manifest) => return Ok(Self::Manifest(manifest)),
            Some(Err(error @ Error::OverLimit { .. })) if is_named_so || file == "-" => return Err(error),
            Some(Err(error)) if is_named_so => console.warn(format_args!("{error}: only searched for old names")),
            _ => {}
        }
        Ok(Self::Text { name: content.name.to_string(), findings: scan::text(&text, target) })
    }
}

/// Prints what needs migrating in files of any kind, and fails if anything does.
pub fn check(paths: &[PathBuf], target: Target, console: &mut Console) {
    let mut files = Vec::new();
    for file in input::files(paths, input::all_texts) {
        match file.and_then(|file| Checked::read(&file, target, console)) {
            Ok(checked) => files.push(checked),
            Err(Error::TooLarge(name))
                if name != document::name("-".as_ref()) && !document::is_manifest(name.as_ref()) =>
            {
                console.warn(format_args!("{}: not searched", Error::TooLarge(name)));
            }
            Err(error) => console.error(error),
        }
    }
    let mut inventory =
        inventory(files.iter().filter_map(|file| if let Checked::Manifest(it) = file { Some(it) } else { None }));
    let (total, mut behind) = (files.len(), 0);
    for file in files {
        let (name, findings) = match file {
            Checked::Text { name, findings } => (name, findings),
            Checked::Manifest(manifest) => {
                let (rewrite, made) = convert(&manifest, target, &inventory, console);
                inventory.absorb(made);
                (manifest.name.to_string(), merge(scan::manifest(&manifest.source, target), rewrite.findings))
            }
        };
        for Finding { line, advice } in &findings {
            console.result(format_args!("{name}:{line}: {advice}"));
            console.fail();
        }
        behind += usize::from(!findings.is_empty());
    }
    console.say(format_args!("Checked {}: {behind} to migrate.", counted(total, "file")));
}

/// On a line that has both, an old name says more than the edit does.
fn merge(mut names: Vec<Finding>, edits: Vec<Finding>) -> Vec<Finding> {
    let named: BTreeSet<_> = names.iter().map(|finding| finding.line).collect();
    names.extend(edits.into_iter().filter(|edit| !named.contains(&edit.line)));
    names.sort_by_key(|finding| finding.line);
    names
}
