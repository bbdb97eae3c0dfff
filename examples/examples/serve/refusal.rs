//! The answers to requests that fail.

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::batcher::Failure;

/// An error as the protocol has it.
pub struct Refusal(pub StatusCode, pub String);

pub fn bad_request(error: extype::Error) -> Refusal {
    Refusal(StatusCode::BAD_REQUEST, error.to_string())
}

pub fn server_error(error: extype::Error) -> Refusal {
    Refusal(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}

impl From<Failure> for Refusal {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Full => Self(
                StatusCode::SERVICE_UNAVAILABLE,
                "the queue is full; try again".into(),
            ),
            Failure::Stopped => Self(
                StatusCode::SERVICE_UNAVAILABLE,
                "the model has stopped".into(),
            ),
            Failure::Run(error) => server_error(error),
        }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}
