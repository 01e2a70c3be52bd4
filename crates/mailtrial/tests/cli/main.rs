//! Tests of the `mailtrial` command as users run it, linked as one binary.

mod add;
mod behind;
mod bundles;
mod claim;
mod demo;
mod forget;
mod gate;
mod import;
mod lock;
mod mock;
mod planning;
mod replay;
mod report;
mod review;
mod sandbox;
mod score;
mod served;
mod trend;
mod trial;
