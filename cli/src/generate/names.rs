//! Names in Rust for types, fields and dims. Any text gives a legal one, and no two clash.

use std::collections::{HashMap, HashSet};

use heck::{ToSnakeCase, ToUpperCamelCase};
use unicode_ident::{is_xid_continue, is_xid_start};

use super::definitions::{Definition, Definitions, Item, Step};
use super::types::FieldId;
use crate::keys;

/// Keeps each line within rustfmt's width.
const LONGEST: usize = 40;

const KEYWORDS: &str = "abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self Self static \
    struct super trait true try type typeof unsafe unsized use virtual where while yield";

/// What the derive refuses as the name of a getter. That list never grows.
const METHODS: &str = "new spec declared_spec into_fields clone is_compatible_with is_subtype_of accepts check \
    most_specific_compatible_type most_specific_common_supertype merge batched unbatched leaf_specs tensor_specs \
    value_type erase";

/// What the module uses, or code added to it would expect to find.
const TYPES: &str = "BTreeMap Box Clone Debug DynRaggedTensor DynSparseTensor DynTensor Err ExtensionType None Ok \
    Option RaggedTensor Result Self Some SparseTensor String Tensor Vec";

fn is_listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|word| word == name)
}

pub fn is_keyword(name: &str) -> bool {
    is_listed(KEYWORDS, name)
}

/// A keyword counts, if it has a raw form.
pub fn is_identifier(name: &str) -> bool {
    name.starts_with(|first| is_xid_start(first) || first == '_')
        && name.chars().all(is_xid_continue)
        && !is_listed("_ crate self Self super", name)
}

pub fn is_camel_case(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase())
        && name.chars().all(|c| c.is_ascii_alphanumeric())
}

pub fn root_name(name: &str) -> Result<String, String> {
    if !is_camel_case(name) || name.len() > LONGEST {
        return Err(format!(
            "expected a name such as `Gpt2`: a capital, then letters or digits, {LONGEST} at most"
        ));
    }
    if is_listed(TYPES, name) {
        return Err("expected a name that the module does not need for something else".into());
    }
    Ok(name.into())
}

/// The ASCII words of any text, in snake case.
fn words(text: &str) -> String {
    let mut words = text
        .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_")
        .to_snake_case();
    // The end of a long key says most.
    words.drain(..words.len().saturating_sub(LONGEST - 10));
    words.trim_start_matches('_').into()
}

/// A legal name in snake case. `noun` stands in for, or before, text that starts with no letter.
pub fn snake_case(text: &str, noun: &str) -> String {
    match words(text) {
        name if name.is_empty() => noun.into(),
        name if name.starts_with(|first: char| first.is_ascii_digit()) => format!("{noun}_{name}"),
        name if is_keyword(&name) || is_listed(METHODS, &name) => name + "_",
        name => name,
    }
}

/// The names that are taken in one scope.
pub struct NamePool {
    /// What stands between a name and its number.
    separator: &'static str,
    /// All that a name occupies, such as a field's getter and its setter.
    occupies: fn(&str) -> Vec<String>,
    taken: HashSet<String>,
    /// For each stem, the last number that was tried.
    numbers: HashMap<String, usize>,
}

impl NamePool {
    pub fn new(separator: &'static str, occupies: fn(&str) -> Vec<String>) -> Self {
        Self {
            separator,
            occupies,
            taken: HashSet::new(),
            numbers: HashMap::new(),
        }
    }

    /// Says whether the name was free.
    pub fn try_take(&mut self, name: &str) -> bool {
        let names = (self.occupies)(name);
        let is_free = names.iter().all(|name| !self.taken.contains(name));
        if is_free {
            self.taken.extend(names);
        }
        is_free
    }

    /// Takes `wish`, or else the first free one of `wish_2`, `wish_3` and so on.
    pub fn take_like(&mut self, wish: &str) -> String {
        let stem = wish.trim_end_matches('_');
        let mut name = wish.to_owned();
        while !self.try_take(&name) {
            let number = self.numbers.entry(stem.into()).or_insert(1);
            *number += 1;
            name = format!("{stem}{}{number}", self.separator);
        }
        name
    }
}

/// By the position of each definition.
pub struct Names {
    pub types: Vec<String>,
    pub fields: Vec<Vec<String>>,
}

impl Names {
    pub fn of(definitions: &Definitions) -> Self {
        Self {
            types: type_names(definitions),
            fields: definitions.all.iter().map(field_names).collect(),
        }
    }
}

fn field_names(definition: &Definition) -> Vec<String> {
    let ids = Vec::from_iter(definition.members.iter().map(|member| &member.id));
    let mut names = Vec::from_iter(ids.iter().map(|id| wished_field_name(id)));
    // A key that is a name already keeps it.
    let mut order = Vec::from_iter(0..ids.len());
    order.sort_by_key(|&position| {
        ids[position]
            .key
            .as_ref()
            .is_some_and(|key| *key != names[position])
    });
    let mut pools = HashMap::new();
    let new_pool = || NamePool::new("_", |name| vec![name.into(), format!("with_{name}")]);
    for position in order {
        let pool = pools.entry(&ids[position].variant).or_insert_with(new_pool);
        names[position] = pool.take_like(&names[position]);
    }
    names
}

fn wished_field_name(id: &FieldId) -> String {
    let key = id.key.as_deref().unwrap_or_default();
    let mut steps = Vec::from_iter(key.strip_suffix(".weight").unwrap_or(key).split('.'));
    // `embedder.embedder` is an `embedder`.
    steps.dedup();
    snake_case(id.name.as_deref().unwrap_or(&steps.join(".")), "item")
}

/// A type's name, and those that the derive gives to its companions.
fn with_companions(name: &str) -> Vec<String> {
    ["", "Spec", "Fields"]
        .map(|suffix| format!("{name}{suffix}"))
        .into()
}

fn type_names(definitions: &Definitions) -> Vec<String> {
    let mut names = vec![String::new(); definitions.all.len()];
    let mut pool = NamePool::new("", with_companions);
    pool.taken.extend(TYPES.split(' ').map(Into::into));
    for (name, ty) in &definitions.roots {
        pool.taken.extend(with_companions(name));
        if let (Item::Definition(position), []) = (ty.item, &*ty.containers) {
            names[position] = name.clone();
        }
    }
    let wishes = Vec::from_iter(
        definitions
            .all
            .iter()
            .map(|definition| wishes(definition, definitions)),
    );
    let mut rivals = HashMap::<&str, usize>::new();
    for wishes in &wishes {
        *rivals.entry(&wishes[0]).or_default() += 1;
    }

    for ((name, wishes), definition) in names.iter_mut().zip(&wishes).zip(&definitions.all) {
        if !name.is_empty() {
            continue;
        }
        // `EncoderLayer` beside `DecoderLayer` reads better than `Layer` beside it.
        let yields = rivals[&*wishes[0]] > 1
            && definition.saved_name.is_none()
            && kind(definition).is_none();
        let free = wishes
            .iter()
            .skip(yields.into())
            .find(|wish| pool.try_take(wish));
        *name = free.cloned().unwrap_or_else(|| pool.take_like(&wishes[0]));
    }
    names
}

/// Names for a type, the best first. Each later one starts with one more step of its key.
fn wishes(definition: &Definition, definitions: &Definitions) -> Vec<String> {
    let path = &definition.places[0];
    let mut nouns = Vec::from_iter(path.iter().filter_map(noun));
    let saved = definition
        .saved_name
        .as_deref()
        .map(|name| name.rsplit(['.', ':']).next().unwrap_or(name));
    let best = match saved.or(kind(definition)) {
        Some(name) if is_camel_case(name) && name.len() <= LONGEST => name.to_owned(),
        Some(name) => camel_case(name),
        None => {
            let own = nouns.pop().unwrap_or("item".into());
            let is_numbered = path
                .last()
                .is_some_and(|step| keys::index(&step.text).is_some());
            match main_part(definition, definitions) {
                Some(part) if is_numbered => camel_case(&format!("{part}_{own}")),
                // As in `attention.attention`. The outer one keeps the plain name.
                _ if nouns.last() == Some(&own) => camel_case(&format!("inner_{own}")),
                _ => camel_case(&shared_ending(own, definition)),
            }
        }
    };
    let mut wishes = vec![best];
    for noun in nouns.iter().rev() {
        wishes.push(camel_case(noun) + &wishes[wishes.len() - 1]);
    }
    wishes.retain(|wish| wish.len() <= LONGEST);
    wishes
}

fn camel_case(text: &str) -> String {
    let name = words(text).to_upper_camel_case();
    if is_camel_case(&name) {
        name
    } else {
        format!("Part{name}")
    }
}

/// What a layer is, by its tensors.
fn kind(definition: &Definition) -> Option<&'static str> {
    let weight = definition
        .rank_of("weight")
        .or(definition.rank_of("gamma"))?;
    if definition.member("running_mean").is_some() {
        return Some("BatchNorm");
    }
    let others = definition.members.len() - 1;
    if others != usize::from(definition.rank_of("bias").or(definition.rank_of("beta")) == Some(1)) {
        return None;
    }
    let mut keys = definition
        .places
        .iter()
        .filter_map(|path| Some(words(&path.last()?.text)));
    match weight {
        1 if keys.any(|key| key.contains("layer") || key.starts_with("ln")) => Some("LayerNorm"),
        1 => Some("Norm"),
        2 if keys.all(|key| key.contains("emb")) => Some("Embedding"),
        2 => Some("Linear"),
        3 => Some("Conv1d"),
        4 => Some("Conv2d"),
        5 => Some("Conv3d"),
        _ => None,
    }
}

/// The step as words for one thing: `attn` is `attention`, and the list `layers2` is of `layer`s.
fn noun(step: &Step) -> Option<String> {
    let text = words(&step.text);
    let stem = text.trim_end_matches(|last: char| last == '_' || last.is_ascii_digit());
    // The digit in `gpt2` belongs to the word.
    let keeps_digits = !step.is_plural && !stem.is_empty() && !text[stem.len()..].starts_with('_');
    let mut noun = if keeps_digits {
        text.clone()
    } else {
        stem.to_owned()
    };
    if step.is_plural && noun.ends_with("ies") {
        noun.replace_range(noun.len() - 3.., "y");
    } else if step.is_plural && noun.len() > 2 && noun.ends_with('s') && !noun.ends_with("ss") {
        noun.pop();
    }
    Some(match noun.as_str() {
        "" => return None,
        "h" if step.is_plural => "block".into(),
        "self" => "self_attention".into(),
        "model" => "backbone".into(),
        _ => noun.replace("attn", "attention"),
    })
}

/// For the type of `self_attn` and `encoder_attn`, `attention`.
fn shared_ending(first: String, definition: &Definition) -> String {
    let nouns = Vec::from_iter(
        definition
            .places
            .iter()
            .filter_map(|path| noun(path.last()?)),
    );
    let mut endings = [0]
        .into_iter()
        .chain(first.match_indices('_').map(|(at, _)| at + 1))
        .map(|at| &first[at..]);
    endings
        .find(|ending| nouns.iter().all(|noun| noun.ends_with(ending)))
        .unwrap_or(&first)
        .into()
}

/// The key of the one nested type that is more than a plain layer. It tells numbered parts apart.
fn main_part<'a>(definition: &'a Definition, definitions: &Definitions) -> Option<&'a str> {
    let is_plain = |nested: usize| kind(&definitions.all[nested]).is_some();
    let mut parts = definition
        .members
        .iter()
        .filter(|member| !member.nested().is_none_or(is_plain));
    parts
        .next()
        .filter(|_| parts.next().is_none())?
        .id
        .key
        .as_deref()
}
