//! Small helpers that know nothing about the product.

pub mod json;
pub mod repository;
pub mod task;
pub mod text;
pub mod tls;
