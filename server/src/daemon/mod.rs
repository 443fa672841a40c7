//! The daemon process, and the ways that other processes reach it.

pub mod askpass;
pub mod connect;
mod hello;
mod logging;
pub mod relay;

use std::{
    env,
    fs::{self, File},
    io,
    os::unix::fs::PermissionsExt,
    process,
    sync::{Arc, mpsc},
    thread,
    time::Duration,
};

use hello::{ClientHello, DaemonHello, SOCKET_NAME};
use ramet_protocol::PROTOCOL_VERSION;
use tokio::{
    io::AsyncReadExt,
    net::{UnixListener, UnixStream},
    signal::unix::{SignalKind, signal},
    time::{sleep, timeout},
};

use crate::{
    VERSION,
    clients::{Client, Outbox},
    config::DaemonConfig,
    environment::Environment,
    files::{at, if_present},
    framing::{self, Decoder},
    home::{HOME_VARIABLE, Home},
    routes::Routes,
    rpc,
    service::Service,
    sys, workflows,
};

/// How long a stopping daemon waits for changes under way. The next one finishes or reverts what is left.
const STOP_PATIENCE: Duration = Duration::from_secs(20);

pub fn run() -> io::Result<()> {
    sys::close_inherited_descriptors()?;
    let home = Home::from_environment()?;
    home.make_private()?;
    // The socket is bound by its bare name, which fits however deep the folder is.
    env::set_current_dir(&home.state_dir)?;
    let _only_daemon = lock(&home)?;
    logging::start(&home);
    sys::allow_more_descriptors();
    if let Err(error) = askpass::install(&home) {
        tracing::warn!(%error, "cannot link the askpass program");
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let result = runtime.block_on(serve(home));
    runtime.shutdown_background();
    result
}

/// Waits for a predecessor that is still stopping.
fn lock(home: &Home) -> io::Result<File> {
    let path = home.state_dir.join("daemon.lock");
    let file = File::create(&path).map_err(at(&path))?;
    let (sender, locked) = mpsc::channel();
    thread::spawn(move || sender.send(file.lock().map(|()| file)));
    let held = |_| io::Error::other(format!("another daemon holds {} but does not answer; end it", path.display()));
    locked.recv_timeout(2 * STOP_PATIENCE).map_err(held)?
}

async fn serve(home: Home) -> io::Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    if_present(fs::remove_file(SOCKET_NAME))?;
    let listener = UnixListener::bind(SOCKET_NAME).map_err(at(&home.state_dir.join(SOCKET_NAME)))?;
    fs::set_permissions(SOCKET_NAME, fs::Permissions::from_mode(0o600))?;
    tracing::info!(version = VERSION, pid = process::id(), "started");
    let service = Service::open(home);
    let routes = Arc::new(workflows::routes());
    routes.on_start.run(service.clone()).await;
    sys::silence_stderr()?;

    let reason = tokio::select! {
        () = accept(listener, &service, &routes) => unreachable!("accepting never ends"),
        () = service.stopping.cancelled() => "asked to",
        () = service.activity.idle(|| idle_patience(&service)) => "idle",
        _ = terminate.recv() => "SIGTERM",
        _ = interrupt.recv() => "SIGINT",
    };
    tracing::info!(reason, "stopping");
    let _ = fs::remove_file(SOCKET_NAME);
    service.stopping.cancel();
    service.tasks.close();
    let _ = timeout(STOP_PATIENCE, service.tasks.wait()).await;
    routes.on_stop.run(service.clone()).await;
    service.state.retry();
    service.state.saved().await;
    Ok(())
}

fn idle_patience(service: &Service) -> Duration {
    let config = service.settings(None).map_or_else(|_| DaemonConfig::default(), |settings| settings.daemon.clone());
    // Whoever started the daemon needs a moment to connect.
    Duration::from_secs(config.idle_seconds.max(1).into())
}

async fn accept(listener: UnixListener, service: &Arc<Service>, routes: &Arc<Routes>) {
    loop {
        match listener.accept().await {
            Ok((socket, _)) => {
                let (alive, welcome) =
                    (service.activity.keep_alive(), welcome(socket, service.clone(), routes.clone()));
                tokio::spawn(async move {
                    if let Err(error) = welcome.await {
                        tracing::warn!(kind = %error.kind(), "turned a connection away");
                    }
                    drop(alive);
                });
            }
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                // Out of descriptors, most likely: trying again at once would only spin.
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
}

async fn welcome(socket: UnixStream, service: Arc<Service>, routes: Arc<Routes>) -> io::Result<()> {
    hello::check_peer(&socket)?;
    let (mut socket, writer) = socket.into_split();
    let mut frames = Decoder::new(framing::MAX_BODY);
    let hello: ClientHello = loop {
        if let Some(body) = frames.next_body().map_err(io::Error::other)? {
            break serde_json::from_slice(body)?;
        }
        if socket.read_buf(frames.input()).await? == 0 {
            return Ok(());
        }
    };
    let mut environment = Environment::decode(&hello.environment.0);
    // A relative one would lead a session's own `ramet` commands to another daemon.
    if environment.get(HOME_VARIABLE).is_some() {
        environment.set(HOME_VARIABLE, &service.home.state_dir);
    }
    let client = Arc::new(Client::new(Outbox::new(writer), environment, hello.is_command));
    client.send(&DaemonHello { protocol: PROTOCOL_VERSION, version: VERSION.into(), pid: process::id() });
    rpc::serve(service, routes, client, socket, frames).await;
    Ok(())
}
