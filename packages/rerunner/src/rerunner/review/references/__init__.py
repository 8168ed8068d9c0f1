"""Dead references: paths, package scripts and make targets that instructions name and that are gone."""
