from .analysis import encode as encode
from .build import build_index as build_index
from .index import Index as Index
from .queries import Queries as Queries
