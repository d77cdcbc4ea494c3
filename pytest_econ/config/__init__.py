"""The command line, the ini file, econ.toml and an earlier run's folder, resolved into one frozen `Settings`.

`options` declares each option, `sources` reads them from pytest, `resolve` ranks the sources, and `roster` makes the
models. `values`, `options` and `sources` load in every pytest run, so they import nothing heavy.
"""
