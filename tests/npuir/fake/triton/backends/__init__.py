import types

backends = {"ascend": types.SimpleNamespace(compiler=types.SimpleNamespace(add_stages=lambda: None))}
