//! Finds the numbers that are not finite, which JSON can only write as `null`.

use bnql_base::diagnostic::Log;
use serde::ser::{self, Serialize};

use crate::queries::results::Answer;

/// Warns once for each answer that holds a number that is not finite.
pub fn warn(answers: &[Answer], log: &Log) {
    for (answer, number) in answers.iter().zip(1..) {
        if let Err(NotFinite(field)) = answer.serialize(Finder) {
            let field = field.map_or("a value".into(), |field| format!("`{field}`"));
            let text = format!("in result {number}, {field} is not a finite number, so the JSON has null for it");
            log.warn("not-finite", text);
        }
    }
}

/// Ends a search, with the innermost field around the number.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("a number is not finite")]
struct NotFinite(Option<String>);

impl ser::Error for NotFinite {
    fn custom<T>(_: T) -> Self {
        Self(None)
    }
}

/// A serialiser that writes nothing. Going through serde covers every field that the JSON has, now or later.
struct Finder;

type Checked<T = ()> = Result<T, NotFinite>;

macro_rules! pass {
    ($result:ty = $value:expr; $($method:ident($($argument:ty),*)),*) => {
        $(fn $method(self, $(_: $argument),*) -> Checked<$result> {
            Ok($value)
        })*
    };
}

macro_rules! look_inside {
    ($($method:ident($($argument:ty),*)),*) => {
        $(fn $method<T: ?Sized + Serialize>(self, $(_: $argument,)* value: &T) -> Checked {
            value.serialize(self)
        })*
    };
}

impl ser::Serializer for Finder {
    type Ok = ();
    type Error = NotFinite;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    fn serialize_f64(self, value: f64) -> Checked {
        if value.is_finite() { Ok(()) } else { Err(NotFinite(None)) }
    }

    fn serialize_f32(self, value: f32) -> Checked {
        self.serialize_f64(value.into())
    }

    pass! { () = ();
        serialize_bool(bool), serialize_char(char), serialize_str(&str), serialize_bytes(&[u8]),
        serialize_i8(i8), serialize_i16(i16), serialize_i32(i32), serialize_i64(i64),
        serialize_u8(u8), serialize_u16(u16), serialize_u32(u32), serialize_u64(u64),
        serialize_none(), serialize_unit(), serialize_unit_struct(&str), serialize_unit_variant(&str, u32, &str)
    }
    pass! { Self = Self;
        serialize_seq(Option<usize>), serialize_map(Option<usize>), serialize_tuple(usize),
        serialize_struct(&str, usize), serialize_struct_variant(&str, u32, &str, usize),
        serialize_tuple_struct(&str, usize), serialize_tuple_variant(&str, u32, &str, usize)
    }
    look_inside! { serialize_some(), serialize_newtype_struct(&str), serialize_newtype_variant(&str, u32, &str) }
}

macro_rules! compound {
    ($($name:ident { $($method:ident($($key:ident)?)),* })*) => {
        $(impl ser::$name for Finder {
            type Ok = ();
            type Error = NotFinite;

            $(fn $method<T: ?Sized + Serialize>(&mut self, $($key: &'static str,)? value: &T) -> Checked {
                value.serialize(Finder)$(.map_err(|NotFinite(inner)| NotFinite(inner.or(Some($key.into())))))?
            })*

            fn end(self) -> Checked {
                Ok(())
            }
        })*
    };
}

compound! {
    SerializeSeq { serialize_element() }
    SerializeTuple { serialize_element() }
    SerializeTupleStruct { serialize_field() }
    SerializeTupleVariant { serialize_field() }
    SerializeStruct { serialize_field(key) }
    SerializeStructVariant { serialize_field(key) }
}

/// A struct with a flattened field comes as a map.
impl ser::SerializeMap for Finder {
    type Ok = ();
    type Error = NotFinite;

    fn serialize_key<T: ?Sized + Serialize>(&mut self, _: &T) -> Checked {
        Ok(())
    }

    fn serialize_value<T: ?Sized + Serialize>(&mut self, value: &T) -> Checked {
        value.serialize(Finder)
    }

    fn serialize_entry<K: ?Sized + Serialize, T: ?Sized + Serialize>(&mut self, key: &K, value: &T) -> Checked {
        let name = || Some(serde_json::to_value(key).ok()?.as_str()?.to_owned());
        value.serialize(Finder).map_err(|NotFinite(inner)| NotFinite(inner.or_else(name)))
    }

    fn end(self) -> Checked {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(serde::Serialize)]
    struct Sample {
        absent: Option<f64>,
        points: Vec<(f64, f64)>,
    }

    #[test]
    fn an_infinity_is_found_and_an_absent_value_is_not() {
        let search = |value| Sample { absent: None, points: vec![(0.0, value)] }.serialize(Finder);
        assert_eq!(search(1.0), Ok(()));
        assert_eq!(search(f64::NEG_INFINITY), Err(NotFinite(Some("points".into()))));
        assert_eq!(search(f64::NAN), Err(NotFinite(Some("points".into()))));
    }

    #[test]
    fn an_answer_with_such_a_number_gets_a_warning_that_names_the_field() {
        let program = crate::Program::compile("m.bn", "variable a: x, y; model m { a -> [] }; most probable m", None);
        let mut answers = program.unwrap().run(&Default::default()).unwrap().results;
        let (Answer::MostProbable(mode), log) = (&mut answers[0], Log::default()) else { panic!() };
        mode.probability = f64::NAN;
        warn(&answers, &log);
        assert!(log.warnings()[0].code == "not-finite" && log.warnings()[0].message.contains("`probability`"));
    }
}
