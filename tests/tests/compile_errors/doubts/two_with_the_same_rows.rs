use extype::{ExtensionType, Tensor};

#[derive(Clone, ExtensionType)]
#[extype(rows = envs)]
struct State {
    #[extype(shape = [layers, envs])]
    h: Tensor<f32>,
}

#[derive(Clone, ExtensionType)]
struct Agent {
    actor: State,
    critic: State,
}

fn main() {}
