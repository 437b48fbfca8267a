//! The objects beside its pods and its group that a Job needs.

use std::collections::BTreeMap;
use std::fmt::Write;

use k8s_openapi::ByteString;
use muster_api::volcano::{Opaque, Ssh, controlled_by, keys};
use serde_json::{Value, json};

use super::Blueprint;
use super::plugins::{SSH_FILES, host_keys, ray_ports};

/// One such object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Accessory {
    /// The ConfigMap of `svc`.
    Hosts,
    /// Its Service.
    Service,
    /// Its NetworkPolicy.
    Fence,
    /// The Secret of `ssh`.
    Keys,
    /// The Service of `ray`.
    HeadService,
    /// The PersistentVolumeClaim of the volume at this position.
    Claim(usize),
}

impl Accessory {
    /// Its key in the Job's `controlledResources`, where it is a plugin's.
    pub fn record(self) -> Option<&'static str> {
        match self {
            Self::Hosts | Self::Service | Self::Fence => Some("plugin-svc"),
            Self::Keys => Some("plugin-ssh"),
            Self::HeadService => Some("plugin-ray"),
            Self::Claim(_) => None,
        }
    }
}

/// Puts a key pair in the Secret of `ssh`.
pub fn add_key_pair(secret: &mut Value, private: &str, public: &str) {
    for (file, text) in SSH_FILES.into_iter().zip([private, public, public]) {
        secret["data"][file] = json!(ByteString(text.into()));
    }
}

impl Blueprint<'_> {
    /// Each with its name.
    pub fn accessories(&self) -> Vec<(Accessory, String)> {
        let (all, name) = (&self.plugins, self.job.name());
        let of_plugins = [
            all.svc.as_ref().map(|_| (Accessory::Hosts, self.hosts_name())),
            all.svc.as_ref().map(|_| (Accessory::Service, name.to_owned())),
            all.svc.as_ref().filter(|it| !it.has_no_network_policy).map(|_| (Accessory::Fence, name.to_owned())),
            all.ssh.as_ref().map(|_| (Accessory::Keys, self.keys_name())),
            all.ray.as_ref().map(|_| (Accessory::HeadService, format!("{name}-head-svc"))),
        ];
        let claims =
            self.claims().into_iter().enumerate().filter(|(at, _)| self.job.spec.volumes[*at].volume_claim.is_some());
        of_plugins.into_iter().flatten().chain(claims.map(|(at, name)| (Accessory::Claim(at), name))).collect()
    }

    /// Whether the Secret of `ssh` is to be given a [new key pair](add_key_pair).
    pub fn needs_a_key_pair(&self) -> bool {
        self.plugins.ssh.as_ref().is_some_and(|ssh| ssh.private_key.is_empty())
    }

    /// One as it is to be created, but for its `apiVersion` and `kind`.
    pub fn accessory(&self, accessory: Accessory, name: &str) -> Value {
        let (job, all) = (self.job, &self.plugins);
        let mut pods = json!({keys::JOB_NAME: job.name(), keys::JOB_NAMESPACE: job.metadata.namespace});
        let mut object = match accessory {
            Accessory::Hosts => json!({"data": self.host_lists()}),
            Accessory::Service => {
                let publishes = all.svc.as_ref().is_some_and(|svc| svc.publishes_unready);
                json!({"spec": {"clusterIP": "None", "selector": pods, "publishNotReadyAddresses": publishes}})
            }
            Accessory::Fence => {
                let own = json!({"matchLabels": pods});
                json!({"spec": {"podSelector": own, "policyTypes": ["Ingress"], "ingress": [{"from": [{"podSelector": own}]}]}})
            }
            Accessory::Keys => all.ssh.as_ref().map(|ssh| self.secret(ssh)).unwrap_or_default(),
            Accessory::HeadService => {
                pods[keys::TASK_SPEC] = json!(all.ray.as_ref().map(|ray| &ray.head));
                // By number, as the template may have declared the port under another name.
                let port = |(name, port)| json!({"name": name, "port": port, "targetPort": port, "protocol": "TCP"});
                json!({"spec": {"selector": pods, "ports": all.ray.iter().flat_map(ray_ports).map(port).collect::<Value>()}})
            }
            Accessory::Claim(at) => {
                json!({"spec": job.spec.volumes.get(at).and_then(|it| it.volume_claim.as_ref()).map(Opaque::value)})
            }
        };
        object["metadata"] = json!(controlled_by(job, name.to_owned()));
        object
    }

    /// The data of the ConfigMap of `svc`.
    pub fn host_lists(&self) -> Value {
        let lists = self.job.spec.tasks.iter().flat_map(|task| {
            let hosts = self.hosts(task);
            host_keys(task).into_iter().zip([hosts.joined("\n"), hosts.joined(","), hosts.distinct().len().to_string()])
        });
        lists.collect()
    }

    fn secret(&self, ssh: &Ssh) -> Value {
        let mut config = "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n".to_owned();
        for hosts in self.job.spec.tasks.iter().map(|task| self.hosts(task)) {
            for index in hosts.distinct() {
                _ = writeln!(
                    config,
                    "Host {}\n  HostName {}\n  Port {}",
                    hosts.short(index),
                    hosts.full(index),
                    ssh.port
                );
            }
        }
        let mut secret = json!({"data": {"config": ByteString(config.into())}});
        if !self.needs_a_key_pair() {
            add_key_pair(&mut secret, &ssh.private_key, &ssh.public_key);
        }
        secret
    }

    /// What its status records once it has them all.
    pub fn controlled_resources(&self) -> BTreeMap<String, String> {
        let plugins = self.plugins.recorded().map(|name| (format!("plugin-{name}"), name.to_owned()));
        plugins.chain(self.claims().into_iter().map(|claim| (format!("volume-pvc-{claim}"), claim))).collect()
    }

    /// A JSON patch that writes the names of the claims that it has created into its spec, unless they are there.
    pub fn claims_patch(&self) -> Option<Value> {
        let unnamed =
            self.claims().into_iter().enumerate().filter(|(at, _)| self.job.spec.volumes[*at].claim_name().is_none());
        let named = unnamed.map(
            |(at, name)| json!({"op": "add", "path": format!("/spec/volumes/{at}/volumeClaimName"), "value": name}),
        );
        let test = json!({"op": "test", "path": "/metadata/uid", "value": self.job.metadata.uid});
        Some([test].into_iter().chain(named).collect::<Vec<_>>()).filter(|all| all.len() > 1).map(Value::from)
    }
}
