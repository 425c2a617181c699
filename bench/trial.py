"""One run of one scenario on one server."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bench.load import Load, LoadGenerator
from bench.output import Output
from bench.sample import Sample
from bench.sandbox import Sandbox
from bench.servers.server import Instance

WARM_UP_MESSAGES_PER_CATEGORY = 20
WARM_UP_MESSAGES = 5000


@dataclass(frozen=True)
class Trial:
    sandbox: Sandbox
    generator: LoadGenerator
    seconds: float
    archive_size: float
    """Bytes before compression, for the scenario that reads them back."""

    def time_delivery(self, load: Load, hops: Sequence[Instance], output: Output) -> Sample:
        """Loads the first hop, and stops the clock when the last byte is in the output.

        A short load goes first, so that starting threads and creating files is not timed.
        """
        port = hops[0].port
        warm_up_count = max(WARM_UP_MESSAGES, WARM_UP_MESSAGES_PER_CATEGORY * load.categories)
        warm_up = self.generator.send_count(warm_up_count, replace(load, rate=None), port)
        output.wait_for(warm_up.message_bytes)

        cpu_before = cpu_seconds(hops)
        sequencer_before = hops[0].process.get_thread_cpu_seconds("sequencer")
        sent = self.generator.send_for(self.seconds, load, port)
        for hop in hops:
            hop.flush()
        seconds = output.wait_for(warm_up.message_bytes + sent.message_bytes) - sent.started_at
        sequencer_seconds = hops[0].process.get_thread_cpu_seconds("sequencer") - sequencer_before
        return Sample(
            messages_per_second=sent.messages / seconds,
            megabytes_per_second=sent.message_bytes / seconds / 1e6,
            cpu_us_per_message=(cpu_seconds(hops) - cpu_before) / sent.messages * 1e6,
            p99_ms=sent.p99_ms,
            try_later=sent.try_later,
            extras={"sequencer ns/message": sequencer_seconds / sent.messages * 1e9} if sequencer_seconds else {},
        )


def cpu_seconds(instances: Sequence[Instance]) -> float:
    return sum(instance.process.cpu_seconds() for instance in instances)
