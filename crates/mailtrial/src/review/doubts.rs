//! The labels of a corpus that deserve a second look.

use std::cmp::Reverse;

use mailtrial_model::{Rows, Truth};

/// Messages with both labels, then those that most products dispute, then any without a label. Ties
/// are in a random order, which favours no product.
pub fn find(rows: &Rows, category: Option<&str>, with_unlabelled: bool) -> Vec<usize> {
    let doubt = |message: usize| {
        let group = rows.group(message);
        let doubt = match group.truth {
            _ if category.is_some() && group.category.as_deref() != category => return None,
            Truth::Conflict => usize::MAX,
            Truth::Labelled(label) => {
                let verdicts = rows.products.iter().map(|column| column.verdicts[message].last);
                Some(verdicts.filter(|verdict| verdict.is_error(label) == Some(true)).count())
                    .filter(|disputes| *disputes > 0)?
            }
            Truth::Unlabelled if with_unlabelled => 0,
            Truth::Unlabelled | Truth::Reviewed(_) => return None,
        };
        Some((Reverse(doubt), rows.messages[message].lot, message))
    };
    let mut doubts: Vec<_> = (0..rows.messages.len()).filter_map(doubt).collect();
    doubts.sort_unstable();
    doubts.into_iter().map(|(.., message)| message).collect()
}
