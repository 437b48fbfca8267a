//! An object of any kind as a watch delivers it: identified, but not yet read. So one that cannot be read stops no list.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Clone, Debug)]
pub struct Raw {
    /// Only the name, namespace, UID and version are set.
    pub metadata: ObjectMeta,
    /// All of it but its managed fields.
    pub json: String,
}

#[derive(Deserialize)]
struct Header<'a> {
    #[serde(borrow)]
    metadata: Identity<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Identity<'a> {
    name: Option<String>,
    namespace: Option<String>,
    uid: Option<String>,
    resource_version: Option<String>,
    #[serde(borrow)]
    managed_fields: Option<&'a RawValue>,
}

impl Raw {
    pub fn new(json: &str) -> serde_json::Result<Self> {
        let Header { metadata: Identity { name, namespace, uid, resource_version, managed_fields } } =
            serde_json::from_str(json)?;
        // Nothing reads them, and decoding them costs more than the rest of a pod.
        let json = match managed_fields.map(RawValue::get) {
            Some(fields) => {
                let start = fields.as_ptr().addr() - json.as_ptr().addr();
                [&json[..start], "null", &json[start + fields.len()..]].concat()
            }
            None => json.to_owned(),
        };
        Ok(Self { metadata: ObjectMeta { name, namespace, uid, resource_version, ..ObjectMeta::default() }, json })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_objects_own_managed_fields_are_cut() {
        let raw =
            Raw::new(r#"{"spec": {"managedFields": [1]}, "metadata": {"managedFields": [1], "name": "é"}}"#).unwrap();
        assert_eq!(raw.json, r#"{"spec": {"managedFields": [1]}, "metadata": {"managedFields": null, "name": "é"}}"#);
        assert_eq!(raw.metadata.name.as_deref(), Some("é"));
    }
}
