//! Files as they are left on the disk.

use super::{CsvFile, WholeFile};
use crate::write::fs;
use crate::write::needs_guard;

#[test]
fn a_file_appears_whole_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    let state = || (std::fs::read_to_string(&path).unwrap(), std::fs::read_dir(folder.path()).unwrap().count());
    std::fs::write(&path, "old").unwrap();
    let ordinary = std::fs::metadata(&path).unwrap().permissions();
    WholeFile::create(&path).unwrap().write(&[b'x'; 1 << 17]).unwrap();
    assert_eq!(state(), ("old".into(), 1));

    std::fs::remove_file(&path).unwrap();
    let mut file = CsvFile::create(&path).unwrap();
    [2.0, -0.1, 1e-300, f64::NAN].into_iter().for_each(|number| file.number(number));
    ["NA", "=1"].into_iter().for_each(|cell| file.copy(cell));
    file.end_row().and_then(|()| file.finish()).unwrap();
    assert_eq!(state(), ("2,-0.1,1e-300,,NA,'=1\n".into(), 1));
    assert_eq!(std::fs::metadata(&path).unwrap().permissions(), ordinary);
    let error = WholeFile::create(&folder.path().join("no/out.csv")).err().unwrap();
    assert!(error.to_string().contains("its folder does not exist"));
}

#[test]
fn a_long_negative_identifier_is_no_formula() {
    assert!(!needs_guard("-9007199254740993") && needs_guard("-9007199254740993+1"));
}

#[cfg(unix)]
#[test]
fn a_replaced_file_keeps_its_owner_and_its_permissions() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    fs::write(&path, "the old text").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    // Only root may give a file away. For anybody else, it stays their own.
    _ = chown(&path, Some(1234), Some(5678));
    let describe = || fs::metadata(&path).map(|it| (it.uid(), it.gid(), it.mode())).unwrap();
    let before = describe();
    for copies in [false, true] {
        let mut file = WholeFile::create(&path).unwrap();
        file.copies = copies;
        file.fill(&copies.to_string().repeat(3)).unwrap();
        assert_eq!((describe(), fs::read_to_string(&path).unwrap()), (before, copies.to_string().repeat(3)));
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}
