"""An IEEE 802.15.4 mesh: who hears whom, what is lost, and what it costs."""
