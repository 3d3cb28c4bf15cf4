"""The parts of `select`: its table, its splits, its runs and the tables that it writes."""
