//! Fetching, pushing and pull requests.
