constexpr = dtype = type("constexpr", (), {})
