//! One request's `$/progress`.

use std::{mem, sync::Arc};

use parking_lot::Mutex;
use serde_json::{Value, json};
use uuid::Uuid;

use super::Client;

#[derive(Clone)]
pub struct Progress(Arc<Mutex<Stage>>);

enum Stage {
    NoToken,
    /// The client has been asked for a token, which must not be used before it agrees. Holds the latest message.
    Creating(String),
    Ready(Value),
    Begun(Value),
    Ended,
}

impl Progress {
    /// `token` is the one that came with the request.
    pub fn new(token: Option<Value>) -> Self {
        Self(Arc::new(Mutex::new(token.map_or(Stage::NoToken, Stage::Ready))))
    }

    pub fn report(&self, client: &Client, message: &str) {
        let mut stage = self.0.lock();
        match &*stage {
            Stage::NoToken if client.greeting().is_some_and(|greeting| greeting.shows_progress) => {
                *stage = Stage::Creating(message.to_owned());
                self.create_token(client);
            }
            Stage::Creating(_) => *stage = Stage::Creating(message.to_owned()),
            Stage::Ready(token) => *stage = begin(client, token.clone(), message),
            Stage::Begun(token) => send(client, token, json!({ "kind": "report", "message": message })),
            Stage::NoToken | Stage::Ended => {}
        }
    }

    pub fn end(&self, client: &Client) {
        if let Stage::Begun(token) = mem::replace(&mut *self.0.lock(), Stage::Ended) {
            send(client, &token, json!({ "kind": "end" }));
        }
    }

    fn create_token(&self, client: &Client) {
        let (progress, token) = (self.clone(), json!(Uuid::new_v4().to_string()));
        let params = json!({ "token": token });
        let on_reply = move |client: &Client, result: Option<Value>| {
            let mut stage = progress.0.lock();
            *stage = match &*stage {
                Stage::Creating(message) if result.is_some() => begin(client, token, message),
                _ => Stage::Ended,
            };
        };
        client.request_then("window/workDoneProgress/create", params, Box::new(on_reply));
    }
}

fn begin(client: &Client, token: Value, message: &str) -> Stage {
    send(client, &token, json!({ "kind": "begin", "title": "ramet", "message": message }));
    Stage::Begun(token)
}

fn send(client: &Client, token: &Value, value: Value) {
    client.notify_standard("$/progress", json!({ "token": token, "value": value }));
}
