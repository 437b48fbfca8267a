//! Kueue's configuration file in `v1beta1`, which is read by converting the document to `v1beta2`.

use serde_json::{Map, Value, json};

use super::kueue::{API_VERSION, OLD_API_VERSION};
use super::settings::decode;
use super::{Draft, KIND, Settings};
use crate::document::Origin;
use crate::validation::FieldError;

const WAIT: &str = "waitForPodsReady";
const GATES: &str = "featureGates";
/// In `v1beta2` the wait is on unless this gate is.
const NO_WAIT: &str = "DisableWaitForPodsReady";

/// Whether a document is a Configuration in `v1beta1`.
pub fn is_old(document: &Value) -> bool {
    document["apiVersion"] == OLD_API_VERSION && document["kind"] == KIND
}

/// Rewrites one so that it means the same in `v1beta2`, and leaves any other value alone. Settings keep their paths.
///
/// Returns those that had no effect, and are dropped.
pub fn upgrade(document: &mut Value) -> Result<Vec<String>, FieldError> {
    if !is_old(document) {
        return Ok(Vec::new());
    }
    let mut settings = document.as_object().cloned().unwrap_or_default();
    let mut dropped = Vec::new();
    if settings.remove("queueVisibility").is_some_and(|section| !section.is_null()) {
        dropped.push("queueVisibility".to_owned());
    }
    let integrations = settings.get_mut("integrations").and_then(Value::as_object_mut);
    if integrations.and_then(|section| section.remove("podOptions")).is_some_and(|options| !options.is_null()) {
        dropped.push("integrations.podOptions".to_owned());
    }
    if let Some(section) = enabled(&mut settings, "fairSharing", &mut dropped)? {
        fill(section, "preemptionStrategies", json!(["LessThanOrEqualToFinalShare", "LessThanInitialShare"]));
    }
    if let Some(section) = enabled(&mut settings, WAIT, &mut dropped)? {
        fill(section, "timeout", json!("5m"));
        fill(section, "blockAdmission", json!(true));
    } else {
        fill(&mut settings, GATES, json!({}));
        let gates = settings.get_mut(GATES).and_then(Value::as_object_mut);
        gates.ok_or_else(|| FieldError::new(GATES, "must be a mapping"))?.insert(NO_WAIT.to_owned(), json!(true));
    }
    settings.insert("apiVersion".to_owned(), API_VERSION.into());
    *document = Value::Object(settings);
    Ok(dropped)
}

/// A section without its `enable`, if that is true. Any other is removed.
fn enabled<'a>(
    settings: &'a mut Map<String, Value>,
    name: &str,
    dropped: &mut Vec<String>,
) -> Result<Option<&'a mut Map<String, Value>>, FieldError> {
    let mut section = match settings.remove(name) {
        None | Some(Value::Null) => return Ok(None),
        Some(Value::Object(section)) => section,
        Some(_) => return Err(FieldError::new(name, "must be a mapping")),
    };
    let enable: Option<bool> = decode(&format!("{name}.enable"), section.remove("enable").unwrap_or_default())?;
    if enable != Some(true) {
        dropped.extend(section.keys().map(|key| format!("{name}.{key}")));
        return Ok(None);
    }
    Ok(settings.entry(name).or_insert(Value::Object(section)).as_object_mut())
}

fn fill(section: &mut Map<String, Value>, key: &str, default: Value) {
    if section.get(key).is_none_or(Value::is_null) {
        section.insert(key.to_owned(), default);
    }
}

/// Returns the settings that have no effect, of those that were written.
pub(super) fn apply(draft: &mut Draft, origin: &Origin, written: &Value) -> Result<Vec<String>, FieldError> {
    let mut document = written.clone();
    let mut inert = upgrade(&mut document)?;
    // A section that is switched off is read as strictly as one that is on.
    let mut switched_on = written.clone();
    for name in ["fairSharing", WAIT].into_iter().filter(|name| written[name].is_object()) {
        switched_on[name]["enable"] = json!(true);
    }
    upgrade(&mut switched_on)?;
    Draft::default().apply(origin, Settings::new(switched_on))?;
    let is_added = |path: &String| {
        let at = |root| path.split('.').fold(root, |value: &Value, step| &value[step]);
        at(written).is_null() && !at(&document).is_null()
    };
    inert.extend(draft.apply(origin, Settings::new(document.clone()))?.into_iter().filter(|path| !is_added(path)));
    Ok(inert)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::{Loaded, resolve};
    use crate::document::parse;
    use crate::testing::yaml;

    const HEADER: &str = "apiVersion: config.kueue.x-k8s.io/v1beta1\nkind: Configuration\n";

    fn load(body: &str) -> Result<Loaded, String> {
        resolve(parse("old.yaml", format!("{HEADER}{body}").as_bytes()).unwrap()).map_err(|error| error.to_string())
    }

    fn upgraded(body: &str) -> Value {
        let mut document = yaml(&format!("{HEADER}{body}"));
        upgrade(&mut document).unwrap();
        document
    }

    #[test]
    fn fair_sharing_needs_enable() {
        let strategies = |body| load(body).unwrap().config.fair_sharing.len();
        assert_eq!(strategies("fairSharing: {enable: true}"), 2);
        assert_eq!(strategies("fairSharing: {enable: true, preemptionStrategies: [LessThanInitialShare]}"), 1);
        assert_eq!(["fairSharing: {}", "fairSharing: {enable: false}", ""].map(strategies), [0; 3]);
    }

    #[test]
    fn the_wait_for_pods_keeps_its_old_defaults() {
        let on = upgraded("waitForPodsReady: {enable: true}");
        assert_eq!((&on[WAIT], &on[GATES]), (&json!({"timeout": "5m", "blockAdmission": true}), &Value::Null));
        let set = upgraded("waitForPodsReady: {enable: true, timeout: 1m, blockAdmission: false}");
        assert_eq!(set[WAIT], json!({"timeout": "1m", "blockAdmission": false}));
        for off in ["", "waitForPodsReady: {timeout: 1m}"].map(upgraded) {
            assert_eq!((&off[WAIT], &off[GATES]), (&Value::Null, &json!({NO_WAIT: true})));
        }
    }

    #[test]
    fn only_what_was_written_is_warned_of() {
        let body = "queueVisibility: {updateIntervalSeconds: 5}\nintegrations: {podOptions: {podSelector: {}}}\n\
                    waitForPodsReady: {timeout: 1m}\npprofBindAddress: ':1'";
        let settings = Vec::from_iter(load(body).unwrap().warnings.into_iter().map(|warning| warning.setting));
        assert_eq!(
            settings,
            ["queueVisibility", "integrations.podOptions", "waitForPodsReady.timeout", "pprofBindAddress"]
        );
    }

    #[test]
    fn faults_name_the_fields_as_written() {
        for (body, field) in [
            ("fairSharing: {enable: sure}", "fairSharing.enable: "),
            ("fairSharing: {enabled: true}", "fairSharing.enabled: unknown field"),
            ("waitForPodsReady: {enable: true, timeout: soon}", "waitForPodsReady.timeout: "),
            ("waitForPodsReady: []", "waitForPodsReady: must be a mapping"),
            ("featureGates: 1", "featureGates: must be a mapping"),
        ] {
            let error = load(body).unwrap_err();
            assert!(error.starts_with(&format!("old.yaml:1: {field}")), "{error}");
        }
    }
}
