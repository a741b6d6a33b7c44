//! Builds an ONNX graph, one operator at a time. A value goes by its name.

use foldhash::HashSet;
use prost::Message;

use super::Misfit;
use super::proto::{self, Attribute, Dimension, OperatorSet, Shape, Tensor, TensorType, Type, ValueInfo};

pub const INT64: i32 = 7;
pub const STRING: i32 = 8;
pub const BOOL: i32 = 9;
pub const DOUBLE: i32 = 11;

const MACHINE_LEARNING: &str = "ai.onnx.ml";

impl Tensor {
    pub fn doubles(values: impl IntoIterator<Item = f64>) -> Self {
        let double_data = Vec::from_iter(values);
        Self { dims: vec![double_data.len() as i64], data_type: DOUBLE, double_data, ..Self::default() }
    }

    pub fn integers(values: impl IntoIterator<Item = i64>) -> Self {
        let int64_data = Vec::from_iter(values);
        Self { dims: vec![int64_data.len() as i64], data_type: INT64, int64_data, ..Self::default() }
    }

    pub fn strings(values: impl IntoIterator<Item = String>) -> Self {
        let string_data = Vec::from_iter(values);
        Self { dims: vec![string_data.len() as i64], data_type: STRING, string_data, ..Self::default() }
    }

    pub fn booleans(values: impl IntoIterator<Item = bool>) -> Self {
        let int32_data = Vec::from_iter(values.into_iter().map(i32::from));
        Self { dims: vec![int32_data.len() as i64], data_type: BOOL, int32_data, ..Self::default() }
    }

    pub fn in_rows_of(self, width: usize) -> Self {
        Self { dims: vec![self.dims[0] / width as i64, width as i64], ..self }
    }
}

macro_rules! attributes {
    ($($type:ty => $field:ident, $kind:literal;)+) => {$(
        impl From<$type> for Attribute {
            fn from(value: $type) -> Self {
                Self { $field: value.into(), kind: $kind, ..Self::default() }
            }
        }
    )+};
}
attributes!(i64 => i, 2; Tensor => t, 4; Vec<f32> => floats, 6; Vec<i64> => ints, 7; Vec<String> => strings, 8;);

/// A tensor with a row for each of the table's, and perhaps so many columns.
fn describe(name: &str, elem_type: i32, columns: Option<usize>) -> ValueInfo {
    let columns = columns.map(|columns| Dimension { dim_value: Some(columns as i64), dim_param: None });
    let dim = [Dimension { dim_value: None, dim_param: Some("rows".into()) }].into_iter().chain(columns).collect();
    ValueInfo { name: name.into(), kind: Type { tensor_type: TensorType { elem_type, shape: Shape { dim } } } }
}

#[derive(Default)]
pub struct Graph {
    graph: proto::Graph,
    names: HashSet<String>,
}

impl Graph {
    /// The name, with underscores after it if a column has taken it.
    fn claim(&mut self, mut name: String) -> String {
        while name.is_empty() || !self.names.insert(name.clone()) {
            name.push('_');
        }
        name
    }

    pub fn input(&mut self, name: &str, kind: i32, columns: usize) -> String {
        let name = self.claim(name.into());
        self.graph.input.push(describe(&name, kind, Some(columns)));
        name
    }

    pub fn output(&mut self, name: &str, value: &str, kind: i32, columns: Option<usize>) {
        let name = self.claim(name.into());
        self.graph.output.push(describe(&name, kind, columns));
        self.apply("Identity", &[value]);
        self.graph.node.last_mut().into_iter().for_each(|node| node.output = vec![name.clone()]);
    }

    pub fn constant(&mut self, tensor: Tensor) -> String {
        let name = self.claim(format!("constant {}", self.graph.initializer.len()));
        self.graph.initializer.push(Tensor { name: name.clone(), ..tensor });
        name
    }

    pub fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.apply_with(operator, inputs, [])
    }

    /// For an operator whose second input is a constant.
    pub fn combine(&mut self, operator: &str, input: &str, constant: Tensor) -> String {
        let constant = self.constant(constant);
        self.apply(operator, &[input, &constant])
    }

    /// Returns the operator's first output.
    pub fn apply_with<const N: usize>(
        &mut self,
        operator: &str,
        inputs: &[impl AsRef<str>],
        attributes: [(&str, Attribute); N],
    ) -> String {
        let outputs = 0..if operator == "TopK" { 2 } else { 1 };
        let output = Vec::from_iter(outputs.map(|_| self.claim(format!("{operator} {}", self.graph.node.len()))));
        let is_standard = !["LabelEncoder", "TreeEnsembleRegressor"].contains(&operator);
        self.graph.node.push(proto::Node {
            input: inputs.iter().map(|input| input.as_ref().into()).collect(),
            output: output.clone(),
            op_type: operator.into(),
            attribute: attributes.map(|(name, attribute)| Attribute { name: name.into(), ..attribute }).into(),
            domain: if is_standard { "" } else { MACHINE_LEARNING }.into(),
        });
        output[0].clone()
    }

    /// The value of each input's key, or the default if it has none.
    pub fn look_up(&mut self, input: &str, keys: Tensor, values: Tensor, default: Tensor) -> String {
        let tensors = [("keys_tensor", keys), ("values_tensor", values), ("default_tensor", default)];
        self.apply_with("LabelEncoder", &[input], tensors.map(|(name, tensor)| (name, tensor.into())))
    }

    pub fn cast(&mut self, input: &str, kind: i32) -> String {
        self.apply_with("Cast", &[input], [("to", i64::from(kind).into())])
    }

    pub fn side_by_side(&mut self, inputs: &[String]) -> String {
        self.apply_with("Concat", inputs, [("axis", 1.into())])
    }

    pub fn encode(self, metadata: &[(&str, serde_json::Value)]) -> Result<Vec<u8>, Misfit> {
        let property = |&(key, ref value): &(&str, serde_json::Value)| proto::Property {
            key: key.into(),
            value: value.to_string(),
        };
        let model = proto::Model {
            ir_version: 9,
            metadata_props: metadata.iter().map(property).collect(),
            producer_name: "hedgerow".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            graph: Some(proto::Graph { name: "hedgerow".into(), ..self.graph }),
            opset_import: [("", 19), (MACHINE_LEARNING, 4)]
                .map(|(domain, version)| OperatorSet { domain: domain.into(), version })
                .into(),
        };
        match i32::try_from(model.encoded_len()) {
            Ok(_) => Ok(model.encode_to_vec()),
            Err(_) => Err("its file would pass the limit of 2 GB; lower n_estimators or max_leaf_nodes".into()),
        }
    }
}
