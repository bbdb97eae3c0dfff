//! The HTTP side: the Open Inference Protocol under `/v2`, and plain JSON under `/json`.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use extype::json;
use extype::oip::{self, Codec};
use serde_json::{Value, json};
use tokio::task::block_in_place;

use crate::batcher::{Batcher, Failure};
use crate::contract::{Encoded, Tokens};
use crate::stats::Stats;

const MODEL: &str = "minilm";
/// The largest request that `Tokens` admits takes under 1 MiB, in binary or in JSON.
const MOST_BODY_BYTES: usize = 2 << 20;

struct Service {
    codec: Codec<Tokens, Encoded>,
    batcher: Batcher<Tokens, Encoded>,
    stats: Arc<Stats>,
}

type Shared = State<Arc<Service>>;
type Body = Result<Bytes, BytesRejection>;
type Answer = Result<Response, Refusal>;

pub fn router(batcher: Batcher<Tokens, Encoded>, stats: Arc<Stats>) -> extype::Result<Router> {
    let codec = Codec::new(MODEL);
    let server = json!({
        "name": "extype-serve",
        "version": env!("CARGO_PKG_VERSION"),
        "extensions": ["binary_tensor_data"],
    });
    let router = Router::new()
        .route("/v2", get(Json(server)))
        .route("/v2/health/live", get(health))
        .route("/v2/health/ready", get(health))
        .route(
            &format!("/v2/models/{MODEL}"),
            get(Json(codec.metadata("onnx_onnxv1")?)),
        )
        .route(&format!("/v2/models/{MODEL}/ready"), get(health))
        .route(&format!("/v2/models/{MODEL}/infer"), post(infer))
        .route("/json", post(infer_json))
        .route("/json/request-schema", get(Json(json::schema::<Tokens>())))
        .route(
            "/json/response-schema",
            get(Json(json::schema::<Encoded>())),
        )
        .route("/stats", get(statistics))
        .fallback(not_found)
        .layer(DefaultBodyLimit::max(MOST_BODY_BYTES));
    Ok(router.with_state(Arc::new(Service {
        codec,
        batcher,
        stats,
    })))
}

async fn infer(State(service): Shared, headers: HeaderMap, body: Body) -> Answer {
    let Service {
        codec,
        batcher,
        stats,
    } = &*service;
    let body = body?;
    let json_length = headers.get(oip::JSON_LENGTH).map(|value| value.as_bytes());
    let (tokens, reply) = stats
        .decode
        .time(|| codec.decode(&body, json_length))
        .map_err(bad_request)?;
    let encoded = batcher.run(tokens).await?;
    // A large answer takes a second to write in JSON, and other clients should not wait for that.
    let response = block_in_place(|| stats.encode.time(|| codec.encode(&encoded, &reply)));
    let response = response.map_err(server_error)?;
    Ok((
        AppendHeaders(response.headers),
        axum::body::Body::from(response.body),
    )
        .into_response())
}

async fn infer_json(State(service): Shared, body: Body) -> Answer {
    let Service { batcher, stats, .. } = &*service;
    let body = body?;
    let tokens = stats
        .decode
        .time(|| json::from_slice(&body))
        .map_err(bad_request)?;
    let encoded = batcher.run(tokens).await?;
    let text =
        block_in_place(|| stats.encode.time(|| json::to_string(&encoded))).map_err(server_error)?;
    Ok(([(header::CONTENT_TYPE, "application/json")], text).into_response())
}

async fn health(State(service): Shared) -> Result<(), Refusal> {
    if service.batcher.is_running() {
        Ok(())
    } else {
        Err(Failure::Stopped.into())
    }
}

async fn statistics(State(service): Shared) -> Json<Value> {
    let Stats {
        decode,
        model,
        encode,
    } = &*service.stats;
    let [decode, model, encode] = [decode.total(), model.total(), encode.total()];
    let busy_time = *service.batcher.busy_time.lock().unwrap();
    let seconds = json!({
        "decode": decode.time.as_secs_f64(),
        "join_and_split": busy_time.saturating_sub(model.time).as_secs_f64(),
        "model": model.time.as_secs_f64(),
        "encode": encode.time.as_secs_f64(),
    });
    Json(json!({ "requests": decode.calls, "runs": model.calls, "seconds": seconds }))
}

async fn not_found(uri: Uri) -> Refusal {
    Refusal(
        StatusCode::NOT_FOUND,
        format!(
            "nothing is at {}; the model is /v2/models/{MODEL}",
            uri.path()
        ),
    )
}

/// An error as the protocol has it.
struct Refusal(StatusCode, String);

fn bad_request(error: extype::Error) -> Refusal {
    Refusal(StatusCode::BAD_REQUEST, error.to_string())
}

fn server_error(error: extype::Error) -> Refusal {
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

impl From<BytesRejection> for Refusal {
    fn from(rejection: BytesRejection) -> Self {
        let message = match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => {
                format!("expected a body of at most {MOST_BODY_BYTES} bytes")
            }
            _ => rejection.body_text(),
        };
        Self(rejection.status(), message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        (self.0, Json(json!({ "error": self.1 }))).into_response()
    }
}
