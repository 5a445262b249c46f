"""One module for each file format. To add one, write its reader and call it from `detect.py`."""
