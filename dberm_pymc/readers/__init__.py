"""From the files that rigs and people write to `Data`: a format a module, and no statistics."""
