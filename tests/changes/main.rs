//! End-to-end tests: changes.
