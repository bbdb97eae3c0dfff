//! The HTTP side: the Open Inference Protocol under `/v2`, and plain JSON under `/json`.

use std::sync::Arc;

use axum::body::Body;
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
use crate::body::{MOST_BODY_BYTES, PlainBody};
use crate::contract::{Encoded, Tokens};
use crate::refusal::{Refusal, bad_request, server_error};
use crate::stats::Stats;

const MODEL: &str = "minilm";
const VERSION: &str = "1";

struct Service {
    codec: Codec<Tokens, Encoded>,
    batcher: Batcher<Tokens, Encoded>,
    stats: Arc<Stats>,
}

type Shared = State<Arc<Service>>;
type Answer = Result<Response, Refusal>;

pub fn router(batcher: Batcher<Tokens, Encoded>, stats: Arc<Stats>) -> extype::Result<Router> {
    let codec = Codec::new(MODEL);
    let server = json!({
        "name": "extype-serve",
        "version": env!("CARGO_PKG_VERSION"),
        "extensions": ["binary_tensor_data", "model_configuration"],
    });
    let mut metadata = codec.metadata("onnx_onnxv1")?;
    metadata["versions"] = json!([VERSION]);
    let model = Router::new()
        .route("/config", get(Json(triton_config(&metadata))))
        .route("/", get(Json(metadata)))
        .route("/ready", get(health))
        .route("/infer", post(infer));
    let router = Router::new()
        .route("/v2", get(Json(server)))
        .route("/v2/health/live", get(health))
        .route("/v2/health/ready", get(health))
        .nest(&format!("/v2/models/{MODEL}"), model.clone())
        .nest(&format!("/v2/models/{MODEL}/versions/{VERSION}"), model)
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

/// The metadata in the form that Triton's tools ask for. No batch size is set, as the shapes have the rows.
fn triton_config(metadata: &Value) -> Value {
    let describe = |tensor: &Value| {
        let datatype = tensor["datatype"].as_str().unwrap_or_default();
        json!({
            "name": tensor["name"],
            "data_type": format!("TYPE_{}", datatype.replace("BYTES", "STRING")),
            "dims": tensor["shape"],
        })
    };
    let list = |side: &str| {
        Value::from_iter(
            metadata[side]
                .as_array()
                .into_iter()
                .flatten()
                .map(describe),
        )
    };
    json!({
        "name": MODEL,
        "platform": "onnxruntime_onnx",
        "max_batch_size": 0,
        "input": list("inputs"),
        "output": list("outputs"),
    })
}

async fn infer(State(service): Shared, headers: HeaderMap, PlainBody(body): PlainBody) -> Answer {
    let Service {
        codec,
        batcher,
        stats,
    } = &*service;
    let json_length = headers.get(oip::JSON_LENGTH).map(|value| value.as_bytes());
    let (tokens, reply) = stats
        .decode
        .time(|| codec.decode(&body, json_length))
        .map_err(bad_request)?;
    let encoded = batcher
        .run(tokens.completed().map_err(bad_request)?)
        .await?;
    // A large answer takes a second to write in JSON, and other clients should not wait for that.
    let response = block_in_place(|| stats.encode.time(|| codec.encode(&encoded, &reply)));
    let response = response.map_err(server_error)?;
    Ok((AppendHeaders(response.headers), Body::from(response.body)).into_response())
}

async fn infer_json(State(service): Shared, PlainBody(body): PlainBody) -> Answer {
    let Service { batcher, stats, .. } = &*service;
    let tokens = stats
        .decode
        .time(|| json::from_slice::<Tokens>(&body))
        .map_err(bad_request)?;
    let encoded = batcher
        .run(tokens.completed().map_err(bad_request)?)
        .await?;
    let text =
        block_in_place(|| stats.encode.time(|| json::to_string(&encoded))).map_err(server_error)?;
    Ok(([(header::CONTENT_TYPE, "application/json")], text).into_response())
}

/// One body serves the three routes of health, whose clients each look for one of its keys.
async fn health(State(service): Shared) -> Result<Json<Value>, Refusal> {
    if !service.batcher.is_running() {
        return Err(Failure::Stopped.into());
    }
    Ok(Json(json!({ "name": MODEL, "live": true, "ready": true })))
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
