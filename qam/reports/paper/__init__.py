"""The tables and figures of Guo et al. (2023), with our figures beside theirs."""
