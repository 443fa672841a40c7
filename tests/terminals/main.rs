//! End-to-end tests: terminals.
