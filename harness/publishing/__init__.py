"""From results to a static site, tables and figures."""
