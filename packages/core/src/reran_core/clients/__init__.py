"""Everything about each client, in one package each. `registry` lists them and says what a package holds."""
