"""What `parser` needs to run the grammar: its tables, its terminals and its actions."""
