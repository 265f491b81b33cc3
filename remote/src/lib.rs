//! Swarm members on other machines for reins, over NATS JetStream.
