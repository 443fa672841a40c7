//! Whether a program is working, waiting or done.
