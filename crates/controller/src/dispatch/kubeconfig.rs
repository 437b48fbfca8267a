//! A worker's kubeconfig. Whoever writes one must gain nothing of the manager's by it, and no error quotes it.

use std::io::Read;
use std::path::Path;

use http::{Method, Uri};
use k8s_openapi::api::core::v1::Secret;
use kube::config::{KubeConfigOptions, Kubeconfig};
use muster_api::document;
use muster_api::kueue::{KubeConfig, LocationType};
use muster_api::validation::is_object_name;
use muster_translate::dispatch::registry::Outage;
use serde_json::Value;

use crate::api::{self, Api};

const SECRET_KEY: &str = "kubeconfig";
/// As much as a Secret holds.
const LARGEST: u64 = 1 << 20;

const RUNS: &str = "runs a command or a plugin";
const READS: &str = "reads a file of the manager's";
/// By section, the fields that are refused and why.
const FORBIDDEN: [(&str, &str, &str); 11] = [
    ("user", "exec", RUNS),
    ("user", "auth-provider", RUNS),
    ("user", "tokenFile", READS),
    ("user", "token-file", READS),
    ("user", "client-certificate", READS),
    ("user", "client-key", READS),
    ("user", "username", "uses basic authentication"),
    ("user", "password", "uses basic authentication"),
    ("cluster", "certificate-authority", READS),
    ("cluster", "insecure-skip-tls-verify", "switches off TLS verification"),
    ("cluster", "proxy-url", "uses a proxy"),
];
/// Any other field might do the same, in a later version of the library.
const ALLOWED: [&str; 12] = [
    "server",
    "certificate-authority-data",
    "tls-server-name",
    "disable-compression",
    "token",
    "client-certificate-data",
    "client-key-data",
    "as",
    "as-uid",
    "as-groups",
    "as-user-extra",
    "extensions",
];

/// The text that a MultiKueueCluster refers to. `None` if the manager's own server cannot say for now.
pub async fn fetch(
    home: &Api,
    namespace: &str,
    KubeConfig { location, location_type }: &KubeConfig,
) -> Option<Result<Vec<u8>, Outage>> {
    let outcome = match location_type {
        LocationType::Secret => from_secret(home, namespace, location).await?,
        LocationType::Path => {
            let path = location.clone();
            let outcome = tokio::task::spawn_blocking(move || from_file(Path::new(&path))).await.ok()?;
            outcome.map_err(|cause| format!("the file {location:?} cannot be read: {cause}"))
        }
    };
    Some(outcome.map_err(Outage::BadKubeconfig))
}

async fn from_secret(home: &Api, namespace: &str, name: &str) -> Option<Result<Vec<u8>, String>> {
    if !is_object_name(name) {
        return Some(Err(format!("{name:?} is not the name of a Secret")));
    }
    let fault = |cause: &str| format!("Secret {namespace}/{name} {cause}");
    Some(match home.send(Method::GET, &format!("/api/v1/namespaces/{namespace}/secrets/{name}"), None).await {
        Ok(text) => {
            let data = serde_json::from_str::<Secret>(&text).ok()?.data.unwrap_or_default().remove(SECRET_KEY);
            data.map(|bytes| bytes.0).ok_or_else(|| fault(&format!("has no key {SECRET_KEY}")))
        }
        Err(cause) if cause.is(404) => Err(fault("does not exist")),
        Err(cause) if cause.is(403) => Err(fault("may not be read by Muster")),
        Err(_) => return None,
    })
}

/// A pipe or a device might never end.
fn from_file(path: &Path) -> std::io::Result<Vec<u8>> {
    let (metadata, mut text) = (path.metadata()?, Vec::new());
    if !metadata.is_file() || metadata.len() > LARGEST {
        return Err(std::io::Error::other("it must be a regular file of at most 1 MiB"));
    }
    std::fs::File::open(path)?.take(LARGEST).read_to_end(&mut text).map(|_| text)
}

/// The cluster of a kubeconfig's current context, and its token if it has one.
pub async fn vet(text: &[u8]) -> Result<(kube::Config, Option<String>), Outage> {
    let bad = |cause: &str| Outage::BadKubeconfig(cause.to_owned());
    let documents = document::parse(SECRET_KEY, text).map_err(|_| bad("it is not valid YAML or JSON"))?;
    let Ok([document::Document { mut value, .. }]) = <[_; 1]>::try_from(documents) else {
        return Err(bad("it must be one document"));
    };
    for section in ["user", "cluster"] {
        let entries = value.get_mut(format!("{section}s")).and_then(Value::as_array_mut).into_iter().flatten();
        for (index, entry) in entries.enumerate() {
            if !entry.is_object() || !(entry[section].is_object() || entry[section].is_null()) {
                return Err(bad(&format!("{section}s[{index}].{section} must be an object")));
            }
            let refuse = |cause| Outage::InsecureKubeconfig(format!("{section}s[{index}].{section}{cause}"));
            entry.get_mut(section).map_or(Ok(()), |fields| vet_fields(section, fields)).map_err(refuse)?;
        }
    }
    let find = |section: &str, name: &Value| {
        api::each(&value[format!("{section}s")]).find(|it| it["name"] == *name).map_or(&Value::Null, |it| &it[section])
    };
    let context = find("context", &value["current-context"]);
    if !find("cluster", &context["cluster"])["server"].is_string() {
        return Err(bad("its current-context must name a context whose cluster has a server"));
    }
    let token = find("user", &context["user"])["token"].as_str().map(str::to_owned);
    let kubeconfig: Kubeconfig = serde_json::from_value(value).map_err(|_| bad("a field of it has the wrong type"))?;
    let cluster = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
    Ok((cluster.map_err(|_| bad("its user or its certificate-authority-data is not valid"))?, token))
}

/// Drops the fields that are empty, and says what is wrong with the rest.
fn vet_fields(section: &str, fields: &mut Value) -> Result<(), String> {
    let Some(fields) = fields.as_object_mut() else { return Ok(()) };
    fields.retain(|_, value| !(value.is_null() || *value == false || *value == ""));
    if let Some((_, field, cause)) =
        FORBIDDEN.iter().find(|(its, field, _)| *its == section && fields.contains_key(*field))
    {
        return Err(format!(".{field} {cause}"));
    }
    let is_secure = |server: &Value| {
        let address = server.as_str().and_then(|text| text.parse::<Uri>().ok());
        address.is_some_and(|it| {
            it.scheme_str() == Some("https") && it.authority().is_some_and(|it| !it.as_str().contains('@'))
        })
    };
    match fields.get("server") {
        Some(server) if !is_secure(server) => {
            Err(".server must be an https:// address with no user name, or TLS is not verified".to_owned())
        }
        _ if fields.keys().any(|field| !ALLOWED.contains(&&**field)) => {
            Err(" has a field that Muster does not know".to_owned())
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TOKEN: &str = "hunter2";

    fn kubeconfig(cluster: &str, user: &str) -> String {
        format!(
            "current-context: c\ncontexts: [{{name: c, context: {{cluster: k, user: u}}}}]\n\
             clusters: [{{name: k, cluster: {{{cluster}}}}}]\nusers: [{{name: u, user: {{token: {TOKEN}, {user}}}}}]"
        )
    }

    async fn verdict(text: &str) -> String {
        vet(text.as_bytes()).await.map_or_else(|outage| format!("{outage:?}"), |(it, _)| it.cluster_url.to_string())
    }

    #[tokio::test]
    async fn whatever_runs_a_command_reads_a_file_or_skips_tls_is_refused_by_its_field() {
        let server = "server: 'https://127.0.0.1:1'";
        assert_eq!(
            verdict(&kubeconfig(&format!("{server}, insecure-skip-tls-verify: false"), "exec: null")).await,
            "https://127.0.0.1:1/"
        );
        for (section, field, _) in FORBIDDEN {
            let value = format!("{field}: {TOKEN}");
            let text = if section == "user" {
                kubeconfig(server, &value)
            } else {
                kubeconfig(&format!("{server}, {value}"), "")
            };
            let said = verdict(&text).await;
            assert!(said.starts_with(&format!("InsecureKubeconfig(\"{section}s[0].{section}.{field} ")), "{said}");
            assert!(!said.contains(TOKEN), "{said}");
        }
        for server in ["http://127.0.0.1:1", "127.0.0.1:1", "https://me:hunter2@127.0.0.1:1", "not an address"] {
            let said = verdict(&kubeconfig(&format!("server: '{server}'"), "")).await;
            assert!(said.contains("clusters[0].cluster.server must be") && !said.contains(TOKEN), "{said}");
        }
        let unused = kubeconfig(server, "").replace("users: [", "users: [{name: other, user: {exec: {command: x}}}, ");
        assert!(verdict(&unused).await.contains("users[0].user.exec runs a command"));
    }

    #[tokio::test]
    async fn no_error_quotes_a_malformed_one() {
        let server = "server: 'https://127.0.0.1:1'";
        let texts = [
            String::new(),
            TOKEN.to_owned(),
            format!("users: [{TOKEN}"),
            format!("users: {TOKEN}"),
            kubeconfig(server, &format!("{TOKEN}: x")),
            kubeconfig(server, &format!("as-groups: {TOKEN}")),
            kubeconfig(&format!("{server}, certificate-authority-data: '{TOKEN}!'"), ""),
            kubeconfig(server, "").replace("current-context: c", &format!("current-context: {TOKEN}")),
        ];
        for text in texts {
            let said = verdict(&text).await;
            assert!(said.contains("Kubeconfig(") && !said.contains(TOKEN), "{text}: {said}");
        }
        assert!(from_file(Path::new("/")).unwrap_err().to_string().contains("regular file"));
    }
}
