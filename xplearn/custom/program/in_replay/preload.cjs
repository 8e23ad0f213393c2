// Node runs this as a replayed program starts. It sets the clock ahead, and notes connections around the proxy.
const fs = require("node:fs");
const net = require("node:net");

const realNow = Date.now;
const later = Number(process.env.XPLEARN_SECONDS_LATER ?? 0) * 1000;
Date.now = () => realNow() + later;
globalThis.Date = new Proxy(Date, {
  construct: (real, given, derived) => Reflect.construct(real, given.length ? given : [real.now()], derived),
  apply: (real) => new real(real.now()).toString(),
});

const connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...given) {
  const options = given.flat()[0];
  if (options?.port && process.env.XPLEARN_CONNECTIONS) {
    fs.appendFileSync(process.env.XPLEARN_CONNECTIONS, `${options.host ?? "localhost"}:${options.port}\n`);
  }
  return connect.apply(this, given);
};
