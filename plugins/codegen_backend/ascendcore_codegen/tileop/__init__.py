"""Backend `tileop`."""
