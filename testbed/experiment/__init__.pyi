from .api import compare as compare
