//! Following a kernel's calls from file to file.

use super::object::Object;
use super::shown::{Extras, Shown};
use super::unit::{self, Recipe, Unit};
use super::{Linked, undefined_in};
use crate::base::files;
use crate::base::key::Key;
use crate::lang::compile_commands::Database;
use crate::lang::{KernelSpec, flags};
use crate::{Error, ErrorKind, Result};
use std::cell::OnceCell;
use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

/// A use of a function or a variable.
pub struct Mention {
    pub name: String,
    pub place: String,
    /// Whether a system header declares it, so that the user's files are unlikely to define it.
    pub is_standard: bool,
}

/// What a name of the kernel's own file uses. None if that file does not define it.
pub type Own<'a> = &'a dyn Fn(&str) -> Option<Vec<Mention>>;

/// A file that may be needed.
struct Candidate {
    path: PathBuf,
    name: PathBuf,
    /// Whether the user named it, and not only its folder or its database.
    is_named: bool,
    text: OnceCell<String>,
    /// Once it has been tried: itself, unless it does not compile or has been taken.
    compiled: Option<Option<Unit>>,
}

struct Search<'a> {
    spec: &'a KernelSpec,
    shown: &'a [Shown],
    database: Option<Database>,
    candidates: Vec<Candidate>,
    linked: Linked,
}

impl Linked {
    /// All that the functions `roots` of the kernel's file and the `extras` lead to.
    pub fn find(spec: &KernelSpec, roots: &[&str], extras: &Extras, own: Own) -> Result<Self> {
        let mut search = Search::new(spec, &extras.shown)?;
        let mention = |name| Mention {
            name,
            place: spec.source.display().to_string(),
            is_standard: false,
        };
        let names = (roots.iter().map(ToString::to_string))
            .chain(extras.names.iter().cloned())
            .chain(extras.shown.iter().map(Shown::symbol));
        let mut open: VecDeque<Mention> = names.map(mention).collect();
        let (mut seen, mut declared) = (BTreeSet::new(), Vec::new());
        while let Some(next) = open.pop_front() {
            if !seen.insert(next.name.clone()) {
                continue;
            }
            if let Some(used) = own(&next.name) {
                open.extend(used);
                search.linked.own.insert(next.name);
            } else if let Some(unit) = search.definer(&next)? {
                let needs = unit.object.needs(&next.name).into_iter();
                open.extend(needs.map(|name| Mention {
                    name: name.to_owned(),
                    place: unit.name.display().to_string(),
                    is_standard: false,
                }));
            } else {
                declared.extend((!next.is_standard).then(|| next.name.clone()));
                search.linked.open.insert(next.name, next.place);
            }
        }
        search.finish(&declared)
    }
}

impl<'a> Search<'a> {
    fn new(spec: &'a KernelSpec, shown: &'a [Shown]) -> Result<Self> {
        let database = spec.database.as_ref().map(|path| spec.resolve(path));
        let mut search = Self {
            spec,
            shown,
            database: database.as_deref().map(Database::read).transpose()?,
            candidates: Vec::new(),
            linked: Linked::default(),
        };
        for name in &spec.sources {
            let path = spec.resolve(name);
            let cannot = |cause| Error::file("read the source", &path, cause);
            let path = path.canonicalize().map_err(cannot)?;
            if flags::is_library(&path) {
                search.linked.libraries.push(path.display().to_string());
            } else if path.is_dir() {
                for file in c_files_in(&path)? {
                    let name = name.join(file.strip_prefix(&path).unwrap_or(&file));
                    search.offer(file, name, false);
                }
            } else {
                search.offer(path, name.clone(), true);
            }
        }
        let listed = search.database.iter().flat_map(Database::files);
        for path in listed.collect::<Vec<_>>() {
            search.offer(path.clone(), path, false);
        }
        let kernel = spec.resolve(&spec.source).canonicalize().ok();
        (search.candidates).retain(|own| Some(&own.path) != kernel.as_ref());
        search.candidates.sort_by_key(|own| !own.is_named);
        search.linked.libraries.extend_from_slice(&spec.libraries);
        Ok(search)
    }

    fn offer(&mut self, path: PathBuf, name: PathBuf, is_named: bool) {
        self.candidates.push(Candidate {
            path,
            name,
            is_named,
            text: OnceCell::new(),
            compiled: None,
        });
    }

    /// The unit that defines a name. It is linked from then on.
    fn definer(&mut self, wanted: &Mention) -> Result<Option<&Unit>> {
        if let Some(number) = self.linked.definer(&wanted.name) {
            return Ok(Some(&self.linked.units[number]));
        }
        let is_likely = |own: &Candidate| {
            let read =
                || String::from_utf8_lossy(&std::fs::read(&own.path).unwrap_or_default()).into();
            (own.is_named || !wanted.is_standard)
                && (unit::is_object(&own.path)
                    || self
                        .shown
                        .iter()
                        .any(|it| it.file == own.path && it.symbol() == wanted.name)
                    || unit::may_define(own.text.get_or_init(read), &wanted.name))
        };
        let (likely, mut others): (Vec<_>, Vec<_>) =
            (0..self.candidates.len()).partition(|&at| is_likely(&self.candidates[at]));
        others.retain(|&at| self.candidates[at].is_named && !wanted.is_standard);
        for at in likely.into_iter().chain(others) {
            if self.candidates[at].compiled.is_none() {
                self.candidates[at].compiled = Some(self.attempt(&self.candidates[at])?);
            }
            let compiled = self.candidates[at].compiled.get_or_insert_default();
            if let Some(unit) = compiled.take_if(|unit| unit.object.defines(&wanted.name)) {
                self.linked.units.push(unit);
                return Ok(self.linked.units.last());
            }
        }
        Ok(None)
    }

    /// A folder may well hold files for other targets, so only a named one must compile.
    fn attempt(&self, candidate: &Candidate) -> Result<Option<Unit>> {
        match self.compile(candidate) {
            Err(error) if error.kind() == ErrorKind::Interrupted => Err(error),
            Err(error) if candidate.is_named => Err(Error::input(error.to_string())),
            compiled => Ok(compiled.ok()),
        }
    }

    fn compile(&self, Candidate { path, name, .. }: &Candidate) -> Result<Unit> {
        let (mut recipe, mut target) = (self.recipe(path)?, self.spec.target.clone());
        recipe
            .shown
            .extend(self.shown.iter().filter(|own| own.file == *path).cloned());
        // Any level of the user's replaces this one, at which an `inline` function needs no body elsewhere.
        let given = [
            vec!["-O1".to_owned()],
            self.spec.compiler_flags(),
            target.flags,
        ];
        target.flags = recipe.flags(&given.concat());
        let bytes = match unit::is_object(path) {
            true => files::read(path)?.into(),
            false => unit::compile(target.tool()?.arg("-fdata-sections"), path, &recipe)?,
        };
        let object = Object::parse(bytes).map_err(|cause| Error::file("read", name, cause))?;
        Ok(Unit {
            path: path.clone(),
            name: name.clone(),
            recipe,
            object,
        })
    }

    fn recipe(&self, path: &Path) -> Result<Recipe> {
        let Some(database) = self.database.as_ref().filter(|own| own.has(path)) else {
            return Ok(Recipe::default());
        };
        let of = |path: &Path| Ok::<_, Error>(database.command(path)?.flags_for(self.spec));
        let added = of(path)?;
        Ok(Recipe {
            dropped: flags::of_meaning(&of(&self.spec.resolve(&self.spec.source))?),
            // Where the host's compiler stands in for the database's, it takes only what any does.
            added: match self.spec.target.compiler {
                Some(_) => added,
                None => flags::of_meaning(&added),
            },
            shown: Vec::new(),
        })
    }

    /// `declared` are the open names that are not the C library's.
    fn finish(mut self, declared: &[String]) -> Result<Linked> {
        if self.linked.open.is_empty() {
            self.linked.libraries.clear();
        }
        let libraries = &mut self.linked.libraries;
        let read = flags::library_files(libraries);
        if self.spec.target.isa.is_none() {
            let shared = read
                .iter()
                .filter(|path| !files::has_extension(path, &["a"]));
            let folders = shared.map(|path| format!("-rpath={}", files::folder_of(path).display()));
            libraries.extend(folders.flat_map(|flag| ["-Xlinker".to_owned(), flag]));
        }
        // A folder alone names no library, and the C library's own names are not the user's.
        let is_library =
            |flag: &String| flag.starts_with("-l") || flags::is_library(Path::new(flag));
        if libraries.iter().any(is_library) && !declared.is_empty() {
            self.linked.in_libraries = self.in_libraries(declared)?;
        }
        let units = &self.linked.units;
        let paths = units.iter().map(|unit| &unit.path).chain(&read);
        let mut parts = paths
            .map(|path| files::read(path))
            .collect::<Result<Vec<_>>>()?;
        parts.extend(units.iter().map(|unit| unit.object.bytes.to_vec()));
        self.linked.key = (!parts.is_empty()).then(|| Key::of_all(parts));
        Ok(self.linked)
    }

    /// Only the linker knows where libraries are and what they hold, so it is asked to find `names`.
    fn in_libraries(&self, names: &[String]) -> Result<BTreeSet<String>> {
        let folder = files::scratch()?;
        let text = format!(
            "extern char {}[]; void *itercomp_all[] = {{{}}};\n",
            names.join("[], "),
            names.join(", ")
        );
        files::write(&folder.path().join("names.i"), text)?;
        let tool = self.spec.target.tool()?.dir(folder.path());
        let tool = tool.args(["-w", "-fno-builtin", "-nostartfiles", "names.i"]);
        let output = (tool.args(&self.linked.libraries).envs([("LC_ALL", "C")])).run()?;
        let said = output.stderr_text();
        let missing = undefined_in(&said);
        // Any other failure is for the real link to report.
        let is_answer = output.status.success() || !missing.is_empty();
        let is_found = |name: &&String| is_answer && !missing.contains(name.as_str());
        Ok(names.iter().filter(is_found).cloned().collect())
    }
}

/// The C files in a folder and below it, in a fixed order.
fn c_files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let cannot = |cause| Error::file("read", folder, cause);
    let mut found = Vec::new();
    for entry in folder.read_dir().map_err(cannot)? {
        let entry = entry.map_err(cannot)?;
        let path = entry.path();
        if entry.file_type().map_err(cannot)?.is_dir() {
            // An output folder has copies of the user's file.
            let is_output = path.join(".itercomp-outputs.json").exists();
            found.extend(if is_output {
                Vec::new()
            } else {
                c_files_in(&path)?
            });
        } else if files::has_extension(&path, &["c"]) {
            found.push(path);
        }
    }
    found.sort();
    Ok(found)
}
