//! The daemon itself.

use std::path::PathBuf;

use crate::Empty;

methods! {
    /// Describes the daemon.
    ToServer GetStatus = "ramet/status" (Empty) -> Status;
    /// Ends the daemon once the changes under way are finished. Refused as `busy` while sessions run, unless `force`;
    /// they are then listed as `interrupted` by the next daemon.
    ToServer Stop = "ramet/stop" (StopParams) -> Empty;
    /// Asks the user something for git or ssh, such as a passphrase. No answer cancels the prompt.
    ToClient Ask = "ramet/ask" (Question) -> Answer;
    /// Puts a question to the client whose request started the calling process. ramet sends it when git runs it as
    /// the askpass program.
    ToServer RelayQuestion = "ramet/relayQuestion" (RelayedQuestion) -> Answer;
}

wire! {
    pub struct Status {
        pub version: String,
        pub pid: u32,
        /// How many clients are connected, the caller included.
        #[serde(default)]
        pub clients: usize,
        /// How many sessions have a running process.
        #[serde(default)]
        pub running_sessions: usize,
        pub log_file: Option<PathBuf>,
        /// Checkouts that are kept ready to make the next create fast.
        #[serde(default)]
        pub spares: Vec<Spare>,
        /// What the user should know, such as a state file that was set aside.
        #[serde(default)]
        pub notices: Vec<String>,
    }

    pub struct Spare {
        pub repo: PathBuf,
        pub path: PathBuf,
    }

    #[derive(Default)]
    pub struct StopParams {
        #[serde(default)]
        pub force: bool,
    }

    pub struct Question {
        pub prompt: String,
        /// The answer must not be shown as it is typed.
        pub secret: bool,
    }

    #[derive(Default)]
    pub struct Answer {
        pub answer: Option<String>,
    }

    pub struct RelayedQuestion {
        /// The value of `RAMET_ASKPASS` in the calling process.
        pub token: String,
        pub prompt: String,
    }
}
