// Usage: fluent_sender.cjs PORT COUNT MODE SHARED_KEY. Sends COUNT records, and waits for their acknowledgements.
const [port, count, eventMode, sharedKey] = process.argv.slice(2);
const { EventTime, FluentClient } = require("@fluent-org/logger");

const client = new FluentClient("shop", {
  socket: { host: "127.0.0.1", port: Number(port), disableReconnect: true },
  security: { clientHostname: "test", sharedKey },
  ack: { ackTimeout: 60_000 },
  eventMode,
  flushInterval: 10,
});
client.connect();
const time = new EventTime(1_700_000_000, 500_000_000);
const emits = Array.from({ length: Number(count) }, (_, index) => client.emit("web", { index, text: "é" }, time));
Promise.all(emits).then(() => client.disconnect());
