//! Which API server is the right one. As for kubectl, it may show the very certificate that is its authority, which
//! rustls alone refuses.

use std::path::PathBuf;
use std::sync::Arc;

use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder};
use kube::client::ConfigExt;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tower::BoxError;

/// Adds TLS, as the kubeconfig has it, to some sockets.
pub fn secure<S>(cluster: &kube::Config, sockets: S) -> Result<HttpsConnector<S>, BoxError> {
    let mut tls = cluster.rustls_client_config()?;
    if let Some(roots) = cluster.root_cert.as_ref().filter(|_| !cluster.accept_invalid_certs) {
        let (roots, file) = (roots.iter().cloned().map(CertificateDer::from).collect(), cluster.root_cert_file.clone());
        let algorithms = tls.crypto_provider().signature_verification_algorithms;
        tls.dangerous().set_certificate_verifier(Arc::new(Authorities { roots, file, algorithms }));
    }
    let mut builder = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http();
    if let Some(name) = cluster.tls_server_name.clone() {
        builder = builder.with_server_name_resolver(FixedServerNameResolver::new(name.try_into()?));
    }
    Ok(builder.enable_http1().wrap_connector(sockets))
}

#[derive(Debug)]
struct Authorities {
    roots: Vec<CertificateDer<'static>>,
    /// In a pod, where the kubelet keeps them current.
    file: Option<PathBuf>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Authorities {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let read = |file| CertificateDer::pem_file_iter(file).ok()?.collect::<Result<Vec<_>, _>>().ok();
        let roots = self.file.as_ref().and_then(read).unwrap_or_else(|| self.roots.clone());
        let (certificate, is_a_root) = (ParsedCertificate::try_from(shown)?, roots.contains(shown));
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots);
        match verify_server_cert_signed_by_trust_anchor(&certificate, &store, intermediates, now, self.algorithms.all) {
            // That is the objection to an authority, which comes only once its dates have been checked.
            Err(Error::InvalidCertificate(CertificateError::Other(_))) if is_a_root => {}
            outcome => outcome?,
        }
        verify_server_name(&certificate, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, shown, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, shown, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{BasicConstraints, CertificateParams, IsCa, KeyPair, date_time_ymd};

    use super::*;

    fn authority(last_year: i32) -> CertificateDer<'static> {
        let mut params = CertificateParams::new(["server".to_owned()]).unwrap();
        (params.is_ca, params.not_after) = (IsCa::Ca(BasicConstraints::Unconstrained), date_time_ymd(last_year, 1, 1));
        params.self_signed(&KeyPair::generate().unwrap()).unwrap().into()
    }

    #[test]
    fn an_authority_may_serve_if_it_is_trusted_and_current_and_has_the_name() {
        let (trusted, expired) = (authority(4000), authority(2000));
        let algorithms = crypto::aws_lc_rs::default_provider().signature_verification_algorithms;
        let authorities = Authorities { roots: vec![trusted.clone(), expired.clone()], file: None, algorithms };
        let accepts = |shown: &CertificateDer, name: &str| {
            authorities.verify_server_cert(shown, &[], &name.try_into().unwrap(), &[], UnixTime::now()).is_ok()
        };

        assert!(accepts(&trusted, "server"));
        assert_eq!(
            [accepts(&trusted, "other"), accepts(&expired, "server"), accepts(&authority(4000), "server")],
            [false; 3]
        );
    }
}
