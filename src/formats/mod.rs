//! Networks and fits in files.

pub mod dot;
pub mod draws;
pub mod exchange;
pub mod saved;
pub mod scorecard;
pub mod sql;
pub mod svg;

use self::exchange::NetworkFormat;

#[derive(Clone, Copy, PartialEq)]
pub enum SaveFormat {
    Bnm,
    Network(NetworkFormat),
    Sql,
    Points,
    Dot,
    Svg,
}

impl SaveFormat {
    /// `extension` is in lower case.
    pub fn of(extension: &str) -> Option<Self> {
        match extension {
            "bnm" => Some(Self::Bnm),
            "sql" => Some(Self::Sql),
            "csv" => Some(Self::Points),
            "dot" => Some(Self::Dot),
            "svg" => Some(Self::Svg),
            other => NetworkFormat::of(other).map(Self::Network),
        }
    }

    /// Whether the file is for predicting the target, which the supervised fit does best.
    pub fn predicts(self) -> bool {
        matches!(self, Self::Bnm | Self::Sql | Self::Points)
    }

    pub fn hint() -> String {
        format!(
            "end the name with .bnm for `load`, {} for other programs, .sql or .csv for its points, or .dot or .svg for \
             a drawing",
            NetworkFormat::EXTENSIONS
        )
    }
}
