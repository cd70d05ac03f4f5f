"""The gateway agent: hosts one gateway's nodes, swaps summaries with other gateways, and reports to the sink."""

from motejury_node.agent.config import BrokerSettings, Config, load_config
from motejury_node.agent.service import Agent
from motejury_node.inputs.sources import Input

__all__ = ["Agent", "BrokerSettings", "Config", "Input", "load_config"]
