//! End-to-end tests: teams.
