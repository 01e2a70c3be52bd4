//! Comparisons, thresholds and gates on made-up rows, with seeded simulations of their error rates.

mod comparisons;
mod gates;
mod mail;
mod thresholds;
