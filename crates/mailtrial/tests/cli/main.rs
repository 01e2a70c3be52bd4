//! Tests of the `mailtrial` command as users run it, linked as one binary.

mod add;
mod behind;
mod bundles;
mod claim;
mod cluster;
mod demo;
mod folders;
mod forget;
mod gate;
mod import;
mod lock;
mod logs;
mod mail_server;
mod mock;
mod planning;
mod replay;
mod report;
mod review;
mod sandbox;
mod scanners;
mod score;
mod served;
mod smtp;
mod tenant;
mod trend;
mod trial;
