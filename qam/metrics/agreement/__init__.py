"""How far annotators agree. Every statistic reads one table of `Ratings`."""
