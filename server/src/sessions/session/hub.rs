//! What all sessions share: where their changes are told, and the colours of the user's terminal.

use std::sync::Arc;

use parking_lot::Mutex;
use ramet_protocol::{Empty, SessionsChanged};
use ramet_terminal::{Palette, agent::Event};
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use super::Session;
use crate::shared::Shared;

/// What happened to a session.
#[derive(Clone)]
pub enum Change {
    /// Spawned or resumed.
    Started,
    Detected(Event),
    Exited,
    Removed,
}

type Subscriber = UnboundedSender<(Arc<Session>, Change)>;

pub struct Hub {
    pub shared: Arc<Shared>,
    pub palette: Palette,
    subscribers: Mutex<Vec<Subscriber>>,
}

impl Hub {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, palette: Palette::default(), subscribers: Mutex::default() }
    }

    pub fn subscribe(&self) -> UnboundedReceiver<(Arc<Session>, Change)> {
        let (subscriber, changes) = mpsc::unbounded_channel();
        let mut subscribers = self.subscribers.lock();
        subscribers.retain(|subscriber| !subscriber.is_closed());
        subscribers.push(subscriber);
        changes
    }

    pub fn tell(&self, session: &Arc<Session>, change: Change) {
        self.subscribers.lock().retain(|subscriber| subscriber.send((session.clone(), change.clone())).is_ok());
    }

    pub fn list_changed(&self) {
        self.shared.clients.broadcast::<SessionsChanged>(Empty {});
    }
}
