"""What a shared library or a program exports and needs."""

import re

from programs import ROOT, succeed


def declared():
    header = (ROOT / "selector/include/firtune/firtune.h").read_text()
    return set(re.findall(r"\b(firtune_\w+)\(", header))


def exported(path):
    return set(succeed("nm", "--dynamic", "--defined-only", "--format=just-symbols", path).split())


def needed(path):
    """Names without "lib" or a version; less those of glibc."""
    names = re.findall(r"\(NEEDED\).*\[(?:lib)?([\w+]+)", succeed("readelf", "--dynamic", path))
    return set(names) - {"c", "m", "dl", "pthread", "rt", "ld"}


def search_path(path):
    lists = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", succeed("readelf", "--dynamic", path))
    return [folder for folders in lists for folder in folders.split(":")]
