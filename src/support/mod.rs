//! Small helpers that know nothing about the product.

pub mod json;
pub mod task;
pub mod text;
