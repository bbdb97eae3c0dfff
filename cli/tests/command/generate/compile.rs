//! Builds every generated module in one scratch crate, whose `main` opens each module's file with it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use extype::{Checkpoint, DynTensor, Tensor, safetensors};

use super::samples;
use crate::{fixture, write, zeros};

const HELPERS: &str = r#"
fn rows<T: extype::Field>(path: &str) -> extype::Result<()> {
    let rows = extype::arrow::Reader::<T>::open(path)?.rows()?.collect::<extype::Result<Vec<T>>>()?;
    assert!(!rows.is_empty());
    extype::arrow::Reader::<T>::open(path)?.batch_size(1).batches()?.try_for_each(|batch| batch.map(drop))
}

fn check<T>(name: &str, outcome: extype::Result<T>) {
    outcome.err().inspect(|error| println!("{name}: {error}"));
}

fn sample<T: extype::Field>() -> extype::Result<T> {
    extype::testing::Sampler::new(1).sample()
}

fn refuses<T: extype::Field>(path: &str) {
    let kind = extype::safetensors::load::<T>(path).err().map(|error| error.kind());
    assert_eq!(kind, Some(extype::ErrorKind::Shape), "{path}");
}
"#;

struct Scratch {
    folder: PathBuf,
    modules: Vec<String>,
    statements: Vec<String>,
}

impl Scratch {
    fn generate(&mut self, name: &str, file: &Path, options: &[&str]) -> (String, String) {
        let module = format!(
            "m_{}",
            name.to_lowercase()
                .replace(|letter: char| !letter.is_alphanumeric(), "_")
        );
        let output = crate::command(&[&"generate", &file])
            .args(options)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let text = String::from_utf8(output.stdout).unwrap();
        fs::write(self.folder.join(format!("src/{module}.rs")), &text).unwrap();
        self.modules.push(module.clone());
        (module, text)
    }

    /// Loads it as the module's opening comment says to. Gives the module's text.
    fn checkpoint(&mut self, name: &str, file: &Path, options: &[&str]) -> String {
        let (module, text) = self.generate(name, file, options);
        let call = text.lines().nth(1).unwrap().split('`').nth(1).unwrap();
        self.check(
            name,
            &format!("{{ use {module}::Model; let path = {file:?}; {call} }}"),
        );
        text
    }

    fn check(&mut self, name: &str, expression: &str) {
        self.statements
            .push(format!("check({name:?}, {expression});"));
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.join("files").join(name)
    }
}

fn files_in(folder: &Path) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    let mut files = Vec::from_iter(
        entries.map(|entry| (entry.file_name().into_string().unwrap(), entry.path())),
    );
    files.sort();
    files
}

fn add_checkpoints(scratch: &mut Scratch) {
    let fixtures = [
        files_in(&fixture("arrays")),
        files_in(&fixture("checkpoints")),
    ]
    .concat();
    // A whole pickled model does not open, and a shard is only a part.
    for (name, path) in fixtures
        .iter()
        .filter(|(name, _)| name != "module.pt" && !name.contains("-of-"))
    {
        scratch.checkpoint(name, path, &[]);
    }
    let list = scratch.file("list");
    safetensors::save(&vec![(Tensor::from([1.0f32]), 1u8)], &list).unwrap();
    let odd_keys = samples::odd_keys(scratch.file("odd\n`keys`"));
    let numbered = write(
        scratch.file("numbered"),
        &[("0.weight", zeros(&[3, 2])), ("2.weight", zeros(&[1, 3]))],
    );
    let transformer = samples::transformer(scratch.file("transformer"), 8);
    let saved = samples::saved(scratch.file("saved"));
    for (name, path) in [
        ("list", list),
        ("odd", odd_keys),
        ("numbered", numbered),
        ("tiny", transformer),
        ("saved", saved),
        ("declared", samples::declared(scratch.file("declared"))),
        ("starred", samples::starred(scratch.file("starred"))),
    ] {
        scratch.checkpoint(name, &path, &[]);
        scratch.checkpoint(&format!("exact_{name}"), &path, &["--exact"]);
    }
    scratch.checkpoint(
        "optimizer",
        &samples::optimizer(scratch.file("optimizer")),
        &[],
    );
    scratch.checkpoint(
        "experts",
        &samples::experts(scratch.file("experts"), 8),
        &[],
    );
    let narrow = samples::experts(scratch.file("narrow_experts"), 7);
    scratch
        .statements
        .push(format!("refuses::<m_experts::Model>({narrow:?});"));
    let uneven = samples::transformer(scratch.file("uneven"), 6);
    scratch.statements.push(format!(
        "refuses::<m_tiny::Model>({uneven:?}); refuses::<m_exact_tiny::Model>({uneven:?});"
    ));

    fs::create_dir(scratch.file("ties")).unwrap();
    let ties = samples::many_ties(
        scratch.file("ties/model.safetensors"),
        &scratch.file("ties/config.json"),
    );
    scratch.checkpoint("ties", &ties, &[]);
    for seed in 0..env::var("EXTYPE_SEEDS").map_or(8, |count| count.parse().unwrap()) {
        let name = format!("random{seed}");
        let path = samples::random(scratch.file(&name), seed);
        scratch.checkpoint(&name, &path, if seed % 4 == 3 { &["--exact"] } else { &[] });
    }
}

fn add_data_sets(scratch: &mut Scratch) {
    let mut all = [
        files_in(&fixture("arrow")),
        files_in(&fixture("arrow/producers")),
    ]
    .concat();
    let refused = [
        "producers",
        "datasets-saved",
        "delta-overwritten",
        "pyarrow-int96-far.parquet",
        "pyarrow-pickled-shape.parquet",
    ];
    all.retain(|(name, _)| !refused.contains(&&**name));
    all.push((
        "split".into(),
        fixture("arrow/producers/datasets-saved/train"),
    ));
    all.push((
        "partitioned".into(),
        samples::partitioned(&scratch.file("partitioned")),
    ));
    for (name, is_portable) in [("late_rows", false), ("portable_late_rows", true)] {
        all.push((
            name.into(),
            samples::late_rows(scratch.file(name), is_portable),
        ));
    }
    for (name, path) in all {
        let (module, _) = scratch.generate(&name, &path, &[]);
        scratch.check(&name, &format!("sample::<{module}::Row>()"));
        scratch.check(&name, &format!("rows::<{module}::Row>({path:?})"));
    }
}

fn add_models(scratch: &mut Scratch, hub: &Path) {
    let library = env::var("ORT_DYLIB_PATH").expect("ORT_DYLIB_PATH names ONNX Runtime");
    scratch.statements.push(format!(
        "let runtime = ort::init_from({library:?}).unwrap().build().unwrap();"
    ));
    for (name, path) in [files_in(&fixture("onnx")), files_in(hub)].concat() {
        if name.ends_with(".onnx") {
            let (module, text) = scratch.generate(&name, &path, &[]);
            if name == "sequence_input.onnx" {
                assert!(text.contains("Left out: \"items\""), "{text}");
                continue;
            }
            let session = format!(
                "ort::session::Session::builder(&runtime).unwrap().commit_from_file({path:?}).unwrap()"
            );
            scratch.check(
                &name,
                &format!("sample::<({module}::Input, {module}::Output)>()"),
            );
            if name == "merged.onnx" {
                scratch.check(&name, &MERGED_STEPS.replace("SESSION", &session));
            }
            scratch.check(
                &name,
                &format!("extype::onnx::TypedSession::<{module}::Input, {module}::Output>::new({session})"),
            );
        }
    }
}

/// Two steps of the merged decoder, whose second gives an empty placeholder.
const MERGED_STEPS: &str = "{
    use m_merged_onnx::*;
    let zeros = |dims: &[usize]| extype::Tensor::zeros(dims).unwrap();
    let mut session = extype::onnx::TypedSession::<Input, Output>::new(SESSION).unwrap();
    [(0, false), (3, true)].into_iter().try_for_each(|(frames, has_cache)| {
        let past = vec![Past::new(zeros(&[1, frames, 2]))?];
        let input = Input::new(zeros(&[1, 2]), zeros(&[1, 3, 2]), past, [has_cache].into());
        session.run(&input?).map(drop)
    })
}";

fn add_hub_checkpoints(scratch: &mut Scratch, hub: &Path) {
    for (name, path) in files_in(hub).into_iter().filter(|(_, path)| path.is_dir()) {
        let text = scratch.checkpoint(&name, &path, &[]);
        let module = scratch.modules.last().unwrap();
        scratch.check(&name, &format!("sample::<{module}::Model>()"));
        assert!(
            text.lines().count() <= 150 || name != "bert-base-uncased",
            "{text}"
        );
    }
    let bert = fs::read_to_string(scratch.folder.join("src/m_bert_base_uncased.rs")).unwrap();
    assert!(
        bert.contains("pub struct Attention {") && bert.contains("[vocab_size, hidden_size]"),
        "{bert}"
    );
    scratch.check(
        "gpt2",
        &format!(
            "extype::safetensors::load::<m_distilgpt2::Transformer>({:?})",
            hub.join("gpt2")
        ),
    );

    // One layer is half as wide as the others, though it is sound in itself.
    let checkpoint = Checkpoint::open(hub.join("distilgpt2")).unwrap();
    let narrowed = checkpoint.entries().iter().map(|entry| {
        let tensor = checkpoint.read(&entry.key).unwrap();
        let halved = Vec::from_iter(
            tensor
                .dims()
                .iter()
                .map(|&size| if size % 768 == 0 { size / 2 } else { size }),
        );
        let is_narrow = entry.key.starts_with("transformer.h.3.");
        (
            &entry.key,
            if is_narrow {
                DynTensor::zeros(tensor.dtype(), halved).unwrap()
            } else {
                tensor
            },
        )
    });
    let narrow = write(scratch.file("narrow"), &Vec::from_iter(narrowed));
    scratch
        .statements
        .push(format!("refuses::<m_distilgpt2::Model>({narrow:?});"));
}

/// It has the command's own dependencies and profiles, so that their builds serve again.
fn manifest(root: &Path) -> String {
    let read = |path| fs::read_to_string(root.join(path)).unwrap();
    let workspace = read("Cargo.toml");
    let workspace = &workspace[workspace.find("[workspace.package]").unwrap()..];
    let own = read("cli/Cargo.toml");
    let dependencies = own[own.find("[dependencies]").unwrap()..]
        .replace("\"../runtime\"", &format!("{:?}", root.join("runtime")))
        .replace("\"torch\"]", "\"torch\", \"ort\", \"testing\"]")
        .replace(
            "[dev-dependencies]",
            "ort = { workspace = true, features = [\"load-dynamic\"] }",
        );
    format!("[package]\nname = \"generated\"\nedition = \"2024\"\n\n{dependencies}\n{workspace}")
}

#[track_caller]
fn is_silent(command: &mut Command) {
    let output = command.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success() && text.is_empty(), "{text}");
}

#[test]
#[ignore = "needs ONNX Runtime and models from the Hub; the lane `command` runs it"]
fn each_module_is_formatted_compiles_without_warnings_and_opens_its_file() {
    let hub = PathBuf::from(
        env::var_os("EXTYPE_MODELS").expect("EXTYPE_MODELS names a folder of models"),
    );
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
    let scratch_space = Path::new(env!("CARGO_TARGET_TMPDIR"));
    let folder = scratch_space.join("generated");
    for part in ["src", "files"].map(|name| folder.join(name)) {
        let _ = fs::remove_dir_all(&part);
        fs::create_dir_all(part).unwrap();
    }
    let mut scratch = Scratch {
        folder: folder.clone(),
        modules: Vec::new(),
        statements: Vec::new(),
    };
    add_checkpoints(&mut scratch);
    add_data_sets(&mut scratch);
    add_models(&mut scratch, &hub);
    add_hub_checkpoints(&mut scratch, &hub);

    let modules = String::from_iter(
        scratch
            .modules
            .iter()
            .map(|module| format!("pub mod {module};\n")),
    );
    let statements = scratch.statements.join("\n");
    fs::write(
        folder.join("src/main.rs"),
        format!("{modules}{HELPERS}\nfn main() {{\n{statements}\n}}\n"),
    )
    .unwrap();
    fs::write(folder.join("Cargo.toml"), manifest(root)).unwrap();
    fs::copy(root.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    // With the defaults, not this repository's settings.
    fs::write(folder.join("rustfmt.toml"), "").unwrap();

    for edition in ["2021", "2024"] {
        let files = scratch
            .modules
            .iter()
            .map(|module| folder.join(format!("src/{module}.rs")));
        is_silent(
            Command::new("rustfmt")
                .args(["--check", "--edition", edition])
                .args(files),
        );
    }
    let mut cargo = Command::new(env!("CARGO"));
    is_silent(
        cargo
            .args(["run", "--quiet", "--target-dir"])
            .arg(scratch_space.join(".."))
            .current_dir(&folder),
    );
    fs::remove_dir_all(folder.join("files")).unwrap();
}
