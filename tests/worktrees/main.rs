//! End-to-end tests: worktrees.
