//! Finishing a task with a pull request.

use crate::CommitParams;

methods! {
    /// Commits what is uncommitted, pushes, and opens the pull request or finds the open one.
    ToServer PublishWorktree = "worktree/publish" (PublishParams) -> Published;
}

wire! {
    #[derive(Default)]
    pub struct PublishParams {
        #[serde(flatten)]
        pub commit: CommitParams,
        /// The title of a new pull request. Default: the first commit's subject.
        pub title: Option<String>,
        /// The description of a new pull request. Default: from the commits.
        pub body: Option<String>,
        /// Replaces the remote branch, unless it holds commits that the local branch never had.
        #[serde(default)]
        pub force_with_lease: bool,
        /// Opens the pull request as a draft.
        #[serde(default)]
        pub draft: bool,
    }

    pub struct Published {
        pub remote: String,
        /// The pull request.
        pub url: Option<String>,
        /// Why there is no `url`.
        pub notice: Option<String>,
        /// Without `url`: the forge's page for opening the pull request by hand.
        pub compare_url: Option<String>,
    }

    pub struct PullRequest {
        pub url: String,
        pub number: Option<u64>,
        pub state: PullRequestState,
    }

    #[derive(Copy, Eq)]
    pub enum PullRequestState {
        Draft,
        Open,
        Merged,
        Closed,
    }
}
