//! The addresses of the pages.

use muster_api::kinds::group_of;
use muster_insight::{Selection, State, Subject};
use serde::{Deserialize, Serialize};

/// So many jobs are on a page.
pub const PAGE: usize = 25;

/// Which jobs the first page lists. As a form sends them, what is empty does not count.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Filter {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub search: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub state: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub queue: String,
    /// A rack or a node.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub place: String,
    pub offset: Option<usize>,
    /// With it, the rest of the page is left out.
    #[serde(skip_serializing)]
    pub part: Option<Part>,
}

/// What the script fetches while somebody types.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Part {
    Jobs,
}

impl Filter {
    pub fn selection(&self, namespace: Option<String>) -> Result<Selection, String> {
        let given = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        let state =
            |name| State::LIVE.into_iter().find(|it| it.name() == name).ok_or(format!("no state is called {name}"));
        let selection = Selection {
            namespace,
            search: self.search.clone(),
            state: given(&self.state).map(state).transpose()?,
            queue: given(&self.queue),
            place: given(&self.place),
            offset: self.offset.unwrap_or(0),
            limit: Some(PAGE),
            map: self.part.is_none(),
        };
        selection.fault().map_or(Ok(selection), Err)
    }

    pub fn link(&self) -> String {
        format!("/?{}#jobs", serde_urlencoded::to_string(self).unwrap_or_default())
    }

    pub fn link_from(&self, offset: usize) -> String {
        Self { offset: Some(offset), ..self.clone() }.link()
    }
}

pub fn of_place(place: &str) -> String {
    Filter { place: place.to_owned(), ..Filter::default() }.link()
}

pub fn of_queue(queue: &str) -> String {
    Filter { queue: queue.to_owned(), ..Filter::default() }.link()
}

#[derive(Serialize, Deserialize)]
pub struct JobAddress {
    pub namespace: String,
    /// As for kubectl.
    pub kind: String,
    pub name: String,
}

pub fn of_job(Subject { api_version, kind, namespace, name }: &Subject) -> String {
    let kind = format!("{}.{}", kind.to_lowercase(), group_of(api_version)).trim_end_matches('.').to_owned();
    let address = JobAddress { namespace: namespace.clone(), kind, name: name.clone() };
    format!("/job?{}", serde_urlencoded::to_string(address).unwrap_or_default())
}
