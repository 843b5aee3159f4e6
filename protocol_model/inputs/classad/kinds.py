"""The types of ClassAd values."""

from enum import Flag, auto


class Kind(Flag):
    INTEGER = auto()
    REAL = auto()
    BOOLEAN = auto()
    STRING = auto()
    UNDEFINED = auto()
    ERROR = auto()
    LIST = auto()
    OTHER = auto()  # a nested ad, an absolute time or a relative time
    NUMBER = INTEGER | REAL | BOOLEAN
    ANY = NUMBER | STRING | UNDEFINED | ERROR | LIST | OTHER
