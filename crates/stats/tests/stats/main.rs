//! Checks against values from elsewhere, and seeded simulations of every interval and test.

mod draws;
mod reference;
mod shifts;
mod simulations;
mod strata;
mod worked_figures;
