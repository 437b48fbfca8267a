//! The keys and certificates of one control plane.
//!
//! Every port asks for a client certificate, etcd's too. Other users of the machine are thus kept out, and a server
//! that lost a race for a port cannot talk to another sandbox's by mistake.

use std::net::SocketAddr;
use std::path::PathBuf;

use k8s_openapi::ByteString;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use serde_json::json;

use crate::error::{Context, Error};
use crate::process::Guard;

/// A PEM file, and what it holds.
#[derive(Debug)]
pub(super) struct Pem {
    pub(super) path: PathBuf,
    text: String,
}

impl Pem {
    fn write(guard: &Guard, name: &str, text: String) -> Result<Self, Error> {
        Ok(Self { path: guard.write(name, &text)?, text })
    }

    fn embedded(&self) -> ByteString {
        ByteString(self.text.clone().into_bytes())
    }
}

/// The name in the certificate that the API server shows to aggregated APIs.
pub(super) const FRONT_PROXY: &str = "front-proxy-client";

/// That certificate. It has an authority of its own, as its holder may speak for any user.
#[derive(Debug)]
pub(super) struct FrontProxy {
    pub(super) authority: Pem,
    pub(super) certificate: Pem,
    pub(super) key: Pem,
}

impl FrontProxy {
    fn generate(guard: &Guard) -> Result<Self, Error> {
        let (authority, key) = (authority("muster-sandbox-front-proxy")?, new_key()?);
        let mut params = CertificateParams::default();
        params.distinguished_name = named(FRONT_PROXY);
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
        Ok(Self {
            authority: Pem::write(guard, "front-proxy-authority.crt", authority.pem())?,
            certificate: Pem::write(guard, "front-proxy.crt", params.signed_by(&key, &authority)?.pem())?,
            key: Pem::write(guard, "front-proxy.key", key.serialize_pem())?,
        })
    }
}

/// An authority, and the one identity that all the components and the administrator share.
#[derive(Debug)]
pub(super) struct Credentials {
    pub(super) authority: Pem,
    pub(super) certificate: Pem,
    pub(super) key: Pem,
    pub(super) front_proxy: FrontProxy,
    authority_der: Vec<u8>,
}

impl Credentials {
    /// The certificates keep rcgen's endless validity: they are trusted by nothing that outlives the directory.
    pub(super) fn generate(guard: &Guard) -> Result<Self, Error> {
        let authority = authority("muster-sandbox-authority")?;

        let mut params = CertificateParams::new(["127.0.0.1".to_owned(), "localhost".to_owned()])?;
        params.distinguished_name = named("admin");
        params.distinguished_name.push(DnType::OrganizationName, "system:masters");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
        params.use_authority_key_identifier_extension = true;
        let key = new_key()?;
        let certificate = params.signed_by(&key, &authority)?;

        Ok(Self {
            authority: Pem::write(guard, "authority.crt", authority.pem())?,
            certificate: Pem::write(guard, "admin.crt", certificate.pem())?,
            key: Pem::write(guard, "admin.key", key.serialize_pem())?,
            front_proxy: FrontProxy::generate(guard)?,
            authority_der: authority.der().to_vec(),
        })
    }

    /// A self-contained kubeconfig for the API server at `address`.
    pub(super) fn kubeconfig(&self, address: SocketAddr) -> String {
        let name = "muster-sandbox";
        let cluster =
            json!({"server": format!("https://{address}"), "certificate-authority-data": self.authority.embedded()});
        let user =
            json!({"client-certificate-data": self.certificate.embedded(), "client-key-data": self.key.embedded()});
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        });
        format!("{kubeconfig:#}\n")
    }

    /// The same for a client in this process. It is built directly so that no proxy setting applies.
    pub(super) fn client_config(&self, address: SocketAddr) -> Result<kube::Config, Error> {
        let url = format!("https://{address}").parse().map_err(std::io::Error::other);
        let mut config = kube::Config::new(url.context(|| format!("make a URL of {address}"))?);
        config.root_cert = Some(vec![self.authority_der.clone()]);
        config.auth_info.client_certificate = Some(self.certificate.path.display().to_string());
        config.auth_info.client_key = Some(self.key.path.display().to_string());
        Ok(config)
    }
}

fn authority(name: &str) -> Result<CertifiedIssuer<'static, KeyPair>, Error> {
    let mut params = CertificateParams::default();
    params.distinguished_name = named(name);
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    Ok(CertifiedIssuer::self_signed(params, new_key()?)?)
}

fn named(common_name: &str) -> DistinguishedName {
    let mut name = DistinguishedName::new();
    name.push(DnType::CommonName, common_name);
    name
}

/// The API server checks a certificate at each request, which with the default curve takes a sixth of its time.
fn new_key() -> Result<KeyPair, rcgen::Error> {
    KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256)
}
