//! The join in three steps that may run on different machines, with the result of [`super::join`].
//!
//! A *shard* is a run of partitions, and so has every record of its messages. [`Job::split`] reads a
//! table into a *parcel* for each shard. [`Job::join`] takes a shard's parcel of every table, and
//! gives its *partial*. [`Job::merge`] takes every partial. Each parcel repeats its table's account,
//! so every shard arrives at the same products, groups and latest time without asking the others.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use mailtrial_model::Plan;
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::{
    Joined,
    gather::{Gathered, Part},
    names::{Key, Numbers, PARTITIONS},
    partial::{Overview, Partial},
    wire::{Wire, structs},
};
use crate::{Error, NetworkIds, Options, Result, Table};

/// The most shards that a job may have.
pub const MOST: usize = PARTITIONS;

/// What every step must be given alike. Tables and shards are numbered from 0.
pub struct Job {
    /// Of all that decides the result. The files of another job are refused.
    pub fingerprint: u64,
    pub tables: Vec<Table>,
    /// From 1 to [`MOST`].
    pub shards: usize,
    pub options: Options,
    pub plan: Plan,
    pub as_of: Option<i64>,
}

/// What a parcel or a partial says of itself.
#[derive(Clone, Copy)]
struct Address {
    job: u64,
    /// `None` in a partial.
    table: Option<usize>,
    shard: usize,
    /// Of all the records of its table, or of all the tables. It shows a table that changed between
    /// two tries of its split.
    digest: u64,
}

structs!(Address { job, table, shard, digest });

impl Job {
    /// Gives a table's parcel for each shard. `copy` is where its bytes are, if not at its own path.
    pub fn split(&self, table: usize, copy: Option<&Path>) -> Result<Vec<Vec<u8>>> {
        let own = &self.tables[table];
        let source = copy.map_or_else(|| own.clone(), |copy| own.clone().read_from(copy));
        let network_ids = NetworkIds::of(Vec::new(), Options::default(), |_| {});
        let options = Options { network_ids, ..self.options.clone() };
        let gathered = Gathered::read(&source, &options);
        if options.network_ids.were_needed() {
            let problem = "it names mail by network message ID alone, which only `mailtrial score` \
                           can look up in the other tables. Add a column of Message-IDs";
            return Err(Error::new(problem).within(&own.name));
        }
        let bodies = divide(gathered?, self.shards).into_iter().map(|parcel| pack(&parcel));
        let bodies = bodies.collect::<Result<Vec<_>>>()?;
        let mut digest = Xxh3::new();
        bodies.iter().for_each(|body| digest.update(body));
        let (job, digest) = (self.fingerprint, digest.digest());
        let sealed = |(body, shard)| seal(Address { job, table: Some(table), shard, digest }, body);
        Ok(bodies.into_iter().zip(0..).map(sealed).collect())
    }

    /// Gives a shard's partial. The parcels may come in any order.
    pub fn join(&self, shard: usize, parcels: &[PathBuf]) -> Result<Vec<u8>> {
        let parcels = self.open_all(
            parcels,
            &format!("parcel for shard {}", shard + 1),
            self.tables.len(),
            |address| address.table.filter(|_| address.shard == shard),
            |table| format!("table {} ({})", table + 1, self.tables[table].name),
        )?;
        let mut digest = Xxh3::new();
        parcels.iter().for_each(|(address, _)| digest.update(&address.digest.to_le_bytes()));
        let gathered = parcels.into_iter().map(|(_, body)| unpack(&body)).collect::<Result<_>>()?;
        let mut partial = Partial::of(gathered, &self.options, &self.plan, self.as_of)?;
        if shard > 0 {
            partial.overview = Overview::default();
        }
        let address =
            Address { job: self.fingerprint, table: None, shard, digest: digest.digest() };
        Ok(seal(address, pack(&partial)?))
    }

    /// The partials may come in any order.
    pub fn merge(&self, partials: &[PathBuf]) -> Result<Joined> {
        let partials = self.open_all(
            partials,
            "partial",
            self.shards,
            |address| address.table.is_none().then_some(address.shard),
            |shard| format!("shard {}", shard + 1),
        )?;
        if partials.windows(2).any(|pair| pair[0].0.digest != pair[1].0.digest) {
            return Err(Error::new(
                "a table changed while the job ran, so the shards saw different rows. Run the job \
                 again on files that are no longer written to",
            ));
        }
        let mut partials = partials.into_iter().map(|(_, body)| unpack::<Partial>(&body));
        let mut whole = partials.next().expect("a job has a shard")?;
        for partial in partials {
            whole.absorb(partial?);
        }
        whole.finish(&self.options)
    }

    /// The files in the order of their `number`, if each number below `count` has exactly one.
    fn open_all(
        &self,
        files: &[PathBuf],
        kind: &str,
        count: usize,
        number: impl Fn(&Address) -> Option<usize>,
        name: impl Fn(usize) -> String,
    ) -> Result<Vec<(Address, Vec<u8>)>> {
        let mut found = BTreeMap::new();
        for file in files {
            let refusal = |problem: String| Error::new(problem).within(&file.to_string_lossy());
            let bytes = fs::read(file).map_err(|error| refusal(error.to_string()))?;
            let (address, body) = unseal(&bytes)
                .ok_or_else(|| refusal(format!("it is damaged or cut short, or is no {kind}")))?;
            if address.job != self.fingerprint {
                return Err(refusal("it belongs to another job. Remove it".into()));
            }
            let number = number(&address).filter(|number| *number < count);
            let number = number.ok_or_else(|| refusal(format!("it is no {kind}. Remove it")))?;
            if found.insert(number, (address, body.to_vec())).is_some() {
                return Err(refusal(format!(
                    "it is a second {kind} from {}. Remove one",
                    name(number)
                )));
            }
        }
        match (0..count).find(|number| !found.contains_key(number)) {
            Some(first) => Err(Error::new(format!(
                "there is no {kind} from {}: only {} of {count} are here. Run the steps that have \
                 not finished",
                name(first),
                found.len(),
            ))),
            None => Ok(found.into_values().collect()),
        }
    }
}

/// Each shard's records, with only the campaigns, recipients and ids that those need.
fn divide(whole: Gathered, shards: usize) -> Vec<Gathered> {
    let Gathered { account, parts, names, reported_to, ids } = whole;
    let parcel = |_| Gathered {
        account: account.clone(),
        names: names.bare(),
        reported_to: reported_to.clone(),
        ..Gathered::default()
    };
    let mut parcels: Vec<_> = (0..shards).map(parcel).collect();
    let (campaigns, recipients) = (names.campaigns.keys(), names.recipients.keys());
    let last_with_id = ids.iter().map(|(row, _)| row).max().unwrap_or(0);
    let mut shard_of_row = HashMap::new();
    for (partition, mut part) in parts.into_iter().enumerate() {
        let shard = partition * shards / PARTITIONS;
        let Gathered { parts, names, .. } = &mut parcels[shard];
        let Part { labels, events, deliveries, .. } = &mut part;
        let rows = labels.iter().map(|label| label.row).chain(events.iter().map(|event| event.row));
        shard_of_row.extend(rows.filter(|row| *row <= last_with_id).map(|row| (row, shard)));

        let of_labels = labels.iter_mut().map(|label| &mut label.campaign);
        for number in of_labels.chain(deliveries.iter_mut().map(|delivery| &mut delivery.2)) {
            *number = anew(*number, &campaigns, &mut names.campaigns);
        }
        for number in &mut part.recipients {
            let new = anew(NonZeroU32::new(*number), &recipients, &mut names.recipients);
            *number = new.map_or(0, NonZeroU32::get);
        }
        parts.push(part);
    }
    for (row, id) in ids.iter() {
        if let Some(shard) = shard_of_row.remove(&row) {
            parcels[shard].ids.push(row, id);
        }
    }
    parcels
}

/// A parcel's own number for what has this number in its table.
fn anew(number: Option<NonZeroU32>, keys: &[Key], own: &mut Numbers) -> Option<NonZeroU32> {
    number.map(|number| own.of_key(keys[number.get() as usize - 1]))
}

fn pack(value: &impl Wire) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    value.put(&mut bytes);
    Ok(zstd::encode_all(&bytes[..], 1)?)
}

fn unpack<T: Wire>(body: &[u8]) -> Result<T> {
    let bytes = zstd::decode_all(body)?;
    let mut rest = &bytes[..];
    T::take(&mut rest).filter(|_| rest.is_empty()).ok_or_else(|| {
        Error::new("another build of mailtrial ran an earlier step. Use one build for them all")
    })
}

/// The address, the body, and a checksum of both.
fn seal(address: Address, body: Vec<u8>) -> Vec<u8> {
    let mut bytes = Vec::new();
    address.put(&mut bytes);
    bytes.extend(body);
    xxh3_64(&bytes).put(&mut bytes);
    bytes
}

fn unseal(bytes: &[u8]) -> Option<(Address, &[u8])> {
    let (mut sealed, checksum) = bytes.split_last_chunk()?;
    (xxh3_64(sealed) == u64::from_le_bytes(*checksum)).then_some(())?;
    Some((Address::take(&mut sealed)?, sealed))
}
