//! The workers, the sets of them, and the checks that name those.

use muster_api::kueue::{AdmissionCheck, AdmissionCheckState, CheckController, MultiKueueConfig, Workload};
use muster_translate::checks;
use muster_translate::dispatch::registry;

use super::post::Post;
use super::{Dispatcher, Link, Worker};
use crate::outbox::{Errand, Urgency};
use crate::store::replace;
use crate::upkeep::report;
use crate::{Kind, Object, Target};

impl Dispatcher {
    pub(super) fn register(&mut self, target: &Target, object: Option<Object>) {
        let name = &target.key.name;
        let has_changed = match target.kind {
            Kind::AdmissionCheck => {
                let new = as_kind!(object, AdmissionCheck).filter(|it| it.controller() == CheckController::MultiKueue);
                let spec = new.as_ref().map(|check| check.spec.clone());
                replace(&mut self.checks, name, new).map(|old| old.spec) != spec
            }
            Kind::MultiKueueConfig => {
                replace(&mut self.configs, name, as_kind!(object, MultiKueueConfig));
                true
            }
            _ => match (self.workers.get_mut(name), as_kind!(object, MultiKueueCluster)) {
                (Some(worker), Some(object)) => {
                    worker.object = object;
                    false
                }
                (_, object) => {
                    let worker = object.map(|object| Worker {
                        cut_off_since: registry::inactive_since(&object),
                        link: Link::Connecting,
                        post: Post::default(),
                        object,
                    });
                    replace(&mut self.workers, name, worker);
                    true
                }
            },
        };
        self.home.outbox.touch(target.clone());
        if has_changed {
            self.revisit_all();
        }
    }

    pub(super) fn is_registered(&self, Target { kind, key }: &Target) -> bool {
        match kind {
            Kind::AdmissionCheck => self.checks.contains_key(&key.name),
            kind => *kind == Kind::MultiKueueCluster && self.workers.contains_key(&key.name),
        }
    }

    fn config_of(&self, check: &AdmissionCheck) -> Option<&MultiKueueConfig> {
        self.configs.get(check.parameters_of::<MultiKueueConfig>()?)
    }

    /// The workers of a check, in its order.
    pub(super) fn workers_of(&self, check: &str) -> &[String] {
        self.checks.get(check).and_then(|check| self.config_of(check)).map_or(&[], |config| &config.spec.clusters)
    }

    /// A Workload's MultiKueue check.
    pub(super) fn check_of<'a>(&self, workload: &'a Workload) -> Option<&'a AdmissionCheckState> {
        checks::states(workload).find(|state| self.checks.contains_key(&*state.name))
    }

    /// A new leader takes a worker to be as the last one left it, so that no queue closes while it connects.
    fn is_usable(&self, name: &str) -> Option<bool> {
        self.workers.get(name).map(|worker| match worker.link {
            Link::Up => true,
            Link::Connecting => registry::is_active(&worker.object),
            Link::Down(_) => false,
        })
    }

    pub(super) fn registry_errand(&self, Target { kind, key }: &Target) -> Option<Errand> {
        let errand = match kind {
            Kind::AdmissionCheck => {
                let check = self.checks.get(&key.name)?;
                let status =
                    registry::check_status(check, self.config_of(check), |name| self.is_usable(name), self.now);
                report(&check.metadata, &check.status, status)
            }
            Kind::MultiKueueCluster => {
                let Worker { object, link, .. } = self.workers.get(&key.name)?;
                let outage = match link {
                    Link::Connecting => return None,
                    Link::Up => None,
                    Link::Down(outage) => Some(outage),
                };
                report(&object.metadata, &object.status, registry::cluster_status(object, outage, self.now))
            }
            _ => None,
        };
        errand.map(|errand| Errand::new(Urgency::Urgent, errand.action))
    }
}
