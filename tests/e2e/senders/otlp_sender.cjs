// Usage: otlp_sender.cjs URL COUNT COMPRESSION http|proto. Exports COUNT records with OpenTelemetry's Node SDK.
const [url, count, compression, exporterName] = process.argv.slice(2);
const { ROOT_CONTEXT, trace } = require("@opentelemetry/api");
const { OTLPLogExporter } = require(`@opentelemetry/exporter-logs-otlp-${exporterName}`);
const { resourceFromAttributes } = require("@opentelemetry/resources");
const { BatchLogRecordProcessor, LoggerProvider } = require("@opentelemetry/sdk-logs");

const provider = new LoggerProvider({
  resource: resourceFromAttributes({ "service.name": "checkout", "host.name": "web-1" }),
  processors: [new BatchLogRecordProcessor({ exporter: new OTLPLogExporter({ url, compression }) })],
});
const logger = provider.getLogger("orders");
const context = trace.setSpanContext(ROOT_CONTEXT, {
  traceId: "5b8efff798038103d269b633813fc60c",
  spanId: "eee19b7ec3c1b174",
  traceFlags: 1,
});
for (let index = 0; index < Number(count); index++) {
  logger.emit({
    body: `order ${index} é`,
    timestamp: [1_700_000_000, 0],
    severityNumber: 13,
    attributes: { index, tags: ["a", "b"] },
    context,
  });
}
provider.shutdown();
