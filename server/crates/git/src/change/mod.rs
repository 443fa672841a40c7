//! Changes to a repository: check, record, act.
