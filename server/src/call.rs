//! One request under way: who asked, and how to cancel it, report on it and answer it.

use std::{mem, sync::Arc, time::Instant};

use lsp_types::MessageType;
use parking_lot::Mutex;
use ramet_protocol::{Error, Result};
use serde_json::Value;
use tokio_util::{sync::CancellationToken, task::task_tracker::TaskTrackerToken};

use crate::{
    clients::{Client, Progress},
    environment::{ASKPASS_TOKEN, Environment},
    service::Service,
    sessions::Ended,
    stall,
};

#[derive(Clone)]
pub struct Call {
    pub service: Arc<Service>,
    pub client: Arc<Client>,
    /// Cancelled by `$/cancelRequest`, and when the daemon is to end. A client that goes away cancels nothing.
    pub cancel: CancellationToken,
    progress: Progress,
    reply: Arc<Mutex<PendingReply>>,
}

#[derive(Default)]
struct PendingReply {
    sent: bool,
    change: Option<(Instant, TaskTrackerToken)>,
    afterwards: Vec<Box<dyn FnOnce() + Send>>,
}

impl Call {
    pub fn new(service: Arc<Service>, client: Arc<Client>, progress_token: Option<Value>) -> Self {
        let (progress, reply) = (Progress::new(progress_token), Arc::default());
        Self { cancel: service.stopping.child_token(), service, client, progress, reply }
    }

    /// Runs a handler as a task of its own, so that it is never dropped halfway and a panic ends nothing else.
    /// It may block on its own project's files, but not before its first wait: the connection's next message waits too.
    /// What it changed in the state is on disk when this returns, or the client has been told why not.
    pub async fn run<T: Send + 'static>(&self, handler: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
        let Self { service, client, .. } = self.clone();
        let task = self.service.tasks.spawn(stall::may_block(async move {
            let _alive = service.activity.keep_alive();
            client.complete_environment().await;
            let revision = service.state.revision();
            let result = handler.await;
            if service.state.revision() != revision
                && let Some(failure) = service.state.saved().await
            {
                client.show(MessageType::WARNING, &failure);
            }
            result
        }));
        let result = task.await.unwrap_or_else(|_| {
            let log = self.service.home.log_file();
            Err(Error::internal(format!("ramet failed unexpectedly; see {}", log.display())))
        });
        self.progress.end(&self.client);
        result
    }

    /// Awaits something that is safe to drop, unless the request is cancelled or its client goes away first.
    pub async fn while_wanted<T>(&self, wait: impl Future<Output = T>) -> Result<T> {
        let wait = self.client.gone.run_until_cancelled(wait);
        self.cancel.run_until_cancelled(wait).await.flatten().ok_or_else(Error::cancelled)
    }

    /// Call it before each try at a change. A stopping daemon then waits for longer than for a request that only reads.
    pub fn begin_change(&self) {
        let mut reply = self.reply.lock();
        if !reply.sent {
            reply.change = Some((Instant::now(), self.service.changes.token()));
        }
    }

    /// When the latest try at a change began.
    pub fn change_began_at(&self) -> Option<Instant> {
        self.reply.lock().change.as_ref().map(|(began, _)| *began)
    }

    /// Says what a long request is doing now.
    pub fn progress(&self, message: &str) {
        if !self.reply.lock().sent {
            self.progress.report(&self.client, message);
        }
    }

    /// Tells the user something beside the result.
    pub fn warn(&self, text: &str) {
        self.client.show(MessageType::WARNING, text);
    }

    /// Tells the user which programs the request has ended, and which it has left running.
    pub fn name_ended(&self, ended: &Ended) {
        if let Some(text) = ended.describe() {
            self.client.show(MessageType::INFO, &text);
            *self.client.last_ended.lock() = Some(text);
        }
    }

    /// Runs `action` once the reply is on its way, so that what it sends comes after.
    pub fn after_reply(&self, action: impl FnOnce() + Send + 'static) {
        let mut reply = self.reply.lock();
        if reply.sent {
            drop(reply);
            action();
        } else {
            reply.afterwards.push(Box::new(action));
        }
    }

    pub fn replied(&self) {
        let afterwards = {
            let mut reply = self.reply.lock();
            (reply.sent, reply.change) = (true, None);
            mem::take(&mut reply.afterwards)
        };
        afterwards.into_iter().for_each(|action| action());
    }

    /// The client's environment, set up so that a prompt from git or ssh comes to the client as `ramet/ask`.
    pub fn git_environment(&self) -> Environment {
        let mut environment = self.client.environment().clone();
        self.service.ssh_agent.iter().for_each(|agent| agent.replace_if_gone(&mut environment));
        let askpass = self.service.home.askpass_program();
        environment.set_default("GIT_ASKPASS", &askpass);
        environment.set_default("SSH_ASKPASS", &askpass);
        environment.set("SSH_ASKPASS_REQUIRE", "force");
        environment.set("GIT_TERMINAL_PROMPT", "0");
        environment.set(ASKPASS_TOKEN, self.client.id.to_string());
        environment
    }
}
