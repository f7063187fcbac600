//! A client of one node, which holds each JSON reply to the node's OpenAPI description.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, Request};

use crate::harness::Node;

const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Client {
    /// `127.0.0.1:PORT`.
    pub address: String,
    pub token: Option<String>,
    pub description: Arc<Value>,
    headers: Vec<(String, String)>,
    agent: Agent,
}

pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

fn agent() -> Agent {
    let config = Agent::config_builder().proxy(None).http_status_as_error(false);
    config.timeout_global(Some(PATIENCE)).build().into()
}

impl Client {
    /// The owner's client.
    pub fn of(node: &Node) -> Self {
        Self::at(node.ready["http"].as_str().unwrap())
    }

    /// A client for the address of a page, with its token.
    pub fn at(page: &str) -> Self {
        let page = page.strip_prefix("http://").unwrap();
        let (address, token) = page.split_once("/#token=").unwrap();
        let (address, token, (description, headers)) =
            (address.into(), Some(token.into()), Default::default());
        let client = Self { address, token, description, headers, agent: agent() };
        Self { description: client.get("/api/openapi.json").json().into(), ..client }
    }

    /// A client with another token, and connections of its own.
    pub fn with_token(&self, token: Option<&str>) -> Self {
        Self { token: token.map(String::from), agent: agent(), ..self.clone() }
    }

    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.push((name.into(), value.into()));
        client
    }

    #[track_caller]
    pub fn send(&self, method: &str, path: &str, body: &str) -> Reply {
        let mut request =
            Request::builder().method(method).uri(format!("http://{}{path}", self.address));
        let token =
            self.token.iter().map(|token| ("Authorization".into(), format!("Bearer {token}")));
        for (name, value) in self.headers.iter().cloned().chain(token) {
            request = request.header(name, value);
        }
        let reply = match method {
            "GET" => self.agent.run(request.body(()).unwrap()),
            _ => self.agent.run(request.body(body).unwrap()),
        };
        let (head, reader) = reply.unwrap().into_parts();
        let mut body = Vec::new();
        reader.into_reader().read_to_end(&mut body).unwrap();
        let reply = Reply { status: head.status.as_u16(), headers: head.headers, body };
        let route = &self.description["paths"][path.split('?').next().unwrap()];
        let described =
            &route[method.to_lowercase()]["responses"]["200"]["content"]["application/json"];
        if !described.is_null() && reply.header("content-type") == "application/json" {
            let failure = &self.description["components"]["schemas"]["Failure"];
            let schema = if reply.status == 200 { &described["schema"] } else { failure };
            conform(&reply.json(), schema, path);
        }
        reply
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "")
    }

    #[track_caller]
    pub fn post(&self, command: &str, parameters: &Value) -> Reply {
        self.send("POST", &format!("/api/{command}"), &parameters.to_string())
    }

    /// The object of a command that must succeed.
    #[track_caller]
    pub fn ask(&self, command: &str, parameters: Value) -> Value {
        self.post(command, &parameters).expect(200).json()
    }

    /// The error of a command that must fail with this status.
    #[track_caller]
    pub fn fails(&self, status: u16, command: &str, parameters: Value) -> Value {
        self.post(command, &parameters).expect(status).json()["error"].take()
    }

    /// Sends the head of a request, and leaves the rest to the caller.
    pub fn open(&self, line: &str, headers: &str) -> TcpStream {
        let mut socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let token = self.token.iter().map(|token| format!("Authorization: Bearer {token}\r\n"));
        let head = format!(
            "{line}\r\nHost: {}\r\n{}{headers}\r\n",
            self.address,
            String::from_iter(token)
        );
        socket.write_all(head.as_bytes()).unwrap();
        socket
    }

    /// One figure of `/metrics`.
    pub fn metric(&self, name: &str) -> f64 {
        let text = self.get("/metrics").expect(200).text();
        let value = text.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no {name} in\n{text}")).parse().unwrap()
    }
}

impl Reply {
    #[track_caller]
    pub fn expect(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{}", self.text());
        self
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body)
            .unwrap_or_else(|error| panic!("{error} in {}", self.text()))
    }
}

/// Requires that a value fits a JSON Schema, of the kind that the description has.
pub fn conform(value: &Value, schema: &Value, place: &str) {
    assert!(schema.is_object(), "{place} is not in the description");
    let kinds: &[&str] = match value {
        Value::Null => &["null"],
        Value::Bool(_) => &["boolean"],
        Value::Number(number) if number.is_f64() => &["number"],
        Value::Number(_) => &["integer", "number"],
        Value::String(_) => &["string"],
        Value::Array(_) => &["array"],
        Value::Object(_) => &["object"],
    };
    let allowed = schema["type"].as_array().cloned().unwrap_or(vec![schema["type"].clone()]);
    assert!(
        kinds.iter().any(|kind| allowed.contains(&(*kind).into())),
        "{place} is {value}, not {schema}"
    );
    assert!(schema["enum"].as_array().is_none_or(|all| all.contains(value)), "{place} is {value}");
    for item in value.as_array().into_iter().flatten() {
        conform(item, &schema["items"], place);
    }
    let Some(fields) = value.as_object() else { return };
    for name in schema["required"].as_array().into_iter().flatten() {
        assert!(fields.contains_key(name.as_str().unwrap()), "{place} lacks {name}");
    }
    for (name, field) in fields {
        let own = schema["properties"].get(name).unwrap_or(&schema["additionalProperties"]);
        conform(field, own, &format!("{place}.{name}"));
    }
}

/// Percent-encodes a value for a query string.
pub fn encoded(text: &str) -> String {
    text.bytes().map(|byte| format!("%{byte:02X}")).collect()
}
