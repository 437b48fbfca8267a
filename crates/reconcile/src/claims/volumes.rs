//! PersistentVolumeClaims that wait for their first pod. Each is given a free volume, or the node to make one for.

use muster_engine::{Failure, GangId, Input, Name};
use muster_translate::devices::qualified;
use muster_translate::volumes::{Claim, Class, Room, Source, Volume, volume_of};

use crate::outbox::{Errand, Urgency};
use crate::store::{put, replace};
use crate::{Action, Key, Kind, Object, Patch, Reconciler, Target};

impl Reconciler {
    pub(crate) fn set_storage_object(&mut self, Target { kind, key }: &Target, object: Option<Object>) {
        let (storage, name) = (&mut self.store.storage, &key.name);
        match kind {
            Kind::PersistentVolumeClaim => {
                self.set_volume_claim(key, as_kind!(object, PersistentVolumeClaim).as_ref().map(Claim::new))
            }
            Kind::PersistentVolume => {
                self.set_volume(name, as_kind!(object, PersistentVolume).as_ref().map(Volume::new))
            }
            Kind::StorageClass => {
                if put(&mut storage.classes, name, as_kind!(object, StorageClass).as_ref().map(Class::new)) {
                    self.claims.stale_sources.extend([Source::Class(name.clone()), Source::Hope(name.clone())]);
                    self.revisit_storage();
                }
            }
            Kind::CSIDriver => {
                let reports = as_kind!(object, CSIDriver).is_some_and(|it| it.spec.storage_capacity == Some(true));
                if if reports { storage.reporting.insert(name.clone()) } else { storage.reporting.remove(name) } {
                    self.revisit_storage();
                }
            }
            _ => {
                let (name, room) = (qualified(&key.namespace, name), as_kind!(object, CSIStorageCapacity));
                if put(&mut storage.rooms, &name, room.as_ref().map(Room::new)) {
                    super::mark(&mut self.claims.stale_sources, Source::Room(name), room.is_some() || self.synced);
                }
            }
        }
    }

    /// Follows a change that may bear on every class.
    pub(crate) fn revisit_storage(&mut self) {
        let (store, sources) = (&self.store, &mut self.claims.stale_sources);
        sources.extend(
            store.storage.classes.keys().flat_map(|name| [Source::Class(name.clone()), Source::Hope(name.clone())]),
        );
        sources.extend(store.storage.rooms.keys().cloned().map(Source::Room));
        sources.extend(
            store.volumes.iter().filter(|(_, it)| it.claim().is_none()).map(|(name, _)| Source::Volume(name.clone())),
        );
        self.claims.has_new_terms = true;
    }

    pub(super) fn observe_volume_sources(&mut self) {
        for source in std::mem::take(&mut self.claims.stale_sources) {
            let volume = if let Source::Volume(name) = &source { self.store.volumes.get(name) } else { None };
            let pool = self.store.storage.pool(&source, volume);
            self.tell(Input::Pool(source.pool(), pool.map(Into::into)));
        }
    }

    fn set_volume_claim(&mut self, key: &Key, claim: Option<Claim>) {
        let (was_ordered, is_ordered) =
            (self.store.claims.get(key).and_then(Claim::is_ordered), claim.as_ref().and_then(Claim::is_ordered));
        if !put(&mut self.store.claims, key, claim) {
            return;
        }
        // That is how a provisioner says that it cannot make the volume for that node.
        if (was_ordered, is_ordered) == (Some(true), Some(false)) {
            self.fail_orders(&Kind::PersistentVolumeClaim.at(key));
        }
        if is_ordered != Some(true) {
            self.claims.abandoned.remove(key);
        }
        self.revisit_volume_claim(key);
        self.revisit_volcano_jobs(Some(&key.namespace));
    }

    fn revisit_volume_claim(&mut self, key: &Key) {
        self.revisit_users(&Kind::PersistentVolumeClaim.at(key));
        self.revisit_claimants(Some(&key.namespace));
    }

    fn set_volume(&mut self, name: &Name, volume: Option<Volume>) {
        let old = replace(&mut self.store.volumes, name, volume.clone());
        let versions = old.iter().map(|it| (it, false)).chain(volume.iter().map(|it| (it, true)));
        for (each, is_current) in versions.filter(|_| old != volume) {
            let Some((namespace, claim)) = each.claim() else {
                self.claims.stale_sources.insert(Source::Volume(name.clone()));
                // A claim may name it, and not be bound to it yet.
                let named = self.store.claims.iter().filter(|(_, claim)| claim.volume() == Some(name));
                Vec::from_iter(named.map(|(key, _)| key.clone())).iter().for_each(|key| self.revisit_volume_claim(key));
                continue;
            };
            let (reserved, pair) = (&mut self.store.storage.reserved, (qualified(namespace, claim), name.clone()));
            _ = if is_current { reserved.insert(pair) } else { reserved.remove(&pair) };
            self.revisit_volume_claim(&Key::new(namespace, claim));
        }
        if volume.is_none_or(|it| it.claim().is_some()) {
            self.claims.chosen.remove(name);
            if !self.synced {
                self.claims.stale_sources.remove(&Source::Volume(name.clone()));
            }
        }
    }

    /// Calls off the volumes that a gang has waited for in vain, so that its next try may be elsewhere.
    pub(crate) fn abandon_volumes(&mut self, gang: GangId, failure: &Failure) {
        if !matches!(failure, Failure::Unprovided { attempts: 0, .. }) {
            return;
        }
        let pods = self.engine.unbound_pods(gang).into_iter().filter_map(|id| self.pods.key_of(id));
        let named = pods.filter_map(|key| Some(super::targets(key, &self.pods.get(key)?.facts))).flatten();
        for (_, claim) in named.filter(|(_, claim)| claim.kind == Kind::PersistentVolumeClaim) {
            if self.store.claims.get(&claim.key).and_then(Claim::is_ordered) == Some(true) {
                self.claims.abandoned.insert(claim.key.clone());
                self.outbox.touch(claim);
            }
        }
    }

    pub(crate) fn volume_errand(&self, target: &Target) -> Option<Errand> {
        let chosen = (target.kind == Kind::PersistentVolume).then_some(&*target.key.name);
        let key = if chosen.is_some() { self.claims.chosen.get(&target.key.name)? } else { &target.key };
        let (claim, names) = (self.store.claims.get(key)?, (&*key.namespace, &*key.name));
        let patch = if claim.is_ordered()? {
            (chosen.is_none() && self.claims.abandoned.contains(key)).then(|| claim.order(None))?
        } else {
            let named = Kind::PersistentVolumeClaim.at(key);
            let order = self.orders(&named).next().filter(|_| volume_of(claim, names, &self.store).is_none())?;
            match Source::volume_of(order.lease.picks.first()?) {
                picked if picked != chosen => return None,
                Some(name) => self.store.volumes.get(name)?.reservation(names, claim)?,
                None => claim.order(Some(order.node)),
            }
        };
        Some(Errand::new(Urgency::Urgent, Action::Patch(Patch::Merge(patch))))
    }
}
