"""From the typed tree to high IR. Every variable lives in memory until mem2reg."""
