from .history import load_result as load_result
