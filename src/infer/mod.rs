//! The generic backend. It has never heard of a network.
