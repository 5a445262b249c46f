"""Rows from files as harnesses write them and people save them."""
