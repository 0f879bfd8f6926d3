"""From a database URL to a configuration that works: `init` proposes one, `check` tries it."""
