"""The main points of many short arguments."""
