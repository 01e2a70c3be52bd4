//! Checks against values from elsewhere, and seeded simulations of every interval and test.

mod draws;
mod reference;
mod simulations;
mod strata;
mod worked_figures;
