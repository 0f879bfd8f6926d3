"""The user's database. All SQL for it, and every difference between dialects, is here."""
