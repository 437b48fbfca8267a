//! Tells the API server from any other caller, by the client certificate that it shows to aggregated APIs.
//!
//! Only once that is known can the headers that name the user be believed.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use axum_server::tls::TlsInfo;
use http::{Method, StatusCode};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, RootCertStore, ServerConfig, SignatureScheme};
use serde_json::Value;
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::sleep;

use super::Relay;
use super::refusal::Refusal;
use crate::Error;
use crate::api::{self, Api};

const CONFIG_MAP: &str = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication";
const POLL: Duration = Duration::from_secs(5);
/// An API server that has just started may not have written the ConfigMap yet.
const FIRST_POLL: Duration = Duration::from_millis(500);
const COMMON_NAME: [u64; 4] = [2, 5, 4, 3];
/// After the version, serial number, algorithm, issuer and validity.
const SUBJECT: usize = 5;

/// How the API server identifies itself.
pub struct FrontProxy {
    authorities: Arc<dyn ClientCertVerifier>,
    /// As in the API server's own flag, an empty list allows any name that those have signed.
    names: Vec<String>,
}

impl FrontProxy {
    /// `None` unless the ConfigMap's data names an authority, and is well-formed.
    fn read(data: &Value) -> Option<Self> {
        let (bundle, mut roots) = (data["requestheader-client-ca-file"].as_str()?, RootCertStore::empty());
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(bundle.as_bytes()).flatten());
        let names = data["requestheader-allowed-names"].as_str().filter(|names| !names.is_empty());
        let names: Option<Vec<String>> = serde_json::from_str(names.unwrap_or("null")).ok()?;
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        Some(Self {
            authorities: WebPkiClientVerifier::builder_with_provider(roots.into(), provider).build().ok()?,
            names: names.unwrap_or_default(),
        })
    }

    fn recognise(&self, chain: &[Vec<u8>]) -> Result<(), Refusal> {
        let chain: Vec<_> = chain.iter().map(|each| CertificateDer::from(&each[..])).collect();
        let (own, intermediates) = chain.split_first().ok_or_else(stranger)?;
        self.authorities.verify_client_cert(own, intermediates, UnixTime::now()).map_err(|_| stranger())?;
        if self.names.is_empty() || common_name(own).is_some_and(|name| self.names.contains(&name)) {
            return Ok(());
        }
        Err(Refusal::new(StatusCode::FORBIDDEN, "the certificate's name is not in requestheader-allowed-names"))
    }
}

fn stranger() -> Refusal {
    Refusal::new(StatusCode::UNAUTHORIZED, "this API is served only through the API server")
}

/// The last in the subject, which is the one that Kubernetes reads.
fn common_name(certificate: &[u8]) -> Option<String> {
    let members = |der: &[u8]| yasna::parse_der(der, |each| each.collect_sequence_of(|each| each.read_der())).ok();
    let attribute = |reader: yasna::BERReader| {
        reader.read_sequence(|pair| Ok((pair.next().read_oid()?, pair.next().read_tagged_der()?)))
    };
    let signed = members(members(certificate)?.first()?)?;
    let subject =
        yasna::parse_der(signed.get(SUBJECT)?, |name| name.collect_sequence_of(|part| part.collect_set_of(attribute)));
    let (_, name) = subject.ok()?.into_iter().flatten().rfind(|(kind, _)| *kind.components() == COMMON_NAME)?;
    String::from_utf8(name.value().to_vec()).ok()
}

/// Reads how the API server identifies itself, and again whenever that changes.
pub async fn follow(api: &Api, tasks: &mut JoinSet<Error>) -> Result<watch::Receiver<Option<Arc<FrontProxy>>>, Error> {
    let first = api::or_absent(api.insist(Method::GET, CONFIG_MAP, None).await);
    let mut data = first.map_err(Error::doing("read the ConfigMap extension-apiserver-authentication"))?["data"].take();
    let (api, (sender, receiver)) = (api.clone(), watch::channel(load(&data)));
    tasks.spawn(async move {
        loop {
            sleep(if data.is_null() { FIRST_POLL } else { POLL }).await;
            // What was read last stays in force while the server does not answer.
            if let Ok(mut latest) = api::or_absent(api.ask(Method::GET, CONFIG_MAP, None).await)
                && latest["data"] != data
            {
                data = latest["data"].take();
                sender.send_replace(load(&data));
            }
        }
    });
    Ok(receiver)
}

fn load(data: &Value) -> Option<Arc<FrontProxy>> {
    let front_proxy = FrontProxy::read(data);
    if front_proxy.is_none() {
        tracing::warn!("the aggregated API is not served: the API server has no usable --requestheader-client-ca-file");
    }
    front_proxy.map(Arc::new)
}

/// Who has made a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caller {
    ApiServer,
    /// It has been called by the API server.
    Replica,
}

/// Who is let in.
#[derive(Clone)]
pub struct Gate {
    pub front_proxy: watch::Receiver<Option<Arc<FrontProxy>>>,
    /// `None` where replicas are not.
    pub replicas: Option<Arc<Relay>>,
}

/// Checks each request, and not each connection, as a connection can outlive a certificate or its authority.
pub async fn admit(State(gate): State<Gate>, mut request: Request, next: Next) -> Result<Response, Refusal> {
    let chain = &request.extensions().get::<Arc<TlsInfo>>().ok_or_else(stranger)?.peer_certificates;
    let front_proxy = gate.front_proxy.borrow().clone().ok_or_else(stranger)?;
    let caller = match gate.replicas.zip(chain.first()) {
        Some((relay, own)) if relay.recognises(own) => Caller::Replica,
        _ => front_proxy.recognise(chain).map(|()| Caller::ApiServer)?,
    };
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

/// The same server, asking its clients for a certificate that they need not have.
pub fn ask_for_certificates(server: &ServerConfig) -> Result<Arc<ServerConfig>, rustls::Error> {
    let verifier = Arc::new(Possession(server.crypto_provider().signature_verification_algorithms));
    let mut asking = ServerConfig::builder_with_provider(server.crypto_provider().clone())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier)
        .with_cert_resolver(server.cert_resolver.clone());
    asking.alpn_protocols.clone_from(&server.alpn_protocols);
    Ok(Arc::new(asking))
}

/// Checks only that a client has the key of its certificate, and leaves the rest to [`admit`]. A webhook's caller may
/// show any certificate, and must not be cut off for it.
#[derive(Debug)]
struct Possession(WebPkiSupportedAlgorithms);

impl ClientCertVerifier for Possession {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer,
        _: &[CertificateDer],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::ExtendedKeyUsagePurpose::{ClientAuth, ServerAuth};
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};
    use serde_json::json;

    use super::*;

    fn authority() -> CertifiedIssuer<'static, KeyPair> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    }

    #[test]
    fn only_a_current_client_certificate_of_the_authority_with_an_allowed_name_is_recognised() {
        let (ours, another) = (authority(), authority());
        let verdict = |names: &str, issuer: &CertifiedIssuer<KeyPair>, edit: fn(&mut CertificateParams)| {
            let mut params = CertificateParams::default();
            params.distinguished_name.push(DnType::OrganizationName, "other");
            params.distinguished_name.push(DnType::CommonName, "proxy");
            params.extended_key_usages = vec![ClientAuth];
            edit(&mut params);
            let chain = [params.signed_by(&KeyPair::generate().unwrap(), issuer).unwrap().der().to_vec()];
            let data = json!({"requestheader-client-ca-file": ours.pem(), "requestheader-allowed-names": names});
            FrontProxy::read(&data).unwrap().recognise(&chain).map_err(|refusal| refusal.code.as_u16())
        };
        assert_eq!(verdict(r#"["proxy"]"#, &ours, |_| ()), Ok(()));
        assert_eq!(verdict("[]", &ours, |_| ()), Ok(()));
        assert_eq!(verdict(r#"["other"]"#, &ours, |_| ()), Err(403));
        assert_eq!(verdict("[]", &another, |_| ()), Err(401));
        assert_eq!(verdict("[]", &ours, |params| params.not_after = date_time_ymd(2000, 1, 1)), Err(401));
        assert_eq!(verdict("[]", &ours, |params| params.extended_key_usages = vec![ServerAuth]), Err(401));
    }

    #[test]
    fn a_malformed_config_map_admits_nobody() {
        let bundle = authority().pem();
        for data in [
            json!({"client-ca-file": bundle}),
            json!({"requestheader-client-ca-file": "nonsense"}),
            json!({"requestheader-client-ca-file": bundle, "requestheader-allowed-names": "proxy"}),
        ] {
            assert!(FrontProxy::read(&data).is_none(), "{data}");
        }
    }
}
