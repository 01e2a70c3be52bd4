//! Stretches of time, such as those that a log has been read for.

use std::ops::Range;

/// In milliseconds since the Unix epoch, in order, and with none touching the next.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Spans(Vec<Range<i64>>);

impl Spans {
    pub fn add(&mut self, mut span: Range<i64>) {
        let first = self.0.partition_point(|own| own.end < span.start);
        let after = self.0.partition_point(|own| own.start <= span.end);
        if first < after {
            span = span.start.min(self.0[first].start)..span.end.max(self.0[after - 1].end);
        }
        self.0.splice(first..after, [span]);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Range<i64>> {
        self.0.iter()
    }

    /// From the start of the first to the end of the last.
    pub fn extent(&self) -> Option<Range<i64>> {
        Some(self.0.first()?.start..self.0.last()?.end)
    }

    pub fn holds(&self, span: Range<i64>) -> bool {
        let next = self.0.partition_point(|own| own.end < span.end);
        self.0.get(next).is_some_and(|own| own.start <= span.start)
    }

    /// The parts of `within` that no span has.
    pub fn holes(&self, within: Range<i64>) -> Vec<Range<i64>> {
        let starts = [within.start].into_iter().chain(self.0.iter().map(|own| own.end));
        let ends = self.0.iter().map(|own| own.start).chain([within.end]);
        let holes =
            starts.zip(ends).map(|(start, end)| start.max(within.start)..end.min(within.end));
        holes.filter(|hole| !hole.is_empty()).collect()
    }
}

impl FromIterator<Range<i64>> for Spans {
    fn from_iter<I: IntoIterator<Item = Range<i64>>>(spans: I) -> Self {
        let mut all = Spans::default();
        spans.into_iter().for_each(|span| all.add(span));
        all
    }
}

#[cfg(test)]
mod tests {
    use super::Spans;

    #[test]
    fn spans_that_touch_are_one() {
        let spans: Spans = [50..60, 10..20, 20..30, 80..90, 55..70].into_iter().collect();
        assert_eq!(spans.holes(0..85), [0..10, 30..50, 70..80]);
        assert!(spans.holds(10..30) && spans.holds(70..70));
        assert!(!spans.holds(25..55) && !spans.holds(85..91));
    }
}
