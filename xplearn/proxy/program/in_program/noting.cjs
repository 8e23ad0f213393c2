// A recorded Node program runs this as it starts. It notes where its packages lie, what it reads, and what it writes.
const childProcess = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const notes = process.env.XPLEARN_NOTES;
const claims = process.env.XPLEARN_CLAIMS;
const { appendFileSync } = fs;
const folder = process.env.XPLEARN_FOLDER + path.sep;
const seen = new Set([notes]);

function append(file, value) {
  try {
    appendFileSync(file, JSON.stringify(value) + "\n");
  } catch {} // the program may outlive the run
}

const note = (kind, name) => append(notes, [kind, name]);

function once(action) {
  const done = new Set();
  return (name) => done.has(name) || (done.add(name), action(name));
}

const claim = once((name) => append(claims, name));
const noteWritten = once((name) => note("wrote", name));

function before(owner, name, action) {
  const original = owner[name];
  if (!original) return;
  const wrapped = function (...given) {
    action(...given);
    return original.apply(this, given);
  };
  owner[name] = Object.defineProperties(wrapped, Object.getOwnPropertyDescriptors(original));
}

// With the ending "/", the program changes all that lies under the path too.
function claimPath(file, ending = "") {
  const named = file instanceof URL && file.protocol === "file:" ? require("node:url").fileURLToPath(file) : file;
  const full = typeof named === "string" ? path.resolve(named) : "";
  if (!full || full === claims || full === notes) return;
  if (!full.startsWith(folder)) return noteWritten(full);
  const name = full.slice(folder.length).replaceAll(path.sep, "/");
  claim(name);
  claim(name + ending);
}

function claimChanges() {
  const changes = {
    open: (file, flags) => (typeof flags === "number" ? flags & 3 : /^[wa]|^rs?\+/.test(flags)) && claimPath(file),
    rename: (from, to) => [from, to].forEach((file) => claimPath(file, "/")),
    rm: (file) => claimPath(file, "/"),
    cp: (from, to) => claimPath(to, "/"),
  };
  for (const name of ["writeFile", "appendFile", "createWriteStream", "truncate", "unlink", "mkdir", "rmdir"]) {
    changes[name] = (file) => claimPath(file);
  }
  for (const name of ["copyFile", "symlink", "link"]) changes[name] = (from, to) => claimPath(to);
  for (const [name, action] of Object.entries(changes)) {
    before(fs, name, action);
    before(fs, `${name}Sync`, action);
    before(fs.promises, name, action);
  }
  const unwatched = () => claim("/unwatched"); // a child may write files that it does not claim
  before(childProcess.ChildProcess.prototype, "spawn", unwatched);
  for (const name of ["spawnSync", "execSync", "execFileSync"]) before(childProcess, name, unwatched);
  claim("/watched");
}

function noteReads(owner, name) {
  const original = owner[name];
  owner[name] = Object.assign(function (file, ...rest) {
    const full = typeof file === "string" ? path.resolve(file) : notes;
    if (!seen.has(full) && !full.startsWith(folder)) {
      seen.add(full);
      note("read", full);
    }
    return original.call(this, file, ...rest);
  }, original);
}

if (notes) {
  note("version", `Node ${process.versions.node}`);
  note("node", fs.existsSync(process.argv[1] ?? "") ? fs.realpathSync(process.argv[1]) : path.join(folder, "main"));
  for (const name of ["readFileSync", "readFile", "createReadStream"]) noteReads(fs, name);
  noteReads(fs.promises, "readFile");
  if (claims) claimChanges();
  require("node:module").syncBuiltinESMExports();
}
