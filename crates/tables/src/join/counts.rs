//! What a join counts as it goes, before any of it is put into words.

use mailtrial_model::{Moment, Observation, Observed, Outcome};

use crate::{Found, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub table: u32,
    pub row: u32,
}

/// A count with its earliest places, whatever the order in which they came.
#[derive(Clone, Default)]
pub(super) struct Places {
    pub count: u64,
    pub earliest: Vec<Place>,
}

#[derive(Default)]
pub(super) struct Counts {
    pub labelled: u64,
    pub conflicts: Places,
    pub repeated: Places,
    pub differing: Places,
    pub products: Vec<ProductCounts>,
}

#[derive(Clone, Default)]
pub(super) struct ProductCounts {
    pub rows: u64,
    pub unmatched: Places,
    pub contradicted: Places,
    pub matched_messages: u64,
    pub without_row: Places,
    pub has_inbox: bool,
    pub span: Span,
}

impl Places {
    #[inline]
    pub fn add(&mut self, place: Place) {
        self.count += 1;
        self.keep(place);
    }

    #[inline]
    fn keep(&mut self, place: Place) {
        if self.earliest.get(Found::EXAMPLES - 1).is_none_or(|last| place < *last) {
            self.earliest.insert(self.earliest.partition_point(|own| *own < place), place);
            self.earliest.truncate(Found::EXAMPLES);
        }
    }

    fn absorb(&mut self, other: &Places) {
        self.count += other.count;
        other.earliest.iter().for_each(|place| self.keep(*place));
    }
}

impl Counts {
    pub fn new(products: usize) -> Self {
        Counts { products: vec![ProductCounts::default(); products], ..Counts::default() }
    }

    /// Every place that may become an example.
    pub fn places(&self) -> impl Iterator<Item = Place> {
        let products = self.products.iter();
        let of_products =
            products.flat_map(|own| [&own.unmatched, &own.contradicted, &own.without_row]);
        let all = [&self.conflicts, &self.repeated, &self.differing].into_iter().chain(of_products);
        all.flat_map(|places| places.earliest.iter().copied())
    }

    pub fn absorb(&mut self, other: &Counts) {
        self.labelled += other.labelled;
        self.conflicts.absorb(&other.conflicts);
        self.repeated.absorb(&other.repeated);
        self.differing.absorb(&other.differing);
        for (own, other) in self.products.iter_mut().zip(&other.products) {
            own.rows += other.rows;
            own.unmatched.absorb(&other.unmatched);
            own.contradicted.absorb(&other.contradicted);
            own.matched_messages += other.matched_messages;
            own.without_row.absorb(&other.without_row);
            own.has_inbox |= other.has_inbox;
            own.span.absorb(other.span);
        }
    }
}

impl ProductCounts {
    #[inline]
    pub fn count(&mut self, observation: &Observation, is_unmatched: bool, place: Place) {
        self.has_inbox |= observation.observed == Observed::Outcome(Outcome::Inbox);
        self.span.include(observation.moment);
        // A `final` cell shares its row with an `outcome`.
        if observation.moment != Moment::Final {
            self.rows += 1;
            if is_unmatched {
                self.unmatched.add(place);
            }
        }
    }
}
