//! Seeded random mail, made without the code under test.

pub struct Draws(fastrand::Rng);

impl Draws {
    pub fn new() -> Self {
        Draws(fastrand::Rng::with_seed(2027))
    }

    /// Above 0 and at most 1.
    pub fn uniform(&mut self) -> f64 {
        1.0 - self.0.f64()
    }

    pub fn happens(&mut self, chance: f64) -> bool {
        self.uniform() <= chance
    }

    pub fn normal(&mut self) -> f64 {
        (-2.0 * self.uniform().ln()).sqrt() * (std::f64::consts::TAU * self.uniform()).cos()
    }

    /// How many messages are right before the next error.
    pub fn gap(&mut self, rate: f64) -> u64 {
        (self.uniform().ln() / (-rate).ln_1p()) as u64
    }

    pub fn errors(&mut self, messages: u64, rate: f64) -> u64 {
        let (mut errors, mut position) = (0, 0_u64);
        loop {
            position = position.saturating_add(self.gap(rate)).saturating_add(1);
            if rate == 0.0 || position > messages {
                return errors;
            }
            errors += 1;
        }
    }

    /// The errors that each of two products makes alone.
    pub fn disagreements(&mut self, messages: u64, only_a: f64, only_b: f64) -> (u64, u64) {
        let all = self.errors(messages, only_a + only_b);
        let a = (0..all).filter(|_| self.happens(only_a / (only_a + only_b))).count() as u64;
        (a, all - a)
    }

    /// Most campaigns are one or two messages, and a few are hundreds.
    pub fn campaign_size(&mut self) -> u64 {
        (1.0 / self.uniform().powf(1.2)).min(2000.0) as u64
    }

    /// The share of `runs` in which something happens.
    pub fn share(&mut self, runs: u32, mut happens: impl FnMut(&mut Draws) -> bool) -> f64 {
        (0..runs).filter(|_| happens(self)).count() as f64 / f64::from(runs)
    }

    /// Expects at most the chance `risk`, give or take three standard errors of the simulation.
    #[track_caller]
    pub fn assert_rare(
        &mut self,
        case: impl std::fmt::Debug,
        runs: u32,
        risk: f64,
        happens: impl FnMut(&mut Draws) -> bool,
    ) {
        let share = self.share(runs, happens);
        println!("{case:?}: {share}");
        let slack = 3.0 * (risk * (1.0 - risk) / f64::from(runs)).sqrt();
        assert!(share <= risk + slack, "{case:?} happened in {share} of runs, not {risk}");
    }
}
