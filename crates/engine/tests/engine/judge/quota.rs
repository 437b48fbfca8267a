//! Kueue's arithmetic for a cohort tree, formula by formula, for one flavor and resource.

use muster_engine::*;

use crate::harness::Facts;

const INFINITE: Total = 1 << 90;

#[derive(Clone, Copy, PartialEq)]
enum Vertex<'a> {
    Queue(&'a Name),
    Cohort(&'a Name),
}

pub struct Books<'a> {
    pub facts: &'a Facts,
    pub flavor: &'a Name,
    pub resource: &'a Name,
}

/// Whether the parents of a queue never end.
pub fn is_below_a_cycle(facts: &Facts, queue: &QueueSpec) -> bool {
    let parent = |name: &&Name| facts.cohorts.get(*name)?.parent.as_ref();
    std::iter::successors(queue.cohort.as_ref(), parent).nth(facts.cohorts.len() + 1).is_some()
}

fn widen(amount: Amount) -> Total {
    if amount == Amount::MAX { INFINITE } else { Total::from(amount) }
}

impl<'a> Books<'a> {
    pub fn available(&self, queue: &'a Name) -> Total {
        self.avail(Vertex::Queue(queue)).max(0)
    }

    pub fn borrows(&self, queue: &'a Name) -> bool {
        self.usage(Vertex::Queue(queue)) > self.subtree(Vertex::Queue(queue))
    }

    pub fn maximum(&self, queue: &'a Name) -> Total {
        self.ceiling(Vertex::Queue(queue))
    }

    fn spec(&self, vertex: Vertex) -> Option<(&'a Option<Name>, &'a [Quota])> {
        match vertex {
            Vertex::Queue(name) => self.facts.queues.get(name).map(|spec| (&spec.cohort, &*spec.quotas)),
            Vertex::Cohort(name) => self.facts.cohorts.get(name).map(|spec| (&spec.parent, &*spec.quotas)),
        }
    }

    fn parent(&self, vertex: Vertex) -> Option<Vertex<'a>> {
        self.spec(vertex)?.0.as_ref().map(Vertex::Cohort)
    }

    fn children(&self, vertex: Vertex) -> impl Iterator<Item = Vertex<'a>> {
        let all = self.facts.queues.keys().map(Vertex::Queue).chain(self.facts.cohorts.keys().map(Vertex::Cohort));
        all.filter(move |child| self.parent(*child) == Some(vertex))
    }

    fn setting(&self, vertex: Vertex, field: fn(&Quota) -> Option<Amount>) -> Option<Total> {
        let ours = |quota: &&Quota| (&quota.flavor, &quota.resource) == (self.flavor, self.resource);
        self.spec(vertex)?.1.iter().find(ours).and_then(field).map(widen)
    }

    fn subtree(&self, vertex: Vertex) -> Total {
        let lent: Total = self.children(vertex).map(|child| self.subtree(child) - self.kept(child)).sum();
        (self.setting(vertex, |quota| Some(quota.nominal)).unwrap_or(0) + lent).max(0)
    }

    fn kept(&self, vertex: Vertex) -> Total {
        self.setting(vertex, |quota| quota.lending_limit)
            .map_or(0, |limit| (self.subtree(vertex) - limit.max(0)).max(0))
    }

    fn usage(&self, vertex: Vertex) -> Total {
        let Vertex::Queue(queue) = vertex else {
            return self.children(vertex).map(|child| (self.usage(child) - self.kept(child)).max(0)).sum();
        };
        let mut usage = 0;
        for gang in self.facts.gangs.values() {
            let charged_here = gang.admission.iter().filter(|admission| admission.queue.as_ref() == Some(queue));
            for grant in charged_here.flat_map(|admission| &admission.pod_sets) {
                let ours = |charge: &&Charge| (&charge.flavor, &charge.resource) == (self.flavor, self.resource);
                let per_pod: Total = grant.charges.iter().filter(ours).map(|charge| Total::from(charge.per_pod)).sum();
                usage += per_pod * Total::from(gang.size(&grant.name));
            }
        }
        usage
    }

    fn borrowing_limit(&self, vertex: Vertex) -> Total {
        self.setting(vertex, |quota| quota.borrowing_limit).unwrap_or(INFINITE << 10).max(0)
    }

    fn avail(&self, vertex: Vertex) -> Total {
        let (subtree, kept, usage) = (self.subtree(vertex), self.kept(vertex), self.usage(vertex));
        let Some(parent) = self.parent(vertex) else { return subtree - usage };
        let allowed = subtree - kept - (usage - kept).max(0) + self.borrowing_limit(vertex);
        (kept - usage).max(0) + self.avail(parent).min(allowed)
    }

    fn ceiling(&self, vertex: Vertex) -> Total {
        let Some(parent) = self.parent(vertex) else { return self.subtree(vertex) };
        (self.subtree(vertex) + self.borrowing_limit(vertex)).min(self.kept(vertex) + self.ceiling(parent))
    }
}
