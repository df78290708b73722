"""Files to `Doc`s and back. Each format has a module, and `registry` lists them."""
