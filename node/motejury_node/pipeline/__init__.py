"""From readings to reports, free of I/O. `scan`, the agent, the sink's HTTP input and the simulator all run it.

`judging.Pipeline` takes readings whose times are right. `live.LivePipeline` puts the clock policy and operators'
changes before one, for readings as they arrive.
"""
