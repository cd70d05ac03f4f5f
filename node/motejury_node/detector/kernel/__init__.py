"""All that is done for each reading, within what MicroPython and 32-bit floats can do.

State is a few flat arrays of floats for each series. A time is a day number and the seconds into that day. The
kernel imports nothing from outside itself but `binascii`, `json` and `math`, type names, and what `arrays.py` needs.
"""
