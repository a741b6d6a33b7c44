//! The machinery that turns one list of parameters into structs, checks and a specification.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::{Error, Result};

/// What the command line, the Python signatures and the reference page know about a parameter.
#[derive(Clone, Debug, Serialize)]
pub struct Spec {
    /// The name, in snake case.
    pub name: &'static str,
    /// What it does.
    pub doc: String,
    /// The values that it takes, in words.
    pub expected: &'static str,
    /// The Rust type of those values.
    pub rust_type: &'static str,
    /// The default, which is `"auto"` if the preset decides.
    pub default: Value,
}

/// The values that a parameter takes.
pub struct Domain<T> {
    pub expected: &'static str,
    pub allows: fn(&T) -> bool,
}

impl<T: Serialize + DeserializeOwned> Domain<T> {
    /// Every value of the type.
    pub const fn any(expected: &'static str) -> Self {
        Self { expected, allows: |_| true }
    }

    pub fn parse(&self, name: &'static str, value: &Value) -> Result<T> {
        T::deserialize(value).ok().filter(self.allows).ok_or_else(|| self.refusal(name, value))
    }

    pub fn check(&self, name: &'static str, value: T) -> Result<T> {
        if (self.allows)(&value) { Ok(value) } else { Err(self.refusal(name, &serde_json::json!(value))) }
    }

    fn refusal(&self, name: &'static str, value: &Value) -> Error {
        Error::parameter(name, format!("must be {}, not {value}", self.expected))
    }
}

/// Declares parameters, each as `name: Type, domain;`. Those under `by_preset` default to "auto"; those under
/// `fixed` add `= default` to their type.
macro_rules! parameters {
    (
        by_preset { $($(#[doc = $auto_doc:literal])+ $auto:ident: $auto_type:ty, $auto_domain:expr;)+ }
        fixed { $($(#[doc = $doc:literal])+ $name:ident: $type:ty = $default:expr, $domain:expr;)+ }
    ) => {
        /// How to train. Where the preset can decide a parameter, `None` ("auto") leaves it to the preset.
        #[derive(Clone, Debug, PartialEq)]
        pub struct Params {
            $($(#[doc = $auto_doc])+ pub $auto: Option<$auto_type>,)+
            $($(#[doc = $doc])+ pub $name: $type,)+
        }

        impl Default for Params {
            fn default() -> Self {
                Self { $($auto: None,)+ $($name: $default,)+ }
            }
        }

        /// What a preset would choose.
        pub(crate) struct Choices {
            $(pub $auto: $auto_type,)+
        }

        /// Parameters that are complete and have been checked.
        #[derive(Clone, Debug, serde::Serialize)]
        pub(crate) struct Settings {
            $(pub $auto: $auto_type,)+
            $(pub $name: $type,)+
        }

        impl Params {
            /// Describes every parameter.
            pub fn specs() -> Vec<Spec> {
                let spec = |name, doc: &str, expected, rust_type, default| {
                    Spec { name, doc: doc.trim().to_owned(), expected, rust_type, default }
                };
                vec![
                    $(spec(stringify!($auto), concat!($($auto_doc),+), { const DOMAIN: Domain<$auto_type> = $auto_domain; DOMAIN.expected },
                        stringify!($auto_type), "auto".into()),)+
                    $(spec(stringify!($name), concat!($($doc),+), { const DOMAIN: Domain<$type> = $domain; DOMAIN.expected },
                        stringify!($type), serde_json::json!(Self::default().$name)),)+
                ]
            }

            /// Sets a parameter by name, from a JSON value.
            pub fn set(&mut self, name: &str, value: &serde_json::Value) -> $crate::Result<()> {
                match name {
                    $(stringify!($auto) if value == "auto" => self.$auto = None,)+
                    $(stringify!($auto) => self.$auto = Some(Domain::<$auto_type>::parse(&$auto_domain, stringify!($auto), value)?),)+
                    $(stringify!($name) => self.$name = Domain::<$type>::parse(&$domain, stringify!($name), value)?,)+
                    _ => return Err(spelling::unknown(name)),
                }
                Ok(())
            }

            pub(crate) fn resolve(&self, choices: Choices) -> $crate::Result<Settings> {
                Ok(Settings {
                    $($auto: Domain::<$auto_type>::check(&$auto_domain, stringify!($auto), self.$auto.clone().unwrap_or(choices.$auto))?,)+
                    $($name: Domain::<$type>::check(&$domain, stringify!($name), self.$name.clone())?,)+
                })
            }
        }
    };
}
pub(super) use parameters;
