import types

driver = types.SimpleNamespace(set_active=lambda driver: None)
