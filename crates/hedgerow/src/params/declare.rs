//! The machinery that turns one list of parameters into structs, checks and a specification.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::scope::Scope;
use super::{Method, spelling};
use crate::{Error, Result};

/// What a parameter is about. The reference and the command's help have a heading for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Topic {
    /// What is minimized.
    Objective,
    /// How members are fitted and added up.
    Steps,
    /// Their shape, penalties and constraints.
    Trees,
    /// How columns become features.
    Columns,
    /// What is drawn at random.
    Sampling,
    /// When training ends.
    Stopping,
    /// How a linear model is solved.
    Descent,
    /// The preset, and what bears on no model.
    Running,
}

/// What the command line, the Python signatures and the reference page know about a parameter.
#[derive(Clone, Debug, Serialize)]
pub struct Spec {
    /// The name, in snake case.
    pub name: &'static str,
    /// What it is about.
    pub topic: Topic,
    /// What other libraries call it.
    pub other_names: &'static [&'static str],
    /// What it does.
    pub doc: String,
    /// The values that it takes, in words.
    pub expected: &'static str,
    /// The Rust type of those values.
    pub rust_type: &'static str,
    /// Whether null is one of them.
    pub takes_null: bool,
    /// The default, which is `"auto"` if the learner decides.
    pub default: Value,
    /// The methods that can read it.
    pub methods: Vec<Method>,
}

/// The values that a parameter takes.
pub struct Domain<T> {
    expected: &'static str,
    allows: fn(&T) -> bool,
    /// What null stands for, if the type itself has no null.
    null: Option<fn() -> T>,
}

impl<T: Serialize + DeserializeOwned> Domain<T> {
    pub const fn of(expected: &'static str, allows: fn(&T) -> bool) -> Self {
        Self { expected, allows, null: None }
    }

    /// Every value of the type.
    pub const fn any(expected: &'static str) -> Self {
        Self::of(expected, |_| true)
    }

    pub const fn or_null(self, meaning: fn() -> T) -> Self {
        Self { null: Some(meaning), ..self }
    }

    pub fn parse(&self, name: &'static str, value: &Value) -> Result<T> {
        let null = self.null.filter(|_| value.is_null()).map(|meaning| meaning());
        null.or_else(|| T::deserialize(value).ok()).filter(self.allows).ok_or_else(|| self.refusal(name, value))
    }

    pub fn check(&self, name: &'static str, value: T) -> Result<T> {
        if (self.allows)(&value) { Ok(value) } else { Err(self.refusal(name, &serde_json::json!(value))) }
    }

    pub fn spec(
        &self,
        (name, topic): (&'static str, Topic),
        doc: &str,
        rust_type: &'static str,
        default: Value,
        scope: Scope,
    ) -> Spec {
        let reads = |method: &Method| method.bases().iter().any(|&base| scope(*method, base));
        let methods = Method::ALL.into_iter().filter(reads).collect();
        let (doc, takes_null) = (doc.trim().to_owned(), self.null.is_some());
        Spec {
            name,
            topic,
            other_names: spelling::other_names(name),
            doc,
            expected: self.expected,
            rust_type,
            takes_null,
            default,
            methods,
        }
    }

    fn refusal(&self, name: &'static str, value: &Value) -> Error {
        Error::parameter(name, format!("must be {}, not {value}", self.expected))
    }
}

/// Declares parameters, each as `name: Type, topic, scope, domain;`. Those under `by_preset` default to "auto"; those under
/// `fixed` add `= default` to their type.
macro_rules! parameters {
    (
        by_preset { $($(#[doc = $auto_doc:literal])+ $auto:ident: $auto_type:ty, $auto_topic:ident, $auto_scope:ident, $auto_domain:expr;)+ }
        fixed { $($(#[doc = $doc:literal])+ $name:ident: $type:ty = $default:expr, $topic:ident, $scope:ident, $domain:expr;)+ }
    ) => {
        /// How to train. Where the learner can decide a parameter, `None` ("auto") leaves it to the learner. Setting
        /// one that the learner does not read is an error.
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

        const SCOPES: &[(&str, scope::Scope)] =
            &[$((stringify!($auto), scope::$auto_scope),)+ $((stringify!($name), scope::$scope),)+];

        impl Params {
            /// Describes every parameter, topic by topic.
            pub fn specs() -> Vec<Spec> {
                let mut specs = vec![
                    $(Domain::<$auto_type>::spec(&$auto_domain, (stringify!($auto), Topic::$auto_topic), concat!($($auto_doc),+),
                        stringify!($auto_type), "auto".into(), scope::$auto_scope),)+
                    $(Domain::<$type>::spec(&$domain, (stringify!($name), Topic::$topic), concat!($($doc),+),
                        stringify!($type), serde_json::json!(Self::default().$name), scope::$scope),)+
                ];
                specs.sort_by_key(|spec| spec.topic);
                specs
            }

            /// Sets a parameter by name, from a JSON value.
            pub fn set(&mut self, name: &str, value: &serde_json::Value) -> $crate::Result<()> {
                match name {
                    $(stringify!($auto) if value == "auto" => self.$auto = None,)+
                    $(stringify!($auto) => self.$auto = Some(Domain::<$auto_type>::parse(&$auto_domain, stringify!($auto), value)?),)+
                    $(stringify!($name) => self.$name = Domain::<$type>::parse(&$domain, stringify!($name), value)?,)+
                    _ => return Err(spelling::unknown(name, None)),
                }
                Ok(())
            }

            /// These where they differ from the default, and otherwise the others.
            pub(crate) fn or(&self, others: &Self) -> Self {
                let default = Self::default();
                Self {
                    $($auto: self.$auto.clone().or(others.$auto.clone()),)+
                    $($name: if self.$name == default.$name { others.$name.clone() } else { self.$name.clone() },)+
                }
            }

            /// For each of `SCOPES`, whether the parameter differs from its default.
            fn changed(&self) -> Vec<bool> {
                let default = Self::default();
                vec![$(self.$auto.is_some(),)+ $(self.$name != default.$name,)+]
            }

            pub(crate) fn resolve(&self, choices: Choices) -> $crate::Result<Settings> {
                Ok(Settings {
                    $($auto: match self.$auto.clone() {
                        Some(value) => Domain::<$auto_type>::check(&$auto_domain, stringify!($auto), value)?,
                        None => choices.$auto,
                    },)+
                    $($name: Domain::<$type>::check(&$domain, stringify!($name), self.$name.clone())?,)+
                })
            }
        }
    };
}
pub(super) use parameters;
