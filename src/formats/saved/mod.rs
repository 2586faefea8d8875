//! Saved fits. `docs/saved-fits.md` describes the format.
//!
//! This file is the envelope: a signature, a version, two sections and a checksum.

mod boosted;
mod decode;
mod encode;
mod formula;
mod layout;
mod logistic;
#[cfg(test)]
mod tests;
mod upgrade;
mod validate;

use bnql_base::diagnostic::{Error, ErrorKind, Result};
use bnql_engine::fit::Fit;
use bnql_engine::fit::FitMethod;

use self::layout::Method;

/// As in PNG, the first byte and the line ends give away a transfer that took the file for text.
const SIGNATURE: &[u8; 8] = b"\x89BNM\r\n\x1a\n";
const VERSION: u32 = 3;
const METHODS: [(FitMethod, Method); 4] = [
    (FitMethod::Ml, Method::Ml),
    (FitMethod::Posterior, Method::Posterior),
    (FitMethod::Cml, Method::Cml),
    (FitMethod::Supervised, Method::Supervised),
];
/// Numbers are converted to bytes this many at a time, so that saving does not copy the draws.
const NUMBERS_AT_ONCE: usize = 8192;

/// What is wrong with a file's contents, as the end of a sentence.
type Flaw = String;

/// Hands the bytes of a saved fit to `out`, in order.
pub(crate) fn write(fit: &Fit, out: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
    let (description, arrays) = encode::fit(fit)?;
    let description = serde_json::to_vec(&description).map_err(|error| Error::new(error.to_string()))?;
    let mut checksum = crc32fast::Hasher::new();
    let mut emit = |bytes: &[u8]| {
        checksum.update(bytes);
        out(bytes)
    };
    emit(SIGNATURE)?;
    emit(&VERSION.to_le_bytes())?;
    emit(&(description.len() as u64).to_le_bytes())?;
    emit(&arrays.iter().map(|array| array.len() as u64).sum::<u64>().to_le_bytes())?;
    emit(&description)?;
    for numbers in arrays.iter().flat_map(|array| array.chunks(NUMBERS_AT_ONCE)) {
        emit(numbers.iter().map(|number| number.to_le_bytes()).collect::<Vec<_>>().as_flattened())?;
    }
    out(&checksum.finalize().to_le_bytes())
}

/// `name` is for messages. Nothing is allocated out of proportion to `bytes`.
pub(crate) fn read(name: &str, bytes: &[u8]) -> Result<Fit> {
    open(name, bytes).map_err(|error| error.of_kind(ErrorKind::Format))
}

fn open(name: &str, bytes: &[u8]) -> Result<Fit> {
    let damaged = |flaw: Flaw| {
        Error::new(format!("the saved fit `{name}` is damaged: {flaw}")).help("copy it again, or save the model again")
    };
    if !bytes.starts_with(&SIGNATURE[..4]) {
        let found = if bytes.is_empty() { "is empty" } else { "is not a saved fit" };
        return Err(Error::new(format!("`{name}` {found}")).help("a .bnm file is written by `save m to \"m.bnm\"`"));
    }
    let mut rest = bytes;
    if take(&mut rest).map_err(damaged)? != *SIGNATURE {
        return Err(damaged("its signature was changed, as happens when a file is copied as text".into()));
    }
    match u32::from_le_bytes(take(&mut rest).map_err(damaged)?) {
        1..=VERSION => {}
        0 => return Err(damaged("it has no format version".into())),
        newer => {
            let message = format!("`{name}` has format version {newer}, which is newer than this bnql's ({VERSION})");
            return Err(Error::new(message).help("upgrade bnql, or save the model again with this release"));
        }
    }
    contents(bytes, rest).map_err(damaged)
}

/// `rest` is what follows the version in `file`.
fn contents(file: &[u8], mut rest: &[u8]) -> Result<Fit, Flaw> {
    let description_bytes = u64::from_le_bytes(take(&mut rest)?);
    let number_count = u64::from_le_bytes(take(&mut rest)?);
    let (sections, checksum) = rest.split_last_chunk().ok_or(CUT_SHORT)?;
    let expected = u128::from(description_bytes) + 8 * u128::from(number_count);
    match (sections.len() as u128).cmp(&expected) {
        std::cmp::Ordering::Less => return Err(CUT_SHORT.into()),
        std::cmp::Ordering::Greater => return Err("it goes on past its end".into()),
        std::cmp::Ordering::Equal => {}
    }
    if crc32fast::hash(&file[..file.len() - checksum.len()]) != u32::from_le_bytes(*checksum) {
        return Err("its checksum does not match".into());
    }
    let (description, numbers) = sections.split_at(description_bytes as usize);
    let description =
        serde_json::from_slice(description).map_err(|error| format!("its description is wrong: {error}"))?;
    let fit = decode::fit(description, numbers.as_chunks().0)?;
    validate::fit(&fit)?;
    Ok(fit)
}

const CUT_SHORT: &str = "it is cut short";

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Flaw> {
    let (taken, rest) = bytes.split_first_chunk().ok_or(CUT_SHORT)?;
    *bytes = rest;
    Ok(*taken)
}

fn flaw(error: Error) -> Flaw {
    error.faults()[0].to_string()
}
