//! A task's pod template, and the checks that the API server would make only once a pod is created from it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Container, PodSpec, PodTemplateSpec, ResourceRequirements};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::{Map, Value};

use crate::crd;
use crate::quantity::Quantity;
use crate::validation::{Faults, FieldError, syntax};

/// Part of another kind's object, with any fields that a newer Kubernetes has. As text it takes a tenth of the memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opaque(Arc<str>);

impl Opaque {
    /// All of it, which is a mapping.
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.0).unwrap_or_else(|_| Map::new().into())
    }

    /// What a type knows of it. The path of a fault is relative.
    pub fn typed<T: DeserializeOwned>(&self) -> Result<T, FieldError> {
        serde_path_to_error::deserialize(self.value())
            .map_err(|error| FieldError::new(error.path().to_string().trim_start_matches('.'), error.inner()))
    }

    /// The paths of the fields that a type does not know.
    pub(super) fn unknown_to<T: DeserializeOwned>(&self) -> Vec<String> {
        let mut paths = Vec::new();
        _ = serde_ignored::deserialize::<_, _, T>(self.value(), |path| paths.push(path.to_string().replace("?.", "")));
        paths
    }
}

impl Serialize for Opaque {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Opaque {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        Map::deserialize(source).map(|fields| Self(Value::from(fields).to_string().into()))
    }
}

impl JsonSchema for Opaque {
    fn schema_name() -> Cow<'static, str> {
        "Opaque".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        crd::opaque_object(generator)
    }
}

/// Paths are relative to the template.
pub(super) fn faults(PodTemplateSpec { metadata, spec }: &PodTemplateSpec) -> Vec<FieldError> {
    let mut faults = Faults::default();
    if let Some(metadata) = metadata {
        faults.nest("metadata.labels", metadata.labels.iter().flat_map(syntax::labels).collect());
        faults.nest("metadata.annotations", metadata.annotations.iter().flat_map(syntax::annotations).collect());
    }
    faults.nest("spec", spec_faults(spec.as_ref().unwrap_or(&PodSpec::default())));
    faults.into_vec()
}

fn one_of(faults: &mut Faults, field: &str, value: &Option<String>, choices: &[&str]) {
    if let Some(value) = super::given(value).filter(|value| !choices.contains(value)) {
        faults.add(field, format_args!("must be one of {}, not {value:?}", choices.join(", ")));
    }
}

fn spec_faults(spec: &PodSpec) -> Vec<FieldError> {
    let (mut faults, mut volumes, mut names) = (Faults::default(), BTreeSet::new(), BTreeSet::new());
    for (i, volume) in spec.volumes.iter().flatten().enumerate() {
        faults.check(format_args!("volumes[{i}].name"), syntax::dns_label(&volume.name));
        if !volumes.insert(&*volume.name) {
            faults.add(format_args!("volumes[{i}].name"), "is a duplicate of an earlier volume's");
        }
    }
    if spec.containers.is_empty() {
        faults.add("containers", "must list at least one container");
    }
    for (list, all) in
        [("containers", &spec.containers[..]), ("initContainers", spec.init_containers.as_deref().unwrap_or_default())]
    {
        for (i, container) in all.iter().enumerate() {
            faults.nest(format_args!("{list}[{i}]"), container_faults(container, &volumes));
            if !names.insert(&container.name) {
                faults.add(format_args!("{list}[{i}].name"), "is a duplicate of an earlier container's");
            }
        }
    }
    one_of(&mut faults, "restartPolicy", &spec.restart_policy, &["Always", "OnFailure", "Never"]);
    one_of(&mut faults, "dnsPolicy", &spec.dns_policy, &["ClusterFirst", "ClusterFirstWithHostNet", "Default", "None"]);
    for (field, name) in [("hostname", &spec.hostname), ("subdomain", &spec.subdomain)] {
        super::given(name).inspect(|name| _ = faults.check(field, syntax::dns_label(name)));
    }
    for (field, name) in [
        ("nodeName", &spec.node_name),
        ("priorityClassName", &spec.priority_class_name),
        ("runtimeClassName", &spec.runtime_class_name),
        ("serviceAccountName", &spec.service_account_name),
    ] {
        super::given(name).inspect(|name| _ = faults.check(field, syntax::object_name(name)));
    }
    if spec.active_deadline_seconds.is_some_and(|seconds| seconds < 1) {
        faults.add("activeDeadlineSeconds", "must be at least 1");
    }
    faults.nest("nodeSelector", spec.node_selector.iter().flat_map(syntax::labels).collect());
    faults.nest("tolerations", syntax::tolerations(spec.tolerations.as_deref().unwrap_or_default()));
    faults.into_vec()
}

fn container_faults(container: &Container, volumes: &BTreeSet<&str>) -> Vec<FieldError> {
    let (mut faults, mut paths) = (Faults::default(), BTreeSet::new());
    faults.check("name", syntax::dns_label(&container.name));
    if super::given(&container.image).is_none() {
        faults.add("image", "is required");
    }
    one_of(&mut faults, "imagePullPolicy", &container.image_pull_policy, &["Always", "IfNotPresent", "Never"]);
    for (i, port) in container.ports.iter().flatten().enumerate() {
        if !(1..=65535).contains(&port.container_port) {
            faults.add(format_args!("ports[{i}].containerPort"), "must be from 1 to 65535");
        }
        one_of(&mut faults, &format!("ports[{i}].protocol"), &port.protocol, &["TCP", "UDP", "SCTP"]);
    }
    for (i, variable) in container.env.iter().flatten().enumerate() {
        if variable.name.is_empty() || variable.name.contains('=') {
            faults.add(format_args!("env[{i}].name"), "must not be empty or hold '='");
        }
    }
    for (i, mount) in container.volume_mounts.iter().flatten().enumerate() {
        if !volumes.contains(&*mount.name) {
            faults.add(format_args!("volumeMounts[{i}].name"), format_args!("there is no volume {:?}", mount.name));
        }
        if mount.mount_path.is_empty() || !paths.insert(&mount.mount_path) {
            faults.add(format_args!("volumeMounts[{i}].mountPath"), "is required, and must be unique");
        }
    }
    faults.nest("resources", container.resources.iter().flat_map(resource_faults).collect());
    faults.into_vec()
}

fn resource_faults(ResourceRequirements { requests, limits, .. }: &ResourceRequirements) -> Vec<FieldError> {
    let mut faults = Faults::default();
    let limit_of = |name: &str| Quantity::parse(&limits.as_ref()?.get(name)?.0).ok();
    for (list, amounts) in [("limits", limits), ("requests", requests)] {
        for (name, amount) in amounts.iter().flatten() {
            let (field, is_device) =
                (format!("{list}[{name}]"), name.contains('/') && !name.contains("kubernetes.io/"));
            let Some(amount) = faults.check(&field, Quantity::parse(&amount.0)) else { continue };
            faults.check(&field, syntax::qualified_name(name).and_then(|()| syntax::not_negative(amount)));
            match limit_of(name) {
                _ if is_device && amount.millis() % 1000 != 0 => faults.add(&field, "must be a whole number"),
                limit if is_device && limit.map(|it| it.nanos()) != Some(amount.nanos()) => {
                    faults.add(&field, "needs a limit of the same amount");
                }
                Some(limit) if amount.nanos() > limit.nanos() => {
                    faults.add(&field, format_args!("exceeds the limit of {limit}"))
                }
                _ => {}
            }
        }
    }
    faults.into_vec()
}

/// The containers without a whole number of processors, which a NUMA policy needs.
pub(super) fn numa_faults(template: &PodTemplateSpec) -> Vec<FieldError> {
    let is_whole = |container: &Container| {
        let resources = container.resources.as_ref()?;
        let cpu = [&resources.requests, &resources.limits].into_iter().find_map(|list| list.as_ref()?.get("cpu"))?;
        Quantity::parse(&cpu.0).ok().filter(|cpu| cpu.millis() > 0 && cpu.millis() % 1000 == 0)
    };
    let all = template.spec.iter().flat_map(|spec| spec.containers.iter().chain(spec.init_containers.iter().flatten()));
    let cause = |each: &Container| format!("needs a whole number of processors in the container {}", each.name);
    all.filter(|each| is_whole(each).is_none()).map(|each| FieldError::new("", cause(each))).collect()
}
