//! A client of `ramet serve` with no thread and no buffering of its own, so that it adds little to what is measured.

use std::{
    collections::VecDeque,
    io::{BufRead, BufReader, Read, Write},
    path::Path,
    process::{Child, ChildStdout, Stdio},
};

use ramet_protocol::Output;
use ramet_test_support::{Sandbox, Value, binary, json};
use serde::Deserialize;
use serde_json::value::RawValue;

pub struct Editor {
    process: Child,
    stdout: BufReader<ChildStdout>,
    output: VecDeque<Output>,
}

#[derive(Deserialize)]
struct Message<'a> {
    method: Option<&'a str>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    result: Option<Value>,
    error: Option<Value>,
}

impl Editor {
    pub fn connect(sandbox: &Sandbox, root: &Path) -> Self {
        let mut command = sandbox.command(root, binary());
        command.arg("serve").stderr(Stdio::null());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let stdout = BufReader::with_capacity(1 << 16, process.stdout.take().unwrap());
        let mut editor = Self { process, stdout, output: VecDeque::new() };
        let root = format!("file://{}", root.display());
        editor.call("initialize", json!({ "rootUri": root, "capabilities": { "experimental": { "ramet": true } } }));
        editor
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(&json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    pub fn call(&mut self, method: &str, params: Value) -> Value {
        self.send(&json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params }));
        loop {
            if let Some(result) = self.receive() {
                return result;
            }
        }
    }

    pub fn next_output(&mut self) -> Output {
        while self.output.is_empty() {
            self.receive();
        }
        self.output.pop_front().unwrap()
    }

    pub fn daemon_pid(&mut self) -> u32 {
        self.call("ramet/status", json!({}))["pid"].as_u64().unwrap() as u32
    }

    fn send(&mut self, message: &Value) {
        let body = message.to_string();
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        self.process.stdin.as_mut().unwrap().write_all(frame.as_bytes()).unwrap();
    }

    /// Reads one message, and returns its result if it is a reply.
    fn receive(&mut self) -> Option<Value> {
        let mut header = String::new();
        self.stdout.read_line(&mut header).unwrap();
        let length: usize = header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap();
        let mut body = vec![0; "\r\n".len() + length];
        self.stdout.read_exact(&mut body).unwrap();
        let message: Message = serde_json::from_slice(&body).unwrap();
        assert!(message.error.is_none(), "{:?}", message.error);
        if message.method == Some("pty/output") {
            self.output.push_back(serde_json::from_str(message.params.unwrap().get()).unwrap());
        }
        message.result
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}
