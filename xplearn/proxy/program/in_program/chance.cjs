// A recorded Node program runs this as it starts. It moves the clock, and makes chance follow the run's seed.
// `chance.py` explains the seeds. Nothing that makes keys is touched.
const childProcess = require("node:child_process");
const crypto = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const { isMainThread, threadId } = require("node:worker_threads");

const SEED = "XPLEARN_CHANCE";
const LAUNCHER = 2; // the id of the process that starts the program within a replay's namespaces
const TICKET = 16;
const LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789";
const env = process.env;

const hash = (...words) => crypto.createHash("sha256").update(JSON.stringify(words)).digest().subarray(0, 16);

// Return the arguments without those that may differ in a replay: paths, URLs, times, ports and keys.
function lastingArguments() {
  const [, script = "", ...words] = process.argv;
  const isPlain = (word) => word.length <= 24 && word.replace(/\D/g, "").length <= 4 && !/[/\\:]/.test(word);
  const lasts = (word, index) => isPlain(word) && !/key|token|port/i.test((words[index - 1] ?? "") + word);
  return [path.basename(script), ...words.filter(lasts)];
}

// Return a seed that no other process or worker has. Those that are started alike are counted as they start.
function ownSeed() {
  const byAShell = env.XPLEARN_STARTER && ![Number(env.XPLEARN_STARTER), LAUNCHER].includes(process.ppid);
  delete env.XPLEARN_STARTER;
  const name = hash(env[SEED], threadId, byAShell ? lastingArguments() : []).toString("hex");
  const ticket = crypto.randomBytes(TICKET);
  try {
    const tickets = path.join(env.XPLEARN_PROCESSES, name);
    fs.appendFileSync(tickets, ticket);
    return hash(name, fs.readFileSync(tickets).indexOf(ticket)).toString("hex");
  } catch {
    return ticket.toString("hex"); // the program may outlive the run, or have changed its user
  }
}

function seedMathRandom(bytes) {
  let [a, b, c, counter] = [0, 4, 8, 12].map((offset) => bytes.readInt32LE(offset));
  function next32() { // the generator is SFC32
    const result = (a + b + counter) | 0;
    counter = (counter + 1) | 0;
    a = b ^ (b >>> 9);
    b = (c + (c << 3)) | 0;
    c = (((c << 21) | (c >>> 11)) + result) | 0;
    return result >>> 0;
  }
  Math.random = function random() {
    return ((next32() >>> 5) * 2 ** 26 + (next32() >>> 6)) / 2 ** 53;
  };
}

function seedUuids(draw) {
  function randomUUID() {
    const bytes = draw("uuid");
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    return bytes.toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  }
  crypto.randomUUID = randomUUID;
  Object.getPrototypeOf(crypto.webcrypto).randomUUID = randomUUID;
}

// If a name is taken, the next try adds what nobody can guess. `proxy/own_paths.py` knows that ending.
function seedTemporaryFolders(draw) {
  function made(prefix, options) {
    if (typeof prefix !== "string" || ![undefined, "utf8", "utf-8"].includes(options?.encoding ?? options)) return null;
    const name = prefix + Array.from(draw("mkdtemp").subarray(0, 6), (byte) => LETTERS[byte % LETTERS.length]).join("");
    for (const folder of [name, `${name}_again${crypto.randomBytes(6).toString("hex")}`]) {
      try {
        fs.mkdirSync(folder, 0o700);
        return folder;
      } catch {} // Node's own function reports the error
    }
    return null;
  }
  const { mkdtemp, mkdtempSync } = fs;
  const promised = fs.promises.mkdtemp;
  fs.mkdtempSync = (prefix, options) => made(prefix, options) ?? mkdtempSync(prefix, options);
  fs.promises.mkdtemp = async (prefix, options) => made(prefix, options) ?? promised(prefix, options);
  fs.mkdtemp = (prefix, ...rest) => {
    const folder = typeof rest.at(-1) === "function" && made(prefix, rest.length > 1 ? rest[0] : undefined);
    return folder ? process.nextTick(rest.at(-1), null, folder) : mkdtemp(prefix, ...rest);
  };
}

// Children that run side by side get their seeds in the order of their starts. The others count themselves.
function seedChildren(draw) {
  const { spawn } = childProcess.ChildProcess.prototype;
  childProcess.ChildProcess.prototype.spawn = function (options) {
    const own = (pair) => (pair.startsWith(`${SEED}=`) ? `${SEED}=${draw("child").toString("hex")}` : pair);
    if (options?.envPairs) options.envPairs = options.envPairs.map(own);
    return spawn.call(this, options);
  };
}

// Timers and TLS use clocks of their own, which stay as they are.
function moveClock(milliseconds) {
  const RealDate = Date;
  const realNow = Date.now;
  const now = () => realNow() + milliseconds;
  RealDate.now = now;
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: () => new RealDate(now()).toString(),
    construct: (target, given, newTarget) => Reflect.construct(target, given.length ? given : [now()], newTarget),
  });
  const formats = Intl.DateTimeFormat.prototype;
  const { formatToParts } = formats;
  const formatOf = Object.getOwnPropertyDescriptor(formats, "format").get;
  formats.formatToParts = function (date = now()) {
    return formatToParts.call(this, date);
  };
  Object.defineProperty(formats, "format", {
    get() {
      const format = formatOf.call(this);
      return (date = now()) => format(date);
    },
  });
  Object.defineProperty(performance, "timeOrigin", { value: performance.timeOrigin + milliseconds, configurable: true });
}

if (env[SEED]) {
  const seed = ownSeed();
  const counts = {};
  const draw = (purpose) => hash(seed, purpose, (counts[purpose] = (counts[purpose] ?? 0) + 1));
  env[SEED] = seed;
  seedMathRandom(draw("Math.random"));
  seedUuids(draw);
  seedTemporaryFolders(draw);
  seedChildren(draw);
  if (env.XPLEARN_CLOCK) moveClock(Math.round(Number(env.XPLEARN_CLOCK) * 1000));
  if (env.XPLEARN_ZONE && isMainThread) env.TZ = env.XPLEARN_ZONE;
  require("node:module").syncBuiltinESMExports();
}
