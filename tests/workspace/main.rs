//! End-to-end tests: workspace.
