//! A Job's plugins, with their flags read.

use super::JobSpec;
use super::flags::Slot::{Port, Seconds, Switch, Text};
use super::flags::{Slot, parse};
use crate::validation::{Faults, FieldError};

/// Where `ssh` puts its files unless it is told otherwise.
pub const ROOTS_SSH_FOLDER: &str = "/root/.ssh";

/// Those that a Job names or that others imply.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plugins {
    /// `env`.
    pub env: bool,
    /// `svc`.
    pub svc: Option<Svc>,
    /// `ssh`.
    pub ssh: Option<Ssh>,
    /// `pytorch`.
    pub pytorch: Option<Pytorch>,
    /// `tensorflow`.
    pub tensorflow: Option<Tensorflow>,
    /// `mpi`.
    pub mpi: Option<Mpi>,
    /// `ray`.
    pub ray: Option<Ray>,
    /// `hcclrank`.
    pub hcclrank: Option<Roles>,
}

/// Declares the flags of a plugin: the field, name, slot and default of each.
macro_rules! flags {
    ($(#[$doc:meta])* $plugin:ident { $($field:ident: $type:ty = $name:literal $slot:ident $default:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub struct $plugin {
            $(#[doc = concat!("`--", $name, "`.")] pub $field: $type,)*
        }

        impl Default for $plugin {
            fn default() -> Self {
                Self { $($field: $default.try_into().unwrap_or_default(),)* }
            }
        }

        impl Flags for $plugin {
            fn slots(&mut self) -> Vec<(&'static str, Slot<'_>)> {
                vec![$(($name, $slot(&mut self.$field)),)*]
            }
        }
    };
}

trait Flags: Default {
    fn slots(&mut self) -> Vec<(&'static str, Slot<'_>)>;
}

flags! {
    /// Host names, and the Service that resolves them.
    Svc {
        publishes_unready: bool = "publish-not-ready-addresses" Switch false,
        has_no_network_policy: bool = "disable-network-policy" Switch false,
        injects_hosts: bool = "inject-hosts-env" Switch true,
    }
}

flags! {
    /// One key for all pods.
    Ssh {
        folder: String = "ssh-key-file-path" Text ROOTS_SSH_FOLDER,
        private_key: String = "ssh-private-key" Text "",
        public_key: String = "ssh-public-key" Text "",
        port: u16 = "ssh-port" Port 22,
    }
}

flags! {
    /// The environment of `torch.distributed`.
    Pytorch {
        master: String = "master" Text "master",
        worker: String = "worker" Text "worker",
        port: u16 = "port" Port 23456,
        waits: bool = "wait-master-enabled" Switch false,
        wait_seconds: u32 = "wait-master-timeout" Seconds 300,
        wait_image: String = "wait-master-image" Text "busybox:1.36.1",
    }
}

flags! {
    /// `TF_CONFIG`.
    Tensorflow {
        ps: String = "ps" Text "ps",
        worker: String = "worker" Text "worker",
        chief: String = "chief" Text "chief",
        evaluator: String = "evaluator" Text "evaluator",
        port: u16 = "port" Port 2222,
    }
}

flags! {
    /// The workers' hosts, for `mpirun`.
    Mpi {
        master: String = "master" Text "master",
        worker: String = "worker" Text "worker",
        port: u16 = "port" Port 22,
    }
}

flags! {
    /// The commands of a Ray cluster.
    Ray {
        head: String = "head" Text "head",
        head_container: String = "headContainer" Text "head",
        worker: String = "worker" Text "worker",
        worker_container: String = "workerContainer" Text "worker",
        port: u16 = "port" Port 6379,
        dashboard_port: u16 = "dashboardPort" Port 8265,
        client_port: u16 = "clientPort" Port 10001,
    }
}

flags! {
    /// The tasks whose pods are ranked, in that order.
    Roles {
        master: String = "master" Text "master",
        worker: String = "worker" Text "worker",
    }
}

fn read<T: Flags>(slot: &mut Option<T>, arguments: &[String]) -> Result<(), FieldError> {
    parse(arguments, &mut slot.insert(T::default()).slots())
}

impl Plugins {
    /// Reads them. A flag at or after a fault keeps its default, as in Volcano. Paths are relative to the spec.
    pub fn of(spec: &JobSpec) -> (Self, Vec<FieldError>) {
        let (mut all, mut faults) = (Self::default(), Faults::default());
        for (name, arguments) in &spec.plugins {
            all.env |= name == "env";
            let outcome = match &**name {
                "env" => parse(arguments, &mut []),
                "svc" => read(&mut all.svc, arguments),
                "ssh" => read(&mut all.ssh, arguments),
                "pytorch" => read(&mut all.pytorch, arguments),
                "tensorflow" => read(&mut all.tensorflow, arguments),
                "mpi" => read(&mut all.mpi, arguments),
                "ray" => read(&mut all.ray, arguments),
                "hcclrank" => read(&mut all.hcclrank, arguments),
                _ => {
                    Err(FieldError::new("", "must be one of env, svc, ssh, pytorch, tensorflow, mpi, ray and hcclrank"))
                }
            };
            faults.nest(format_args!("plugins[{name}]"), outcome.err().into_iter().collect());
        }
        if all.pytorch.is_some() || all.tensorflow.is_some() || all.mpi.is_some() || all.ray.is_some() {
            all.svc.get_or_insert_default();
        }
        if all.mpi.is_some() {
            all.ssh.get_or_insert_default();
        }
        let leaders = [
            ("mpi", "master", all.mpi.as_ref().map(|it| &it.master)),
            ("ray", "head", all.ray.as_ref().map(|it| &it.head)),
        ];
        for (plugin, role, task) in leaders {
            if let Some(task) = task.filter(|task| spec.task(task).is_none()) {
                faults.add(format_args!("plugins[{plugin}]"), format_args!("its {role} task {task:?} does not exist"));
            }
        }
        if all.ssh.as_ref().is_some_and(|ssh| ssh.private_key.is_empty() != ssh.public_key.is_empty()) {
            faults.add("plugins[ssh]", "--ssh-private-key and --ssh-public-key must be given together");
        }
        (all, faults.into_vec())
    }

    /// The names of those that a Job's status records.
    pub fn recorded(&self) -> impl Iterator<Item = &'static str> + use<> {
        let all = [
            ("env", self.env),
            ("svc", self.svc.is_some()),
            ("ssh", self.ssh.is_some()),
            ("pytorch", self.pytorch.is_some()),
            ("tensorflow", self.tensorflow.is_some()),
            ("mpi", self.mpi.is_some()),
            ("ray", self.ray.is_some()),
        ];
        all.into_iter().filter(|(_, is_on)| *is_on).map(|(name, _)| name)
    }

    /// The task whose pods have the lowest ranks.
    pub fn leader(&self) -> Option<&str> {
        let masters = [
            self.pytorch.as_ref().map(|it| &it.master),
            self.hcclrank.as_ref().map(|it| &it.master),
            self.tensorflow.as_ref().map(|it| &it.chief),
        ];
        masters.into_iter().flatten().next().map(String::as_str)
    }
}
