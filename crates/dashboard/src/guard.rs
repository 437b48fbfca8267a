//! Keeps other sites from reading the pages through the user's browser.

use std::net::IpAddr;

use axum::extract::Request;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::HOST;
use http::{HeaderValue, StatusCode};

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; \
         base-uri 'none'; frame-ancestors 'none'",
    ),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];

/// Any other name could be somebody's that has been pointed at this machine. Any port will do, as one may be forwarded.
fn is_local(host: &HeaderValue) -> bool {
    let host = host.to_str().unwrap_or_default();
    let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
    let address = name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name);
    name.eq_ignore_ascii_case("localhost") || address.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

pub async fn admit(request: Request, next: Next) -> Response {
    let is_welcome = matches!(Vec::from_iter(request.headers().get_all(HOST))[..], [host] if is_local(host));
    let mut response = match is_welcome {
        true => next.run(request).await,
        false => (StatusCode::FORBIDDEN, "The dashboard answers only as localhost, or at a loopback address.\n")
            .into_response(),
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machines_names_are_local() {
        for host in ["localhost", "LOCALHOST:9", "127.0.0.1:8484", "127.8.0.1", "[::1]:80"] {
            assert!(is_local(&HeaderValue::from_static(host)), "{host}");
        }
        let others = ["", "example.com", "localhost.example.com", "127.0.0.1.example.com:80", "0.0.0.0", "10.0.0.1"];
        for host in
            others.into_iter().chain(["a@localhost", "localhost@localhost", "localhost:80@example.com", "localhost:x"])
        {
            assert!(!is_local(&HeaderValue::from_static(host)), "{host}");
        }
    }
}
