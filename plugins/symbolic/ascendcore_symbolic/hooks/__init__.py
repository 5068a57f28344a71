"""The hooks of backend `symbolic`, one module for each family of ops."""
