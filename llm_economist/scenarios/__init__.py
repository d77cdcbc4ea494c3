"""One file for each kind of cell. A scenario owns its differences: nothing outside its file asks which one it has."""
