//! Serves the page, and the package under `/chatkeep/`.

use std::{
    borrow::Cow,
    fs,
    path::{Component, Path},
};
use wry::http::{Response, header};

const POLICY: &str = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'";

pub fn serve(page: &Path, package: &Path, path: &str) -> Response<Cow<'static, [u8]>> {
    let (root, name) = match path.strip_prefix("/chatkeep/") {
        Some(name) => (package, Path::new(name)),
        None => (page, Path::new(path.trim_start_matches('/'))),
    };
    let stays_inside = name
        .components()
        .all(|part| matches!(part, Component::Normal(_)));
    let response = match stays_inside.then(|| fs::read(root.join(name))) {
        Some(Ok(bytes)) => Response::builder()
            .header(
                header::CONTENT_TYPE,
                mime_guess::from_path(name).first_or_octet_stream().as_ref(),
            )
            .header(header::CONTENT_SECURITY_POLICY, POLICY)
            .body(bytes.into()),
        _ => Response::builder().status(404).body(Cow::default()),
    };
    response.expect("the headers are valid")
}
