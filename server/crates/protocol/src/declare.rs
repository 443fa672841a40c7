//! How methods and their types are declared.

use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};

/// A method that gets a reply.
pub trait Request: 'static {
    const METHOD: &'static str;
    type Params: Serialize + DeserializeOwned + JsonSchema + Send + 'static;
    type Reply: Serialize + DeserializeOwned + JsonSchema + Send + 'static;
}

/// A method that gets no reply.
pub trait Notification: 'static {
    const METHOD: &'static str;
    type Params: Serialize + DeserializeOwned + JsonSchema + Send + 'static;
}

/// Gives each item the wire's conventions: camelCase names, and absent fields left out.
macro_rules! wire {
    ($($item:item)*) => {$(
        #[serde_with::skip_serializing_none]
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

/// Declares one area's methods: a marker type for each, and the `describe` that lists them in the catalog.
macro_rules! methods {
    ($($(#[doc = $doc:literal])* $direction:ident $name:ident = $method:literal ($params:ty) $(-> $reply:ty)?;)*) => {
        $(
            $(#[doc = $doc])*
            #[derive(Clone, Copy, Debug)]
            pub struct $name;
            methods!(@implement $name, $method, $params $(, $reply)?);
        )*

        pub(crate) fn describe(catalog: &mut crate::Catalog) {
            $(
                let method = catalog.method::<$params>($method, crate::catalog::Direction::$direction, &[$($doc),*]);
                $(let method = catalog.with_reply::<$reply>(method);)?
                catalog.add(method);
            )*
        }
    };
    (@implement $name:ident, $method:literal, $params:ty, $reply:ty) => {
        impl crate::Request for $name {
            const METHOD: &'static str = $method;
            type Params = $params;
            type Reply = $reply;
        }
    };
    (@implement $name:ident, $method:literal, $params:ty) => {
        impl crate::Notification for $name {
            const METHOD: &'static str = $method;
            type Params = $params;
        }
    };
}

wire! {
    /// No fields.
    #[derive(Copy, Default)]
    pub struct Empty {}
}
