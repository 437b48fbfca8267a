//! Turns Rust types into API kinds and their CustomResourceDefinitions.

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::{
    CustomResourceColumnDefinition, CustomResourceDefinition, CustomResourceDefinitionNames,
    CustomResourceDefinitionSpec, CustomResourceDefinitionVersion, CustomResourceSubresourceStatus,
    CustomResourceSubresources, CustomResourceValidation, JSONSchemaProps, SelectableField,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use k8s_openapi::{ClusterResourceScope, NamespaceResourceScope, Resource};
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

/// Makes a struct with a `metadata` field an API kind, and so a `kube::Resource`.
///
/// kube's derive does not serve: it insists on a `spec`, which manifests may leave out and some kinds lack.
macro_rules! resource {
    (
        $kind:ident, group: $group:literal, version: $version:literal, plural: $plural:literal, scope: $scope:ident,
        fields: [$($field:ident),*] $(, optional: [$($optional:ident),*])? $(,)?
    ) => {
        impl k8s_openapi::Resource for $kind {
            const API_VERSION: &'static str = concat!($group, "/", $version);
            const GROUP: &'static str = $group;
            const KIND: &'static str = stringify!($kind);
            const VERSION: &'static str = $version;
            const URL_PATH_SEGMENT: &'static str = $plural;
            type Scope = k8s_openapi::$scope;
        }

        impl k8s_openapi::Metadata for $kind {
            type Ty = k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

            fn metadata(&self) -> &Self::Ty {
                &self.metadata
            }

            fn metadata_mut(&mut self) -> &mut Self::Ty {
                &mut self.metadata
            }
        }

        impl serde::Serialize for $kind {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap;
                let mut map = serializer.serialize_map(None)?;
                map.serialize_entry("apiVersion", <Self as k8s_openapi::Resource>::API_VERSION)?;
                map.serialize_entry("kind", <Self as k8s_openapi::Resource>::KIND)?;
                map.serialize_entry("metadata", &self.metadata)?;
                $(map.serialize_entry(stringify!($field), &self.$field)?;)*
                $($(if let Some(value) = &self.$optional {
                    map.serialize_entry(stringify!($optional), value)?;
                })*)?
                map.end()
            }
        }
    };
}
pub(crate) use resource;

/// A scope as a CRD spells it.
pub(crate) trait Scope {
    const NAME: &str;
}

impl Scope for ClusterResourceScope {
    const NAME: &str = "Cluster";
}

impl Scope for NamespaceResourceScope {
    const NAME: &str = "Namespaced";
}

/// How kubectl's users see a kind.
#[derive(Default)]
pub(crate) struct Presentation {
    pub short_names: &'static [&'static str],
    pub columns: Vec<CustomResourceColumnDefinition>,
    pub selectable_fields: &'static [&'static str],
}

/// A column of `kubectl get`.
pub(crate) fn column(name: &str, type_: &str, json_path: &str) -> CustomResourceColumnDefinition {
    CustomResourceColumnDefinition {
        name: name.to_owned(),
        type_: type_.to_owned(),
        json_path: json_path.to_owned(),
        ..Default::default()
    }
}

/// A column of `kubectl get -o wide`.
pub(crate) fn wide_column(name: &str, type_: &str, json_path: &str) -> CustomResourceColumnDefinition {
    CustomResourceColumnDefinition { priority: Some(1), ..column(name, type_, json_path) }
}

/// The definition of a kind. If it has a `status` field, that is a subresource.
pub(crate) fn definition<K: Resource<Scope: Scope> + JsonSchema>(shown: Presentation) -> CustomResourceDefinition {
    let schema = root_schema::<K>();
    let has_status = schema.properties.as_ref().is_some_and(|fields| fields.contains_key("status"));
    let selectable = shown.selectable_fields.iter().map(|path| SelectableField { json_path: (*path).to_owned() });
    let version = CustomResourceDefinitionVersion {
        name: K::VERSION.to_owned(),
        served: true,
        storage: true,
        schema: Some(CustomResourceValidation { open_api_v3_schema: Some(schema) }),
        subresources: has_status.then(|| CustomResourceSubresources {
            status: Some(CustomResourceSubresourceStatus(json!({}))),
            scale: None,
        }),
        additional_printer_columns: Some(shown.columns),
        selectable_fields: Some(selectable.collect()),
        ..Default::default()
    };
    CustomResourceDefinition {
        metadata: ObjectMeta { name: Some(format!("{}.{}", K::URL_PATH_SEGMENT, K::GROUP)), ..Default::default() },
        spec: CustomResourceDefinitionSpec {
            group: K::GROUP.to_owned(),
            names: CustomResourceDefinitionNames {
                kind: K::KIND.to_owned(),
                list_kind: Some(format!("{}List", K::KIND)),
                plural: K::URL_PATH_SEGMENT.to_owned(),
                singular: Some(K::KIND.to_lowercase()),
                short_names: Some(shown.short_names.iter().map(|name| (*name).to_owned()).collect()),
                categories: None,
            },
            scope: K::Scope::NAME.to_owned(),
            versions: vec![version],
            ..Default::default()
        },
        status: None,
    }
}

pub(crate) fn root_schema<K: JsonSchema>() -> JSONSchemaProps {
    let generator = SchemaSettings::draft07()
        .with(|settings| settings.inline_subschemas = true)
        .with(|settings| settings.meta_schema = None)
        .with_transform(RecursiveTransform(make_structural))
        .into_generator();
    let mut root = generator.into_root_schema_for::<K>().to_value();
    let fields = &mut root["properties"];
    fields["apiVersion"] = json!({ "type": "string" });
    fields["kind"] = json!({ "type": "string" });
    fields["metadata"] = json!({ "type": "object" });
    // An absent spec reads as an empty one, but is not stored as one.
    if let Some(Value::Object(spec)) = fields.get_mut("spec") {
        spec.remove("default");
    }
    serde_json::from_value(root).expect("a structural schema is a JSONSchemaProps")
}

/// Rewrites what schemars emits for options and enums in the subset of OpenAPI that the API server takes.
///
/// Options are not made nullable, so the server drops a `null` or replaces it with the default.
fn make_structural(schema: &mut Schema) {
    let Some(keywords) = schema.as_object_mut() else { return };
    keywords.remove("title");
    if let Some(Value::Array(alternatives)) = keywords.remove("anyOf")
        && let Some(Value::Object(some)) = alternatives.into_iter().next()
    {
        for (keyword, value) in some {
            keywords.entry(keyword).or_insert(value);
        }
    }
    if let Some(Value::Array(variants)) = keywords.remove("oneOf") {
        keywords.insert("type".to_owned(), json!("string"));
        // A field may already have narrowed the choice.
        keywords.entry("enum").or_insert(variants.iter().map(|variant| variant["const"].clone()).collect());
    }
    if let Some(types) = keywords.get_mut("type").filter(|types| types.is_array()) {
        *types = types[0].take();
    }
}

/// A CEL expression that must hold, and the message for when it does not.
pub(crate) struct Rule<Expression = &'static str>(pub Expression, pub &'static str);

/// The expression that optional fields are as they were. The server takes a comparison of `self.?field` to have no
/// bound on its cost, and refuses it.
macro_rules! unchanged {
    ($field:ident $(, $more:ident)*) => {
        concat!(
            "(has(self.", stringify!($field), ") ? has(oldSelf.", stringify!($field), ") && self.", stringify!($field),
            " == oldSelf.", stringify!($field), " : !has(oldSelf.", stringify!($field), "))"
            $(, " && ", $crate::crd::unchanged!($more))*
        )
    };
}
pub(crate) use unchanged;

/// Has the API server enforce a rule. An attribute cannot hold an array, as `schemars` may be built without a parser
/// for one, so several rules need a constant.
pub(crate) fn rule(rule: Rule) -> impl Transform {
    rules([rule])
}

/// Has the API server enforce rules.
pub(crate) fn rules<const N: usize>(rules: [Rule<impl AsRef<str>>; N]) -> impl Transform {
    let rules = rules.map(|Rule(rule, message)| json!({ "rule": rule.as_ref(), "message": message }));
    move |schema: &mut Schema| extend(schema, json!({ "x-kubernetes-validations": rules.as_slice() }))
}

/// Makes a list a map: these fields are unique in it, and server-side apply merges by them.
pub(crate) fn keyed_by(fields: &[&str]) -> impl Transform {
    move |schema: &mut Schema| {
        extend(schema, json!({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": fields }));
    }
}

/// Makes a list a map with the usual key.
pub(crate) fn by_name(schema: &mut Schema) {
    keyed_by(&["name"]).transform(schema);
}

/// Matches a DNS subdomain.
pub(crate) const OBJECT_NAME_PATTERN: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";

/// Matches the key of a label.
pub(crate) const QUALIFIED_NAME_PATTERN: &str =
    r"^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$";

/// Limits a string to the name of an object.
pub(crate) fn object_name(schema: &mut Schema) {
    extend(schema, json!({ "maxLength": 253, "pattern": OBJECT_NAME_PATTERN }));
}

/// Limits a string to a DNS label.
pub(crate) fn dns_label(schema: &mut Schema) {
    extend(schema, json!({ "maxLength": 63, "pattern": "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$" }));
}

/// Has server-side apply replace a map whole.
pub(crate) fn atomic(schema: &mut Schema) {
    extend(schema, json!({ "x-kubernetes-map-type": "atomic" }));
}

/// Gives a list of standard conditions its key and limits.
pub(crate) fn conditions(schema: &mut Schema) {
    keyed_by(&["type"]).transform(schema);
    extend(schema, json!({ "maxItems": 16 }));
    if let Some(fields) = schema.pointer_mut("/items/properties") {
        fields["type"]["pattern"] = json!(QUALIFIED_NAME_PATTERN);
        fields["type"]["maxLength"] = json!(316);
        fields["status"]["enum"] = json!(["True", "False", "Unknown"]);
        fields["reason"]["maxLength"] = json!(1024);
        fields["reason"]["pattern"] = json!("^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$");
        fields["message"]["maxLength"] = json!(32768);
        fields["observedGeneration"]["minimum"] = json!(0);
    }
}

/// An object that the API server stores as it comes, without the cost of checking it on every write.
pub(crate) fn opaque_object(_: &mut SchemaGenerator) -> Schema {
    // Were its fields owned one by one, the record of that would be as large as it is, and slow every write.
    json_schema!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true, "x-kubernetes-map-type": "atomic" })
}

fn extend(schema: &mut Schema, keywords: Value) {
    if let Value::Object(keywords) = keywords {
        schema.ensure_object().extend(keywords);
    }
}
