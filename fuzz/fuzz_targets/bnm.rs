//! Saved fits. An input is a description, a zero byte and the numbers. It gets a sound envelope, as no mutation would
//! pass the checksum, and is also read as it is.
#![no_main]

use bnql::tooling::saved_fit;
use bnql_fuzz::rendered;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    rendered(saved_fit(bytes));
    let (description, rest) = bytes.split_at(bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len()));
    let numbers = rest.get(1..).unwrap_or_default().as_chunks::<8>().0;
    for version in [2_u32, 3] {
        let mut file = [&b"\x89BNM\r\n\x1a\n"[..], &version.to_le_bytes()].concat();
        file.extend([description.len(), numbers.len()].map(|length| (length as u64).to_le_bytes()).as_flattened());
        file.extend([description, numbers.as_flattened()].concat());
        file.extend(crc32fast::hash(&file).to_le_bytes());
        rendered(saved_fit(&file));
    }
});
