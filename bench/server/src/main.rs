// SPDX-License-Identifier: MIT
//! An HTTP server on tokio and hyper that sums up orders in JSON, and the load for it.
//! Usage: server serve SOCKET, or server load SOCKET REQUESTS. The load ends the server.

use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::{server::conn::http1, service::service_fn, Request, Response};
use hyper_util::rt::TokioIo;
use serde_json::{json, Value};
use std::collections::BTreeMap;
use std::error::Error;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixStream;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

const CLIENTS: usize = 8;

async fn answer(request: Request<Incoming>) -> Outcome<Response<Full<Bytes>>> {
    if request.uri().path() == "/quit" {
        std::process::exit(0);
    }
    let orders: Value = serde_json::from_slice(&request.collect().await?.to_bytes())?;
    let totals = tokio::spawn(async move {
        let mut totals = BTreeMap::<String, f64>::new();
        for order in orders.as_array().into_iter().flatten() {
            let price = order["price"].as_f64().unwrap_or(0.0);
            *totals.entry(order["item"].to_string()).or_default() += price;
        }
        totals
    });
    Ok(Response::new(json!(totals.await?).to_string().into()))
}

async fn serve(socket: &str) -> Outcome<()> {
    let listener = tokio::net::UnixListener::bind(socket)?;
    loop {
        let stream = TokioIo::new(listener.accept().await?.0);
        tokio::spawn(http1::Builder::new().serve_connection(stream, service_fn(answer)));
    }
}

fn post(orders: usize) -> String {
    let order = |i| json!({"item": format!("item {}", i % 17), "price": i as f64 * 1.37});
    let body = Value::from_iter((0..orders).map(order)).to_string();
    let length = body.len();
    format!("POST / HTTP/1.1\r\ncontent-length: {length}\r\n\r\n{body}")
}

fn client(socket: &str, requests: usize) -> Outcome<()> {
    let mut stream = BufReader::new(UnixStream::connect(socket)?);
    for request in [3, 40, 10, 200].map(post).iter().cycle().take(requests) {
        stream.get_mut().write_all(request.as_bytes())?;
        let mut length = None;
        for line in stream.by_ref().lines() {
            match line?.split_once(": ") {
                Some(("content-length", value)) => length = Some(value.parse()?),
                None if length.is_some() => break,
                _ => {}
            }
        }
        stream.read_exact(&mut vec![0; length.ok_or("no answer")?])?;
    }
    Ok(())
}

fn load(socket: &str, requests: usize) -> Outcome<()> {
    std::thread::scope(|scope| {
        for _ in 0..CLIENTS {
            scope.spawn(|| client(socket, requests / CLIENTS).expect("a request failed"));
        }
    });
    let mut last = UnixStream::connect(socket)?;
    last.write_all(b"GET /quit HTTP/1.1\r\n\r\n")?;
    last.read_to_end(&mut Vec::new())?;
    Ok(())
}

fn main() -> Outcome<()> {
    match &std::env::args().collect::<Vec<_>>()[1..] {
        [job, socket] if job == "serve" => tokio::runtime::Runtime::new()?.block_on(serve(socket)),
        [job, socket, requests] if job == "load" => load(socket, requests.parse()?),
        _ => Err("usage: server serve SOCKET, or server load SOCKET REQUESTS".into()),
    }
}
