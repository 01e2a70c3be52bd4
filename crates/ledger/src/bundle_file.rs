//! A bundle as a file: its JSON in a zstd frame, then a frame that zstd skips, with the SHA-256 of
//! all that came before. So `zstd -dc` gives the JSON.

use std::{
    fs,
    io::{BufWriter, Read},
    path::Path,
};

use mailtrial_model::{Bundle, bundle::FORMAT, sha256};
use serde::Deserialize;

use crate::{Error, Result};

/// The magic number of a skippable frame, and its length: 64 hex digits.
const SEAL: &[u8] = b"\x50\x2a\x4d\x18\x40\0\0\0";
const MAX_JSON: u64 = 4 << 30;

pub fn encode(bundle: &Bundle) -> std::io::Result<Vec<u8>> {
    let mut writer = BufWriter::with_capacity(1 << 17, zstd::Encoder::new(Vec::new(), 1)?);
    serde_json::to_writer(&mut writer, bundle)?;
    let mut bytes = writer.into_inner().map_err(|failure| failure.into_error())?.finish()?;
    bytes.extend(SEAL);
    bytes.extend(sha256(&bytes).bytes());
    Ok(bytes)
}

/// Reads and checks a bundle. Also gives the SHA-256 of the whole file.
pub fn read(path: &Path) -> Result<(Bundle, String)> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }

    let bad =
        |problem: &dyn ToString| Error::Bundle { path: path.into(), problem: problem.to_string() };
    let bytes = fs::read(path).map_err(Error::at(path))?;
    let (sealed, checksum) = bytes.split_at(bytes.len().saturating_sub(64));
    if !sealed.ends_with(SEAL) || sha256(sealed).as_bytes() != checksum {
        return Err(bad(&"it has been changed or cut short, or is not a bundle"));
    }
    let mut json = Vec::new();
    let unpack = zstd::Decoder::new(bytes.as_slice())
        .and_then(|zstd| zstd.take(MAX_JSON).read_to_end(&mut json));
    if unpack.map_err(|error| bad(&error))? as u64 == MAX_JSON {
        return Err(bad(&"it unpacks to more than the limit of 4 GiB"));
    }
    match serde_json::from_slice::<Bundle>(&json) {
        Ok(bundle) if bundle.format <= FORMAT => {
            bundle.check().map_err(|error| bad(&error))?;
            Ok((bundle, sha256(&bytes)))
        }
        Err(error)
            if !serde_json::from_slice(&json)
                .is_ok_and(|found: Versioned| found.format > FORMAT) =>
        {
            Err(bad(&error))
        }
        _ => Err(bad(&"a newer mailtrial wrote it. Upgrade mailtrial")),
    }
}
