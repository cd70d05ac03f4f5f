"""The detector on a microcontroller. `build.py` turns these files and the kernel into a MicroPython package."""
