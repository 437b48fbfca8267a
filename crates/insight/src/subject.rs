//! What a user means by `KIND/NAME`.

use std::fmt;

use muster_api::config::Config;
use muster_api::kinds::group_of;
use muster_api::text::printable;
use muster_api::upstream::{Edition, GangKind};
use muster_api::validation::is_object_name;
use muster_reconcile::Kind;

const SHORT_NAMES: [(&str, Kind); 13] = [
    ("po", Kind::Pod),
    ("wl", Kind::Workload),
    ("kwl", Kind::Workload),
    ("kueueworkload", Kind::Workload),
    ("kueueworkloads", Kind::Workload),
    ("pg", Kind::PodGroup),
    ("vj", Kind::VolcanoJob),
    ("vcjob", Kind::VolcanoJob),
    ("vcjobs", Kind::VolcanoJob),
    ("mwl", Kind::Upstream(Edition::Muster, GangKind::Workload)),
    ("mpg", Kind::Upstream(Edition::Muster, GangKind::PodGroup)),
    ("mcpg", Kind::Upstream(Edition::Muster, GangKind::CompositePodGroup)),
    ("cpg", Kind::Upstream(Edition::Muster, GangKind::CompositePodGroup)),
];
const ALIASES: [(&str, &str); 3] = [("lws", "leaderworkerset"), ("sts", "statefulset"), ("deploy", "deployment")];

/// An object that is asked about.
#[derive(Clone, Debug)]
pub struct Query {
    /// The kinds that it may be of, the likeliest first. Several APIs have a Job, a Workload and a PodGroup.
    pub kinds: Vec<Kind>,
    /// Its name.
    pub name: String,
}

/// Why a text names no object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum QueryError {
    /// It is not `KIND/NAME`.
    Malformed(String),
    /// Muster schedules nothing of this kind.
    UnknownKind(String),
}

impl fmt::Display for QueryError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Malformed(text) => write!(f, "{:?} is not KIND/NAME, such as job/train", printable(text)),
            Self::UnknownKind(kind) => write!(
                f,
                "{:?} is not a kind that Muster schedules, such as job, jobset, vcjob, workload, podgroup or pod",
                printable(kind)
            ),
        }
    }
}

impl std::error::Error for QueryError {}

impl Query {
    /// The kind is spelled as for kubectl: singular, plural or short, and perhaps with its group.
    pub fn parse(text: &str, config: &Config) -> Result<Self, QueryError> {
        let parts = text.split_once('/').filter(|(_, name)| is_object_name(name));
        let (spelled, name) = parts.ok_or_else(|| QueryError::Malformed(text.to_owned()))?;
        let lower = spelled.to_lowercase();
        let (word, group) = lower.split_once('.').map_or((&*lower, None), |(word, group)| (word, Some(group)));
        let word = ALIASES.iter().find(|(short, _)| *short == word).map_or(word, |(_, long)| long);
        let jobs = config.job_kinds().map(Kind::from).filter(|kind| matches!(kind, Kind::OtherJob(_)));
        let all = [Kind::Job, Kind::Pod, Kind::Workload, Kind::PodGroup, Kind::VolcanoJob].into_iter().chain(jobs);
        let is_it = |kind: &Kind| {
            let (names, is_short) = (kind.names(), SHORT_NAMES.contains(&(word, *kind)));
            // What Muster serves of Kubernetes' group is stored in its own.
            let is_served = matches!(kind, Kind::Upstream(..)) && group == Some(muster_api::upstream::GROUP);
            (is_short || names.kind.eq_ignore_ascii_case(word) || names.plural == word)
                && group.is_none_or(|group| group == group_of(names.api_version) || is_served)
        };
        let kinds = Vec::from_iter(all.chain(Kind::of_upstream()).filter(is_it));
        if kinds.is_empty() {
            return Err(QueryError::UnknownKind(spelled.to_owned()));
        }
        Ok(Self { kinds, name: name.to_owned() })
    }
}
