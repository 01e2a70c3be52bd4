//! The programs that mailtrial starts. Each has a process group of its own, so that a timeout ends
//! what it started too. That also keeps Ctrl-C from reaching it.

use std::{
    collections::BTreeSet,
    sync::{Mutex, MutexGuard, PoisonError},
};

use subprocess::{Exec, Job};

use crate::{Failure, Fault};

pub(crate) struct Process {
    pub job: Job,
}

impl Process {
    pub fn start(exec: Exec) -> Result<Process, Failure> {
        #[cfg(unix)]
        let exec = subprocess::ExecExt::setpgid(exec);
        let failure = |error| Failure::new(Fault::Down, format!("cannot start it: {error}"));
        let job = exec.start().map_err(failure)?;
        running().insert(job.pid());
        Ok(Process { job })
    }

    pub fn kill(&self) {
        kill_group(self.job.pid());
        let _ = self.job.kill();
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        running().remove(&self.job.pid());
    }
}

/// Ends every program, and then this one. Their deaths reach no scan's result.
pub fn exit_with_programs(code: i32) -> ! {
    let running = running();
    running.iter().copied().for_each(kill_group);
    std::process::exit(code)
}

fn running() -> MutexGuard<'static, BTreeSet<u32>> {
    static RUNNING: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());
    RUNNING.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(unix)]
fn kill_group(leader: u32) {
    use rustix::process::{Pid, Signal, kill_process_group};
    if let Some(leader) = Pid::from_raw(leader.cast_signed()) {
        let _ = kill_process_group(leader, Signal::KILL);
    }
}

/// Here the console sends Ctrl-C to every program.
#[cfg(not(unix))]
fn kill_group(_: u32) {}
