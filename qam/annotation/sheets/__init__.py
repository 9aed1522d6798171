"""Spreadsheets as a way to reach people."""
