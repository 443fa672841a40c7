//! The standard LSP methods.

use lsp_types::{InitializeParams, InitializeResult, ServerCapabilities, ServerInfo};
use ramet_protocol::PROTOCOL_VERSION;
use serde_json::json;
use tower_lsp::{LanguageServer, jsonrpc::Result};

use crate::{VERSION, call::Call, clients::Greeting};

pub struct Server {
    connection: Call,
}

impl Server {
    pub fn new(_routes: std::sync::Arc<crate::routes::Routes>, connection: Call) -> Self {
        Self { connection }
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Server {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        let first_folder = params.workspace_folders.into_iter().flatten().next().map(|folder| folder.uri);
        let root = params.root_uri.or(first_folder).and_then(|uri| uri.to_file_path().ok());
        let capabilities = params.capabilities;
        self.connection.client.greet(Greeting {
            root: root.map(|root| root.canonicalize().unwrap_or(root)),
            speaks_ramet: capabilities.experimental.is_some_and(|experimental| experimental["ramet"] == true),
            shows_progress: capabilities.window.and_then(|window| window.work_done_progress).unwrap_or_default(),
        });
        Ok(InitializeResult {
            capabilities: ServerCapabilities {
                experimental: Some(json!({ "ramet": { "protocol": PROTOCOL_VERSION } })),
                ..ServerCapabilities::default()
            },
            server_info: Some(ServerInfo { name: "ramet".into(), version: Some(VERSION.into()) }),
        })
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }
}
