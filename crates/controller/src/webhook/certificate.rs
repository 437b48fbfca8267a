//! The webhooks' certificate, the Secret that holds it, and the bundle by which the API server trusts it.

use std::io;
use std::time::{Duration, SystemTime};

use axum_server::tls_rustls::RustlsConfig;
use k8s_openapi::ByteString;
use k8s_openapi::jiff::Timestamp;
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, KeyPair};
use serde_json::{Value, json};

pub const SECRET: &str = "muster-webhook-tls";
/// On the Secret, if Muster issued what it holds.
const RENEW_AFTER: &str = "muster.dev/renew-after";
/// The API server's clock may be behind.
const BACKDATING: Duration = Duration::from_secs(3600);
/// Parts the authorities of one generation from those of the one before. Readers of PEM skip it.
const GENERATION: &str = "\n\n";

/// Three PEM texts. It has no `Debug`, so that the key cannot reach a log.
#[derive(Clone, PartialEq, Eq)]
pub struct Identity {
    certificate: String,
    key: String,
    pub authority: String,
}

pub fn decode(field: &Value) -> Option<String> {
    String::from_utf8(serde_json::from_value::<ByteString>(field.clone()).ok()?.0).ok().filter(|text| !text.is_empty())
}

pub fn encode(text: &str) -> Value {
    json!(ByteString(text.into()))
}

impl Identity {
    /// One that is its own authority, so that no key can sign for anything else. With no `lifetime` it never expires.
    pub fn issue(hosts: &[String], lifetime: Option<Duration>) -> Result<Self, rcgen::Error> {
        let mut params = CertificateParams::new(hosts)?;
        params.distinguished_name.push(DnType::CommonName, format!("muster-{:016x}", fastrand::u64(..)));
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        if let Some(lifetime) = lifetime {
            let now = rcgen::date_time_ymd(1970, 1, 1) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            (params.not_before, params.not_after) = (now - BACKDATING, now + lifetime);
        }
        let key = KeyPair::generate()?;
        let certificate = params.self_signed(&key)?.pem();
        Ok(Self { authority: certificate.clone(), certificate, key: key.serialize_pem() })
    }

    /// What a Secret holds, or the key that it lacks.
    pub fn of(secret: &Value) -> Result<Self, &'static str> {
        let read = |key| decode(&secret["data"][key]).ok_or(key);
        Ok(Self { certificate: read("tls.crt")?, key: read("tls.key")?, authority: read("ca.crt")? })
    }

    /// Fails unless the key is the certificate's.
    pub async fn load(&self) -> io::Result<RustlsConfig> {
        RustlsConfig::from_pem(self.certificate.clone().into_bytes(), self.key.clone().into_bytes()).await
    }

    /// Whether this is its certificate, in DER.
    pub fn has_certificate(&self, der: &[u8]) -> bool {
        pem::parse(&self.certificate).is_ok_and(|first| first.contents() == der)
    }

    /// Each in DER.
    pub fn authorities(&self) -> impl Iterator<Item = Vec<u8>> {
        pem::parse_many(&self.authority).into_iter().flatten().map(pem::Pem::into_contents)
    }

    /// Has a client show it.
    pub fn show_in(&self, client: &mut kube::Config) {
        let base64 = |text: &str| encode(text).as_str().map(str::to_owned);
        client.auth_info.client_certificate_data = base64(&self.certificate);
        client.auth_info.client_key_data = base64(&self.key).map(Into::into);
    }

    /// A merge patch that stores it in this version of the Secret, to be renewed with a third of its life left.
    pub fn patch(&self, secret: &Value, lifetime: Duration) -> Value {
        let renewal = Timestamp::now().saturating_add(lifetime * 2 / 3).unwrap_or(Timestamp::MAX);
        json!({
            "metadata": {"resourceVersion": secret["metadata"]["resourceVersion"], "annotations": {RENEW_AFTER: renewal}},
            "data": {"tls.crt": encode(&self.certificate), "tls.key": encode(&self.key), "ca.crt": encode(&self.authority)},
        })
    }

    /// Whether Muster issued it into this Secret, and need not renew it yet.
    pub fn is_current(&self, secret: &Value) -> bool {
        let renewal = secret["metadata"]["annotations"][RENEW_AFTER].as_str().and_then(|text| text.parse().ok());
        self.authority == self.certificate && renewal.is_some_and(|renewal: Timestamp| Timestamp::now() < renewal)
    }

    fn generation(&self) -> String {
        self.authority.lines().map(str::trim).filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
    }

    pub fn is_trusted_by(&self, bundle: &str) -> bool {
        bundle.split(GENERATION).any(|generation| generation == self.generation())
    }

    /// A bundle that trusts it, and also what the replicas show until they have noticed it.
    pub fn added_to(&self, bundle: &str) -> String {
        match bundle.split(GENERATION).next().filter(|latest| !latest.is_empty()) {
            Some(latest) if latest == self.generation() => bundle.to_owned(),
            Some(latest) => [&self.generation(), latest].join(GENERATION),
            None => self.generation(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn issue() -> Identity {
        Identity::issue(&["muster-webhook.muster-system.svc".to_owned()], Some(BACKDATING)).unwrap()
    }

    #[test]
    fn a_bundle_trusts_the_last_two_certificates() {
        let identities = [issue(), issue(), issue()];
        let bundle =
            identities.iter().fold(String::new(), |bundle, identity| identity.added_to(&identity.added_to(&bundle)));
        assert_eq!(identities.map(|identity| identity.is_trusted_by(&bundle)), [false, true, true]);
    }

    #[tokio::test]
    async fn only_what_muster_issued_and_is_young_is_kept() {
        let identity = issue();
        let secret = identity.patch(&Value::Null, BACKDATING);
        assert!(Identity::of(&secret) == Ok(identity.clone()) && identity.is_current(&secret));
        assert!(!identity.is_current(&identity.patch(&Value::Null, Duration::ZERO)));
        assert!(!Identity { authority: issue().authority, ..identity.clone() }.is_current(&secret));
        assert!(Identity { key: issue().key, ..identity }.load().await.is_err());
    }
}
