//! PTYs, screens, process trees and agent state. Knows no JSON-RPC and no git.

pub mod agent;
