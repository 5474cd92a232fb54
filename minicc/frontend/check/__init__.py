"""From the syntax tree to the typed tree, reporting what C forbids on the way."""
