"""Formats that are not read, known by their first bytes so that the message can name them."""

import re

_EXPORT = "export the readings as CSV"
_UNPACK = "unpack it first (only gzip is read as it is)"
_FORMATS = (
    (rb"CDF[\x01\x02\x05]", "a NetCDF file", _EXPORT),
    (rb"\x89HDF", "an HDF5 or NetCDF-4 file", _EXPORT),
    (rb"\x0e\x03\x13\x01", "an HDF4 file", _EXPORT),
    (rb"GRIB.{3}[\x01\x02]", "a GRIB file", _EXPORT),
    (rb"BUFR.{3}[\x02-\x04]", "a BUFR file", _EXPORT),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb".{8}DUCK.\0", "a DuckDB database", _EXPORT),
    (rb"\0\x01\0\0Standard (Jet|ACE)", "an Access database", _EXPORT),
    (rb"ARROW1|FEA1", "an Arrow or Feather file", "save it as Parquet or CSV"),
    (rb"Obj\x01", "an Avro file", _EXPORT),
    (rb"ORC[\0-\x1f]", "an ORC file", _EXPORT),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _EXPORT),
    (rb"(RDX\d\n)?X\n\0\0\0", "an R data file", _EXPORT),
    (rb"\x93NUMPY", "a NumPy file", _EXPORT),
    (rb"\x80[\x04\x05]\x95", "a Python pickle", _EXPORT),
    (rb"TDSm", "a LabVIEW TDMS file", _EXPORT),
    (rb'"TOB[123]"', "a Campbell binary (TOB) file", "convert it to TOA5"),
    (rb"HOBO.{0,16}[\0-\x08]", "a HOBO logger's own file", _EXPORT),
    (rb"%PDF-", "a PDF document", _EXPORT),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*", "an image", _EXPORT),
    (rb"BZh[1-9]1AY", "packed with bzip2", _UNPACK),
    (rb"\xfd7zXZ", "packed with xz", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "packed with Zstandard", _UNPACK),
    (rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (rb"Rar!\x1a", "a RAR archive", _UNPACK),
    (rb".{257}ustar[\0 ]", "a tar archive", _UNPACK),
    (rb"(?i:(\xef\xbb\xbf)?\s*<(!doctype html|html|table)\b)", "an HTML page", _EXPORT),
    (rb"(\xef\xbb\xbf)?\s*<\?xml", "an XML file", _EXPORT),
    (rb"[\w.-]+(,[\w.-]+=[^\s,]+)* [\w.-]+=\S+ \d{10,19}\r?\n", "in InfluxDB's line protocol", _EXPORT),
)


def why_unsupported(start: bytes) -> str | None:
    """The rest of a sentence that starts with the file's name."""
    for signature, what, remedy in _FORMATS:
        if re.match(signature, start, re.DOTALL):
            return f"is {what}, which is not supported; {remedy}"
    return None
