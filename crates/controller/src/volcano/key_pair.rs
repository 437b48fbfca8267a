//! The key pair that the `ssh` plugin gives a Job.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use k8s_openapi::ByteString;
use serde_json::json;

const ALGORITHM: &str = "ssh-rsa";

/// A new private key as PKCS#1 PEM, and its public half as a line of `authorized_keys`. It takes about 0.1 s.
pub fn generate() -> Option<(String, String)> {
    let pair = KeyPair::generate(KeySize::Rsa2048).ok()?;
    // PKCS#8 is a version, an algorithm, and then the key as PKCS#1.
    let private = yasna::parse_der(pair.as_der().ok()?.as_ref(), |reader| {
        reader.read_sequence(|fields| {
            fields.next().read_der()?;
            fields.next().read_der()?;
            fields.next().read_bytes()
        })
    });
    let style = pem::EncodeConfig::new().set_line_ending(pem::LineEnding::LF);
    let private = pem::encode_config(&pem::Pem::new("RSA PRIVATE KEY", private.ok()?), style);
    // SSH writes integers as DER does, each after its length.
    let (modulus, exponent) = yasna::parse_der(pair.public_key().as_ref(), |reader| {
        reader.read_sequence(|fields| Ok((fields.next().read_tagged_der()?, fields.next().read_tagged_der()?)))
    })
    .ok()?;
    let parts = [ALGORITHM.as_bytes(), exponent.value(), modulus.value()];
    let wire = parts.into_iter().flat_map(|part| [&(part.len() as u32).to_be_bytes(), part].concat());
    Some((private, format!("{ALGORITHM} {}\n", json!(ByteString(wire.collect())).as_str()?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_public_line_belongs_to_the_private_key() {
        let (private, public) = generate().unwrap();

        let private = pem::parse(private).unwrap();
        let pair = KeyPair::from_der(private.contents()).unwrap();
        assert_eq!((private.tag(), pair.public_modulus_len()), ("RSA PRIVATE KEY", 256));
        let ByteString(wire) =
            serde_json::from_value(json!(public.strip_prefix("ssh-rsa ").unwrap().trim_end())).unwrap();
        let modulus = &pair.public_key().as_ref()[9..265];
        assert_eq!(wire, [&b"\0\0\0\x07ssh-rsa\0\0\0\x03\x01\0\x01\0\0\x01\x01\0"[..], modulus].concat());
    }
}
