// A recorded Node program runs this as it starts. It leads the clients that ignore proxy variables to the proxy.
// Before each TCP connection it tells the proxy the real address, and is told whether to come to the proxy instead.
const net = require("node:net");

const proxy = process.env.XPLEARN_PROXY && new URL(process.env.XPLEARN_PROXY);
const connect = net.Socket.prototype.connect;

// A worker of a cluster would otherwise share its primary's port.
function freePort() {
  return new Promise((resolve, reject) => {
    const server = net.createServer().on("error", reject);
    server.listen({ port: 0, host: "127.0.0.1", exclusive: true }, () => {
      const { port } = server.address();
      server.close(() => resolve(port));
    });
  });
}

function proxyTakes(host, port, fromPort) {
  const target = host.includes(":") ? `[${host}]` : host;
  const password = Buffer.from(`${proxy.username}:${proxy.password}`).toString("base64");
  return new Promise((resolve, reject) => {
    const asking = connect.call(new net.Socket(), { host: proxy.hostname, port: proxy.port });
    asking.on("error", reject).on("close", () => reject(new Error("xplearn's proxy hung up")));
    asking.once("data", (reply) => resolve(!reply.toString().startsWith("HTTP/1.1 204")));
    asking.write(`ROUTE ${target}:${port} HTTP/1.1\r\nProxy-Authorization: Basic ${password}\r\nFrom-Port: ${fromPort}\r\n\r\n`);
  });
}

async function routed(options) {
  const localPort = await freePort();
  if (!(await proxyTakes(options.host || "localhost", options.port, localPort))) return options;
  return { ...options, host: proxy.hostname, port: proxy.port, localAddress: "127.0.0.1", localPort, family: 4 };
}

if (proxy) {
  net.Socket.prototype.connect = function (...given) {
    const [options, onConnect] = Array.isArray(given[0]) ? given[0] : net._normalizeArgs(given);
    const isToTheProxy = options.host === proxy.hostname && String(options.port) === proxy.port;
    if (options.path || !Number(options.port) || isToTheProxy) return connect.apply(this, given);
    if (this.destroyed) this._undestroy(); // a client may connect again on the same socket
    this.connecting = true; // writes wait meanwhile
    routed(options)
      .then((route) => {
        this.connecting = false;
        if (!this.destroyed) connect.call(this, route, onConnect ?? undefined);
      })
      .catch((error) => this.destroy(error));
    return this;
  };

  // Node adds the authority of NODE_EXTRA_CA_CERTS only for a client that names none of its own.
  const tls = require("node:tls");
  const createSecureContext = tls.createSecureContext;
  tls.createSecureContext = function (options) {
    if (!options?.ca) return createSecureContext(options);
    const authority = require("node:fs").readFileSync(process.env.XPLEARN_AUTHORITY);
    return createSecureContext({ ...options, ca: [options.ca, authority].flat() });
  };
}
