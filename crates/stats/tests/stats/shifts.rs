use mailtrial_stats::{Confidence, shifts};

use crate::draws::Draws;

fn year(draws: &mut Draws, size: u64, rate: impl Fn(usize) -> f64) -> Vec<(u64, u64)> {
    (0..52).map(|week| (draws.errors(size, rate(week)), size)).collect()
}

#[test]
fn a_steady_rate_seldom_raises_an_alert_in_a_year_of_weekly_looks() {
    let mut draws = Draws::new();
    for case @ (size, rate) in [(400, 0.03), (20_000, 0.0005)] {
        draws.assert_rare(("false alerts", case), 400, 0.05, |draws| {
            !shifts::find(&year(draws, size, |_| rate), 1, Confidence::default()).is_empty()
        });
    }
}

#[test]
fn a_doubled_rate_is_found_within_a_month() {
    Draws::new().assert_rare("missed doubling", 100, 0.1, |draws| {
        let weeks = year(draws, 400, |week| if week < 26 { 0.03 } else { 0.06 });
        let found = shifts::find(&weeks[..30], 2, Confidence::default());
        !found.iter().any(|shift| shift.seen >= 26 && shift.after.rate > shift.before.rate)
    });
}
