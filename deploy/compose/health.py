"""The health check of the sink and the simulator. It exits 0 when the service is well.

health.py http://HOST/PATH     the address answers with success
health.py mqtt://HOST TOPIC    a message arrives on the topic
"""

import asyncio
import sys
from urllib.request import ProxyHandler, build_opener

from motejury_node.errors import UserError
from motejury_node.mqtt import Broker, connect

PATIENCE_SECONDS = 5


async def await_message(address: str, topic: str) -> None:
    heard = asyncio.Event()
    connecting = connect(Broker.from_url(address), on_message=lambda *_: heard.set())
    async with asyncio.timeout(PATIENCE_SECONDS), connecting as client:
        await client.listen([topic])
        await heard.wait()


def check(address: str, topic: str = "") -> None:
    if topic:
        asyncio.run(await_message(address, topic))
    else:
        # Docker passes the host's proxy settings into containers, and a proxy cannot reach this one's loopback.
        build_opener(ProxyHandler({})).open(address, timeout=PATIENCE_SECONDS)


if __name__ == "__main__":
    try:
        check(*sys.argv[1:])
    except (OSError, UserError) as error:
        sys.exit(str(error) or f"no answer in {PATIENCE_SECONDS} seconds")
