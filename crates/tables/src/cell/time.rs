//! Times as logs, portals and spreadsheets write them. Neither a zone nor the order of day and
//! month is ever assumed.

use jiff::{
    SignedDuration, Timestamp,
    civil::{Date, DateTime, Time, date},
    fmt::temporal::DateTimeParser,
    tz::{Offset, TimeZone},
};

use super::is_blank;
use crate::{
    DateOrder, Options,
    error::{Fault, quoted},
};

pub(crate) struct Clock {
    zone: Option<TimeZone>,
    order: Option<DateOrder>,
    /// Day 0 of the workbook's serial dates. `None` outside a workbook.
    epoch: Option<Date>,
}

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"];

impl Clock {
    pub fn new(options: &Options) -> Self {
        Clock { zone: options.zone.clone(), order: options.date_order, epoch: None }
    }

    pub fn knows_order(&self) -> bool {
        self.order.is_some()
    }

    pub fn set_workbook_epoch(&mut self, is_1904: bool) {
        self.epoch = Some(if is_1904 { date(1904, 1, 1) } else { date(1899, 12, 30) });
    }

    /// The zone in a column's name, such as `Time (UTC)` or `Date (UTC-07:00)`.
    pub fn zone_in(name: &str) -> Option<TimeZone> {
        let name = name.to_lowercase();
        let zone = name[name.find("utc")?..].trim_end_matches([')', ']', ' ']);
        offset(zone).map(TimeZone::fixed)
    }

    /// In milliseconds since the Unix epoch, or `None` for a blank. `zone` is that of the column,
    /// where its name or its layout gives one.
    pub fn time(&mut self, cell: &[u8], zone: Option<&TimeZone>) -> Result<Option<i64>, Fault> {
        if is_blank(cell) {
            return Ok(None);
        }
        // Trying what cannot succeed is slow, since each failure builds an error.
        let is_iso = cell.len() > 16 && cell[4] == b'-';
        let has_offset = is_iso && cell[16..].iter().any(|byte| b"Zz+-".contains(byte));
        if has_offset && let Ok(time) = DateTimeParser::new().parse_timestamp(cell) {
            return Ok(Some(time.as_millisecond()));
        }
        let unreadable = || {
            Fault::Fail(format!(
                "{} is not a time. Write it like 2026-03-05T14:14:00Z, or leave times out with \
                 --column time=",
                quoted(cell)
            ))
        };
        let text = str::from_utf8(cell).map_err(|_| unreadable())?;
        let (local, own_offset) = match text.parse::<f64>() {
            Ok(days @ 1e4..1e5) => (self.serial(days).ok_or_else(unreadable)?, None),
            Ok(number) => return unix(number).map(Some).ok_or_else(unreadable),
            Err(_) => self.written(text).ok_or_else(unreadable)??,
        };
        let own_zone = own_offset.map(TimeZone::fixed);
        let zone = own_zone.as_ref().or(zone).or(self.zone.as_ref()).ok_or_else(|| {
            Fault::Stop(format!(
                "the time {} names no zone. Give it with --zone, such as --zone UTC or --zone \
                 Europe/Berlin",
                quoted(cell)
            ))
        })?;
        match zone.to_ambiguous_timestamp(local).unambiguous() {
            Ok(time) => Ok(Some(time.as_millisecond())),
            Err(_) => Err(Fault::Fail(format!(
                "{} falls in a change of the clocks, and so is no one time. Export times in UTC",
                quoted(cell)
            ))),
        }
    }

    fn serial(&self, days: f64) -> Option<DateTime> {
        let since = SignedDuration::from_millis((days * 86_400_000.0).round() as i64);
        self.epoch?.at(0, 0, 0, 0).checked_add(since).ok()
    }

    /// A date in any usual order, then a time of day, then perhaps a zone.
    fn written(&mut self, text: &str) -> Option<Result<(DateTime, Option<Offset>), Fault>> {
        let lower = text.to_ascii_lowercase();
        let (day, time, zone) = match lower.find(':') {
            Some(colon) => {
                let day = lower[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit());
                let (time, zone) = time_of_day(&lower[day.len()..])?;
                (day, time, zone)
            }
            None => (lower.as_str(), Time::midnight(), ""),
        };
        let offset = if zone.is_empty() { None } else { Some(offset(zone)?) };
        Some(self.date(day, text)?.map(|date| (date.to_datetime(time), offset)))
    }

    fn date(&mut self, day: &str, whole: &str) -> Option<Result<Date, Fault>> {
        let (mut numbers, mut count, mut month) = ([(0_i16, 0); 3], 0, None);
        for part in day.trim_end_matches('t').split([' ', '/', '.', '-', ',']) {
            if let Ok(number) = part.parse() {
                *numbers.get_mut(count)? = (number, part.len());
                count += 1;
            } else if let Some(index) =
                MONTHS.iter().position(|name| part.len() > 2 && name.starts_with(part))
            {
                month = Some(index as i16 + 1);
            } else if !matches!(part, "" | "at")
                && !WEEKDAYS.iter().any(|day| part.starts_with(day))
            {
                return None;
            }
        }
        let full = |year: i16, digits| if digits == 2 { year + 2000 } else { year };
        let (year, month, day) = match (month, &numbers[..count]) {
            (Some(month), &[(year, 4), (day, _)]) => (year, month, day),
            (Some(month), &[(day, _), (year, digits @ (2 | 4))]) => {
                (full(year, digits), month, day)
            }
            (None, &[(year, 4), (month, _), (day, _)]) => (year, month, day),
            (None, &[(first, _), (second, _), (year, digits @ (2 | 4))]) => {
                match self.order(first, second, whole)? {
                    Ok(DateOrder::DayFirst) => (full(year, digits), second, first),
                    Ok(DateOrder::MonthFirst) => (full(year, digits), first, second),
                    Err(fault) => return Some(Err(fault)),
                }
            }
            _ => return None,
        };
        Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok().map(Ok)
    }

    fn order(&mut self, first: i16, second: i16, whole: &str) -> Option<Result<DateOrder, Fault>> {
        let shown = match (first, second) {
            (13..=31, 1..=12) => DateOrder::DayFirst,
            (1..=12, 13..=31) => DateOrder::MonthFirst,
            (1..=12, 1..=12) => {
                let either = (first == second).then_some(DateOrder::DayFirst);
                return Some(
                    self.order.or(either).ok_or_else(|| Fault::DateOrder(format!("{whole:?}"))),
                );
            }
            _ => return None,
        };
        Some(match *self.order.get_or_insert(shown) == shown {
            true => Ok(shown),
            false => Err(Fault::Stop(format!(
                "{whole:?} has day and month the other way round from the dates above it, or from \
                 --date-order. Write all dates one way, best like 2026-03-05"
            ))),
        })
    }
}

/// Seconds, milliseconds, microseconds or nanoseconds: only one of them gives a year from 1973 to
/// 2286.
fn unix(number: f64) -> Option<i64> {
    let per_second =
        [1.0, 1e3, 1e6, 1e9].into_iter().find(|unit| (1e8..1e10).contains(&(number / unit)))?;
    let time = Timestamp::from_millisecond((number / per_second * 1e3).round() as i64);
    time.ok().map(Timestamp::as_millisecond)
}

/// `2:14:00.5 pm` at the start of the text, and what follows it.
fn time_of_day(text: &str) -> Option<(Time, &str)> {
    let rest =
        text.trim_start_matches(|letter: char| letter.is_ascii_digit() || ":.,".contains(letter));
    let mut parts = text[..text.len() - rest.len()].splitn(3, ':');
    let (hour, minute): (i8, i8) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    let seconds: f64 = parts.next().map_or(Ok(0.0), |part| part.replace(',', ".").parse()).ok()?;
    let rest = rest.trim_start();
    let (hour, rest) = match (rest.strip_prefix("am"), rest.strip_prefix("pm")) {
        (None, None) => (hour, rest),
        _ if hour > 12 => return None,
        (Some(rest), _) => (hour % 12, rest),
        (_, Some(rest)) => (hour % 12 + 12, rest),
    };
    let nanoseconds = ((seconds.fract() * 1e9).round() as i32).min(999_999_999);
    Some((Time::new(hour, minute, seconds as i8, nanoseconds).ok()?, rest.trim()))
}

/// `z`, `utc`, `+0100`, `gmt-7` or `utc+05:30`. Names such as `cst` mean several zones each.
fn offset(text: &str) -> Option<Offset> {
    let text = text.split(" (").next()?;
    let rest = ["utc", "gmt", "z"].iter().find_map(|name| text.strip_prefix(name)).unwrap_or(text);
    let (sign, digits) = match rest.trim_start().split_at_checked(1) {
        None if rest.is_empty() => return Some(Offset::UTC),
        Some(("+", digits)) => (1, digits),
        Some(("-", digits)) => (-1, digits),
        _ => return None,
    };
    let compact = || digits.split_at_checked(2).filter(|_| digits.len() == 4);
    let (hours, minutes) = digits.split_once(':').or_else(compact).unwrap_or((digits, "0"));
    let minutes =
        i32::from(hours.parse::<u8>().ok()?) * 60 + i32::from(minutes.parse::<u8>().ok()?);
    Offset::from_seconds(sign * minutes * 60).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `date -u -d 2026-03-25T14:14:00 +%s`
    const TIME: i64 = 1_774_448_040_000;

    fn clock(zone: Option<TimeZone>) -> Clock {
        Clock::new(&Options { zone, ..Options::default() })
    }

    #[test]
    fn usual_spellings_give_one_time() {
        for text in [
            "2026-03-25T14:14:00Z",
            "2026-03-25T14:14:00.0000000Z",
            "2026-03-25 19:44:00+05:30",
            "2026-03-25 15:14:00 +0100",
            "2026-03-25T14:14",
            "2026/03/25 14:14:00 UTC",
            "3/25/2026 2:14:00 PM",
            "3/25/26 14:14",
            "25.03.2026 14:14",
            "25-Mar-2026 14:14:00",
            "Mar 25, 2026, 2:14\u{202f}PM",
            "March 25, 2026 at 7:14 AM GMT-7",
            "Wed, 25 Mar 2026 09:14:00 -0500 (EST)",
            "1774448040",
            "1774448040000",
            "1774448040000000",
        ] {
            assert_eq!(
                clock(Some(TimeZone::UTC)).time(text.as_bytes(), None),
                Ok(Some(TIME)),
                "{text}"
            );
        }
    }

    #[test]
    fn what_is_not_one_time_fails() {
        for text in ["0.25", "46106.5", "20260325", "2026-03-25 14:14 CST", "31/31/2026", "14:14"] {
            let time = clock(Some(TimeZone::UTC)).time(text.as_bytes(), None);
            assert!(matches!(time, Err(Fault::Fail(_))), "{text}");
        }
    }

    #[test]
    fn serial_dates_follow_the_epoch_of_the_workbook() {
        for (is_1904, serial) in [(false, "46106.59305555555"), (true, "44644.59305555555")] {
            let mut clock = clock(Some(TimeZone::UTC));
            clock.set_workbook_epoch(is_1904);
            assert_eq!(clock.time(serial.as_bytes(), None), Ok(Some(TIME)));
        }
    }

    #[test]
    fn a_zone_is_never_assumed() {
        let local = b"2026-03-25 07:14";
        assert!(matches!(clock(None).time(local, None), Err(Fault::Stop(_))));
        let zone = Clock::zone_in("Date submitted (UTC-07:00)");
        assert_eq!(clock(None).time(local, zone.as_ref()), Ok(Some(TIME)));
    }

    #[test]
    fn one_date_settles_the_order_for_all() {
        let mut clock = clock(Some(TimeZone::UTC));
        assert!(matches!(clock.time(b"01/04/2026 14:14", None), Err(Fault::DateOrder(_))));
        clock.time(b"25/03/2026 14:14", None).unwrap();
        assert_eq!(clock.time(b"01/04/2026 14:14", None), Ok(Some(TIME + 7 * 86_400_000)));
        assert!(matches!(clock.time(b"03/25/2026 14:14", None), Err(Fault::Stop(_))));
    }
}
