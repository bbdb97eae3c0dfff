//! The body of a request: of a limited size, and decompressed if it came so.

use std::io::Read;

use axum::body::Bytes;
use axum::extract::{FromRequest, Request};
use axum::http::{StatusCode, header};
use flate2::read::{MultiGzDecoder, ZlibDecoder};

use crate::refusal::Refusal;

/// The largest request that `Tokens` admits takes under 1 MiB, in binary or in JSON.
pub const MOST_BODY_BYTES: usize = 2 << 20;

pub struct PlainBody(pub Bytes);

impl<S: Send + Sync> FromRequest<S> for PlainBody {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        let encodings = request.headers().get_all(header::CONTENT_ENCODING).iter();
        let encoding = Vec::from_iter(encodings.map(|value| value.as_bytes())).join(&b',');
        let body = Bytes::from_request(request, state).await;
        let body = body.map_err(|rejection| match rejection.status() {
            StatusCode::PAYLOAD_TOO_LARGE => too_large(),
            status => Refusal(status, rejection.body_text()),
        })?;
        match &*String::from_utf8_lossy(&encoding).to_lowercase() {
            "" | "identity" => Ok(Self(body)),
            "gzip" | "x-gzip" => decompress(MultiGzDecoder::new(&*body)),
            // HTTP's name for zlib's format.
            "deflate" => decompress(ZlibDecoder::new(&*body)),
            other => Err(Refusal(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                format!("expected the content-encoding gzip or deflate, found {other:?}"),
            )),
        }
    }
}

/// The limit holds again, since a small body can stand for gigabytes.
fn decompress(decoder: impl Read) -> Result<PlainBody, Refusal> {
    let mut plain = Vec::new();
    match decoder
        .take(MOST_BODY_BYTES as u64 + 1)
        .read_to_end(&mut plain)
    {
        Ok(size) if size > MOST_BODY_BYTES => Err(too_large()),
        Ok(_) => Ok(PlainBody(plain.into())),
        Err(error) => Err(Refusal(
            StatusCode::BAD_REQUEST,
            format!("the body is not compressed as its content-encoding says: {error}"),
        )),
    }
}

fn too_large() -> Refusal {
    let message = format!("expected a body of at most {MOST_BODY_BYTES} bytes");
    Refusal(StatusCode::PAYLOAD_TOO_LARGE, message)
}
