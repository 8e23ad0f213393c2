// A recorded Node program runs this as it starts. It notes where its packages lie, and what it reads from outside.
const fs = require("node:fs");
const path = require("node:path");

const notes = process.env.XPLEARN_NOTES;
const folder = process.env.XPLEARN_FOLDER + path.sep;
const seen = new Set([notes]);

function note(kind, name) {
  try {
    fs.appendFileSync(notes, JSON.stringify([kind, name]) + "\n");
  } catch {} // the program may outlive the run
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
  require("node:module").syncBuiltinESMExports();
}
