//! A failure, in the form that clients of the Kubernetes API expect.

use std::fmt::Display;

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::RETRY_AFTER;
use serde_json::{Value, json};

use crate::fault::Fault;

#[derive(Debug)]
pub struct Refusal {
    pub code: StatusCode,
    pub message: String,
    details: Value,
}

impl Refusal {
    pub fn new(code: StatusCode, message: impl Display) -> Self {
        Self { code, message: message.to_string(), details: json!({}) }
    }

    pub fn bad_request(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn no_such_path() -> Self {
        Self::new(StatusCode::NOT_FOUND, "the server could not find the requested resource")
    }

    pub fn with_details(self, details: Value) -> Self {
        Self { details, ..self }
    }

    pub fn status(&self) -> Value {
        let reason = match self.code.as_u16() {
            400 => "BadRequest",
            401 => "Unauthorized",
            403 => "Forbidden",
            404 => "NotFound",
            405 => "MethodNotAllowed",
            406 => "NotAcceptable",
            413 => "RequestEntityTooLarge",
            415 => "UnsupportedMediaType",
            422 => "Invalid",
            429 => "TooManyRequests",
            503 => "ServiceUnavailable",
            _ => "InternalError",
        };
        json!({
            "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
            "code": self.code.as_u16(), "reason": reason, "message": self.message, "details": self.details,
        })
    }
}

impl From<Fault> for Refusal {
    fn from(fault: Fault) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, format_args!("Muster cannot reach the API server: {fault}"))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let pause = (self.code == StatusCode::TOO_MANY_REQUESTS).then_some([(RETRY_AFTER, "1")]);
        (self.code, pause, Json(self.status())).into_response()
    }
}
