//! Records and partials as bytes, for another machine that runs the same version of mailtrial.
//!
//! Serde is of no use here: several of these types already have a form for reports, which leaves
//! fields out. Every struct is taken apart in full, so that a new field cannot be overlooked.

use std::{collections::BTreeMap, num::NonZeroU32, ops::Range};

use mailtrial_model::{
    Actor, Column, Cover, Group, Label, Observed, Row, Timeline, Truth, Verdict, Verdicts,
};

use super::{
    counts::{Counts, Place, Places, ProductCounts},
    gather::{EventRecord, Gathered, Ids, LabelRecord, Part},
    names::{Key, Names, Numbers},
    partial::{Overview, Partial},
};
use crate::{Account, Example, Found, Span};

pub(super) trait Wire: Sized {
    fn put(&self, bytes: &mut Vec<u8>);

    /// Takes a value from the front of the bytes.
    fn take(bytes: &mut &[u8]) -> Option<Self>;
}

macro_rules! structs {
    ($($name:ty { $($field:ident),* })*) => {$(
        impl Wire for $name {
            fn put(&self, bytes: &mut Vec<u8>) {
                let Self { $($field),* } = self;
                $($field.put(bytes);)*
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: Wire::take(bytes)?),* })
            }
        }
    )*};
}
pub(super) use structs;

structs! {
    Gathered { account, parts, names, reported_to, ids }
    Part { labels, events, deliveries, times, scores, recipients }
    LabelRecord { key, row, campaign, group, has_event }
    EventRecord { key, row, product, observed, actor, is_final }
    Ids { text, ends }
    Group { truth, category, technique, source }

    Partial { messages, columns, counts, campaigns, ids, overview }
    Overview { accounts, groups, reported }
    Row { lot, group, campaign }
    Column { name, verdicts, scores, has_window, survivors_only, either, timeline, spared, failed_rows }
    Verdicts { delivery, last }
    Timeline { delays, stays, taught }
    Counts { labelled, conflicts, repeated, differing, products }
    ProductCounts { rows, unmatched, contradicted, matched_messages, without_row, has_inbox, span }
    Places { count, earliest }
    Place { table, row }

    Account {
        table, folder, columns, implied_product, rows, read, skipped, failed, remarks, cut_short,
        span, covers, slices
    }
    Found { count, examples }
    Example { table, row, id, problem }
    Span { first_time, last_time }
    Cover { product, log, span }
    Range<i64> { start, end }
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Wire for $number {
            fn put(&self, bytes: &mut Vec<u8>) {
                bytes.extend_from_slice(&self.to_le_bytes());
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                let (number, rest) = bytes.split_first_chunk()?;
                *bytes = rest;
                Some(Self::from_le_bytes(*number))
            }
        }
    )*};
}
numbers!(u8, u16, u32, u64, i64, f64);

/// Types with a few values, each written as its place in a list of them all.
macro_rules! choices {
    ($($name:ty => $all:expr;)*) => {$(
        impl Wire for $name {
            fn put(&self, bytes: &mut Vec<u8>) {
                let place = $all.into_iter().position(|choice| choice == *self);
                bytes.push(place.expect("the list has every value") as u8);
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                $all.into_iter().nth(u8::take(bytes)?.into())
            }
        }
    )*};
}

choices! {
    bool => [false, true];
    Actor => Actor::ALL;
    Observed => Observed::ALL;
    Verdict => (Observed::ALL.into_iter().map(Verdict::from))
        .chain([Verdict::Pending, Verdict::NotRun, Verdict::Unseen]);
    Truth => (Label::ALL.into_iter().map(Truth::Labelled))
        .chain(Label::ALL.map(Truth::Reviewed))
        .chain([Truth::Unlabelled, Truth::Conflict]);
}

/// Types that are written as another: how to get that, and how to get back.
macro_rules! converted {
    ($($name:ty => $other:ty, $to:expr, $from:expr;)*) => {$(
        impl Wire for $name {
            fn put(&self, bytes: &mut Vec<u8>) {
                let to: fn(&Self) -> $other = $to;
                to(self).put(bytes);
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                <$other>::take(bytes).and_then($from)
            }
        }
    )*};
}

converted! {
    usize => u64, |size| *size as u64, |size| size.try_into().ok();
    NonZeroU32 => u32, |number| number.get(), NonZeroU32::new;
    String => Vec<u8>, |text| text.as_bytes().into(), |text| String::from_utf8(text).ok();
    Key => (u64, u32), |key| (key.0, key.1), |(low, high)| Some(Key(low, high));
    Numbers => Vec<Key>, Numbers::keys, |keys| Some(Numbers::of_keys(keys));
    [Verdicts; 2] => (Verdicts, Verdicts), |both| (*both).into(), |both| Some(both.into());
}

impl Wire for Names {
    fn put(&self, bytes: &mut Vec<u8>) {
        self.groups.put(bytes);
        self.products.put(bytes);
        self.campaigns.put(bytes);
        self.recipients.put(bytes);
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let mut names = Names::default();
        (names.groups, names.products) = Wire::take(bytes)?;
        (names.campaigns, names.recipients) = Wire::take(bytes)?;
        Some(names)
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, bytes: &mut Vec<u8>) {
        self.is_some().put(bytes);
        self.iter().for_each(|value| value.put(bytes));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        if bool::take(bytes)? { T::take(bytes).map(Some) } else { Some(None) }
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, bytes: &mut Vec<u8>) {
        self.len().put(bytes);
        self.iter().for_each(|item| item.put(bytes));
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        let length = usize::take(bytes)?;
        let mut items = Vec::with_capacity(length.min(bytes.len()));
        for _ in 0..length {
            items.push(T::take(bytes)?);
        }
        Some(items)
    }
}

impl<K: Wire + Ord, V: Wire> Wire for BTreeMap<K, V> {
    fn put(&self, bytes: &mut Vec<u8>) {
        self.len().put(bytes);
        for (key, value) in self {
            key.put(bytes);
            value.put(bytes);
        }
    }

    fn take(bytes: &mut &[u8]) -> Option<Self> {
        Vec::<(K, V)>::take(bytes).map(BTreeMap::from_iter)
    }
}

macro_rules! tuples {
    ($(($($name:ident $place:tt),*))*) => {$(
        impl<$($name: Wire),*> Wire for ($($name,)*) {
            fn put(&self, bytes: &mut Vec<u8>) {
                $(self.$place.put(bytes);)*
            }

            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(($($name::take(bytes)?,)*))
            }
        }
    )*};
}
tuples!((A 0, B 1)(A 0, B 1, C 2));
