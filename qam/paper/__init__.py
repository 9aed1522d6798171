"""All that exists to reproduce the paper: the experiments, their records, tables and figures."""
