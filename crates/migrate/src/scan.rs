//! Old names in any text, such as a controller's source or a chart's template.

use std::cell::LazyCell;
use std::ops::Range;
use std::sync::LazyLock;

use muster_api::upstream::Edition;
use muster_api::upstream::link::LAST_APPLIED;
use regex::{Regex, RegexBuilder};

use self::Removed::{AsGate, In1_36, In1_37};
use crate::Target;
use crate::edit::Member;
use crate::report::Finding;
use crate::text::{Lines, Node, Source};

/// How far from a name, in bytes, to look for what tells its meaning.
const NEARBY: usize = 200;
/// Fields in which the server records how an object was once written.
const HISTORY: [&str; 2] = ["managedFields", LAST_APPLIED];
/// The start of the import path of upstream's types and clients.
const PACKAGE: &str = r"\bk8s\.io/(?:api|client-go/[a-z/]+)/scheduling";

/// A name that later versions lack.
struct OldName {
    /// Its first group, if that takes part in the match, is the name.
    pattern: Regex,
    removed: Removed,
    doubt: Option<Doubt>,
    /// `{version}` stands for that of the target, and `{api}` for its `apiVersion`.
    advice: &'static str,
}

/// When a name went.
#[derive(Clone, Copy)]
enum Removed {
    In1_36,
    In1_37,
    /// It is deprecated, whatever the target.
    ByKueue,
    /// In 1.37, and only that release minds.
    AsGate,
    /// It has not, but it is of this edition alone.
    Outside(Edition),
}

/// What else a name may mean.
#[derive(Clone, Copy)]
enum Doubt {
    /// PriorityClass once had this version.
    PriorityClass,
    /// CompositePodGroup has no other version.
    Composite,
    /// Another scheduler's Go package has this identifier.
    OtherPackage,
    /// Other kinds than Pod have this field, with other fields in it.
    OtherKind,
    /// The same, in code that shows neither.
    OtherValue,
}

/// Word boundaries of ASCII keep the search fast.
fn compile(pattern: &str) -> Regex {
    RegexBuilder::new(pattern).unicode(false).build().expect("the patterns are constant, and tested")
}

impl OldName {
    fn new(pattern: &str, removed: Removed, advice: &'static str) -> Self {
        Self { pattern: compile(pattern), removed, doubt: None, advice }
    }

    fn unless(self, doubt: Doubt) -> Self {
        Self { doubt: Some(doubt), ..self }
    }
}

fn versions() -> Vec<OldName> {
    let api = |n: u8, removed| {
        let (group, apart) = (r"scheduling\.k8s\.io", r#"["']?,?\s+(?:["']?[vV]ersion["']?[:=]\s*)?["']?"#);
        let pattern = format!(r"\b(?:{group}/v1alpha{n}|v1alpha{n}\.{group}|{group}{apart}(v1alpha{n}))\b");
        OldName::new(&pattern, removed, "use {api}")
    };
    let mut names = vec![
        api(1, In1_36).unless(Doubt::PriorityClass),
        api(2, In1_37),
        api(3, Removed::Outside(Edition::V1Alpha3)).unless(Doubt::Composite),
        // The visibility API's group ends in the same way.
        OldName::new(
            r#"(?m)(?:^|[\s"'`=/(,:\[{])((?:config\.)?kueue\.x-k8s\.io/v1beta1)\b"#,
            Removed::ByKueue,
            "use v1beta2",
        ),
    ];
    for (n, removed) in [(1, In1_36), (2, In1_37)] {
        let client = format!(r"\b(?:SchedulingV1alpha{n}(?:Api)?|Scheduling\(\)\.V1alpha{n}|schedulingv1alpha{n})\b");
        names.push(OldName::new(&format!(r"{PACKAGE}/v1alpha{n}\b"), removed, "import {version}"));
        names.push(OldName::new(&client, removed, "use {version}").unless(Doubt::OtherPackage));
    }
    names
}

fn fields() -> Vec<OldName> {
    let (old, link) = (OldName::new, "name a PodGroup in schedulingGroup.podGroupName");
    let templates = "use podGroupTemplates, with schedulingPolicy for policy";
    let origin = "use workloadRef, with workloadName and templateName";
    let mode = |name| {
        let (field, quote) = (r"\b(?:[dD]isruptionMode|disruption_mode)", r#"(?:\\?["'])?"#);
        format!(r"{field}{quote}\]?[ \t]*[:=]+[ \t]*{quote}{name}\b|\bDisruptionMode{name}\b")
    };
    let (inside, member) = (r#"(?:\.|/|["']?\]?\[["'])"#, r"([wW]orkloadRef|workload_ref)\b");
    vec![
        old(r#"(?m)^[ \t]*(podGroups):(?:\s|$)|["']podGroups["',]"#, In1_36, templates),
        old(r"\b[sS]pec[./](?:[pP]odGroups|pod_groups)\b", In1_36, templates),
        old(r"\b(?:[pP]odGroupReplicaKey|pod_group_replica_key)\b", In1_36, "make a PodGroup for each replica"),
        old(r"\b[wW]orkloadRef\b", In1_36, link).unless(Doubt::OtherKind),
        OldName::new(&format!(r"\b(?:[pP]od|[tT]emplate)(?:_|{inside})?[sS]pec{inside}{member}"), In1_36, link),
        OldName::new(&format!(r"\w{inside}{member}"), In1_36, link).unless(Doubt::OtherValue),
        old(r"\b(?:(?:core)?v1\.|V1)WorkloadReference\b", In1_36, link),
        old(r"\b(?:[pP]odGroupTemplateRef|pod_group_template_ref)\b", In1_37, origin),
        old(r"\b(?:Workload)?PodGroupTemplateReference\b", In1_37, "use WorkloadReference"),
        old(r"\b(?:[pP]odGroupTemplateName|pod_group_template_name)\b", In1_37, "use workloadRef.templateName"),
        old(r"\bPodGroupScheduled\b", In1_37, "use PodGroupInitiallyScheduled").unless(Doubt::OtherPackage),
        OldName::new(&mode("Pod"), In1_37, "use the disruptionMode {single: {}}"),
        OldName::new(&mode("PodGroup"), In1_37, "use the disruptionMode {all: {}}"),
        old(r"\b(?:GangScheduling|WorkloadAwarePreemption)\b", AsGate, "remove it, and use the gate GenericWorkload"),
    ]
}

static OLD_NAMES: LazyLock<Vec<OldName>> = LazyLock::new(|| versions().into_iter().chain(fields()).collect());
static KIND: LazyLock<Regex> = LazyLock::new(|| compile(r#"\b[kK]ind["']?:\s*["']?(\w+)"#));
/// The first group is a field of a pod's `workloadRef`. The rest are those of a PodGroup's and of a Rollout's.
static LINK_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    compile(r#"(^\.(?:[nN]ame|[pP]odGroup)\b|\b[pP]odGroup["']?:)|\b(?:[wW]orkloadName|[tT]emplateName|kind)\b"#)
});
/// What shows that a text deals with a PodGroup's or a Rollout's `workloadRef`.
static OTHER_LINK: LazyLock<Regex> = LazyLock::new(|| compile(r"\b(?:[tT]emplateName|template_name)\b|argoproj"));
static OTHER_HOLDER: LazyLock<Regex> =
    LazyLock::new(|| compile(r"(?i)(?:group|\bc?pg|rollout)s?[[:punct:]]+(?:spec[[:punct:]]+)?$"));
static OUR_PACKAGE: LazyLock<Regex> = LazyLock::new(|| compile(&format!(r"{PACKAGE}/v1alpha[12]\b")));
static OTHER_PACKAGE: LazyLock<Regex> =
    LazyLock::new(|| compile(r"\bvolcano\.sh/(?:apis|volcano)\b|/scheduler-plugins/|\bPodGroupConditionType\b"));

impl Removed {
    fn matters_to(self, target: Target) -> bool {
        match self {
            In1_36 | Self::ByKueue => true,
            In1_37 => target.edition() != Edition::V1Alpha2,
            AsGate => target.is_of_1_37(),
            Self::Outside(edition) => target.edition() != edition,
        }
    }
}

/// The text on either side of a name, within its document.
fn surroundings<'a>(text: &'a str, name: &Range<usize>) -> (&'a str, &'a str) {
    let before = &text[text.floor_char_boundary(name.start.saturating_sub(NEARBY))..name.start];
    let after = &text[name.end..text.ceil_char_boundary(name.end + NEARBY)];
    (before.rsplit("\n---").next().unwrap_or_default(), after.split("\n---").next().unwrap_or_default())
}

fn nearest_kind<'a>(before: &'a str, after: &'a str) -> Option<&'a str> {
    let last = KIND.captures_iter(before).last().map(|kind| (before.len() - kind.get_match().end(), kind));
    let next = KIND.captures(after).map(|kind| (kind.get_match().start(), kind));
    Some(next.into_iter().chain(last).min_by_key(|(distance, _)| *distance)?.1.get(1)?.as_str())
}

/// Each old name in a text, with its offset and what to do.
fn old_names(text: &str, target: Target) -> Vec<(usize, String)> {
    let is_anothers = LazyCell::new(|| OTHER_PACKAGE.is_match(text) && !OUR_PACKAGE.is_match(text));
    let has_other_links = LazyCell::new(|| OTHER_LINK.is_match(text));
    let means_else = |doubt, (before, after): (&str, &str)| match doubt {
        Doubt::PriorityClass => nearest_kind(before, after).is_some_and(|kind| kind.starts_with("PriorityClass")),
        Doubt::Composite => !matches!(nearest_kind(before, after), Some("Workload" | "PodGroup")),
        // Volcano's constant PodGroupScheduled has the value "Scheduled", so in quotes the name is not theirs.
        Doubt::OtherPackage => *is_anothers && !before.ends_with('"'),
        Doubt::OtherKind => LINK_FIELD.captures(after).is_none_or(|field| field.get(1).is_none()),
        Doubt::OtherValue => *has_other_links || OTHER_HOLDER.is_match(before),
    };
    let (edition, mut found) = (target.edition(), Vec::new());
    for old in OLD_NAMES.iter().filter(|old| old.removed.matters_to(target)) {
        for name in old.pattern.captures_iter(text).map(|groups| groups.get(1).unwrap_or(groups.get_match())) {
            if !old.doubt.is_some_and(|doubt| means_else(doubt, surroundings(text, &name.range()))) {
                let advice = old.advice.replace("{api}", edition.api_version()).replace("{version}", edition.version());
                found.push((name.start(), format!("{}: {advice}", name.as_str())));
            }
        }
    }
    found.sort();
    found.dedup_by_key(|(offset, _)| *offset);
    found
}

fn findings(text: &str, target: Target, counts: impl Fn(usize) -> bool) -> Vec<Finding> {
    let lines = LazyCell::new(|| Lines::new(text));
    let names = old_names(text, target).into_iter().filter(|(offset, _)| counts(*offset));
    names.map(|(offset, advice)| Finding { line: lines.number(offset), advice }).collect()
}

/// The old names in a text of any kind.
pub fn text(text: &str, target: Target) -> Vec<Finding> {
    findings(text, target, |_| true)
}

/// Those in a manifest. Its comments and its objects' history do not count, as migration leaves them as they are.
pub fn manifest(source: &Source, target: Target) -> Vec<Finding> {
    findings(&source.text, target, |offset| {
        let Some(root) = source.root_at(offset).filter(|root| root.has_content_at(offset)) else { return false };
        let is_history = root.entries_at(offset).any(|entry| entry.name().is_some_and(|key| HISTORY.contains(&key)));
        // A block scalar may hold YAML or a script, with comments of its own.
        let (before, _) = surroundings(&source.text, &(offset..offset));
        let line = before.rsplit('\n').next().unwrap_or_default();
        let is_unquoted =
            |at: usize| ['"', '\''].iter().all(|quote| line[..at].matches(*quote).count().is_multiple_of(2));
        let is_comment = line.match_indices(" #").any(|(at, _)| is_unquoted(at));
        !is_history && !is_comment && !is_version_of_other_kind(&source.text, root, offset)
    })
}

/// In a manifest there is no need to guess which kind an `apiVersion` belongs to.
fn is_version_of_other_kind(text: &str, root: &Node, offset: usize) -> bool {
    let entries: Vec<_> = root.entries_at(offset).collect();
    let Some((_, outer)) = entries.split_last().filter(|(entry, _)| entry.name() == Some("apiVersion")) else {
        return false;
    };
    let object = outer.last().map_or(root, |entry| &entry.value);
    let kind = object.position(Member::Key("kind")).map(|at| &text[object.entries()[at].value.span.clone()]);
    kind.is_some_and(|kind| kind.contains("PriorityClass") || kind.contains("CompositePodGroup"))
}
