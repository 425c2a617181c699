"""Usage: otlp_sender.py URL COUNT COMPRESSION. Exports COUNT records with OpenTelemetry's Python SDK."""

import sys

from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.logs import SeverityNumber
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.resources import Resource
from opentelemetry.trace import NonRecordingSpan, SpanContext, set_span_in_context

url, count, compression = sys.argv[1:]
provider = LoggerProvider(resource=Resource.create({"service.name": "checkout", "host.name": "web-1"}))
exporter = OTLPLogExporter(endpoint=url, compression=Compression(compression))
provider.add_log_record_processor(BatchLogRecordProcessor(exporter))
logger = provider.get_logger("orders")
span = NonRecordingSpan(SpanContext(0x5B8EFFF798038103D269B633813FC60C, 0xEEE19B7EC3C1B174, is_remote=False))
for index in range(int(count)):
    logger.emit(
        body=f"order {index} é",
        timestamp=1_700_000_000_000_000_000,
        severity_number=SeverityNumber.WARN,
        attributes={"index": index, "tags": ["a", "b"]},
        context=set_span_in_context(span),
    )
provider.shutdown()
