//! Microsoft's portal lists Submissions by network id, while everything else joins on Message-ID.

use std::{
    collections::HashMap,
    fmt,
    sync::{Arc, LazyLock},
};

use crate::{Options, Table, read, table::Origin};

type Map = HashMap<String, Vec<u8>>;
type Load = Box<dyn FnOnce() -> Map + Send>;

/// The Message-ID of each network id. It is gathered only once a table asks.
#[derive(Clone, Default)]
pub struct NetworkIds(Option<Arc<LazyLock<Map, Load>>>);

impl NetworkIds {
    /// From the deliveries in these tables, and from `known`, which passes on the recipient and the
    /// id of each observation that there was before.
    pub fn of(
        tables: Vec<Table>,
        options: Options,
        known: impl FnOnce(&mut dyn FnMut(&str, &[u8])) + Send + 'static,
    ) -> Self {
        let load = move || {
            let mut map = Map::new();
            let mut take = |recipient: &str, id: &[u8]| {
                map.extend(
                    recipient.rsplit_once(' ').map(|(_, network)| (network.into(), id.into())),
                );
            };
            known(&mut take);
            // A pipe can be read only once.
            let is_file =
                |table: &&Table| matches!(&table.origin, Origin::File(path) if path.is_file());
            for table in tables.iter().filter(is_file) {
                // A table's faults are reported when its own turn comes.
                let _ = read(table, &options, &mut |_, id, entry| {
                    entry.event.iter().for_each(|event| take(&event.recipient, id));
                    Ok(())
                });
            }
            map
        };
        NetworkIds(Some(Arc::new(LazyLock::new(Box::new(load)))))
    }

    /// Whether a table has asked for one.
    pub(crate) fn were_needed(&self) -> bool {
        self.0.as_deref().and_then(LazyLock::get).is_some()
    }

    pub(crate) fn get(&self, network: &str) -> Option<&[u8]> {
        self.0.as_ref()?.get(network).map(Vec::as_slice)
    }
}

impl fmt::Debug for NetworkIds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("NetworkIds")
    }
}

/// In lower case, and without dashes.
pub(crate) fn network_id(cell: &[u8]) -> String {
    let letters = cell.iter().filter(|byte| byte.is_ascii_alphanumeric());
    letters.map(|byte| char::from(byte.to_ascii_lowercase())).collect()
}
